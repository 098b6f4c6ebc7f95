"""A model of one particular chip, fitted to its replies."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fanin._util.arrays import Array
from fanin.chip import twin_kernels
from fanin.chip.layout import Layout
from fanin.chip.targets import TuningTargets
from fanin.data.metrics import r_squared
from fanin.models.mlp.learning.batch import REACH, Batch
from fanin.models.mlp.learning.kernels import CURVE

_BATCH = 48
# The mismatch of a poor chip: the deviations of gains, offsets and unit offsets.
_MISMATCH = np.array([0.3, 0.2, 1.0], np.float32)
# Typical steps: of weights, from nothing and later; of the twin's offsets; and of its gains, unit
# gains and curves.
_FIRST_RATE, _RATE, _OFFSET_RATE = 0.12, 0.07, 0.04
_OTHER_RATES = np.array([0.015, 0.01, 0.0003])
# Steps are noisy. Beyond so many in a row they get shorter, or they would wander far.
_FULL_RATE_STEPS = 40
# Small weights, and targets short of 0 and 1, keep the chip where its replies say something.
_DECAY, _SMOOTHING = 0.025, 0.03


class Measurement(NamedTuple):
    weights: Array
    rows: Array
    replies: Array


class Twin:
    """It starts as the nominal chip."""

    def __init__(self, layout: Layout, task: TuningTargets, rng: np.random.Generator) -> None:
        self.layout, self.task, self.rng = layout, task, rng
        self.measurements: list[Measurement] = []
        self.model = _nominal(layout)
        self._noise = rng.standard_normal(2**14 + _BATCH * sum(layout.shape[1:]), np.float32)
        # A layer's steps are shorter where its inputs vary more.
        spreads = [task.x[:2000].var(axis=0).sum(), *(0.15 * size for size in layout.shape[1:-1])]
        self._scales = np.minimum(2 / np.sqrt(np.add(spreads, 1e-12)), 2)
        self._targets = task.targets
        if task.classes is not None:
            low = _SMOOTHING / max(task.targets.shape[1] - 1, 1)
            self._targets = low + (1 - _SMOOTHING - low) * task.targets

    def invert(self, inverted: Array, weights: Array) -> Array:
        """Take it that these units answer the wrong way round. Return weights that undo that."""
        weights, by_layer = weights.copy(), np.split(inverted, np.cumsum(self.layout.shape[1:-1]))
        for own, flags in zip(self.layout.split(weights), by_layer, strict=True):
            own[flags] *= -1
        sums = np.concatenate([np.tile(flags, _BATCH) for flags in by_layer])
        self.model.batch.curve_of[-len(sums) :] += sums
        self.model.unit_gain[inverted] *= -1
        return weights

    def outputs(self, weights: Array, rows: Array) -> Array:
        weights = weights.astype(np.float32)
        batches = np.resize(rows, (math.ceil(len(rows) / _BATCH), _BATCH))
        parts = [twin_kernels.run(self.model, weights, self.task.x, own).copy() for own in batches]
        return np.concatenate(parts)[: len(rows)]

    def r_squared(self, measured: Measurement) -> float:
        """The share of the replies' variance, or of the targets' if the chip hardly varies."""
        errors = self.outputs(measured.weights, measured.rows) - measured.replies
        spread = max(measured.replies.var(axis=0).mean(), self.task.variance / 2)
        return r_squared(float(np.mean(errors**2)), float(spread) + 1e-4)

    def pretrain(self) -> Array:
        """Weights from nothing, that bear the mismatch of a poor chip."""
        weights = np.zeros(self.layout.size)
        means = [self.task.x[:2000].mean(axis=0)]
        means += [np.full(size, 0.5) for size in self.layout.shape[1:-1]]
        for own, scale, mean in zip(self.layout.split(weights), self._scales, means, strict=True):
            own[:, :-1] = self.rng.uniform(-0.5, 0.5, own[:, :-1].shape) * scale
            own[:, -1] = -own[:, :-1] @ mean
        steps = min(max(1000, len(self.task.x) // 8), 20_000)
        return self._train(weights, steps, _FIRST_RATE * math.sqrt(1000 / steps), noise_level=1.0)

    def train(self, weights: Array, steps: int, scale: float, explained: float) -> Array:
        """The less the twin has `explained`, the more mismatch the weights must still bear."""
        noise_level = min(max(1.5 * math.sqrt(max(1 - explained, 0)), 0.1), 0.8)
        return self._train(weights, steps, _RATE * scale * self._rate_factor(steps), noise_level)

    def _train(self, start: Array, steps: int, rate: float, noise_level: float) -> Array:
        task, weights = self.task, start.astype(np.float32)
        classifies = task.classes is not None
        # Noise blurs a value far more than it does a choice among classes.
        mismatch = _MISMATCH * np.float32(noise_level if classifies else noise_level / 8)
        batch = self.model.batch._replace(mismatch=mismatch, fits_curves=False)
        twin_kernels.train(
            self.model._replace(batch=batch),
            weights,
            self.layout.limit,
            task.x,
            self._targets,
            classifies,
            self.rng.integers(len(task.x), size=(steps, _BATCH)),
            rate * self._scales,
            rate * _DECAY,
            self._noise,
        )
        return self.layout.on_grid(weights.astype(float))

    def fit(self, steps: int) -> None:
        """Later measurements count for more, since their weights are nearest to the next ones."""
        chances = np.arange(1, len(self.measurements) + 1) ** 3.0
        drawn = self.rng.choice(len(chances), steps, p=chances / chances.sum())
        used, sources = np.unique(drawn, return_inverse=True)
        weights, rows, replies = zip(*(self.measurements[index] for index in used), strict=True)
        sizes, factor = np.array([len(own) for own in rows]), self._rate_factor(steps)
        places = self.rng.random((steps, _BATCH)) * sizes[sources, None]
        twin_kernels.fit(
            self.model,
            np.array(weights, np.float32),
            self.task.x,
            np.concatenate(rows),
            np.concatenate(replies),
            sources,
            (np.cumsum(sizes) - sizes)[sources, None] + places.astype(int),
            _OFFSET_RATE * factor * self._scales,
            _OTHER_RATES * factor,
        )

    def _rate_factor(self, steps: int) -> float:
        """A large network's replies pin each of its weights down less."""
        size = min(2000 / self.layout.size, 1) ** 0.2
        return float(size * math.sqrt(_FULL_RATE_STEPS / max(steps, _FULL_RATE_STEPS)))


def _nominal(layout: Layout) -> twin_kernels.TwinModel:
    weights, offset = np.zeros((2, layout.size), np.float32)
    values, sums, errors, noise = np.zeros((4, _BATCH * sum(layout.shape)), np.float32)
    net = layout.model(weights)._replace(weights=weights, values=values, sums=sums, errors=errors)
    net.layers["activation"] = CURVE
    # Hidden units share a curve, and so do outputs, and the inverted ones of each.
    curves = np.tile(expit(np.arange(-REACH, REACH + 1)), (4, 1)).astype(np.float32)
    curve_of = np.zeros(len(sums), np.uint8)
    curve_of[-_BATCH * layout.shape[-1] :] = 2
    batch = Batch(_BATCH, curves, curve_of, 0 * curves, True, 0 * _MISMATCH, noise)
    unit_gain = np.ones(sum(layout.shape[1:]), np.float32)
    return twin_kernels.TwinModel(net, batch, np.ones_like(offset), offset, unit_gain)
