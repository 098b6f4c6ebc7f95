"""More rows for tables: copies moved a little, along the ways in which similar rows differ."""

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.data.port import Port

# A number moves by this share of its column's spread, and of the gap between two neighbours.
_NOISE, _DRIFT = 0.1, 0.4
# The chance that a category, or whether a value is missing, is taken from a neighbour.
_BORROW = 0.15
_NEIGHBOURS = 11
# Neighbours are sought among as many rows as this many multiplications allow.
_SEARCH_WORK = 2e10
# Rows changed at a time, and rows whose distances each thread holds at a time.
_CHUNK_ROWS, _SEARCH_ROWS = 4096, 128


class Space:
    """Rows as points: numbers in units of their spread, and an axis for each common category."""

    def __init__(self, port: Port, words: Array) -> None:
        self.is_number = np.zeros(len(port.formats), bool)
        self.is_number[: len(port.fields)] = [field.categories is None for field in port.fields]
        sample = words[:20_000].astype(float)
        low, self._middle, high = np.percentile(sample, [2, 50, 98], axis=0)
        # Outliers would swell a standard deviation.
        self.spread = np.where(
            high > low, np.clip(sample, low, high).std(axis=0), sample.std(axis=0)
        )
        self._levels = [
            (word, value)
            for word in np.flatnonzero(~self.is_number)
            for value in np.argsort(-np.bincount(words[:, word]), kind="stable")[:16]
        ]

    def points(self, words: Array) -> Array:
        numbers = self.is_number
        scaled = (words[:, numbers] - self._middle[numbers]) / np.maximum(self.spread[numbers], 0.3)
        levels = [words[:, word] == value for word, value in self._levels]
        points = np.column_stack([np.clip(scaled, -6, 6), *levels])
        return np.asarray(points / np.sqrt(len(numbers)), np.float32)


def squared_distances(points: Array, others: Array) -> Array:
    distances = points @ (-2 * others.T)
    distances += (points * points).sum(axis=1)[:, None]
    distances += (others * others).sum(axis=1)
    return np.asarray(distances)


def jitter(
    port: Port, words: Array, origin: Array, rng: np.random.Generator, workers: Workers
) -> Array:
    """A changed copy of each of the rows `origin`, within the range of `words`."""
    space = Space(port, words)
    neighbours = _neighbours(space.points(words), workers)
    low, high = words.min(axis=0), words.max(axis=0)
    fields, flags = list(port.flags), list(port.flags.values())
    copies = np.empty((len(origin), words.shape[1]), words.dtype)
    for start in range(0, len(origin), _CHUNK_ROWS):
        parents = origin[start : start + _CHUNK_ROWS]
        picks = rng.integers(neighbours.shape[1], size=(2, len(parents)))
        own, (one, other) = words[parents], words[neighbours[parents, picks]]
        borrowed = rng.random(own.shape) < _BORROW
        borrowed[:, flags] = borrowed[:, fields]
        drift = _DRIFT * (one.astype(float) - other)
        drift[:, fields] *= (one[:, flags] | other[:, flags]) == 0
        # A number that was missing has nothing to move from, so it is the neighbour's.
        moved = own + drift + _NOISE * space.spread * rng.standard_normal(own.shape)
        moved[:, fields] = np.where(own[:, flags], one[:, fields], moved[:, fields])
        copy = np.where(
            space.is_number, np.clip(np.rint(moved), low, high), np.where(borrowed, one, own)
        )
        copy[:, fields] *= copy[:, flags] == 0
        copies[start : start + len(parents)] = copy
    return copies


def _neighbours(points: Array, workers: Workers) -> Array:
    """(rows, k) indices of near rows."""
    among = points[: max(int(_SEARCH_WORK / (len(points) * max(points.shape[1], 64))), 1000)]
    count = min(_NEIGHBOURS, len(among))

    def nearest(rows: slice) -> Array:
        distances = squared_distances(points[rows], among)
        return np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)

    return np.vstack(workers.over_rows(nearest, len(points), _SEARCH_ROWS))
