"""The schedule of training, and the settings that it chooses on held-out rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fanin._util import limits, progress
from fanin._util.workers import Workers
from fanin.data.rows import Rows
from fanin.models.lut.augmentation.batches import Batches, in_turn
from fanin.models.lut.augmentation.distort import distorted
from fanin.models.lut.augmentation.jitter import jitter
from fanin.models.lut.augmentation.teachers import (
    Teacher,
    TeacherFactory,
    mistakes,
    on_the_rest,
    teacher_factories,
)
from fanin.models.lut.objectives import SumObjective
from fanin.models.lut.options import TableOptions
from fanin.models.lut.problem import Problem
from fanin.models.lut.trainer import SearchSettings, Trainer
from fanin.models.lut.validation import validate


@dataclass(frozen=True)
class _Effort:
    # Rounds of three passes: on the rows as given, and on distorted copies.
    rounds: int
    augmented_rounds: int
    # Passes once the held-out rows have joined.
    final_passes: int
    # The most rows: in memory at once, and labelled by a teacher.
    batch_rows: int
    taught_rows: int
    settings: SearchSettings


_EFFORTS = {
    "quick": _Effort(1, 3, 1, 400_000, 50_000, SearchSettings(sample_rows=8000, comparators=192)),
    "normal": _Effort(
        4, 9, 3, 1_500_000, 120_000, SearchSettings(sample_rows=24_000, comparators=512)
    ),
    "thorough": _Effort(
        12, 30, 4, 3_000_000, 500_000, SearchSettings(sample_rows=48_000, comparators=768)
    ),
}
_PASSES_A_ROUND = 3
# With this many real or distorted rows for each LUT, shared tables can learn without overfitting.
_ROWS_FOR_SHARED = 150
# Made-up rows hardly overfit, and held-out rows, being easier, would mislead.
_MADE_UP_SHARPNESS = 3.7
# A smooth teacher is easier to learn from, so the forest must beat the others by this ratio.
_FOREST_HANDICAP = 1.15
# Training keeps a few numbers for each row and class.
_MOST_CELLS = 2**25
_LARGEST_CHOSEN = 20_000
# A teacher labels at most so many copies of each row.
_MOST_COPIES = 25
# A small design has learnt all it can from so many taught rows for each of its LUTs.
_TAUGHT_FOR_A_LUT = 200
# A teacher is tried on tables up to this size, if enough rows are held out to judge it.
_TEACHER_ROWS, _TEACHER_COLUMNS, _TEACHER_HELD_OUT = 30_000, 256, 40
# A design is tried at this fraction of the size, if enough rows are held out to judge it.
_MUCH_SMALLER, _HELD_OUT_TO_SHRINK, _SCREENING_ROWS = 4, 100, 20_000
# After one round, a rival is dropped if it has so many times the loss.
SCREENING_MARGIN = 1.15


@dataclass
class Schedule:
    problem: Problem
    options: TableOptions
    image_shape: tuple[int, ...] | None
    train: Rows
    held: Rows | None
    rng: np.random.Generator
    workers: Workers
    # Where the teacher in use comes from, if there is one.
    teacher_factory: TeacherFactory | None = None

    def __post_init__(self) -> None:
        self._effort = _EFFORTS[self.options.effort]
        self._batch_rows = min(self._effort.batch_rows, _MOST_CELLS // self.problem.objective.units)
        if (teacher := self.options.teacher) is not None:
            self.teacher_factory = lambda _: teacher

    def choose_size(self) -> int:
        """Double the budget until two doublings in a row bring no clear gain."""
        least = self.problem.least_area
        if self.held is None:
            return 4 * least + 2 * len(self.train)
        best_budget = budget = 3 * least + 32
        best, batches = None, self._batches(self.train)
        with progress.step("Choosing a size"):
            while budget <= min(4 * best_budget, max(_LARGEST_CHOSEN, best_budget)):
                trainer = self._start(budget)
                self._explore(trainer, batches, 1, progress.ignore)
                validation = validate(trainer, self.held)
                if best is None or validation.clearly_beats(best):
                    best, best_budget = validation, budget
                budget *= 2
        return best_budget

    def train_network(self, budget: int) -> Trainer:
        """A network that fills `budget`, and has not seen the held-out rows."""
        rounds = self._effort.augmented_rounds if self.options.augment else self._effort.rounds
        trainer = self._start(budget)
        with progress.step(f"Training for {budget:,} LUTs", rounds * _PASSES_A_ROUND) as advance:
            self._explore(trainer, self._batches(self.train), rounds, advance)
        if self.held is not None and self._may_try_teacher(self.held):
            trainer = self._try_teacher(trainer, self.held)
        trainer.fill_budget()
        trainer.settle()
        return trainer

    def shrink(self, trainer: Trainer) -> Trainer:
        """The smallest of some much smaller networks that is as good on the held-out rows."""
        if self.held is None or len(self.held) < _HELD_OUT_TO_SHRINK:
            return trainer
        best, least = validate(trainer, self.held), self.problem.least_area
        rounds = self._effort.augmented_rounds if self.options.augment else self._effort.rounds
        while 2 * (budget := max(trainer.budget // _MUCH_SMALLER, least)) <= trainer.budget:
            with progress.step(f"Trying {budget:,} LUTs"):
                rival = self.screen(budget)
                if validate(rival, self.held).loss > SCREENING_MARGIN * best.loss + 0.02:
                    break
                self._explore(rival, self._batches(self.train), rounds, progress.ignore)
                rival.fill_budget()
                rival.settle()
            if not validate(rival, self.held).is_as_good_as(best):
                break
            trainer = rival
        return trainer

    def calibrated_sharpness(self, trainer: Trainer) -> float:
        return (
            trainer.settings.sharpness
            if self.held is None
            else validate(trainer, self.held).sharpness
        )

    def finish(self, trainer: Trainer, all_rows: Rows, explore: bool) -> None:
        """Refit on all rows.

        With `explore`, the encoder may change too, to learn held-out rows that will come again.
        """
        batches, self.held = self._batches(all_rows), None
        if explore:
            rounds = max(self._effort.rounds // 2, 2)
            with progress.step("Training on all rows", rounds * _PASSES_A_ROUND) as advance:
                self._explore(trainer, batches, rounds, advance)
            trainer.fill_budget()
        with progress.step("Refitting on all rows", self._effort.final_passes) as advance:
            trainer.load(batches(self._batch_rows))
            for done in range(self._effort.final_passes):
                if done == 1:
                    trainer.fill_budget()
                trainer.settle()
                advance()

    def _start(self, budget: int) -> Trainer:
        return Trainer(self.problem, budget, self._effort.settings, self.rng, self.workers)

    def screen(self, budget: int) -> Trainer:
        """One round on some plain rows, which rules out most rivals."""
        trainer = self._start(budget)
        self._explore(trainer, in_turn(self.train[:_SCREENING_ROWS]), 1, progress.ignore)
        return trainer

    def _explore(
        self, trainer: Trainer, batches: Batches, rounds: int, advance: progress.Advance
    ) -> None:
        for done in range(rounds):
            # Early rounds move so much that a large batch would be wasted on them.
            rows = batches(int(max((done + 1) / rounds, 0.2) * self._batch_rows))
            made_up = self.options.augment or len(rows) > len(self.train)
            plenty = self.options.augment or len(self.train) >= _ROWS_FOR_SHARED * trainer.budget
            sharpness = _MADE_UP_SHARPNESS if made_up else trainer.settings.sharpness
            trainer.settings = replace(trainer.settings, refit_shared=plenty, sharpness=sharpness)
            trainer.load(rows)
            for refit_pass in range(_PASSES_A_ROUND):
                if refit_pass == 1 and plenty and done < 0.7 * rounds:
                    trainer.grow_shared()
                trainer.explore(resize=refit_pass == 2)
                if refit_pass == 1 and self.held is not None and not made_up:
                    # Overfitted sums calibrate to a softer softmax, which then overfits less.
                    sharpness = 0.85 * self.calibrated_sharpness(trainer)
                    trainer.settings = replace(trainer.settings, sharpness=sharpness)
                advance()

    def _may_try_teacher(self, held: Rows) -> bool:
        small = len(self.train) <= _TEACHER_ROWS and self.problem.port.columns <= _TEACHER_COLUMNS
        wanted = (
            self.options.effort != "quick" and not self.options.augment and not self.teacher_factory
        )
        return small and wanted and self.problem.tables and len(held) >= _TEACHER_HELD_OUT

    def _try_teacher(self, trainer: Trainer, held: Rows) -> Trainer:
        """Start again with the best teacher, and keep the result if held-out rows prefer it."""
        alone, objective = validate(trainer, held), self.problem.objective
        rounds, seed = self._effort.rounds, int(self.rng.integers(2**31))
        classes = objective.units if objective.units > 1 else None
        with progress.step("Trying a teacher", rounds * _PASSES_A_ROUND) as advance:
            options = teacher_factories(
                self.problem.port, classes, len(self.train), seed, self.workers
            )
            if isinstance(objective, SumObjective) and self.problem.direct:
                known = partial(objective.values_of, self.problem.direct[0])
                options = [partial(on_the_rest, known, own) for own in options]
            teachers = [teacher_factory(self.train) for teacher_factory in options]
            errors = np.array([mistakes(teacher(held.words), held) for teacher in teachers])
            best = int(np.argmin([*errors[:-1], errors[-1] * _FOREST_HANDICAP]))
            if errors[best] > 1.1 * alone.mistakes:
                return trainer
            student = self._start(trainer.budget)
            taught_rows = self._with_taught_rows(self.train, teachers[best])
            teachers.clear()
            self._explore(student, in_turn(taught_rows), rounds, advance)
        # If the two are too close to call, the teacher's own held-out score decides.
        taught = validate(student, held)
        tied = not alone.clearly_beats(taught) and errors[best] < alone.mistakes
        if not (taught.loss < alone.loss or tied):
            return trainer
        self.teacher_factory = options[best]
        return student

    def _batches(self, rows: Rows) -> Batches:
        if self.teacher_factory:
            return in_turn(self._with_taught_rows(rows, self.teacher_factory(rows)))
        if self.options.augment and self.image_shape:
            return partial(distorted, rows, self.problem.port, self.image_shape, self.rng)
        return in_turn(rows)

    def _with_taught_rows(self, rows: Rows, teacher: Teacher) -> Rows:
        """`rows`, and changed copies of them that the teacher has labelled."""
        port, objective = self.problem.port, self.problem.objective
        taught = min(
            self._effort.taught_rows, _TAUGHT_FOR_A_LUT * (self.options.luts or limits.LUTS)
        )
        wanted = min(max(taught, 3 * len(rows)), _MOST_COPIES * len(rows))
        count = min(wanted, self._batch_rows, 2**28 // rows.words[0].nbytes)
        if self.options.augment and self.image_shape:
            copies = distorted(rows, port, self.image_shape, self.rng, count)
            words, weight = copies.words_at(slice(None)), copies.weight
        else:
            origin = np.resize(self.rng.permutation(len(rows)), count)
            words = jitter(port, rows.words, origin, self.rng, self.workers)
            weight = rows.weight[origin]
        real = objective.targets(rows).T if objective.units > 1 else rows.target
        parts = (rows.words, words), (real, teacher(words)), (rows.weight, weight)
        return Rows(*map(np.concatenate, parts))
