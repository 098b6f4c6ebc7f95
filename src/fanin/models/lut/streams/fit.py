"""From labelled frames to a stream's model within a budget."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.workers import start_workers
from fanin.circuit.model import Classes, Model, Quantity, input_nodes
from fanin.data.examples import Examples, Streaming
from fanin.data.metrics import ClassScores
from fanin.data.rows import Rows
from fanin.data.split import split
from fanin.design.fitted import Fitted
from fanin.design.report import Training
from fanin.models.lut.budget import check_budget
from fanin.models.lut.options import TableOptions
from fanin.models.lut.streams.image_menu import image_menu
from fanin.models.lut.streams.menu import Menu
from fanin.models.lut.streams.network import StreamNetwork
from fanin.models.lut.streams.schedule import StreamSchedule, least_area
from fanin.models.lut.streams.signal_menu import signal_menu
from fanin.models.lut.streams.spread import strides_for, thinned
from fanin.models.lut.threshold import FalsePositiveLimit
from fanin.models.lut.validation import Validation

# Thresholds are placed by about so many samples, and a trial learns from about so many.
_MENU_SAMPLES, _TRIAL_SAMPLES = 2**18, 2**24
_LARGEST_CHOSEN, _FEWEST_JUDGING = 4000, 16


def fit_stream(examples: Examples, stream: Streaming, options: TableOptions) -> Fitted:
    """Train without some held-out frames, score on them, and then let them join."""
    rng, classes = np.random.default_rng(options.seed), len(examples.only_task.classes)
    least = least_stream_budget(examples, stream, options)
    limit = FalsePositiveLimit.planned(options, examples)
    parts = split(examples, rng, limit.held_out_share if limit else 0.0)
    if limit:
        limit.check_held_out(parts.held)
    learning, judging = parts.train, parts.held
    if parts.method in ("groups", "runs") and len(learning) > 16 * _FEWEST_JUDGING:
        # A strange person's frames would call for a network that is unsure of everything.
        learning, judging = learning[len(learning) // 8 :], learning[: len(learning) // 8]
    with threadpool_limits(1, "blas"), start_workers(options.jobs) as workers:

        def plan(stride: int) -> StreamSchedule:
            train = _thinned(learning, stream, stride)
            held = judging and _thinned(judging, stream, stride)
            menu = _menu(examples, stream, parts.train, options, stride)
            return StreamSchedule(menu, examples.port, classes, options, train, held, rng, workers)

        plans = list(map(plan, strides_for(stream.shape)))
        schedule = _choose_stride(plans, options.luts or 2 * least)
        trainer = schedule.train_network(int(options.luts or _choose_size(schedule, least)))
        thin = partial(_thinned, stream=stream, stride=schedule.menu.stride)
        factor = schedule.validate(trainer, thin(parts.held)).sharpness if parts.held else 1.0
        deliver = partial(_model, examples, stream, trainer.network, factor)
        # A threshold holds only for this very network, so the frames that set it never join.
        joins = examples.validation is None and not limit
        held_out = parts.scores(partial(_predict, deliver(), options)) if joins else None
        schedule.finish(trainer, thin(parts.rows if joins else parts.train))
        if limit and parts.held:
            schedule.set_threshold(trainer, limit, negatives := thin(limit.negatives(parts.held)))
            votes = trainer.totals(negatives)[0]
    fitted = Fitted(deliver(), registers=options.room.registers)
    check_budget(options.luts, fitted.pipeline.area)
    facts = fitted.facts
    facts.budget = options.luts and int(options.luts)
    facts.held_out = held_out or parts.scores(partial(_predict, fitted.model, options))
    facts.training = Training(
        len(examples.rows), options.seed, options.effort, bool(options.augment)
    )
    if limit and isinstance(facts.held_out, ClassScores):
        facts.operating_point = limit.describe(facts.held_out, votes)
    return fitted


def least_stream_budget(examples: Examples, stream: Streaming, options: TableOptions) -> int:
    menu = _menu(examples, stream, examples.rows, options, strides_for(stream.shape)[0])
    check_budget(options.luts, least := least_area(menu, len(examples.task.classes), options.room))
    return least


def _model(examples: Examples, stream: Streaming, network: StreamNetwork, factor: float) -> Model:
    """`factor` on its log-odds calibrates the probabilities."""
    output: Classes | Quantity = Quantity(-round(math.log2(network.step)))
    if classes := examples.task.classes:
        output = Classes(classes, factor * network.step * 2**network.dropped_bits)
    family = network.menu.family.name
    return Model(examples.port, network.circuit(), output, examples.label, family, stream.rate)


def _predict(model: Model, options: TableOptions, words: Array) -> Array:
    return model.predict_words(words, options.jobs)


def _choose_stride(plans: list[StreamSchedule], budget: int) -> StreamSchedule:
    """The widest, unless a narrower one is clearly better."""
    best = plans[0]
    if len(plans) > 1 and best.held is not None:
        size = min(budget, 2 * least_area(best.menu, best.classes, best.options.room))
        with progress.step("Choosing how many pixels to read"):
            frames = max(_TRIAL_SAMPLES // plans[-1].menu.framing.samples, 20 * best.classes, 100)
            score = _trial(best, size, frames)
            for plan in plans[1:]:
                if score.loss > 0.02 and (own := _trial(plan, size, frames)).clearly_beats(score):
                    best, score = plan, own
    return best


def _choose_size(schedule: StreamSchedule, least: int) -> int:
    """Double the budget until that brings no clear gain."""
    budget, frames = 2 * least + 50, 4 * _TRIAL_SAMPLES // schedule.menu.framing.samples + 100
    if schedule.held is not None:
        with progress.step("Choosing a size"):
            best = _trial(schedule, budget, frames)
            while 2 * budget <= _LARGEST_CHOSEN and (
                own := _trial(schedule, 2 * budget, frames)
            ).clearly_beats(best):
                best, budget = own, 2 * budget
    return budget


def _trial(schedule: StreamSchedule, budget: int, frames: int) -> Validation:
    assert schedule.held is not None
    options = replace(schedule.options, effort="quick", augment=False)
    quick = replace(schedule, options=options, train=schedule.train[:frames])
    return quick.validate(quick.train_network(budget), schedule.held)


def _thinned(rows: Rows, stream: Streaming, stride: int) -> Rows:
    return rows if stride == 1 else replace(rows, words=thinned(rows.words, stream.shape, stride))


def _menu(
    examples: Examples, stream: Streaming, rows: Rows, options: TableOptions, stride: int
) -> Menu:
    inputs, family = input_nodes(examples.port), options.room.family
    shape = tuple(-(-side // stride) for side in stream.shape)
    count = max(_MENU_SAMPLES // math.prod(shape), 8)
    words = _thinned(rows[:: max(len(rows) // count, 1)][:count], stream, stride).words
    frames = words.reshape(len(words), math.prod(shape), -1)
    if stream.kind == "signal":
        return signal_menu(inputs, stream.samples, stream.hop, frames, family)
    menu = image_menu(inputs, shape, frames, family)
    menu.stride, menu.whole_shape = stride, stream.shape
    return menu
