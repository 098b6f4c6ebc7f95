"""What training minimises, kept up to date on every row as tables change."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.models.lut.network import Tables
from fanin.models.lut.search.refit import Prices, Search, refit_terms, refit_votes


class Sample(NamedTuple):
    """Some rows: their indices, their weights, and their packed signals."""

    rows: Array
    weight: Array
    bits: Array
    # The share of their error that a refit is to mend.
    share: float = 1.0


class Loss(ABC):
    weight: Array
    # Roughly the loss that each unit accounts for, as of its last refit.
    level: Array

    @abstractmethod
    def need(self, unit: int | None) -> Array:
        """How much each row could matter to a refit of `unit`, or of any unit."""

    @abstractmethod
    def refit(
        self, unit: int, sample: Sample, tables: Tables, prices: Prices, search: Search
    ) -> Array:
        """Refit some of a unit's tables in place, and return the loss that each saves."""

    @abstractmethod
    def move(self, unit: int, change: Array) -> Array | None:
        """Add to a unit's sums. Units may do so at once, then `settle` each result in turn."""

    def settle(self, moved: Array | None) -> None:  # noqa: B027
        """Update what the units have in common."""

    @abstractmethod
    def on_rows(self, rows: Array, weight: Array) -> Loss:
        """A copy for just these rows."""

    @abstractmethod
    def saving(self, units: Array, changes: Array) -> Array:
        """For each row, the loss saved if those units' sums moved by (units, rows) `changes`."""


class CrossEntropy(Loss):
    """Of softmax(step * sums) against (classes, rows) target probabilities."""

    def __init__(self, powers: Array, target: Array, weight: Array, step: float) -> None:
        """`powers` is exp(step * sums), up to a factor for each row."""
        self.powers, self.target, self.weight, self.step = powers, target, weight, step
        self.totals = powers.sum(axis=0, dtype=float)
        self.level = np.zeros(len(powers))

    def need(self, unit: int | None) -> Array:
        if unit is None:
            return np.asarray(sum(self.need(unit) for unit in range(len(self.powers))))
        reach = np.exp(min(1.5 * self.step, 4))
        need, self.level[unit] = _class_need(
            self.powers[unit], self.totals, self.target[unit], self.weight, reach
        )
        return need

    def refit(
        self, unit: int, sample: Sample, tables: Tables, prices: Prices, search: Search
    ) -> Array:
        own, totals = self.powers[unit, sample.rows], self.totals[sample.rows]
        odds = (own / np.maximum(totals - own, 1e-9 * totals)).astype(np.float32)
        target = self.target[unit, sample.rows]
        if sample.share < 1:
            target += (1 - sample.share) * (odds / (1 + odds) - target)
        rows = sample.bits, sample.weight, target, odds
        return refit_votes(*rows, self.step, tables.pins, tables.entries, prices, search)

    def move(self, unit: int, change: Array) -> Array:
        return _scale_powers(self.powers[unit], change, self.step)

    def settle(self, moved: Array | None) -> None:
        self.totals += moved

    def on_rows(self, rows: Array, weight: Array) -> Loss:
        powers, target = self.powers.take(rows, axis=1), self.target.take(rows, axis=1)
        return CrossEntropy(powers, target, weight, self.step)

    def saving(self, units: Array, changes: Array) -> Array:
        steps = changes.astype(np.float32) * np.float32(self.step)
        grown = (self.powers[units] * (np.exp(np.minimum(steps, 30)) - 1)).sum(axis=0)
        ratio = np.maximum(1 + grown / self.totals.astype(np.float32), 1e-6)
        return np.asarray(self.weight * ((self.target[units] * steps).sum(axis=0) - np.log(ratio)))


@kernel
def _class_need(
    powers: Array, totals: Array, target: Array, weight: Array, reach: float
) -> tuple[Array, float]:
    """Each row's largest error if the class's odds moved by up to `reach`; the summed error."""
    need, error, factor = np.empty(len(powers), np.float32), np.float32(0), np.float32(reach)
    for row in range(len(powers)):
        own, total = powers[row], np.float32(totals[row])
        rest = abs(total - own) + np.float32(1e-6) * total
        up = abs(target[row] - own * factor / (own * factor + rest))
        down = abs(target[row] - own / (own + rest * factor))
        need[row] = weight[row] * (up if up > down else down)
        error += weight[row] * abs(target[row] - own / total)
    return need, float(error)


@kernel
def _scale_powers(powers: Array, change: Array, step: float) -> Array:
    factors = np.empty(129, np.float32)
    for k in range(129):
        factors[k] = np.exp(min(max(step * (k - 64), -30.0), 30.0))
    moved = np.empty(len(powers))
    for row in range(len(powers)):
        old = powers[row]
        scaled = old * factors[np.uint64(min(max(change[row], -64), 64) + 64)]
        powers[row] = min(max(scaled, np.float32(1e-25)), np.float32(1e25))
        moved[row] = np.float64(powers[row]) - np.float64(old)
    return moved


class SquaredError(Loss):
    """Half the squared residual of one unit, whose bias always takes up the mean."""

    def __init__(self, residual: Array, weight: Array, most_shift: int) -> None:
        """A negative `most_shift` keeps the tables' weights as they are."""
        self.residual, self.weight, self.most_shift = residual, weight, most_shift
        self.level = np.zeros(1)
        self._taken_up = 0.0

    def centre(self) -> float:
        """Take the mean out of the residual. Return all that the bias has taken up so far."""
        mean = (self.weight * self.residual).sum() / self.weight.sum()
        self.residual -= mean
        self._taken_up += float(mean)
        return self._taken_up

    def need(self, unit: int | None) -> Array:
        self.centre()
        size = self.weight * np.abs(self.residual)
        self.level[0] = (size * np.abs(self.residual)).sum() / 2
        return np.asarray(size + self.weight * (size.mean() + np.float32(1e-6)))

    def refit(
        self, unit: int, sample: Sample, tables: Tables, prices: Prices, search: Search
    ) -> Array:
        rows = sample.bits, sample.weight, sample.share * self.residual[sample.rows]
        return refit_terms(
            *rows, tables.pins, tables.entries, tables.shift, self.most_shift, prices, search
        )

    def move(self, unit: int, change: Array) -> None:
        self.residual -= change.astype(np.float32)

    def on_rows(self, rows: Array, weight: Array) -> Loss:
        return SquaredError(self.residual[rows], weight, self.most_shift)

    def saving(self, units: Array, changes: Array) -> Array:
        change = changes[0].astype(np.float32)
        return np.asarray(self.weight * change * (self.residual - change / 2))
