"""Validating a network in training by held-out rows."""

from dataclasses import dataclass

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.data.rows import Rows
from fanin.models.lut.augmentation.teachers import mistakes
from fanin.models.lut.trainer import Trainer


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

    def clearly_beats(self, other: Validation) -> bool:
        """Better by more than a standard error, and by enough to matter."""
        gains = other.losses - self.losses
        return bool(gains.mean() > max(gains.std() / len(gains) ** 0.5, 0.04 * other.loss, 1e-3))

    def is_as_good_as(self, other: Validation) -> bool:
        """Where neither makes a mistake, the loss only tells which is more sure of itself."""
        return self.mistakes <= other.mistakes and (self.loss <= other.loss or not self.mistakes)


def validate(trainer: Trainer, rows: Rows) -> Validation:
    sums = Evaluator(trainer.circuit()).sums(rows.words)
    losses, sharpness, predictions = trainer.problem.objective.held_out_losses(
        trainer.network, sums, rows, trainer.settings.sharpness
    )
    weight = rows.weight / rows.weight.mean()
    return Validation(weight * losses, sharpness, mistakes(predictions, rows))
