"""Setting a two-class model's threshold for a stated false-positive rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import asdict
from scipy.special import bdtr

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.examples import Examples
from fanin.data.labels import Label, match_words
from fanin.data.metrics import ClassScores, independent_rows
from fanin.data.rows import Rows
from fanin.data.split import drawn_targets
from fanin.design.report import OperatingPoint
from fanin.models.lut.options import TableOptions

# The chance that the true rate is over the stated one after all.
_RISK = 0.05
# Of the rows, held out to set the threshold.
_USUAL_SHARE, _MOST_SHARE = 0.3, 0.6
_CLEARLY_RARER = 0.45
# Expected false positives among the held-out rows, beyond which more rows add little.
_PLENTY = 200


@dataclass(frozen=True)
class FalsePositiveLimit:
    rate: float
    # The positive class's index, and its label.
    positive: int
    label: Label
    held_out_share: float

    @classmethod
    def planned(cls, options: TableOptions, examples: Examples) -> FalsePositiveLimit | None:
        """Refuse at once a rate that these rows cannot vouch for."""
        rate, positive = options.false_positive_rate, options.positive
        if rate is None:
            return None
        classes, target = examples.task.classes, drawn_targets(examples.rows)
        if len(classes) != 2:
            found = f"have {len(classes)}" if classes else "are numbers"
            raise FaninError(
                f"A false-positive rate needs two classes, and these labels {found}. "
                "Leave the rate out, or relabel the rows."
            )
        if positive is None:
            index = _usual_positive(classes, target)
        elif (index := int(match_words([str(positive)], classes)[0])) < 0:
            raise FaninError(f"The positive class must be one of {listing(classes)}.")
        if examples.validation is not None:
            return cls(rate, index, classes[index], 0.0)
        negatives = int(np.count_nonzero(target != index))
        needed = max(math.ceil((_least_negatives(rate) + 2) / _MOST_SHARE), 30)
        if min(negatives - needed, len(target) - negatives - 10) < 0:
            raise FaninError(
                f"To vouch for a false-positive rate of {100 * rate:g}% takes {needed:,} "
                f"different rows of {listing([classes[1 - index]])} and 10 of "
                f"{listing([classes[index]])}, but there are {negatives:,} and "
                f"{len(target) - negatives:,}. Give more rows or a higher rate."
            )
        # Runs and groups give their share only roughly.
        least = min(1.25 * _MOST_SHARE * needed / negatives, _MOST_SHARE)
        share = max(min(_USUAL_SHARE, _PLENTY / rate / negatives), least)
        return cls(rate, index, classes[index], share)

    def check_held_out(self, held: Rows | None) -> None:
        """Groups, runs or the user's validation rows may give fewer than were planned."""
        target = np.zeros(0) if held is None else held.target
        negatives, needed = np.count_nonzero(target != self.positive), _least_negatives(self.rate)
        if negatives < needed or negatives == len(target):
            raise FaninError(
                f"To vouch for a false-positive rate of {100 * self.rate:g}% takes "
                f"{math.ceil(needed):,} held-out negatives and a positive, but there are "
                f"{negatives:,} and {len(target) - negatives:,}. Give more rows or a higher rate."
            )

    def negatives(self, held: Rows) -> Rows:
        return held[held.target != self.positive]

    def threshold(self, votes: Array) -> int:
        """The most sensitive one that the held-out negatives, with these votes, vouch for.

        The second class is picked where the votes are above it.
        """
        # Neighbours in a log that are alike vouch for no more than one of them.
        count, votes = independent_rows(votes), np.sort(votes)
        chances = bdtr(np.arange(count), count, self.rate)
        allowed = max(int(np.count_nonzero(chances <= _RISK)) - 1, 0) * len(votes) // count
        return int(votes[-1 - allowed] if self.positive else votes[allowed] - 1)

    def describe(self, scores: ClassScores, votes: Array) -> OperatingPoint:
        rates = scores.operating_rates(self.positive)
        if not rates.recall:
            more = {"groups": "groups", "runs": "recordings"}.get(scores.method or "", "rows")
            raise FaninError(
                f"At a false-positive rate of {100 * self.rate:g}%, the model finds no "
                f"{listing([self.label])} at all. Give a higher rate, more LUTs or more {more}."
            )
        vouched = independent_rows(votes) >= _least_negatives(self.rate)
        vouched |= scores.method == "rows"
        return OperatingPoint(
            **asdict(rates), positive=self.label, wanted=self.rate, vouched=vouched
        )


def _least_negatives(rate: float) -> float:
    """With no false positive among so many, the rate is vouched for."""
    return math.log(_RISK) / math.log1p(-rate)


def _usual_positive(classes: Sequence[Label], target: Array) -> int:
    """1 or true where the labels are such, and otherwise the rarer class."""
    names = [str(name).lower().removesuffix(".0").removeprefix("+") for name in classes]
    for pair in (("0", "1"), ("-1", "1"), ("false", "true")):
        if set(names) == set(pair):
            return names.index(pair[1])
    shares = np.bincount(target, minlength=2) / len(target)
    rarer = int(shares.argmin())
    if shares[rarer] > _CLEARLY_RARER or names[1 - rarer] in ("yes", "y", "t", "pos", "positive"):
        raise FaninError(
            f"It is unclear which class to find: {listing(classes[:1])} ({shares[0]:.0%} of the "
            f"rows) or {listing(classes[1:])}. Name it with --positive, or positive= in Python."
        )
    return rarer
