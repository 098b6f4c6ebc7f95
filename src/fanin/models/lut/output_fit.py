"""Training the network of one output: first without the held-out rows, and then with them."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.circuit.model import Model
from fanin.data.examples import Examples
from fanin.data.metrics import ClassScores
from fanin.data.split import MANY_COPIES, Split
from fanin.design.fitted import Fitted
from fanin.design.report import Training
from fanin.models.lut.candidates import list_candidates
from fanin.models.lut.objectives import objective_for
from fanin.models.lut.options import TableOptions
from fanin.models.lut.problem import Neighbours, Problem
from fanin.models.lut.schedule import Schedule
from fanin.models.lut.sums.trial import try_sums
from fanin.models.lut.threshold import FalsePositiveLimit
from fanin.models.lut.validation import validate

# So many rows are enough to notice that the last passes did harm.
_JUDGED_ROWS = 10_000


@dataclass
class OutputFit:
    """Call `train`, and then `finish`."""

    examples: Examples
    parts: Split
    options: TableOptions
    limit: FalsePositiveLimit | None = None

    def train(
        self, budget: int | None, beside: Neighbours, rng: np.random.Generator, workers: Workers
    ) -> None:
        examples, parts, room = self.examples, self.parts, self.options.room
        port, classifies = examples.port, bool(examples.task.classes)
        candidates = list_candidates(port, parts.train, classifies, room.family.fan_in)
        objective = objective_for(examples, parts.rows)
        problem = Problem(port, objective, beside.cheapened(candidates), room, beside)
        rows = examples.image_shape, parts.train, parts.held
        schedule = Schedule(problem, self.options, *rows, rng, workers)
        largest = schedule.train_network(int(budget or schedule.choose_size()))
        self._schedule, largest = try_sums(schedule, largest, parts.method in ("runs", "groups"))
        # Mistakes at the usual threshold say little about those at a low false-positive rate.
        self._trainer = largest if self.limit else self._schedule.shrink(largest)
        self._as_good_as = None if self._trainer is largest else largest.budget
        self._sharpness = self._schedule.calibrated_sharpness(self._trainer)
        if not self.limit:
            self._trainer.unload()

    @property
    def needs(self) -> int:
        """The LUTs that the trained network is to have."""
        trainer = self._trainer
        return trainer.budget if trainer.problem.tables else trainer.problem.least_area

    def circuit(self) -> Circuit:
        return self._trainer.circuit()

    def finish(self, budget: int | None = None, beside: Neighbours | None = None) -> Fitted:
        """The budget and the other outputs may have changed since training."""
        trainer, parts, limit, options = self._trainer, self.parts, self.limit, self.options
        trainer.budget = budget or trainer.budget
        trainer.problem = replace(trainer.problem, beside=beside or trainer.problem.beside)
        sample = parts.rows[:_JUDGED_ROWS]
        held_out, tolerated = None, 1.1 * validate(trainer, sample).loss + 1e-3
        before = deepcopy(trainer.network), trainer.problem

        def harm() -> float:
            return validate(trainer, sample).loss - tolerated

        # A threshold holds only for this very network, so no refit follows one. Nor is the loss
        # that it adds any harm to repair.
        if limit:
            tolerated = np.inf
        else:
            if self.examples.validation is None:
                held_out = parts.scores(self._deliver().model.predict_words)
            self._schedule.finish(trainer, parts.rows, explore=parts.copies > MANY_COPIES)
        fitted = trainer.meet_budget(self._deliver, harm)
        if (left := harm()) > 0:
            # The last passes have lost what the held-out score was earned with.
            trainer.network, trainer.problem = before
            trainer.load(sample)
            earlier = trainer.meet_budget(self._deliver, harm)
            fitted = earlier if harm() < left else fitted
        trainer.unload()
        facts, taught = fitted.facts, self._schedule.teacher_factory is not None
        facts.budget = None if options.luts is None else int(options.luts)
        facts.as_good_as = self._as_good_as
        facts.held_out = held_out or parts.scores(fitted.model.predict_words)
        facts.training = Training(
            len(self.examples.rows), options.seed, options.effort, bool(options.augment), taught
        )
        if limit and isinstance(facts.held_out, ClassScores):
            facts.operating_point = limit.describe(facts.held_out, self._negative_votes(limit))
        return fitted

    def _deliver(self) -> Fitted:
        trainer, examples, room = self._trainer, self.examples, self.options.room
        if self.limit:
            trainer.network.bias[0] = self.limit.threshold(self._negative_votes(self.limit))
        output, scale = trainer.problem.objective.output(examples, trainer.network, self._sharpness)
        model = Model(
            examples.port, trainer.circuit(scale), output, examples.label, room.family.name
        )
        return Fitted(model, registers=room.registers)

    def _negative_votes(self, limit: FalsePositiveLimit) -> Array:
        """The circuit counts the second class's votes in twos."""
        assert self.parts.held is not None
        return Evaluator(self.circuit()).sums(limit.negatives(self.parts.held).words)[:, 1] // 2
