"""Training from start to finish, with every setting chosen on held-out rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fanin import limits, progress
from fanin.circuit.model import Classes, Model, Quantity
from fanin.data.labels import Label
from fanin.data.port import Port
from fanin.errors import FaninError
from fanin.hardware.families import family_named
from fanin.report.metrics import measure
from fanin.tables import supply
from fanin.tables.candidates import list_candidates
from fanin.tables.distort import distorted
from fanin.tables.judge import Verdict, judge
from fanin.tables.options import Options
from fanin.tables.rows import Rows, canonical, hold_out
from fanin.tables.tasks import Classification, Regression, Task
from fanin.tables.trainer import Problem, Recipe, Trainer, least_area
from fanin.workers import Workers, start_workers


@dataclass(frozen=True)
class Examples:
    port: Port
    rows: Rows
    # None for regression.
    classes: tuple[Label, ...] | None
    label: str
    image_shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Fitted:
    model: Model
    luts: int
    # For report.json.
    facts: dict[str, Any]


@dataclass(frozen=True)
class _Effort:
    # Rounds of three sweeps: on the rows as given, and on distorted copies.
    rounds: int
    augmented_rounds: int
    # Sweeps once the held-out rows have joined.
    final_sweeps: int
    most_rows: int


_EFFORTS = {
    "quick": _Effort(1, 3, 1, 8000),
    "normal": _Effort(4, 12, 3, 24000),
    "thorough": _Effort(12, 36, 4, 48000),
}
_SWEEPS_A_ROUND = 3
# With this many rows for each LUT, area is what limits accuracy, and shared tables pay.
_ROWS_FOR_SHARED = 150
_LARGEST_CHOSEN = 20_000


def fit(examples: Examples, options: Options) -> Fitted:
    rows = canonical(examples.rows)
    task = _task(examples, rows)
    _check_request(examples, options, task)
    rng = np.random.default_rng(options.seed)
    train, held = hold_out(rows, examples.classes is not None, rng)
    family = family_named(options.family)
    candidates = list_candidates(examples.port, train, examples.classes is not None, family.fan_in)
    problem = Problem(examples.port, task, candidates, family)
    with start_workers(options.jobs) as workers:
        return _Course(examples, options, problem, train, held, rng, workers).run(rows)


def _task(examples: Examples, rows: Rows) -> Task:
    if examples.classes is None:
        return Regression.for_rows(rows)
    if len(np.unique(rows.target)) < 2:
        raise FaninError(
            f"Column {examples.label!r} has only one class, "
            f"{examples.classes[rows.target[0]]!r}. Give rows of at least two classes."
        )
    remedy = "If the labels are quantities, use regression (--task regress)."
    limits.check(f"Classes in column {examples.label!r}", len(examples.classes), limits.CLASSES, remedy)
    return Classification(len(examples.classes))


def _check_request(examples: Examples, options: Options, task: Task) -> None:
    least = least_area(task, family_named(options.family))
    if options.luts is not None and options.luts < least:
        raise FaninError(
            f"A budget of {options.luts} LUTs is too small: the least that works here is {least}. "
            f"Give {least} or more; useful designs are several times that size."
        )
    shape, port = examples.image_shape, examples.port
    if options.augment and (shape is None or len(shape) > 3 or len(port.formats) != port.columns):
        raise FaninError(
            "Augmenting needs whole images without missing pixels. Give x the shape "
            "(rows, height, width) or (rows, height, width, channels), or do not augment."
        )


@dataclass
class _Course:
    examples: Examples
    options: Options
    problem: Problem
    train: Rows
    held: Rows | None
    rng: np.random.Generator
    workers: Workers

    @property
    def effort(self) -> _Effort:
        return _EFFORTS[self.options.effort]

    def run(self, all_rows: Rows) -> Fitted:
        budget = int(self.options.luts or self._choose_size())
        rounds = self.effort.augmented_rounds if self.options.augment else self.effort.rounds
        with progress.step(f"Training for {budget:,} LUTs", rounds * _SWEEPS_A_ROUND + 2) as advance:
            trainer = self._start(budget)
            self._explore(trainer, self._supply(self.train), rounds, advance)
            trainer.fill_budget()
            trainer.settle(1)
            advance()
            held_out, sharpness = None, trainer.recipe.sharpness
            if self.held is not None:
                sharpness = judge(trainer, self.held).sharpness
                model = self._model(trainer, sharpness)
                held_out = measure(model, self.held.target, model.predict_words(self.held.words))
            trainer.load(next(self._supply(all_rows)))
            trainer.settle(self.effort.final_sweeps)
            luts = trainer.meet_budget()
            advance()
        facts = {
            "budget": None if self.options.luts is None else budget,
            "training": {
                "rows": len(self.examples.rows),
                "effort": self.options.effort,
                "augment": bool(self.options.augment),
                "seed": self.options.seed,
            },
            "held_out": held_out,
        }
        return Fitted(self._model(trainer, sharpness), luts, facts)

    def _supply(self, rows: Rows) -> supply.Supply:
        units, shape = self.problem.task.units, self.examples.image_shape
        if self.options.augment and shape:
            return distorted(rows, self.problem.port, shape, supply.batch_rows(units), 1.0, self.rng)
        return supply.plain(rows, units)

    def _start(self, budget: int) -> Trainer:
        recipe = Recipe(most_rows=self.effort.most_rows)
        return Trainer(self.problem, budget, recipe, self.rng, self.workers)

    def _explore(
        self, trainer: Trainer, batches: supply.Supply, rounds: int, advance: progress.Advance
    ) -> None:
        for done in range(rounds):
            rows = next(batches)
            plenty = len(rows) >= _ROWS_FOR_SHARED * trainer.budget
            trainer.recipe = replace(trainer.recipe, shared=0.2 * plenty)
            trainer.load(rows)
            for sweep in range(_SWEEPS_A_ROUND):
                if sweep == 1 and plenty and done < 0.7 * rounds:
                    trainer.add_shared()
                trainer.explore(resize=sweep == 2)
                if sweep == 1 and self.held is not None:
                    self._adjust_sharpness(trainer, judge(trainer, self.held))
                advance()

    @staticmethod
    def _adjust_sharpness(trainer: Trainer, verdict: Verdict) -> None:
        """Overfitted sums calibrate to a softer softmax, and training at that one overfits less."""
        sharpness = float(np.clip(0.9 * verdict.sharpness, 1.2, 4.2))
        trainer.recipe = replace(trainer.recipe, sharpness=sharpness)

    def _choose_size(self) -> int:
        """Double the budget until two doublings in a row bring no clear gain."""
        least = least_area(self.problem.task, self.problem.family)
        if self.held is None:
            return 4 * least + 2 * len(self.train)
        best_budget = budget = 3 * least + 32
        best = None
        with progress.step("Choosing a size"):
            while budget <= min(4 * best_budget, max(_LARGEST_CHOSEN, best_budget)):
                trainer = self._start(budget)
                self._explore(trainer, self._supply(self.train), 1, lambda: None)
                verdict = judge(trainer, self.held)
                if best is None or verdict.clearly_beats(best):
                    best, best_budget = verdict, budget
                budget *= 2
        return best_budget

    def _model(self, trainer: Trainer, sharpness: float) -> Model:
        task, examples = self.problem.task, self.examples
        scale = 1
        output: Classes | Quantity
        if isinstance(task, Classification):
            output = Classes(examples.classes or (), task.step(trainer.network, sharpness))
        else:
            # Whole numbers are easier to wire than steps of 8, and low bits that are 0 cost nothing.
            if np.abs(examples.rows.target).max() < 2.0**50:
                scale <<= max(-task.frac_bits, 0)
            output = Quantity(task.frac_bits + scale.bit_length() - 1)
        return Model(examples.port, trainer.circuit(scale), output, examples.label, self.problem.family.name)
