"""From labelled frames to a stream's model within a budget."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from fanin._util import progress
from fanin._util.errors import FaninError
from fanin._util.workers import start_workers
from fanin.circuit.model import Classes, Model, Quantity, input_nodes
from fanin.data.examples import Examples, Streaming
from fanin.data.rows import Rows
from fanin.data.split import split
from fanin.design.fitted import Fitted
from fanin.design.report import Training
from fanin.models.lut.budget import check_budget
from fanin.models.lut.options import TableOptions
from fanin.models.lut.streams.image_menu import image_menu
from fanin.models.lut.streams.menu import Menu
from fanin.models.lut.streams.schedule import StreamSchedule, least_area
from fanin.models.lut.streams.signal_menu import signal_menu
from fanin.models.lut.streams.spread import strides_for, thinned
from fanin.models.lut.validation import Validation

# Thresholds are placed by about so many samples, and a trial learns from about so many.
_MENU_SAMPLES, _TRIAL_SAMPLES = 2**18, 2**24
_LARGEST_CHOSEN, _FEWEST_JUDGING = 4000, 16


def fit_stream(examples: Examples, stream: Streaming, options: TableOptions) -> Fitted:
    """Train without some held-out frames, score on them, and then let them join."""
    rng, room, classes = np.random.default_rng(options.seed), options.room, examples.task.classes
    least, parts = least_stream_budget(examples, stream, options), split(examples, rng)
    learning, judging = parts.train, parts.held
    if parts.method == "groups" and len(learning) > 16 * _FEWEST_JUDGING:
        # A strange person's frames would call for a network that is unsure of everything.
        learning, judging = learning[len(learning) // 8 :], learning[: len(learning) // 8]
    with threadpool_limits(1, "blas"), start_workers(options.jobs) as workers:

        def plan(stride: int) -> StreamSchedule:
            train, held = (
                _thinned(learning, stream, stride),
                judging and _thinned(judging, stream, stride),
            )
            menu = _menu(examples, stream, parts.train, options, stride)
            return StreamSchedule(
                menu, examples.port, len(classes), options, train, held, rng, workers
            )

        schedule = _choose_stride(
            list(map(plan, strides_for(stream.shape))), options.luts or 2 * least
        )
        trainer = schedule.train_network(int(options.luts or _choose_size(schedule, least)))
        network, held = (
            trainer.network,
            parts.held and _thinned(parts.held, stream, schedule.menu.stride),
        )
        factor = schedule.validate(trainer, held).sharpness if held else 1.0

        def deliver() -> Model:
            output: Classes | Quantity = Quantity(-round(math.log2(network.step)))
            if classes:
                output = Classes(classes, factor * network.step * 2**network.dropped_bits)
            return Model(
                examples.port,
                network.circuit(),
                output,
                examples.label,
                room.family.name,
                stream.rate,
            )

        held_out = parts.scores(lambda words: deliver().predict_words(words, options.jobs))
        if (judging or held) and examples.validation is None:
            schedule.finish(trainer, _thinned(parts.rows, stream, schedule.menu.stride))
    fitted = Fitted(deliver(), registers=room.registers)
    check_budget(options.luts, fitted.pipeline.area)
    fitted.facts.budget, fitted.facts.held_out = options.luts and int(options.luts), held_out
    fitted.facts.training = Training(
        len(examples.rows), options.seed, options.effort, bool(options.augment)
    )
    return fitted


def least_stream_budget(examples: Examples, stream: Streaming, options: TableOptions) -> int:
    """This refuses whatever `fit_stream` would refuse."""
    if options.false_positive_rate is not None:
        raise FaninError("A stream takes no false-positive rate. Leave it out.")
    menu = _menu(examples, stream, examples.rows, options, strides_for(stream.shape)[0])
    check_budget(options.luts, least := least_area(menu, len(examples.task.classes), options.room))
    return least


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
