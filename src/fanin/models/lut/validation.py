"""Validating a network in training by held-out rows."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.data.rows import Rows
from fanin.models.lut.augmentation.teachers import mistakes
from fanin.models.lut.objectives import SumObjective
from fanin.models.lut.trainer import Trainer

_SHARPNESS = np.geomspace(0.3, 9.0, 25)


@dataclass(frozen=True)
class Validation:
    # Each row's weighted loss, and the sharpness at which their sum is least.
    losses: Array
    sharpness: float
    # The weighted error rate, or the squared error.
    mistakes: float

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def clearly_beats(self, other: "Validation") -> bool:
        """Better by more than a standard error, and by enough to matter."""
        gains = other.losses - self.losses
        return bool(gains.mean() > max(gains.std() / len(gains) ** 0.5, 0.04 * other.loss, 1e-3))


def validate(trainer: Trainer, rows: Rows) -> Validation:
    """Cross-entropy at the best temperature, or squared error as a share of the variance."""
    objective, sums = trainer.problem.objective, Evaluator(trainer.circuit()).sums(rows.words)
    weight = rows.weight / rows.weight.mean()
    if isinstance(objective, SumObjective):
        targets = objective.targets(rows)
        errors = weight * (sums[:, 0] - targets) ** 2 / (targets.var() + 1)
        return Validation(
            errors,
            trainer.settings.sharpness,
            mistakes(np.ldexp(sums[:, 0], -objective.frac_bits), rows),
        )
    leads = (sums - sums.max(axis=1, keepdims=True)).astype(np.float32)
    own = leads[np.arange(len(rows)), rows.target]
    steps = [objective.temperature(trainer.network, sharpness) for sharpness in _SHARPNESS.tolist()]
    losses = [weight * (np.log(np.exp(step * leads).sum(axis=1)) - step * own) for step in steps]
    best = int(np.argmin([loss.sum() for loss in losses]))
    return Validation(losses[best], float(_SHARPNESS[best]), mistakes(sums, rows))
