"""Finding the units of a chip that answer the wrong way round, from its outputs alone.

A unit is pushed both ways while a chain of strong weights carries it to an output of its own.
"""

import numpy as np

from fanin._util.arrays import Array
from fanin.chip.driver import Driver
from fanin.chip.layout import Layout

# Each unit is tried over so many different chains, so that one stuck weight cannot mislead.
_CHAINS = 3
# An output must move the wrong way by this much, on average, to count.
_CLEAR = 0.06


def polarity_cost(layout: Layout) -> int:
    shape = layout.shape
    return sum(2 * _CHAINS * -(-shape[d] // min(shape[d:])) for d in range(1, len(shape)))


def find_inverted(driver: Driver, rng: np.random.Generator) -> Array:
    """For each unit, hidden ones first, whether its output falls as its input rises."""
    layout = driver.layout
    shape, strong = layout.shape, min(layout.limit, 4.0)
    signs = [np.ones(size) for size in shape]
    for depth in range(len(shape) - 1, 0, -1):
        width, responses = min(shape[depth:]), np.zeros(shape[depth])
        for _ in range(_CHAINS):
            for first in range(0, shape[depth], width):
                tried = np.arange(first, min(first + width, shape[depth]))
                row, weights = rng.integers(len(driver.task.x), size=1), np.zeros(layout.size)
                layers, ends = layout.split(weights), tried
                for later in range(depth + 1, len(shape)):
                    sources, ends = ends, rng.permutation(shape[later])[: len(tried)]
                    layers[later - 1][ends, sources] = strong * signs[later][ends]
                    layers[later - 1][ends, -1] = -strong / 2 * signs[later][ends]
                # The push comes through every weight of the unit, in case its bias is stuck.
                inputs = driver.task.x[row[0]] if depth == 1 else np.full(shape[depth - 1], 0.5)
                push = strong * np.append(inputs / (inputs @ inputs + 1), 1)
                # Each unit goes its own way, so that leaks between the chains cancel.
                for way in np.outer((1, -1), rng.choice((1, -1), len(tried))):
                    layers[depth - 1][tried] = np.outer(way, push)
                    responses[tried] += way * driver.measure(weights, row, logged=False)[0, ends]
        signs[depth][responses < -_CLEAR * _CHAINS] = -1
    return np.concatenate(signs[1:]) < 0
