"""A model of one particular chip, fitted to its replies."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fanin._util.arrays import Array
from fanin.chip import twin_kernels
from fanin.chip.layout import Layout
from fanin.chip.targets import TuningTargets

_BATCH = 48
# The mismatch of a poor chip: the deviations of gains, offsets and unit offsets.
_MISMATCH = np.array([0.3, 0.2, 1.0], np.float32)
# Typical steps: of weights, from nothing and later; of the twin's offsets; and of its gains, unit
# gains and curves.
_FIRST_RATE, _RATE, _OFFSET_RATE = 0.12, 0.07, 0.04
_OTHER_RATES = np.array([0.015, 0.01, 0.0003])
# Steps are noisy. Beyond so many in a row they get shorter, or they would wander far.
_CALM_STEPS = 40
# Small weights, and targets short of 0 and 1, keep the chip where its replies say something.
_DECAY, _SMOOTHING = 0.025, 0.03


@dataclass(frozen=True)
class Round:
    weights: Array
    rows: Array
    replies: Array


class Twin:
    """It starts as the nominal chip."""

    def __init__(self, layout: Layout, task: TuningTargets, rng: np.random.Generator) -> None:
        self.layout, self.task, self.rng = layout, task, rng
        self.rounds: list[Round] = []
        units, knots = sum(layout.shape[1:]), np.arange(-twin_kernels.REACH, twin_kernels.REACH + 1)
        self._parts = twin_kernels.Parts(
            np.array(layout.shape),
            np.ones(layout.size, np.float32),
            np.zeros(layout.size, np.float32),
            np.ones(units, np.float32),
            # Hidden units share a curve, and so do outputs, and the inverted ones of each.
            np.tile(expit(knots), (4, 1)).astype(np.float32),
            2 * (np.arange(units) >= units - layout.shape[-1]),
        )
        self._noise = rng.standard_normal(2**14 + _BATCH * units, np.float32)
        # A layer's steps are shorter where its inputs vary more.
        spreads = [task.x[:2000].var(axis=0).sum(), *(0.15 * size for size in layout.shape[1:-1])]
        self._scales = np.minimum(2 / np.sqrt(np.add(spreads, 1e-12)), 2)
        self._targets = task.targets
        if task.classes is not None:
            low = _SMOOTHING / max(task.targets.shape[1] - 1, 1)
            self._targets = low + (1 - _SMOOTHING - low) * task.targets

    def invert(self, inverted: Array, weights: Array) -> Array:
        """Take it that these units answer the wrong way round. Return weights that undo that."""
        self._parts.unit_gain[inverted] *= -1
        self._parts.curve_of[inverted] += 1
        weights, by_layer = weights.copy(), np.split(inverted, np.cumsum(self.layout.shape[1:-1]))
        for own, flags in zip(self.layout.split(weights), by_layer, strict=True):
            own[flags] *= -1
        return weights

    def outputs(self, weights: Array, rows: Array) -> Array:
        return twin_kernels.outputs(self._parts, weights.astype(np.float32), self.task.x, rows)

    def explains(self, measured: Round) -> float:
        """The share of the replies' variance, or of the targets' if the chip hardly varies."""
        misses = self.outputs(measured.weights, measured.rows) - measured.replies
        spread = max(measured.replies.var(axis=0).mean(), self.task.variance / 2)
        return float(1 - np.mean(misses**2) / (spread + 1e-4))

    def pretrain(self) -> Array:
        """Weights from nothing, that bear the mismatch of a poor chip."""
        weights = np.zeros(self.layout.size)
        means = [
            self.task.x[:2000].mean(axis=0),
            *(np.full(n, 0.5) for n in self.layout.shape[1:-1]),
        ]
        for own, scale, typical in zip(
            self.layout.split(weights), self._scales, means, strict=True
        ):
            own[:, :-1] = self.rng.uniform(-0.5, 0.5, own[:, :-1].shape) * scale
            own[:, -1] = -own[:, :-1] @ typical
        steps = min(max(1000, len(self.task.x) // 8), 20_000)
        return self._train(weights, steps, _FIRST_RATE * math.sqrt(1000 / steps), doubt=1.0)

    def train(self, weights: Array, steps: int, reach: float, explained: float) -> Array:
        """The less the twin has `explained`, the more mismatch the weights must still bear."""
        doubt = min(max(1.5 * math.sqrt(max(1 - explained, 0)), 0.1), 0.8)
        return self._train(weights, steps, _RATE * reach * self._calm(steps), doubt)

    def _train(self, start: Array, steps: int, rate: float, doubt: float) -> Array:
        task, weights = self.task, start.astype(np.float32)
        classifies = task.classes is not None
        twin_kernels.train(
            self._parts,
            weights,
            self.layout.limit,
            task.x,
            self._targets,
            twin_kernels.CLASSIFYING if classifies else twin_kernels.REGRESSING,
            self.rng.integers(len(task.x), size=(steps, _BATCH)),
            rate * self._scales,
            rate * _DECAY,
            # Noise blurs a value far more than it does a choice among classes.
            _MISMATCH * np.float32(doubt if classifies else doubt / 8),
            self._noise,
        )
        return self.layout.on_grid(weights.astype(float))

    def fit(self, steps: int) -> None:
        """Later rounds count for more, since their weights are nearest to the next ones."""
        chances = np.arange(1, len(self.rounds) + 1) ** 3.0
        drawn = self.rng.choice(len(chances), steps, p=chances / chances.sum())
        used, turns = np.unique(drawn, return_inverse=True)
        rounds = [self.rounds[index] for index in used]
        sizes, calm = np.array([len(own.rows) for own in rounds]), self._calm(steps)
        places = self.rng.random((steps, _BATCH)) * sizes[turns, None]
        twin_kernels.fit(
            self._parts,
            np.array([own.weights for own in rounds], np.float32),
            self.task.x,
            np.concatenate([own.rows for own in rounds]),
            np.concatenate([own.replies for own in rounds]),
            turns,
            (np.cumsum(sizes) - sizes)[turns, None] + places.astype(int),
            _OFFSET_RATE * calm * self._scales,
            _OTHER_RATES * calm,
        )

    def _calm(self, steps: int) -> float:
        """A large network's replies pin each of its weights down less."""
        size = min(2000 / self.layout.size, 1) ** 0.2
        return float(size * math.sqrt(_CALM_STEPS / max(steps, _CALM_STEPS)))
