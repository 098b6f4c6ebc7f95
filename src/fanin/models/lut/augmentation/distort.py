"""More rows for images: copies that are turned, stretched, moved and dimmed a little."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.data.port import Port
from fanin.data.rows import Rows

# The most that a copy differs by: radians, then shares of its size, then share of its brightness.
_TURN, _STRETCH, _SHEAR, _MOVE, _DIM = 0.15, 0.085, 0.085, 0.03, 0.25
_MOST_COPIES = 60


@dataclass(frozen=True)
class Distorted(Rows):
    """Row i is image `origin[i]` of `words`, distorted when it is asked for."""

    origin: Array
    # For each row, seven amounts in -1..1.
    amounts: Array
    shape: tuple[int, ...]
    # The least and the greatest word of a pixel.
    bounds: tuple[int, int]

    def words_at(self, rows: slice) -> Array:
        images = self.words.reshape(len(self.words), *self.shape[:2], -1)
        return _warp(images, self.origin[rows], self.amounts[rows], *self.bounds)


def distorted(
    rows: Rows, port: Port, shape: tuple[int, ...], rng: np.random.Generator, most: int
) -> Rows:
    """Up to `most` fresh copies of the images, some of them unchanged."""
    count = min(most, _MOST_COPIES * len(rows))
    origin = np.resize(rng.permutation(len(rows)), count)
    amounts = 2 * rng.random((count, 7), np.float32) - 1
    amounts[: min(len(rows), count // 6)] = 0
    bounds = int(port.ranges[0].min()), int(port.ranges[1].max())
    return Distorted(
        rows.words, rows.target[origin], rows.weight[origin], origin, amounts, shape, bounds
    )


@kernel
def _warp(images: Array, origin: Array, amounts: Array, low: int, high: int) -> Array:
    """Bilinear resampling of (rows, height, width, channels). The edge pixels extend outwards."""
    _, height, width, channels = images.shape
    pixels, zero = height * width, np.float32(0)
    copies = np.empty((len(origin), pixels * channels), images.dtype)
    ys, xs = np.empty(pixels, np.float32), np.empty(pixels, np.float32)
    for pixel in range(pixels):
        ys[pixel], xs[pixel] = pixel // width - (height - 1) / 2, pixel % width - (width - 1) / 2
    corner = np.empty(pixels, np.uint32)
    down, across = np.empty(pixels, np.float32), np.empty(pixels, np.float32)
    # The image, with room for the neighbours of its last row, whose weight is always 0.
    source = np.zeros((pixels + width + 1) * channels, np.float32)
    values = np.empty(pixels * channels, np.float32)
    right, below = np.uint64(channels), np.uint64(width * channels)
    bottom, edge = np.float32(height - 1), np.float32(width - 1)
    for k in range(len(origin)):
        image, copy, u = images[origin[k]].ravel(), copies[k], amounts[k]
        cos, sin = np.cos(u[0] * _TURN), np.sin(u[0] * _TURN)
        tall, wide = 1 + u[1] * _STRETCH, 1 + u[2] * _STRETCH
        yy, yx = np.float32(cos * tall), np.float32(sin * tall)
        xy, xx = np.float32((u[3] * _SHEAR - sin) * wide), np.float32(cos * wide)
        y0 = np.float32((height - 1) / 2 + u[4] * _MOVE * height)
        x0 = np.float32((width - 1) / 2 + u[5] * _MOVE * width)
        for pixel in range(pixels):
            y = min(max(y0 + yy * ys[pixel] + yx * xs[pixel], zero), bottom)
            x = min(max(x0 + xy * ys[pixel] + xx * xs[pixel], zero), edge)
            top, left = np.int32(y), np.int32(x)
            corner[pixel] = (top * width + left) * channels
            down[pixel], across[pixel] = y - np.float32(top), x - np.float32(left)
        light = np.float32(1 + u[6] * _DIM)
        for word in range(len(image)):
            source[word] = light * np.float32(image[word])
        for channel in range(channels):
            for pixel in range(pixels):
                at, step = np.uint64(corner[pixel]) + np.uint64(channel), across[pixel]
                upper = source[at] + step * (source[at + right] - source[at])
                lower = source[at + below] + step * (
                    source[at + below + right] - source[at + below]
                )
                values[np.uint64(pixel * channels + channel)] = upper + down[pixel] * (
                    lower - upper
                )
        for word in range(len(copy)):
            copy[word] = min(max(np.rint(values[word]), np.float32(low)), np.float32(high))
    return copies
