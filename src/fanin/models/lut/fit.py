"""The entry point of training: from labelled words to a model within a budget."""

import numpy as np
import scipy.linalg  # noqa: F401 (loads the BLAS whose threads `fit` limits)
from threadpoolctl import threadpool_limits

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import start_workers
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.model import Model
from fanin.data.examples import Examples
from fanin.data.metrics import ClassScores
from fanin.data.rows import Rows
from fanin.data.split import MANY_COPIES, split
from fanin.design.fitted import Fitted
from fanin.design.report import Training
from fanin.models.lut.budget import check_budget, least_area
from fanin.models.lut.candidates import list_candidates
from fanin.models.lut.objectives import Objective, SumObjective, VoteObjective
from fanin.models.lut.options import TableOptions
from fanin.models.lut.problem import Problem
from fanin.models.lut.schedule import Schedule
from fanin.models.lut.streams.fit import fit_stream, least_stream_budget
from fanin.models.lut.threshold import FalsePositiveLimit
from fanin.models.lut.trainer import Trainer
from fanin.models.lut.validation import validate

# So many rows are enough to notice that the last passes did harm.
_JUDGED_ROWS = 10_000


def fit(examples: Examples, options: TableOptions) -> Fitted:
    """Train without some held-out rows, score on them, and then let them join for a few passes."""
    if examples.stream:
        return fit_stream(examples, examples.stream, options)
    _check_request(examples, options, _objective(examples, examples.rows))
    rng = np.random.default_rng(options.seed)
    limit = FalsePositiveLimit.planned(options, examples)
    parts = split(examples, rng, limit.held_out_share if limit else 0.0)
    train, held, objective = parts.train, parts.held, _objective(examples, parts.rows)
    if limit:
        limit.check_held_out(held)
    room, family = options.room, options.room.family
    candidates = list_candidates(examples.port, train, bool(examples.task.classes), family.fan_in)
    problem = Problem(examples.port, objective, candidates, room)
    # BLAS rounds differently on more threads, so it gets one and the work is split by `workers`.
    with threadpool_limits(1, "blas"), start_workers(options.jobs) as workers:
        schedule = Schedule(problem, options, examples.image_shape, train, held, rng, workers)
        largest = schedule.train_network(int(options.luts or schedule.choose_size()))
        schedule, largest = schedule.try_sums(largest)
        # Mistakes at the usual threshold say little about those at a low false-positive rate.
        trainer = largest if limit else schedule.shrink(largest)
        sharpness = schedule.calibrated_sharpness(trainer)

        def deliver() -> Fitted:
            if limit and held is not None:
                trainer.network.bias[0] = limit.threshold(_negative_votes(trainer, limit, held))
            output, scale = trainer.problem.objective.output(examples, trainer.network, sharpness)
            circuit = trainer.circuit(scale)
            model = Model(examples.port, circuit, output, examples.label, family.name)
            return Fitted(model, registers=room.registers)

        sample = parts.rows[:_JUDGED_ROWS]
        held_out, tolerated = None, 1.1 * validate(trainer, sample).loss + 1e-3
        # A threshold holds only for this very network, so no refit follows one. Nor is the loss
        # that it adds any harm to repair.
        if limit:
            tolerated = np.inf
        else:
            if examples.validation is None:
                held_out = parts.scores(deliver().model.predict_words)
            schedule.finish(trainer, parts.rows, explore=parts.copies > MANY_COPIES)
        fitted = trainer.meet_budget(deliver, lambda: validate(trainer, sample).loss - tolerated)
    facts, taught = fitted.facts, schedule.teacher_factory is not None
    facts.budget = None if options.luts is None else int(options.luts)
    facts.as_good_as = None if trainer is largest else largest.budget
    facts.held_out = held_out or parts.scores(fitted.model.predict_words)
    facts.training = Training(
        len(examples.rows), options.seed, options.effort, bool(options.augment), taught
    )
    if limit and held is not None and isinstance(facts.held_out, ClassScores):
        facts.operating_point = limit.describe(
            facts.held_out, _negative_votes(trainer, limit, held)
        )
    return fitted


def least_budget(examples: Examples, options: TableOptions) -> int:
    """The smallest budget that works. This refuses whatever `fit` would refuse."""
    FalsePositiveLimit.planned(options, examples)
    if examples.stream:
        return least_stream_budget(examples, examples.stream, options)
    return _check_request(examples, options, _objective(examples, examples.rows))


def _negative_votes(trainer: Trainer, limit: FalsePositiveLimit, held: Rows) -> Array:
    """The circuit counts the second class's votes in twos."""
    return Evaluator(trainer.circuit()).sums(limit.negatives(held).words)[:, 1] // 2


def _objective(examples: Examples, rows: Rows) -> Objective:
    classes = len(examples.task.classes)
    return VoteObjective(classes) if classes else SumObjective.for_rows(rows)


def _check_request(examples: Examples, options: TableOptions, objective: Objective) -> int:
    """Refuse what cannot be built, and return the least budget that works."""
    least = least_area(objective, options.room)
    check_budget(options.luts, least)
    shape, port = examples.image_shape, examples.port
    if options.augment and (shape is None or len(shape) > 3 or len(port.formats) != port.columns):
        raise FaninError(
            "Augmenting needs whole images without missing pixels. Give x the shape "
            "(rows, height, width) or (rows, height, width, channels), or do not augment."
        )
    return least
