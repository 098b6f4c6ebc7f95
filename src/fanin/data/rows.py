"""Training rows as input words."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array, kernel


@dataclass(frozen=True)
class Rows:
    words: Array
    # A class index or a value for each row, or a line: of probabilities, or of several outputs.
    target: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: Array | slice) -> Rows:
        return Rows(self.words[rows], self.target[rows], self.weight[rows])

    def words_at(self, rows: slice) -> Array:
        return np.ascontiguousarray(self.words[rows])


def balanced(target: Array, weight: Array) -> Array:
    """Row weights scaled so that every class weighs the same in total."""
    return np.asarray(weight / np.maximum(np.bincount(target, weight), 1e-300)[target])


def canonical(rows: Rows) -> tuple[Rows, Array]:
    """Merge equal rows, and give each row's index among the merged ones.

    They are shuffled by a hash of their contents, so the model does not depend on their order.
    """
    _, first, index = np.unique(row_hashes(rows), return_index=True, return_inverse=True)
    weight = np.bincount(index, rows.weight / rows.weight.max())
    merged = Rows(
        rows.words[first], rows.target[first], (weight / weight.mean()).astype(np.float32)
    )
    return merged, index


def row_hashes(rows: Rows) -> Array:
    seeds = (rows.target.astype(float, "C") + 0.0).view(np.uint64)
    if seeds.ndim > 1:
        seeds = _hash_rows(seeds.view(np.uint8), np.zeros(len(seeds), np.uint64))
    return _hash_rows(np.ascontiguousarray(rows.words).view(np.uint8), seeds)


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
