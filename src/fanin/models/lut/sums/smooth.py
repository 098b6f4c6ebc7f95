"""A small model in floats, which says which sums of the columns would be worth having."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fanin._util.arrays import Array

_STEPS = 150
# Over the number of rows. A squared error has no scale of its own, so its ridge is slight.
_RIDGE_OF_CLASSES, _RIDGE_OF_NUMBERS, _RIDGE_OF_HIDDEN = 1.0, 0.02, 0.3


@dataclass(frozen=True)
class Goal:
    """Standardised (rows, columns), and (rows, units) probabilities or one standardised value."""

    x: Array
    target: Array
    # Adds up to 1.
    weight: Array

    @property
    def classifies(self) -> bool:
        return bool(self.target.shape[1] > 1)

    def loss(self, scores: Array) -> tuple[float, Array]:
        """The mean cross-entropy or squared error, and its slope in each score."""
        if not self.classifies:
            error = scores - self.target
            return float(self.weight @ error[:, 0] ** 2), 2 * self.weight[:, None] * error
        logs = _log_chances(scores)
        slope = self.weight[:, None] * (np.exp(logs) - self.target)
        return -float((self.weight @ (self.target * logs)).sum()), slope


@dataclass(frozen=True)
class Smooth:
    """Its sums are the scores themselves or, with `mix`, the inputs of tanh units.

    The last line of each matrix is the bias.
    """

    weights: Array
    mix: Array | None = None

    @classmethod
    def fit(cls, goal: Goal, hidden: int, rng: np.random.Generator) -> Smooth:
        (rows, columns), units = goal.x.shape, goal.target.shape[1]
        x = _with_ones(goal.x)
        # The search runs on uncorrelated columns, where it needs far fewer steps.
        spread, axes = np.linalg.eigh((x.T * goal.weight) @ x)
        whiten = axes / np.sqrt(np.maximum(spread, 0) + (0.05 if hidden else 1e-5))
        ridge = _RIDGE_OF_CLASSES if goal.classifies else _RIDGE_OF_NUMBERS
        ridge *= (_RIDGE_OF_HIDDEN if hidden else 1) / rows
        first = (columns + 1) * (hidden or units)

        def unpack(flat: Array) -> Smooth:
            mix = flat[first:].reshape(-1, units) if hidden else None
            return cls(whiten @ flat[:first].reshape(columns + 1, -1), mix)

        def loss(flat: Array) -> tuple[float, Array]:
            model, rest = unpack(flat), np.zeros(0)
            sums = x @ model.weights
            if model.mix is None:
                value, slope = goal.loss(sums)
            else:
                active = _with_ones(np.tanh(sums))
                value, slope = goal.loss(active @ model.mix)
                value += ridge * float(np.square(model.mix).sum()) / 2
                rest = active.T @ slope + ridge * model.mix
                slope = slope @ model.mix[:-1].T * (1 - active[:, :-1] ** 2)
            own = x.T @ slope
            own[:-1] += ridge * model.weights[:-1]
            value += ridge * float(np.square(model.weights[:-1]).sum()) / 2
            return value, np.concatenate([(whiten.T @ own).ravel(), rest.ravel()])

        start = np.zeros(first)
        if hidden:
            start = rng.normal(0, 0.7 / (columns + 1) ** 0.5, first + (hidden + 1) * units)
        limits = {"maxiter": _STEPS, "ftol": 1e-7 if goal.classifies else 1e-10}
        return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x)

    def sums(self, x: Array) -> Array:
        return np.asarray(_with_ones(x) @ self.weights)

    def scores(self, x: Array) -> Array:
        sums = self.sums(x)
        return sums if self.mix is None else np.asarray(_with_ones(np.tanh(sums)) @ self.mix)

    def curvature(self, goal: Goal) -> Array:
        """(rows, sums): an error e in a sum adds about curvature * e**2 / 2 to the loss."""
        sums = self.sums(goal.x)
        mix = np.eye(sums.shape[1]) if self.mix is None else self.mix[:-1]
        bend = 2 * np.square(mix).T
        if goal.classifies:
            chances = np.exp(_log_chances(self.scores(goal.x)))
            bend = np.maximum(chances @ np.square(mix).T - np.square(chances @ mix.T), 0)
        steepness = 1 if self.mix is None else 1 - np.tanh(sums) ** 2
        return np.asarray(goal.weight[:, None] * (bend * steepness**2 + 1e-9))


def _with_ones(x: Array) -> Array:
    return np.column_stack([x, np.ones(len(x))])


def _log_chances(scores: Array) -> Array:
    leads = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(leads - np.log(np.exp(leads).sum(axis=1, keepdims=True)))
