"""The order of a stream's training, and the settings that it chooses on held-out frames."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from fanin._util import progress
from fanin._util.workers import Workers
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.mapping.area import Room
from fanin.models.lut.augmentation.distort import distorted
from fanin.models.lut.augmentation.teachers import mistakes
from fanin.models.lut.network import Tables
from fanin.models.lut.options import TableOptions
from fanin.models.lut.streams.augment import mirrored, varied
from fanin.models.lut.streams.menu import Menu
from fanin.models.lut.streams.network import StreamNetwork, units_for
from fanin.models.lut.streams.planes import Planes
from fanin.models.lut.streams.recipe import Recipe
from fanin.models.lut.streams.refit import TOP_SHIFT
from fanin.models.lut.streams.stock import Stock
from fanin.models.lut.streams.trainer import StreamTrainer
from fanin.models.lut.threshold import FalsePositiveLimit
from fanin.models.lut.validation import Validation

_PLANE_BYTES = 1 << 30
# Of the LUTs that the accumulators and the argmax leave, this share goes to planes and taps.
_ENCODER_SHARE = 0.3
# The loss on so many training images, as a share of that on held-out ones.
_JUDGED, _BY_HEART = 5000, 0.55


def least_area(menu: Menu, classes: int, room: Room) -> int:
    """One table for each unit, on the cheapest plane."""
    return _area_with(menu, classes, room, 1) + 8


def _area_with(menu: Menu, classes: int, room: Room, each: int) -> int:
    """With `each` tables a unit, that read next to nothing."""
    units, (prices, needs) = units_for(classes), menu.bill
    tables, rng = Tables.blank(np.arange(units).repeat(each)), np.random.default_rng(0)
    cheapest = np.argsort(prices[needs].sum(axis=1), kind="stable")[: 2 * menu.family.fan_in]
    tables.pins = np.array(
        [np.resize(rng.permutation(cheapest), menu.family.fan_in) for _ in tables.unit]
    )
    tables.entries = rng.integers(1 << (1 << menu.family.fan_in), size=len(tables), dtype=np.uint64)
    tables.shift[:] = 0 if classes else TOP_SHIFT // 2
    step = 4 / menu.counted.sum()
    return room.taken_by(StreamNetwork(menu, tables, np.zeros(units), step, classes).circuit())


@dataclass
class StreamSchedule:
    menu: Menu
    port: Port
    classes: int
    options: TableOptions
    train: Rows
    held: Rows | None
    rng: np.random.Generator
    workers: Workers
    # What augmenting does to images, as the held-out ones decide.
    mirrors: bool = False
    warps: bool = False

    def train_network(self, budget: int) -> StreamTrainer:
        """A network that fills `budget`, and has not seen the held-out frames."""
        self._budget, (count, allowance) = budget, self._share_out(budget)
        self._recipe = Recipe.of(self.menu, self.options, count, len(self.train))
        sweeps = self._recipe.sweeps
        trainer, cuts = self._start(count, allowance), max(round(0.6 * sweeps), 1)
        self._search = self._recipe.search(self.menu, count, len(self.train))
        with progress.step(f"Training for {budget:,} LUTs", sweeps) as advance:
            for done in range(sweeps):
                if 0 < done <= cuts:
                    cost = max(trainer.stock.cost, allowance)
                    trainer.stock.cut_to(cost * (allowance / cost) ** (1 / (cuts + 1 - done)))
                    if done > 1 or done == cuts:
                        trainer.stock.close()
                if not done or self.options.augment:
                    trainer.load(self._frames(self.train, trainer, (done + 1) / sweeps))
                if not done:
                    trainer.resize(count)
                elif done > cuts:
                    self._fill(trainer)
                trainer.sweep(self._search)
                self._calibrate(trainer, first=not done)
                advance()
        self.meet_budget(trainer)
        return trainer

    def finish(self, trainer: StreamTrainer, all_rows: Rows) -> None:
        with progress.step("Refitting on all frames"):
            for done in range(max(self._recipe.sweeps // 2, 1)):
                if not done or self.options.augment:
                    trainer.load(self._frames(all_rows, trainer, 1))
                trainer.sweep(self._search)
            if self._recipe.polishes:
                trainer.sweep(self._search.polish)
            self.meet_budget(trainer)

    def meet_budget(self, trainer: StreamTrainer) -> None:
        self._fill(trainer)
        trainer.sweep(self._search, only_new=True)
        self._trim(trainer)

    def set_threshold(
        self, trainer: StreamTrainer, limit: FalsePositiveLimit, negatives: Rows
    ) -> None:
        """Another bias may take more LUTs, and fewer tables need another threshold."""
        for _ in trainer.network.tables.unit:
            trainer.network.bias[0] = -1 - limit.threshold(trainer.totals(negatives)[0])
            if self._excess(trainer) <= 0:
                return
            self._trim(trainer)

    def _trim(self, trainer: StreamTrainer) -> None:
        while (excess := self._excess(trainer)) > 0:
            network, stock = trainer.network, trainer.stock
            if len(network.tables) > len(network.bias):
                trainer.resize(len(network.tables) - math.ceil(excess / self._each))
            else:
                # Only planes are left to give up.
                stock.cut_to(0)
                stock.close()
                trainer.sweep(self._search)
                if self._excess(trainer) >= excess:
                    return

    def validate(self, trainer: StreamTrainer, rows: Rows) -> Validation:
        """Its sharpness is the factor on the scores that makes the loss least."""
        scores, weight = trainer.scores(rows), rows.weight / rows.weight.mean()
        if not self.classes:
            losses = weight * (scores[0] - rows.target) ** 2 / (rows.target.var() + 1e-300)
            return Validation(losses, 1.0, mistakes(scores[0], rows))
        scores = np.vstack([np.zeros_like(scores), scores]) if self.classes == 2 else scores
        leads, factors = (
            scores - scores[rows.target, np.arange(len(rows))],
            np.geomspace(0.25, 4, 25),
        )
        losses = np.array([weight * logsumexp(factor * leads, axis=0) for factor in factors])
        best = int(losses.sum(axis=1).argmin())
        return Validation(losses[best], float(factors[best]), mistakes(scores.T, rows))

    @property
    def _each(self) -> float:
        """About the LUTs that a table takes, with its share of the counters."""
        family = self.options.room.family
        return 1.5 if family.fan_in == 6 else 3 if family.flip_flops_take_cells else 2.4

    def _share_out(self, budget: int) -> tuple[int, float]:
        """The tables to start with, and the LUTs for planes and taps. Those gain less from size."""
        units = units_for(self.classes)
        each = max(int(budget / self._each / 2 / units), 1)
        fixed = (
            _area_with(self.menu, self.classes, self.options.room, each) - self._each * each * units
        )
        spare = max(budget - fixed, 1)
        allowance = max(_ENCODER_SHARE * spare * min((spare / 700) ** -0.3, 1), 4)
        return max(int((spare - allowance) / self._each), units), allowance

    def _start(self, count: int, allowance: float) -> StreamTrainer:
        menu, rng, units = self.menu, self.rng, units_for(self.classes)
        stock = Stock(menu, allowance, rng)
        # The step follows from how much a random table's votes differ between frames.
        trial, fan_in = Tables.blank(np.zeros(24)), menu.family.fan_in
        trial.pins = np.array([stock.draw_table(fan_in, rng) for _ in trial.unit])
        trial.entries = rng.integers(1 << (1 << fan_in), size=len(trial), dtype=np.uint64)
        planes = Planes.of(self.train[:256], menu, trial.pins.ravel(), self.workers)
        spreads = planes.votes(trial).std(axis=1)
        step = 1.5 / max(float(np.median(spreads)), 0.5) / math.sqrt(count / units)
        bias = np.zeros(units)
        if not self.classes:
            size = float(self.train.target.std()) or float(np.abs(self.train.target).max()) or 1
            step = 2.0 ** round(math.log2(step * size / 4) - TOP_SHIFT // 2)
            bias += self.train.target.mean() / step
        nothing = trial[:0]
        return StreamTrainer(
            StreamNetwork(menu, nothing, bias, step, self.classes), stock, rng, self.workers
        )

    def _frames(self, rows: Rows, trainer: StreamTrainer, done: float) -> Rows:
        """As many as the memory holds. Early sweeps move so much that more would be wasted."""
        menu, rng, stock = self.menu, self.rng, trainer.stock
        planes = len(np.unique(menu.wiring[stock.allowed | (stock.uses > 0), 0]))
        most = max(
            _PLANE_BYTES // (planes * (menu.framing.samples // 8 + 8) + 2 * self._budget), 64
        )
        if not self.options.augment:
            return rows[:most]
        count = min(int(max(self._recipe.copies * done, 1) * len(rows)), most)
        if len(shape := menu.framing.shape) == 1:
            return varied(rows, self.port, rng, count)
        if self.warps or self.held is None or not self.classes:
            rows = distorted(rows, self.port, shape, rng, count)
        if not self.mirrors:
            return rows[:most] if len(rows) > most else rows
        flipped = rng.random(len(rows)) < 0.5
        return mirrored(rows, shape, np.r_[flipped, ~flipped][:count])

    def _calibrate(self, trainer: StreamTrainer, first: bool) -> None:
        if self.held is None or not self.classes:
            return
        plain = self.validate(trainer, self.held)
        if self.options.augment and len(self.menu.framing.shape) > 1:
            self._choose_changes(trainer, self.held, plain.loss, first)
        wanted = plain.sharpness / self._recipe.margin
        # With no mistakes any sharper step would look better, and leave no margin.
        trainer.network.step *= min(max(wanted, 0.9), 1.5 if plain.mistakes else 1)

    def _choose_changes(self, trainer: StreamTrainer, held: Rows, loss: float, first: bool) -> None:
        if first:
            # If a network that never saw a mirror does as well on one, mirrors are true examples.
            other = mirrored(held, self.menu.framing.shape, np.ones(len(held), bool))
            self.mirrors = self.validate(trainer, other).loss < 1.1 * loss
        # Warps blur fine edges, which pays only once the images are being learned by heart.
        if not self.warps:
            self.warps = self.validate(trainer, self.train[:_JUDGED]).loss < _BY_HEART * loss

    def _excess(self, trainer: StreamTrainer) -> int:
        return self.options.room.taken_by(trainer.network.circuit()) - self._budget

    def _fill(self, trainer: StreamTrainer) -> None:
        count = len(trainer.network.tables) - math.ceil(self._excess(trainer) / self._each)
        trainer.resize(min(count, self._budget))
