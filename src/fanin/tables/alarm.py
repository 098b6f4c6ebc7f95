"""Setting a two-class model's threshold for a stated false-positive rate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr

from fanin.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.data.labels import Label, match_words
from fanin.errors import FaninError, listing
from fanin.tables.trainer import Trainer
from fanin.training.rows import Rows

# The chance that the true rate is over the stated one after all.
_RISK = 0.05
_MOST_SHARE = 0.3
# Expected false positives among the held-out rows, beyond which more rows add little.
_PLENTY = 200


@dataclass(frozen=True)
class Alarm:
    rate: float
    # The positive class's index, and its label.
    positive: int
    label: Label
    held_out_share: float

    @classmethod
    def planned(
        cls, rate: float, positive: Label | None, classes: Sequence[Label] | None, target: Array
    ) -> "Alarm":
        """Refuse at once a rate that these rows cannot vouch for."""
        if classes is None or len(classes) != 2:
            found = "are numbers" if classes is None else f"have {len(classes)}"
            raise FaninError(
                f"A false-positive rate needs two classes, and these labels {found}. "
                "Leave the rate out, or relabel the rows."
            )
        index = 1
        if positive is not None:
            index = int(match_words([str(positive)], classes)[0])
        if index < 0:
            raise FaninError(f"The positive class must be one of {listing(classes)}.")
        negatives = int(np.count_nonzero(target != index))
        needed = math.ceil((math.log(_RISK) / math.log1p(-rate) + 2) / _MOST_SHARE)
        if min(negatives - max(needed, 30), len(target) - negatives - 10) < 0:
            raise FaninError(
                f"To vouch for a false-positive rate of {100 * rate:g}% takes "
                f"{max(needed, 30):,} rows of {listing([classes[1 - index]])} and 10 of "
                f"{listing([classes[index]])}, but there are {negatives:,} and "
                f"{len(target) - negatives:,}. Give more rows or a higher rate."
            )
        return cls(rate, index, classes[index], min(_MOST_SHARE, _PLENTY / rate / negatives))

    def set_threshold(self, trainer: Trainer, held: Rows) -> None:
        """Take the most sensitive threshold that the held-out negatives vouch for."""
        negatives = held.words[held.target != self.positive]
        # The circuit counts the second class's votes in twos, and picks it above the bias.
        votes = np.sort(Evaluator(trainer.circuit()).sums(negatives)[:, 1] // 2)
        chances = bdtr(np.arange(len(votes)), len(votes), self.rate)
        allowed = int(np.count_nonzero(chances <= _RISK)) - 1
        trainer.network.bias[0] = votes[-1 - allowed] if self.positive else votes[allowed] - 1

    def describe(self, held_out: Mapping[str, Any]) -> dict[str, Any]:
        recall, negative = held_out["recall"], 1 - self.positive
        if not recall[self.positive]:
            raise FaninError(
                f"At a false-positive rate of {100 * self.rate:g}%, the model finds no "
                f"{listing([self.label])} at all. Give a higher rate, more LUTs or more rows."
            )
        return {
            "positive": self.label,
            "wanted": self.rate,
            "false_positive_rate": 1 - recall[negative],
            "recall": recall[self.positive],
            "negatives": held_out["class_rows"][negative],
        }
