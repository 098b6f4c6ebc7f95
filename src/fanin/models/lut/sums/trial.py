"""Trying sums of input words, and keeping them only if held-out rows prefer that."""

import math
from dataclasses import replace

from fanin._util import progress
from fanin.models.lut.schedule import SCREENING_MARGIN, Schedule
from fanin.models.lut.sums.offers import Offers
from fanin.models.lut.trainer import Trainer
from fanin.models.lut.validation import validate

_MOST_COLUMNS, _FEWEST_HELD_OUT, _LUTS_TO_TRY = 256, 20, 300
# The most that sums may have of the mistakes and of the loss of tables alone. Strange runs or
# groups flatter a smooth model, and are few, so there only a large gain counts.
_MOST, _MOST_ON_STRANGERS = (1.1, 1.0), (0.9, 0.8)


def try_sums(schedule: Schedule, trainer: Trainer, strangers: bool) -> tuple[Schedule, Trainer]:
    """These two, or better ones. `strangers` says whether whole runs or groups are held out."""
    held, budget, options = schedule.held, trainer.budget, schedule.options
    wide = len(schedule.problem.port.fields) > _MOST_COLUMNS
    if held is None or len(held) < _FEWEST_HELD_OUT or wide or options.augment:
        return schedule, trainer
    # With random numbers of its own, a trial that fails leaves no trace.
    rng, plain = schedule.rng.spawn(1)[0], validate(trainer, held)

    if options.luts is None:
        # Tables alone stopped growing, which says nothing of sums.
        budget = max(budget, schedule.problem.least_area + _LUTS_TO_TRY)
    with progress.step("Trying sums of columns"):
        offers = Offers(schedule.problem, schedule.train, held, budget, plain.loss)
        problems = [*offers.direct(), *(() if options.effort == "quick" else offers.compared(rng))]
        # The user's teacher is always used, and only tables learn from it.
        problems = [own for own in problems if own.tables or options.teacher is None]
        rivals = [replace(schedule, problem=own, rng=rng, teacher_factory=None) for own in problems]
        losses = [validate(rival.screen(budget), held).loss for rival in rivals]
    if min(losses, default=math.inf) > SCREENING_MARGIN * plain.loss:
        return schedule, trainer
    rival = rivals[losses.index(min(losses))]
    found = validate(with_sums := rival.train_network(budget), held)
    mistakes, loss = _MOST_ON_STRANGERS if strangers else _MOST
    enough = found.mistakes <= mistakes * plain.mistakes and found.loss <= loss * plain.loss
    pays = enough and found.clearly_beats(plain)
    return (rival, with_sums) if pays else (schedule, trainer)
