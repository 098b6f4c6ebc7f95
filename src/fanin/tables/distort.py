"""More rows for images: copies that are turned, stretched, moved and dimmed a little."""

from dataclasses import dataclass

import numpy as np

from fanin.arrays import Array, kernel
from fanin.data.port import Port
from fanin.tables.rows import Rows
from fanin.tables.supply import Supply

# The most that a copy differs by: radians, then shares of its size, then share of its brightness.
_TURN, _STRETCH, _SHEAR, _MOVE, _DIM = 0.17, 0.1, 0.1, 1 / 28, 0.3
_MOST_COPIES = 60


@dataclass(frozen=True)
class Distorted(Rows):
    """Row i is image `origin[i]` of `words`, distorted when it is asked for."""

    origin: Array
    # For each row, seven amounts in -1..1.
    amounts: Array
    shape: tuple[int, ...]
    ranges: Array

    def words_at(self, rows: slice) -> Array:
        images = self.words.reshape(len(self.words), *self.shape[:2], -1)
        copies = _warp(images, self.origin[rows], self.amounts[rows], self.ranges)
        return copies.reshape(len(copies), -1)


def distorted(
    rows: Rows,
    port: Port,
    shape: tuple[int, ...],
    most: int,
    strength: float,
    rng: np.random.Generator,
) -> Supply:
    count = min(most, _MOST_COPIES * len(rows))
    while True:
        origin = np.resize(rng.permutation(len(rows)), count)
        amounts = rng.uniform(-strength, strength, (count, 7)).astype(np.float32)
        amounts[: min(len(rows), count // 6)] = 0
        yield Distorted(
            rows.words,
            rows.target[origin],
            rows.weight[origin],
            origin,
            amounts,
            shape,
            port.ranges,
        )


@kernel
def _warp(images: Array, origin: Array, amounts: Array, ranges: Array) -> Array:
    """Bilinear resampling of (rows, height, width, channels). The edge pixels extend outwards."""
    _, height, width, channels = images.shape
    copies = np.empty((len(origin), height, width, channels), images.dtype)
    for k in range(len(origin)):
        image, copy, u = images[origin[k]], copies[k], amounts[k]
        cos, sin = np.cos(u[0] * _TURN), np.sin(u[0] * _TURN)
        tall, wide, light = 1 + u[1] * _STRETCH, 1 + u[2] * _STRETCH, 1 + u[6] * _DIM
        middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
        for row in range(height):
            y = (cos * (row - middle_y) - sin * middle_x) * tall + middle_y + u[4] * _MOVE * height
            x = ((u[3] * _SHEAR - sin) * (row - middle_y) - cos * middle_x) * wide + middle_x
            x += u[5] * _MOVE * width
            for column in range(width):
                at_y = min(max(y + column * sin * tall, 0.0), height - 1.0)
                at_x = min(max(x + column * cos * wide, 0.0), width - 1.0)
                top, left = np.uint32(at_y), np.uint32(at_x)
                bottom, right = (
                    np.uint32(min(top + 1, height - 1)),
                    np.uint32(min(left + 1, width - 1)),
                )
                down, across = at_y - top, at_x - left
                for c in range(channels):
                    upper = image[top, left, c] * (1 - across) + image[top, right, c] * across
                    lower = image[bottom, left, c] * (1 - across) + image[bottom, right, c] * across
                    value = np.floor(light * (upper * (1 - down) + lower * down) + 0.5)
                    word = (row * width + column) * channels + c
                    copy[row, column, c] = min(max(value, ranges[0, word]), ranges[1, word])
    return copies
