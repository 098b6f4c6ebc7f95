"""Made-up rows on which precision is chosen.

Trees are surer of their training rows than of any others, so those would ask for too few bits.
"""

import numpy as np

from fanin._util.arrays import Array
from fanin.data.port import Port

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 60_000, 15_000, 2**24
# Up to this share of a probe's values come from a second row.
_MIXED = 0.5


def make_probes(port: Port, values: Array) -> Array:
    """Rows like `values`, which are the port's values with their flags."""
    rng = np.random.default_rng(0)
    count = min(max(_MOST_CELLS // values.shape[1], _FEWEST_ROWS), _MOST_ROWS)
    first, second = rng.integers(len(values), size=(2, count))
    shares, probes = rng.uniform(0, _MIXED, count), np.empty((count, values.shape[1]), order="F")
    for index, field in enumerate(port.fields):
        rows = np.where(rng.random(count) < shares, second, first)
        probes[:, index] = values[rows, index]
        if index in port.flags:
            probes[:, port.flags[index]] = values[rows, port.flags[index]]
        if field.format.frac_bits > 0:
            _spread(probes[:, index], values[:, index], rng)
    return probes


def _spread(probes: Array, seen: Array, rng: np.random.Generator) -> None:
    """New values are about as common as those seen only once (Good and Turing), and lie nearby."""
    distinct, counts = np.unique(seen, return_counts=True)
    places = np.searchsorted(distinct, probes)
    lone = counts[places] == 1
    moved = places[lone] + rng.uniform(-1, 1, np.count_nonzero(lone))
    probes[lone] = np.interp(moved, np.arange(len(distinct)), distinct)
