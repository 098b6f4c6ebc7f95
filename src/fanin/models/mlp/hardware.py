"""A network as hardware: trained or given, quantised, scored and held to a budget."""

from dataclasses import replace

import numpy as np

from fanin._util import limits, progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.graph import Dot
from fanin.data.rows import Rows
from fanin.data.split import split
from fanin.design.fitted import Fitted
from fanin.design.report import Conversion, Facts, NetworkShape, Training
from fanin.mapping.area import Room
from fanin.models.job import Job
from fanin.models.mlp.fit import NetworkOptions, fit_network
from fanin.models.mlp.model import NetworkModel
from fanin.models.mlp.quantise import check_bits, quantise


def build_network(job: Job, options: NetworkOptions, bits: int, room: Room) -> Fitted:
    """Train a network on all the rows, and score a twin of it on rows held out from that twin."""
    check_bits(bits)
    examples = job.examples

    def as_values(rows: Rows) -> Rows:
        return replace(rows, words=examples.port.values_of(rows.words))

    parts = split(examples, np.random.default_rng(options.seed))
    validation = examples.validation and as_values(examples.validation)
    whole = replace(examples, rows=as_values(examples.rows), validation=validation)
    network, run = fit_network(whole, options)
    fitted = to_hardware(network, examples.rows.words, bits, room)
    twin = fitted.model
    if parts.held is not None and validation is None:
        rest = replace(whole, rows=as_values(parts.train), groups=None)
        twin_network = fit_network(rest, replace(options, epochs=run.epochs))[0]
        twin = quantise(twin_network, parts.train.words, bits, room.family.name)
    fitted.facts.held_out = parts.scores(twin.predict_words)
    fitted.facts.training = Training(len(examples.rows), options.seed)
    fitted.facts.conversion = accuracy_lost(fitted, network, job)
    return fitted


def to_hardware(network: NetworkModel, words: Array, bits: int, room: Room) -> Fitted:
    """`words` are typical rows. A design over the budget is refused."""
    model, budget = quantise(network, words, bits, room.family.name), room.budget
    remedy = "Use fewer hidden units or fewer bits, or a table network, which fits any budget."
    # Each weight takes a LUT or more, and mapping millions of them would take minutes.
    weights = sum(len(node.weights) for node in model.circuit.nodes if isinstance(node, Dot))
    limits.check("Weights in hardware", weights, limits.HARDWARE_WEIGHTS, remedy)
    shape = NetworkShape(
        layers=network.network.sizes, fan_in=network.network.fan_in, bits=int(bits)
    )
    fitted = Fitted(model, Facts(budget=budget, network=shape), room.registers)
    with progress.step("Mapping the network to LUTs"):
        luts = fitted.pipeline.area
    if budget is not None and luts > budget:
        raise FaninError(
            f"The network takes {luts:,} LUTs, over the budget of {budget:,}. {remedy}"
        )
    return fitted


def accuracy_lost(fitted: Fitted, network: NetworkModel, job: Job) -> Conversion:
    """How the circuit and the network it came from score on the same rows."""
    rows, kind = (job.examples.rows, "training") if job.test is None else (job.test, "test")
    answers = (
        network.answers(network.word_inputs(rows.words)),
        fitted.model.predict_words(rows.words),
    )
    before, after = (job.examples.only_task.measure(rows.target, own).headline for own in answers)
    return Conversion(before=before, after=after, rows=kind)
