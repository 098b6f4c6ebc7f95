"""Cutting recordings into frames of one length."""

from typing import NamedTuple

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError

SHORTEST_FRAME, SHORTEST_SIDE = 8, 3
# Training windows overlap by up to three quarters, while they hold no more samples than this.
_PLENTY = 2**24
# A class of a log with fewer runs than this is cut into so many pieces, to hold some out.
_FEWEST_RUNS, _PIECES = 3, 8


class Windows(NamedTuple):
    # For each: its recording, its first sample, and the sample at which its recording ends.
    recording: Array
    first: Array
    end: Array
    size: int

    @classmethod
    def of(cls, lengths: Array, size: int, stride: int | None) -> Windows:
        """One every `stride` samples, or just the first. A short recording has one all the same."""
        counts = np.maximum((lengths - size) // stride + 1, 1) if stride else np.ones_like(lengths)
        recording, ends = np.repeat(np.arange(len(lengths)), counts), lengths.cumsum()
        rank = np.arange(len(recording)) - (counts.cumsum() - counts)[recording]
        return cls(
            recording, (ends - lengths)[recording] + rank * (stride or 0), ends[recording], size
        )

    @property
    def are_short(self) -> Array:
        return np.asarray(self.first + self.size > self.end)

    @property
    def overlap(self) -> bool:
        return bool((np.diff(self.first)[np.diff(self.recording) == 0] < self.size).any())

    def frames(self, words: Array, silence: bool, which: Array | slice = slice(None)) -> Array:
        """(windows, size x channels). A short one ends in `silence`, or holds its last sample."""
        first, end = self.first[which], self.end[which]
        if len(first) and (np.diff(first) == self.size).all() and (first + self.size <= end).all():
            return words[first[0] : first[-1] + self.size].reshape(len(first), -1)
        frames = np.empty((len(first), self.size, words.shape[1]), words.dtype)
        for frame, start, stop in zip(
            frames, first.tolist(), np.minimum(end, first + self.size).tolist(), strict=True
        ):
            frame[: stop - start], frame[stop - start :] = (
                words[start:stop],
                0 if silence else words[stop - 1],
            )
        return frames.reshape(len(first), self.size * words.shape[1])


def usual_length(lengths: Array) -> int:
    """That which 95% of the clips fit in."""
    return int(np.quantile(lengths, 0.95, method="higher"))


def training_stride(samples: int, size: int) -> int:
    return min(max(size // 4, samples * size // _PLENTY, 1), size)


def check_frame(shape: tuple[int, ...], hop: int | None) -> None:
    least, what = (
        (SHORTEST_FRAME, "samples") if len(shape) == 1 else (SHORTEST_SIDE, "pixels a side")
    )
    if min(shape) < least:
        size = " x ".join(map(str, shape))
        raise FaninError(
            f"A frame of {size} is too small for a stream. Give {least} {what} or more, "
            "or use rows."
        )
    limits.check(
        "Samples in a frame", int(np.prod(shape)), limits.FRAME_SAMPLES, "Give smaller frames."
    )
    if hop is not None and len(shape) > 1:
        raise FaninError("A hop is for signals. Images come in frames, so leave it out.")
    if hop is not None and not (
        isinstance(hop, int | np.integer) and 1 <= hop <= limits.FRAME_SAMPLES
    ):
        raise FaninError(
            f"The hop must be from 1 to {limits.FRAME_SAMPLES:,} samples, not {hop!r}."
        )


def runs_of(*columns: Array) -> Array:
    """The lengths of the stretches in which none of the columns changes."""
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.diff(np.concatenate([[0], np.flatnonzero(changes) + 1, [len(columns[0])]]))


def in_pieces(lengths: Array, strata: Array, size: int) -> Array:
    """The runs of a log, cut up if their class among `strata` has too few."""
    runs = np.bincount(strata, lengths >= size)[strata]
    pieces = np.where(runs < _FEWEST_RUNS, np.clip(lengths // (2 * size), 1, _PIECES), 1)
    cut = (
        np.diff(np.arange(n + 1) * length // n) for length, n in zip(lengths, pieces, strict=True)
    )
    return np.concatenate(list(cut))
