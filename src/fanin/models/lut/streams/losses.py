"""What one unit's score should do, while those of the others stay as they are."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fanin._util.arrays import Array


@dataclass
class UnitLoss:
    """Cross-entropy of a class's log-odds against the rest, or else half a squared error."""

    margin: Array
    target: Array
    weight: Array
    logistic: bool

    @classmethod
    def of(cls, scores: Array, unit: int, target: Array, weight: Array, classes: int) -> UnitLoss:
        """`scores` are (units, frames)."""
        margin = scores[unit]
        if classes > 2:
            others = np.delete(scores, unit, axis=0)
            best = others.max(axis=0)
            margin = margin - best - np.log(np.exp(others - best).sum(axis=0))
        wanted = target == unit + (classes == 2) if classes else target
        return cls(margin.astype(np.float32), wanted.astype(np.float32), weight, bool(classes))

    def on(self, frames: Array, weight: Array) -> UnitLoss:
        return replace(self, margin=self.margin[frames], target=self.target[frames], weight=weight)

    def slopes(self) -> tuple[Array, Array]:
        """For each frame, how fast the loss falls as its score rises, and a cautious curvature."""
        if not self.logistic:
            return self.weight * (self.target - self.margin), self.weight
        chance = expit(self.margin)
        miss = self.target - chance
        curvature = chance * (1 - chance) + 0.15 * np.abs(miss)
        curvature += 0.02 * np.average(curvature, weights=self.weight) + 1e-7
        return self.weight * miss, self.weight * curvature

    def need(self) -> Array:
        pull, curvature = self.slopes()
        need = np.abs(pull) / (
            1 if self.logistic else np.abs(pull).mean() / curvature.mean() + 1e-20
        )
        return np.asarray(need + curvature, np.float32)
