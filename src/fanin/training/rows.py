"""Training rows as input words."""

from dataclasses import dataclass, replace

import numpy as np

from fanin.arrays import Array, kernel

_HELD_OUT_SHARE = 0.125
_MOST_HELD_OUT = 5000
# Fewer rows than this say too little to be worth holding out.
_LEAST_HELD_OUT = 8


@dataclass(frozen=True)
class Rows:
    words: Array
    # A class index or a value for each row, or (rows, classes) probabilities.
    target: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: Array | slice) -> "Rows":
        return Rows(self.words[rows], self.target[rows], self.weight[rows])

    def words_at(self, rows: slice) -> Array:
        return np.ascontiguousarray(self.words[rows])


def balanced(target: Array, weight: Array) -> Array:
    """Row weights scaled so that every class weighs the same in total."""
    return np.asarray(weight / np.maximum(np.bincount(target, weight), 1e-300)[target])


def canonical(rows: Rows) -> tuple[Rows, Array]:
    """Merge equal rows, and say how often each occurred.

    They are shuffled by a hash of their contents, so the model does not depend on their order.
    """
    seeds = (rows.target.astype(float) + 0.0).view(np.uint64)
    hashes = _hash_rows(np.ascontiguousarray(rows.words).view(np.uint8), seeds)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    weight = np.bincount(group, rows.weight / rows.weight.max())
    merged = Rows(
        rows.words[first], rows.target[first], (weight / weight.mean()).astype(np.float32)
    )
    return merged, np.bincount(group)


@kernel
def _hash_rows(raw: Array, seeds: Array) -> Array:
    keys = np.empty(raw.shape[1], np.uint64)
    for place in range(len(keys)):
        keys[place] = _mix(np.uint64(place + 1))
    hashes = np.empty(len(raw), np.uint64)
    for row in range(len(raw)):
        total = _mix(seeds[row])
        for place in range(len(keys)):
            total += keys[place] * np.uint64(raw[row, place])
        hashes[row] = _mix(total)
    return hashes


@kernel
def _mix(value: np.uint64) -> np.uint64:
    for _ in range(3):
        value = (value ^ value >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return value


def hold_out(
    rows: Rows, counts: Array, classifies: bool, rng: np.random.Generator, share: float = 0.0
) -> tuple[Rows, Rows | None]:
    """Split into rows to train on and rows to judge by. Every class keeps most of its rows.

    Each of a merged row's `counts` occurrences falls on one side, as it would in a fresh sample.
    At least `share` of them are held out.
    """
    share = max(share, min(_HELD_OUT_SHARE, _MOST_HELD_OUT / counts.sum()))
    order = rng.permutation(len(rows))
    order = order[np.argsort(rows.target[order], kind="stable")]
    # Evenly spaced through the rows in order of target, so the split is stratified.
    held = np.empty_like(counts)
    held[order] = np.diff(np.floor(counts[order].cumsum() * share + rng.random()), prepend=0)
    if classifies:
        held *= np.bincount(rows.target, counts)[rows.target] > 2
    if held.sum() < _LEAST_HELD_OUT:
        return rows, None
    kept = replace(rows, weight=(rows.weight * (1 - held / counts)).astype(np.float32))
    single = replace(rows, weight=rows.weight / counts)
    return kept[held < counts], single[np.repeat(np.arange(len(rows)), held)]
