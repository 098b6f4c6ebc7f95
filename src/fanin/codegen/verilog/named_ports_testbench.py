"""A self-checking testbench for the wrapper with named ports: readings, and the words due.

The core has its own testbench. Here a stand-in takes its place, so the time does not grow with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from fanin._util.arrays import Array
from fanin.codegen.text import render
from fanin.codegen.verilog.named_ports import NamedInput, NamedPorts
from fanin.codegen.verilog.testbench import Testbench, to_hex
from fanin.data.fields import word_range
from fanin.data.port import Port

# How a reading may differ from its word: the bits added, and whether it has the other signedness.
_CHANGES = ((8, False), (2, True), (0, True), (-1, False), (-3, True))
# The fewest rows still hold every edge of every word.
_FEWEST_ROWS, _MOST_ROWS = 16, 100
_WORDS_A_COPY = 4000
# Icarus takes time that grows as the square of the instances, so wide tables get fewer copies.
_CHANGED_INPUTS = 1000


@dataclass(frozen=True)
class _Reading:
    width: int
    signed: bool


@dataclass(frozen=True)
class _Copy:
    """One instance of the wrapper."""

    # For each input: its format, and where it starts in a row. The flags take the last start.
    readings: Sequence[_Reading]
    starts: Sequence[int]


def make_named_ports_bench(wrapper: NamedPorts, port: Port) -> Testbench:
    """Copy 0 has the default parameters. In each of the others, every input has another change."""
    rng = np.random.default_rng(0)
    rows = min(_MOST_ROWS, max(_FEWEST_ROWS, _WORDS_A_COPY // len(port.fields)))
    changed = min(len(_CHANGES), max(1, _CHANGED_INPUTS // len(wrapper.inputs)))
    copies = [_copy(wrapper.inputs, number) for number in range(1 + changed)]
    flags = rng.integers(2, size=(rows, len(port.flags)))
    words = port.ranges[:, : len(port.fields)]
    counts = [named.words for named in wrapper.inputs]
    files = {}
    for number, copy in enumerate(copies):
        widths = np.repeat([reading.width for reading in copy.readings], counts)
        ranges = np.repeat([word_range(r.width, r.signed) for r in copy.readings], counts, axis=0)
        values = _values(words, ranges.T, rows, rng)
        files[f"readings{number}.hex"] = to_hex(
            np.hstack([values, flags]), [*widths, *[1] * len(port.flags)]
        )
        files[f"expected{number}.hex"] = to_hex(
            np.hstack([np.clip(values, *words), flags]), [word.width for word in port.formats]
        )
    bench = render(
        "named_ports_testbench.v.j2",
        __package__,
        wrapper=wrapper,
        core=wrapper.core,
        copies=copies,
        rows=rows,
        flags=wrapper.missing_ports,
    )
    return Testbench(files | {"testbench.v": bench.encode()}, rows * len(copies))


def _copy(inputs: Sequence[NamedInput], number: int) -> _Copy:
    readings, bits = [], []
    for index, named in enumerate(inputs):
        # Neighbours get different changes, to expose one that uses the other's parameter.
        added, flip = _CHANGES[(number + index) % len(_CHANGES)] if number else (0, False)
        word = named.field.format
        signed = word.signed != flip and named.signed_parameter is not None
        readings.append(_Reading(max(1, word.width + added), signed))
        bits.append(readings[-1].width * named.words)
    return _Copy(readings, [0, *accumulate(bits)])


def _values(words: Array, readings: Array, rows: int, rng: np.random.Generator) -> Array:
    """(rows, fields) on and beside each end, and of all sizes. Both ranges are (2, fields)."""
    edges = np.vstack([words - 1, words, words + 1, readings, np.zeros_like(words) - [[0], [1]]])
    low, high = readings
    spread = rng.integers(low, high, (rows - len(edges), len(low)), endpoint=True)
    spread >>= rng.integers(10, size=spread.shape)
    return rng.permuted(np.clip(np.vstack([edges, spread]), low, high), axis=0)
