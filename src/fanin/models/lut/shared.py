"""Starting shared tables: LUTs between the candidates and the voting tables.

One costs a LUT, but no place in a counter, and many voting tables can read it.
"""

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.truth import variables
from fanin.data.rows import Rows
from fanin.models.lut.candidates import OPEN_PIN, CandidateBank, Candidates
from fanin.models.lut.network import TableNetwork, Tables

# A pool joins so many bits: one, and others from among those most like it.
_POOL, _ALIKE = 3, 8
# With fewer free bits than this, none has neighbours that mean nearly the same.
_FEWEST_FREE = 32
_FEWEST_READERS = 4
_SAMPLE_ROWS = 2048


def pools(
    rows: Rows,
    candidates: Candidates,
    chosen: Array,
    count: int,
    fan_in: int,
    rng: np.random.Generator,
) -> Tables:
    """Tables that are on where any of a few similar bits is, such as neighbouring pixels."""
    free = chosen[(candidates.cost[chosen] == 0) & (chosen != OPEN_PIN)]
    if len(free) < _FEWEST_FREE:
        return Tables.blank(np.zeros(0))
    words = rows.words_at(slice(_SAMPLE_ROWS))
    planes = CandidateBank(candidates, free).planes(words).view(np.uint8)
    bits = np.unpackbits(planes, axis=1, count=len(words), bitorder="little").astype(np.float32)
    rate = bits.mean(axis=1)
    bits -= rate[:, None]
    bits /= np.linalg.norm(bits, axis=1, keepdims=True) + 1e-9
    chance = np.exp(candidates.promise[free])
    first = rng.choice(len(free), min(count, 3 * len(free)), p=chance / chance.sum())
    alike = np.argsort(-(bits[first] @ bits.T), axis=1, kind="stable")[:, 1 : 1 + _ALIKE]
    size = min(_POOL, fan_in)
    members = np.column_stack([first, rng.permuted(alike, axis=1)[:, : size - 1]])
    tables = Tables.blank(np.zeros(len(first)))
    tables.pins[:, :size] = free[members]
    # For bits that are mostly on, it is being off that says something.
    pins = np.array(variables(6)[:size], np.uint64)
    tables.entries[:] = np.where(
        rate[first] < 0.6, np.bitwise_or.reduce(pins), np.bitwise_and.reduce(pins)
    )
    return tables


def interpose(network: TableNetwork, candidates: int, count: int, rng: np.random.Generator) -> None:
    """Put up to `count` shared tables between the most-read candidates and some of their readers.

    Each starts as a plain copy, so the network computes what it did until they are refitted.
    """
    readers = np.bincount(network.voting.pins.ravel(), minlength=candidates)[:candidates]
    readers[OPEN_PIN] = 0
    copied: list[int] = []
    while len(copied) < count and readers.max() >= _FEWEST_READERS:
        signal = int(readers.argmax())
        pins = np.flatnonzero(network.voting.pins == signal)
        moved = rng.permutation(pins)[: max(len(pins) // 2, min(len(pins), 12))]
        network.voting.pins.flat[moved] = candidates + len(network.shared) + len(copied)
        readers[signal] -= len(moved)
        copied.append(signal)
    copies = Tables.blank(np.zeros(len(copied)))
    copies.pins[:, 0], copies.entries[:] = copied, variables(6)[0]
    network.shared += copies
