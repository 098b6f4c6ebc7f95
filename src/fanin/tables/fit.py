"""The entry point of training: from labelled words to a model within a budget."""

from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401 (loads the BLAS whose threads `fit` limits)
from threadpoolctl import threadpool_limits

from fanin.circuit.model import Classes, Model, Quantity
from fanin.errors import FaninError
from fanin.tables.alarm import Alarm
from fanin.tables.budget import least_area
from fanin.tables.candidates import list_candidates
from fanin.tables.course import Course
from fanin.tables.options import Options
from fanin.tables.tasks import Classification, Regression, Task
from fanin.tables.trainer import Problem, Trainer
from fanin.training.examples import Examples, Fitted
from fanin.training.rows import Rows
from fanin.training.split import MANY_COPIES, split
from fanin.workers import start_workers


def fit(examples: Examples, options: Options) -> Fitted:
    """Train without some held-out rows, score on them, and then let them join for a few sweeps."""
    _check_request(examples, options, _task(examples, examples.rows))
    rng = np.random.default_rng(options.seed)
    alarm = _alarm(examples, options)
    parts = split(examples, rng, alarm.held_out_share if alarm else 0.0)
    train, held, task = parts.train, parts.held, _task(examples, parts.rows)
    if alarm:
        alarm.check_held_out(held)
    family = options.target
    candidates = list_candidates(examples.port, train, examples.classes is not None, family.fan_in)
    problem = Problem(examples.port, task, candidates, family)
    # BLAS rounds differently on more threads, so it gets one and the work is split by `workers`.
    with threadpool_limits(1, "blas"), start_workers(options.jobs) as workers:
        course = Course(problem, options, examples.image_shape, train, held, rng, workers)
        trainer = course.train_network(int(options.luts or course.choose_size()))
        sharpness = course.calibrated_sharpness(trainer)

        def scores() -> dict[str, Any] | None:
            return parts.scores(_model(examples, trainer, sharpness).predict_words)

        if alarm and held is not None:
            # The threshold holds only for this very network, so no refit follows.
            luts = trainer.meet_budget(lambda: alarm.set_threshold(trainer, held))
            held_out = scores()
        else:
            before, luts = scores(), course.finish(trainer, parts.rows, parts.copies > MANY_COPIES)
            held_out = before if examples.validation is None else scores()
    facts: dict[str, Any] = {
        "budget": None if options.luts is None else int(options.luts),
        "training": {
            "rows": len(examples.rows),
            "effort": options.effort,
            "augment": bool(options.augment),
            "teacher": course.school is not None,
            "seed": options.seed,
        },
        "held_out": held_out,
        **examples.facts,
    }
    if alarm and held_out and held is not None:
        facts["operating_point"] = alarm.describe(held_out, trainer, held)
    return Fitted(_model(examples, trainer, sharpness), facts, luts)


def least_budget(examples: Examples, options: Options) -> int:
    """The smallest budget that works. This refuses whatever `fit` would refuse."""
    _alarm(examples, options)
    return _check_request(examples, options, _task(examples, examples.rows))


def _alarm(examples: Examples, options: Options) -> Alarm | None:
    rate = options.false_positive_rate
    if rate is None:
        return None
    return Alarm.planned(rate, options.positive, examples)


def _task(examples: Examples, rows: Rows) -> Task:
    if examples.classes is None:
        return Regression.for_rows(rows)
    examples.check_learnable()
    return Classification(len(examples.classes))


def _check_request(examples: Examples, options: Options, task: Task) -> int:
    """Refuse what cannot be built, and return the least budget that works."""
    least = least_area(task, options.target)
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
    return least


def _model(examples: Examples, trainer: Trainer, sharpness: float) -> Model:
    task, scale = trainer.problem.task, 1
    output: Classes | Quantity
    if isinstance(task, Classification):
        output = Classes(examples.classes or (), task.temperature(trainer.network, sharpness))
    else:
        # Whole numbers are easier to wire than steps of 8, and low bits that are 0 cost nothing.
        if np.abs(examples.rows.target).max() < 2.0**50:
            scale <<= max(-task.frac_bits, 0)
        output = Quantity(task.frac_bits + scale.bit_length() - 1)
    circuit = trainer.circuit(scale)
    return Model(examples.port, circuit, output, examples.label, trainer.problem.family.name)
