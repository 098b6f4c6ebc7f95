"""The ways in which sums might serve a problem, for held-out rows to choose among."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fanin._util.arrays import Array
from fanin.data.outliers import fences
from fanin.data.rows import Rows
from fanin.mapping.area import votes_area
from fanin.models.lut.candidates import list_candidates
from fanin.models.lut.objectives import TOP_SHIFT, SumObjective, VoteObjective
from fanin.models.lut.problem import Problem
from fanin.models.lut.sums.rounding import RealSum, Rounded
from fanin.models.lut.sums.smooth import Goal, Smooth
from fanin.models.lut.sums.word_sum import Term, WordSum, filled

# Rows times columns for a linear model, and rows for one with hidden units.
_LINEAR_CELLS, _HIDDEN_ROWS = 2**19, 3000
_HIDDEN = (1, 2, 4, 8)
# A value is wild beyond a gap of so many times the span of the others.
_WILD = 1.5
# Sums are tried if the model in floats has at most so many times the loss of tables alone.
_LINEAR_HOPE, _LINEAR_HOPE_OF_NUMBERS, _HIDDEN_HOPE = 1.25, 5.0, 1.0
# A LUT of sums must save this share of the loss, over the budget; and all may take this share of
# the budget. Without tables there is nothing else to spend it on.
_PRICE, _SHARE = 0.3, 0.6
_PRICE_ALONE, _SHARE_ALONE = 0.01, 0.97
# A sum that is only compared may have any scale, and some round better than others.
_SCALES = 2 ** (np.arange(-3, 3) / 6)
# Keeps every sum far within a machine word.
_MOST_SUM_BITS = 52


class Offers:
    """`loss` is what tables alone reach on the `held` rows within the `budget`."""

    def __init__(self, plain: Problem, train: Rows, held: Rows, budget: int, loss: float) -> None:
        self._plain, self._train, self._budget, self._loss = plain, train, budget, loss
        port = plain.port
        self._rows = rows = train[: _LINEAR_CELLS // len(port.fields)]
        # A category's index is no quantity, unless there are only two.
        self._fills = {
            index: _usual_word(rows.words, index, port.flags.get(index))
            for index, field in enumerate(port.fields)
            if len(field.categories or ()) <= 2 and np.ptp(rows.words[:, index])
        }
        # One wild reading would turn a whole sum towards itself.
        tame = np.ones(len(rows), bool)
        for column in self._words(rows).T:
            tame &= column == np.clip(column, *fences(column, _WILD))
        self._rows = rows = rows[tame] if tame.mean() > 0.9 else rows
        words = self._words(rows)
        self._centre, self._spread = words.mean(axis=0), words.std(axis=0) + 1e-9
        target = plain.objective.targets(rows)
        classifies = plain.objective.units > 1
        self._level = 0.0 if classifies else float(target.mean())
        self._size = 1.0 if classifies else float(target.std()) + 1e-9
        self._goal, self._held = self._goal_of(rows), self._goal_of(held)

    def direct(self) -> Iterator[Problem]:
        """A linear model in the collection units: alone, and with tables for what it leaves."""
        if not self._fills:
            return
        goal, model = self._goal, Smooth.fit(self._goal, 0, np.random.default_rng(0))
        loss = self._held.loss(model.scores(self._held.x))[0]
        if loss > self._loss * (_LINEAR_HOPE if goal.classifies else _LINEAR_HOPE_OF_NUMBERS):
            return
        if goal.classifies:
            # Only the differences between classes count, so one weight of each column can be 0.
            weights = model.weights
            middle = np.sort(weights, axis=1)[:, [(weights.shape[1] - 1) // 2]]
            model = Smooth(weights - (weights[:, :1] if weights.shape[1] == 2 else middle))
        real = self._real_sums(model, goal)
        for alone in (True, False)[loss > self._loss :]:
            share, price = (_SHARE_ALONE, _PRICE_ALONE) if alone else (_SHARE, _PRICE)
            yield from self._affordable(
                lambda price: self._direct(model, real, price, alone),  # noqa: B023
                price * min(loss, self._loss),
                share,
            )

    def compared(self, rng: np.random.Generator) -> Iterator[Problem]:
        """The sums of a few hidden units, for comparators to read."""
        if len(self._fills) < 2:
            return
        goal, loss, best = self._goal_of(self._rows[:_HIDDEN_ROWS]), math.inf, None
        for hidden in _HIDDEN:
            model = Smooth.fit(goal, hidden, rng)
            # Each doubling must pay for its adders.
            if (own := self._held.loss(model.scores(self._held.x))[0]) < 0.9 * loss:
                loss, best = own, model
        if best and loss < _HIDDEN_HOPE * self._loss:
            real = self._real_sums(best, goal)
            yield from self._affordable(
                lambda price: self._compared(best, real, price), _PRICE * self._loss, _SHARE
            )

    def _affordable(
        self, at_price: Callable[[float], Problem | None], worth: float, share: float
    ) -> Iterator[Problem]:
        """At the lowest price at which the sums keep to their share, if any are left by then."""
        price = max(worth, 1e-12) / self._budget
        while problem := at_price(price):
            excess = problem.sums_area / max(share * (self._budget - self._plain.least_area), 0.5)
            if excess <= 1:
                yield problem
                return
            price *= min(1.15 * excess**2, 4)

    def _direct(
        self, model: Smooth, real: Sequence[RealSum], price: float, alone: bool
    ) -> Problem | None:
        objective, goal = self._plain.objective, self._goal
        if isinstance(objective, VoteObjective):
            step, rounded = _best_scale(real, price)
            objective, wanted = replace(objective, count=step), model.sums(goal.x) / step
            shift = 0
        else:
            # The tables now work on what the sum leaves, so their steps are as much finer.
            left = math.sqrt(goal.loss(model.scores(goal.x))[0])
            finer = min(-math.frexp(left + 1e-9)[1], TOP_SHIFT)
            objective, size = SumObjective(objective.frac_bits + finer), self._size * 2.0**finer
            shift = max(round(math.log2(real[0].finest(price) * size)), 0)
            rounded = [real[0].rounded(2**shift / size, price)]
            wanted = model.sums(goal.x) * size + self._level * 2.0**finer
        curvature = model.curvature(goal)
        sums = [
            self._word_sum(own, shift, wanted[:, unit], curvature[:, unit])
            for unit, own in enumerate(rounded)
        ]
        if not any(own.terms for own in sums):
            return None
        return replace(self._plain, objective=objective, direct=tuple(sums), tables=not alone)

    def _compared(self, model: Smooth, real: Sequence[RealSum], price: float) -> Problem | None:
        goal, plain = self._goal, self._plain
        wanted, curvature = model.sums(goal.x), model.curvature(goal)
        likeness = np.abs(np.atleast_2d(np.corrcoef(wanted.T)))
        kept: dict[int, WordSum] = {}
        for unit in np.argsort([-own.weights @ own.gram @ own.weights for own in real]).tolist():
            step, (rounded,) = _best_scale([real[unit]], price)
            own = self._word_sum(rounded, 0, wanted[:, unit] / step, curvature[:, unit])
            # A single column has its own comparators.
            slanted = len({term.field for term in own.terms}) > 1
            if slanted and not any(likeness[unit, other] > 0.98 for other in kept):
                kept[unit] = own
        if not kept:
            return None
        classifies, sums = goal.classifies, tuple(kept.values())
        candidates = list_candidates(plain.port, self._train, classifies, plain.family.fan_in, sums)
        return replace(plain, candidates=plain.beside.cheapened(candidates))

    def _word_sum(self, rounded: Rounded, shift: int, wanted: Array, weight: Array) -> WordSum:
        """The bias also makes up for the bits that are not read."""
        port, fields = self._plain.port, list(self._fills)
        terms = tuple(
            Term(fields[column], sign, power, self._fills[fields[column]])
            for column, sign, power in rounded.terms
            if port.formats[fields[column]].width + power + shift < _MOST_SUM_BITS
        )
        own = WordSum(port, terms, shift=shift)
        left = wanted - own.values(self._rows.words)
        return replace(own, bias=round(float(weight @ left / weight.sum())))

    def _real_sums(self, model: Smooth, goal: Goal) -> list[RealSum]:
        port, family = self._plain.port, self._plain.family
        widths = np.array([port.formats[field].width for field in self._fills])
        a_bit = votes_area([[1 << place % 6 for place in range(96)]], [0], family) / 96 - 1
        bit_luts = np.array([a_bit + (field in port.flags) for field in self._fills])
        sums = []
        for weights, bend in zip(model.weights.T, model.curvature(goal).T, strict=True):
            x = (goal.x - np.average(goal.x, 0, bend)) * self._spread
            gram = (x.T * bend) @ x
            sums.append(RealSum(weights[:-1] / self._spread, gram, bend.sum(), widths, bit_luts))
        return sums

    def _words(self, rows: Rows) -> Array:
        columns = [filled(self._plain.port, rows.words, *own) for own in self._fills.items()]
        return np.array(columns, float).reshape(len(columns), len(rows)).T

    def _goal_of(self, rows: Rows) -> Goal:
        target = np.atleast_2d(self._plain.objective.targets(rows)).T.astype(float)
        x, weight = (self._words(rows) - self._centre) / self._spread, rows.weight.astype(float)
        return Goal(x, (target - self._level) / self._size, weight / weight.sum())


def _best_scale(real: Sequence[RealSum], price: float) -> tuple[float, list[Rounded]]:
    """One step for all these sums, and each in such steps."""
    finest = float(np.median([own.finest(price) for own in real]))
    steps: list[float] = (finest * _SCALES).tolist()
    tries = ((step, [own.rounded(step, price) for own in real]) for step in steps)
    return min(tries, key=lambda pair: sum(own.cost for own in pair[1]))


def _usual_word(words: Array, field: int, flag: int | None) -> int:
    known = words[:, field] if flag is None else words[words[:, flag] == 0, field]
    return int(np.median(known)) if len(known) else 0
