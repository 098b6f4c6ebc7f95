"""Rows of input words that are likely to expose a fault."""

from collections.abc import Iterable, Mapping

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.graph import AtLeast, Bit, Circuit, OneOf
from fanin.data.fields import word_range

DEFAULT_COUNT = 1000
_REAL_ROWS = 400
_SAMPLES_A_VECTOR = 8


def some_rows(real: Array) -> Array:
    return real[:: -(-len(real) // _REAL_ROWS) or 1]


def checking_rows(circuit: Circuit, real: Array, count: int, seed: int = 0) -> dict[str, Array]:
    """The `real` rows and about `count` made-up ones, by kind, each as (rows, inputs) words."""
    rng = np.random.default_rng(seed)
    if circuit.framing:
        return _checking_frames(circuit, circuit.framing.samples, real, count, rng)
    low, high = np.array([word_range(word.width, word.signed) for word in circuit.inputs]).T
    edges = [
        np.unique(np.clip(list(e), a, b))
        for e, a, b in zip(_edges(circuit), low, high, strict=True)
    ]
    # Enough rows for every edge to come up, each time beside other values.
    rows = max(count // 2, 2 * max(map(len, edges)))
    neighbours = np.column_stack([rng.permutation(np.resize(values, rows)) for values in edges])
    corners = rng.random((count // 10, len(low))) < rng.random((count // 10, 1))
    return {
        "real": real.astype(np.int64),
        "random": rng.integers(low, high, (count * 2 // 5, len(low)), endpoint=True),
        "extreme": np.vstack([low, high, np.where(corners, high, low)]),
        "threshold": neighbours,
    }


def _checking_frames(
    circuit: Circuit, samples: int, real: Array, count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Every table votes at every sample, so a few frames try more entries than many rows do."""
    frames = max(count * _SAMPLES_A_VECTOR // samples // 4, 1)
    ends = np.array([word_range(word.width, word.signed) for word in circuit.inputs]).T
    shape, (low, high) = (frames, samples, len(circuit.inputs)), ends
    # Runs of all sizes, each with noise of some size round some level.
    run = np.cumsum(rng.random(shape[:2]) < 2.0 ** rng.uniform(-8, 0, (frames, 1))).reshape(
        shape[:2]
    )
    shifts = rng.integers(int(np.ptp(ends)).bit_length(), size=(2, run.max() + 1, 1))
    level = rng.integers(low, high, (run.max() + 1, len(low)), endpoint=True) >> shifts[0]
    noise = rng.integers(low - high, high - low, shape, endpoint=True) >> shifts[1][run]
    made = {
        "random": np.clip(level[run] + noise, low, high),
        "extreme": np.where(run[..., None] + np.arange(len(low)) & 1, high, low),
    }
    real = real[:: -(-len(real) // (2 * frames)) or 1]
    return {"real": real.astype(np.int64)} | {k: x.reshape(frames, -1) for k, x in made.items()}


def _edges(circuit: Circuit) -> Iterable[set[int]]:
    """For each input, the values on, just under and just over every point where a test flips."""
    edges: list[set[int]] = [{0, 1} for _ in circuit.nodes]
    for node in circuit.nodes:
        match node:
            case AtLeast(source, constant):
                edges[source] |= {constant - 1, constant, constant + 1}
            case Bit(source, index):
                edges[source] |= {-1, (1 << index) - 1, 1 << index, (1 << index) + 1}
            case OneOf(source):
                low, high = circuit.ranges[source]
                edges[source] |= set(range(low, high + 1))
    return edges[: len(circuit.inputs)]


def stack(rows: Mapping[str, Array]) -> Array:
    return np.vstack(list(rows.values()))
