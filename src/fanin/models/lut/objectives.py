"""What differs between classification and regression, as training sees it."""

import math
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.model import Classes, Quantity
from fanin.data.examples import Examples
from fanin.data.rows import Rows
from fanin.models.lut.network import ALL_ON, TableNetwork, Tables
from fanin.models.lut.search.losses import CrossEntropy, Loss, SquaredError
from fanin.models.lut.sums.word_sum import WordSum

# A regression table weighs 2**0 to 2**TOP_SHIFT steps.
TOP_SHIFT = 8
USUAL_SHARPNESS = 3.5
_PRIOR_WEIGHT = 1e-4
_SHARPNESS = np.geomspace(0.3, 9.0, 25).tolist()
# The targets and the weights of the rows.
type Aims = tuple[Array, Array]
# What the circuit's answer means, and what to multiply its sums by.
type Output = tuple[Classes | Quantity, int]


@dataclass(frozen=True)
class VoteObjective:
    classes: int
    # The log-odds of one count at the usual sharpness, where sums of input words have fixed it.
    count: float | None = None

    @property
    def units(self) -> int:
        return self.classes

    @property
    def voting_units(self) -> Array:
        """Of two classes only the second has tables. The first is a constant to beat."""
        return np.arange(self.classes)[self.classes == 2 :]

    def step(self, network: TableNetwork, sharpness: float) -> float:
        """What one table adds to its class's log-odds."""
        if self.count:
            return self.count * sharpness / USUAL_SHARPNESS
        return min(sharpness / math.sqrt(len(network.voting) / self.classes), 4.0)

    def temperature(self, network: TableNetwork, sharpness: float) -> float:
        """The log-odds of one count in the circuit, which for two classes counts in halves."""
        return self.step(network, sharpness) / (2 if self.classes == 2 else 1)

    def targets(self, rows: Rows) -> Array:
        if rows.target.ndim == 2:
            return np.ascontiguousarray(rows.target.T, np.float32)
        targets = np.asarray(rows.target == np.arange(self.classes)[:, None], np.float32)
        # Spare tables would memorise a row however light it is, so each row is also given a
        # trace of weight for the classes' overall shares. It matters only to the lightest.
        light = np.flatnonzero(rows.weight < 100 * _PRIOR_WEIGHT)
        prior = np.bincount(rows.target, rows.weight, self.classes)[:, None] / rows.weight.sum()
        own = rows.weight[light] / (rows.weight[light] + _PRIOR_WEIGHT)
        targets[:, light] = own * targets[:, light] + (1 - own) * prior
        return targets

    def loss(
        self, network: TableNetwork, sums: Array, aims: Aims, sharpness: float, settling: bool
    ) -> Loss:
        step = self.step(network, sharpness)
        if self.classes == 2:
            sums[0] = network.bias[0] + 0.5
        sums -= sums.max(axis=0)
        sums *= np.float32(step)
        return CrossEntropy(np.exp(np.maximum(sums, -50, out=sums), out=sums), *aims, step)

    def held_out_losses(
        self, network: TableNetwork, sums: Array, rows: Rows, sharpness: float
    ) -> tuple[Array, float, Array]:
        """Each row's cross-entropy at the best sharpness; that sharpness; and the predictions."""
        leads = (sums - sums.max(axis=1, keepdims=True)).astype(np.float32)
        own = leads[np.arange(len(rows)), rows.target]
        steps = [self.temperature(network, each) for each in _SHARPNESS]
        losses = [np.log(np.exp(step * leads).sum(axis=1)) - step * own for step in steps]
        best = int(np.argmin([(rows.weight * loss).sum() for loss in losses]))
        return losses[best], _SHARPNESS[best], sums

    def output(self, examples: Examples, network: TableNetwork, sharpness: float) -> Output:
        return Classes(examples.task.classes, self.temperature(network, sharpness)), 1

    def new_tables(self, network: TableNetwork, unit: int, have: int, want: int) -> Tables:
        """They alternate between off and on, so that on average they shift nothing."""
        tables = Tables.blank(np.full(want - have, unit))
        tables.entries[np.arange(have, want) % 2 == 1] = ALL_ON
        return tables

    def after_resize(self, network: TableNetwork) -> None:
        if self.classes == 2:
            network.bias[0] = len(network.voting) // 2

    def after_pass(self, network: TableNetwork, loss: Loss) -> None:
        pass


@dataclass(frozen=True)
class SumObjective:
    """Targets are counted in steps of 2**-frac_bits."""

    frac_bits: int
    units = 1

    @classmethod
    def for_rows(cls, rows: Rows) -> SumObjective:
        """The heaviest table weighs about one standard deviation, within 53 bits overall."""
        exponent = math.frexp(float(np.abs(rows.target).max()))[1]
        values = np.ldexp(rows.target, -exponent)
        mean = np.average(values, weights=rows.weight)
        spread = math.sqrt(np.average((values - mean) ** 2, weights=rows.weight))
        spread = spread if np.ptp(values) else 2.0**-16
        return cls(min(TOP_SHIFT - math.frexp(spread)[1] + 1, 50) - exponent)

    @property
    def voting_units(self) -> Array:
        return np.zeros(1, int)

    def targets(self, rows: Rows) -> Array:
        return np.asarray(np.ldexp(rows.target, self.frac_bits))

    def values_of(self, direct: WordSum, words: Array) -> Array:
        return np.asarray(np.ldexp(direct.values(words), -self.frac_bits))

    def loss(
        self, network: TableNetwork, sums: Array, aims: Aims, sharpness: float, settling: bool
    ) -> Loss:
        targets, weight = aims
        residual = targets - sums[0]
        network.bias[0] = round(float(np.average(residual, weights=weight)))
        residual -= network.bias[0]
        return SquaredError(residual.astype(np.float32), weight, -1 if settling else TOP_SHIFT)

    def held_out_losses(
        self, network: TableNetwork, sums: Array, rows: Rows, sharpness: float
    ) -> tuple[Array, float, Array]:
        """Squared errors, as a share of the variance."""
        targets = self.targets(rows)
        losses = (sums[:, 0] - targets) ** 2 / (targets.var() + 1)
        return losses, sharpness, np.ldexp(sums[:, 0], -self.frac_bits)

    def output(self, examples: Examples, network: TableNetwork, sharpness: float) -> Output:
        # Whole numbers are easier to wire than steps of 8, and low bits that are 0 cost nothing.
        shift = max(-self.frac_bits, 0) if np.abs(examples.rows.target).max() < 2.0**50 else 0
        return Quantity(self.frac_bits + shift), 1 << shift

    def new_tables(self, network: TableNetwork, unit: int, have: int, want: int) -> Tables:
        tables = Tables.blank(np.full(want - have, unit))
        tables.shift[:] = np.quantile(network.voting.shift, 0.25) if have else TOP_SHIFT // 2
        return tables

    def after_resize(self, network: TableNetwork) -> None:
        pass

    def after_pass(self, network: TableNetwork, loss: Loss) -> None:
        assert isinstance(loss, SquaredError)
        network.bias[0] += round(loss.centre())


type Objective = VoteObjective | SumObjective


def objective_for(examples: Examples, rows: Rows) -> Objective:
    classes = len(examples.task.classes)
    return VoteObjective(classes) if classes else SumObjective.for_rows(rows)
