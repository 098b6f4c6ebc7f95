"""Several outputs in one design. Each has its own network, and they share their comparators."""

from collections.abc import Sequence

import numpy as np

from fanin._util import progress
from fanin._util.workers import Workers
from fanin.circuit.join import side_by_side
from fanin.circuit.model import Model, Outputs
from fanin.data.examples import Examples
from fanin.data.split import Split
from fanin.design.fitted import Fitted
from fanin.design.report import Facts, OutputFacts
from fanin.models.lut.budget import least_area
from fanin.models.lut.objectives import objective_for
from fanin.models.lut.options import TableOptions
from fanin.models.lut.output_fit import OutputFit
from fanin.models.lut.problem import Neighbours

# If the last outputs leave this share of the budget unused, they go first in another try.
_UNUSED = 0.2


def least_areas(examples: Examples, options: TableOptions) -> list[int]:
    return [least_area(objective_for(own, own.rows), options.room) for own in examples.outputs()]


def fit_several(
    examples: Examples,
    parts: Split,
    options: TableOptions,
    rng: np.random.Generator,
    workers: Workers,
) -> Fitted:
    """No output sees a held-out row until all of them have been trained."""
    fits = [
        OutputFit(own, parts.of_output(index), options)
        for index, own in enumerate(examples.outputs())
    ]
    least, order = least_areas(examples, options), list(range(len(fits)))
    shares = _train(fits, order, least, rng, workers)
    if options.luts and sum(own.needs for own in fits) < (1 - _UNUSED) * options.luts:
        thrifty_first = sorted(order, key=lambda index: fits[index].needs / shares[index])
        if fits[thrifty_first[-1]].needs == shares[thrifty_first[-1]]:
            _train(fits, order := thrifty_first, least, rng, workers)
    beside, due, done = Neighbours(), 0, {}
    for index in order:
        own, beside = fits[index], beside.for_output(index)
        due += own.needs
        done[index] = own.finish(due - beside.area(options.room), beside)
        beside = beside.joined_by(done[index].model.circuit)
    return _as_one(examples, [done[index] for index in sorted(done)], options)


def _train(
    fits: Sequence[OutputFit],
    order: Sequence[int],
    least: Sequence[int],
    rng: np.random.Generator,
    workers: Workers,
) -> dict[int, int]:
    """Each output's share of the budget. What one does not need goes to those after it."""
    beside, left, shares = Neighbours(), fits[0].options.luts, {}
    claims = [max(len(own.examples.task.classes) - 1, 1) ** 0.5 for own in fits]
    for rank, index in enumerate(order):
        own, waiting = fits[index], order[rank:]
        if left is not None:
            spare = max(left - sum(least[other] for other in waiting), 0)
            claimed = claims[index] / sum(claims[other] for other in waiting)
            shares[index] = least[index] + int(spare * claimed)
        with progress.step(f"Training {own.examples.label!r}"):
            own.train(shares.get(index), beside := beside.for_output(index), rng, workers)
        beside, left = beside.joined_by(own.circuit()), left and left - own.needs
    return shares


def _as_one(examples: Examples, each: Sequence[Fitted], options: TableOptions) -> Fitted:
    circuit = side_by_side({own.model.label: own.model.circuit for own in each})
    output = Outputs(tuple(part for own in each for part in own.model.output.parts))
    model = Model(examples.port, circuit, output, examples.label, each[0].model.family)
    facts = Facts(budget=each[0].facts.budget, training=each[0].facts.training)
    facts.outputs = [OutputFacts(name=own.model.label, held_out=own.facts.held_out) for own in each]
    if facts.training:
        facts.training.teacher = any(
            own.facts.training.teacher for own in each if own.facts.training
        )
    return Fitted(model, facts, options.room.registers)
