"""More frames: signals that are moved, stretched, scaled and noisy, and mirrored images."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.data.port import Port
from fanin.data.rows import Rows

# The most that a copy differs by: shares of its length, and of its size.
_MOVE, _STRETCH, _GAIN = 0.02, 0.04, 0.12
# Noise, as a share of a clip's usual step; and drift, of the spread of the clips' means.
_NOISE, _DRIFT = 0.05, 0.06


@dataclass(frozen=True)
class Varied(Rows):
    """Row i is clip `origin[i]` of `words`, changed when it is asked for."""

    origin: Array
    # For each row, four amounts in -1..1; an offset for each channel; and where its noise starts.
    amounts: Array
    offsets: Array
    noise: Array
    port: Port

    def words_at(self, rows: slice) -> Array:
        clips = self.words.reshape(len(self.words), -1, self.offsets.shape[1])
        changes = self.origin[rows], self.amounts[rows], self.offsets[rows], self.noise
        return _vary(clips, *changes, self.port.ranges).reshape(-1, self.words.shape[1])


@dataclass(frozen=True)
class Mirrored(Rows):
    """The images of `plain`, with left and right swapped in those that are `flipped`.

    Past the last of them, they come again.
    """

    plain: Rows
    flipped: Array
    shape: tuple[int, ...]

    def words_at(self, rows: slice) -> Array:
        (start, end, _), count = rows.indices(len(self)), len(self.plain)
        parts = np.s_[start:end], np.s_[max(start - count, 0) : max(end - count, 0)]
        words = np.vstack([self.plain.words_at(p) for p in parts if p.start < min(p.stop, count)])
        images, flipped = words.reshape(len(words), *self.shape, -1), self.flipped[rows]
        images[flipped] = images[flipped, :, ::-1]
        return words


def mirrored(rows: Rows, shape: tuple[int, ...], flipped: Array) -> Rows:
    """`flipped` may be up to twice as long as `rows`."""
    target, weight = (np.resize(own, len(flipped)) for own in (rows.target, rows.weight))
    return Mirrored(rows.words, target, weight, rows, flipped, shape)


def varied(rows: Rows, port: Port, rng: np.random.Generator, count: int) -> Rows:
    """`count` fresh copies of the clips, some of them unchanged."""
    origin, channels = np.resize(rng.permutation(len(rows)), count), len(port.fields)
    spread = rows.words[:1000].reshape(min(len(rows), 1000), -1, channels).mean(axis=1).std(axis=0)
    amounts = rng.uniform(-1, 1, (count, 4)) * [_MOVE, _STRETCH, _GAIN, _NOISE]
    offsets = rng.normal(size=(count, channels)) * _DRIFT * spread
    amounts[: count // 4] = offsets[: count // 4] = 0
    noise = rng.normal(size=2**16)
    return Varied(
        rows.words, rows.target[origin], rows.weight[origin], origin, amounts, offsets, noise, port
    )


@kernel
def _vary(
    clips: Array, origin: Array, amounts: Array, offsets: Array, noise: Array, ranges: Array
) -> Array:
    """Cubic resampling, which dulls high notes less than straight lines do. The ends extend."""
    _, length, channels = clips.shape
    copies, padded = np.empty((len(origin), length, channels), clips.dtype), np.empty(length + 3)
    for k in range(len(origin)):
        move, stretch, gain, hiss = amounts[k]
        for channel in range(channels):
            padded[1:-2] = clips[origin[k], :, channel]
            padded[0], padded[-2:] = padded[1], padded[-3]
            mean, step = padded.mean(), np.abs(padded[1:] - padded[:-1]).mean()
            low, high, first = (
                ranges[0, channel],
                ranges[1, channel],
                int(1e9 * abs(move)) + 977 * channel,
            )
            for t in range(length):
                at = min(max(t * (1 + stretch) + move * length, 0), length - 1)
                i = np.uint64(at)
                a, b, c, d, f = (
                    padded[i],
                    padded[i + np.uint64(1)],
                    padded[i + np.uint64(2)],
                    padded[i + np.uint64(3)],
                    at - i,
                )
                value = b + f / 2 * (
                    c - a + f * (2 * a - 5 * b + 4 * c - d + f * (3 * (b - c) + d - a))
                )
                value += gain * (value - mean) + max(hiss, 0) * step * noise[(first + t) % 2**16]
                copies[k, t, channel] = min(max(np.rint(value + offsets[k, channel]), low), high)
    return copies
