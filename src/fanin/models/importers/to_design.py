"""From a converted network and rows to a circuit, or to a table network that it teaches."""

from dataclasses import replace

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.circuit.model import Classes
from fanin.data.dataset import Dataset
from fanin.data.examples import Examples
from fanin.data.files.labelled import Labelled
from fanin.data.infer import infer_port
from fanin.data.labels import match_words
from fanin.data.port import Port
from fanin.data.spelling import Spellings
from fanin.design.fitted import Fitted
from fanin.models.job import Job, Source, read_training
from fanin.models.lut.augmentation.teachers import Teacher
from fanin.models.lut.fit import fit
from fanin.models.lut.options import TableOptions
from fanin.models.mlp.features import feature_count
from fanin.models.mlp.hardware import accuracy_lost, to_hardware
from fanin.models.mlp.model import NetworkModel


def to_design(network: NetworkModel, job: Job, bits: int | None, options: TableOptions) -> Fitted:
    """With `bits`, quantise the network. Without, train tables with it as their teacher."""
    examples = job.examples
    network = _for_examples(network, examples)
    if bits is None:
        fitted = distil(examples, lambda words: _teach(network, words), options)
    else:
        fitted = to_hardware(network, examples.rows.words, bits, options.room)
    fitted.facts.conversion = accuracy_lost(fitted, network, job)
    return fitted


def training_inputs(source: Source) -> Dataset:
    """The columns that a job on `source` would put on its port."""
    data = (train := read_training(source)).inputs
    reading = infer_port(data, source.formats, left_out(source, train), train.file.categories)
    return data.select(reading.port.positions)


def left_out(source: Source, train: Labelled) -> dict[str, str]:
    grouped = [source.group] if source.group and train.file.groups is None else []
    return dict.fromkeys([*source.ignore, *grouped], "as asked")


def distil(examples: Examples, teacher: Teacher, options: TableOptions) -> Fitted:
    fitted = fit(examples, replace(options, teacher=teacher))
    # The teacher has very likely seen the held-out rows.
    if examples.validation is None:
        fitted.facts.held_out = None
    return fitted


def _teach(network: NetworkModel, words: Array) -> Array:
    inputs = network.word_inputs(words)
    if isinstance(network.output, Classes):
        return network.chances(inputs).astype(np.float32)
    return network.answers(inputs)


def _for_examples(model: NetworkModel, examples: Examples) -> NetworkModel:
    """The same network, with its inputs and outputs in the order of the user's file."""
    order = _input_order(model.port, examples.port)
    network, output = model.network, model.output
    layers = list(network.layers)
    layers[0] = replace(layers[0], sources=np.argsort(order)[layers[0].sources])
    if isinstance(output, Classes):
        last, classes = layers[-1], class_order(output, examples)
        if last.units > 1:
            picked = {n: getattr(last, n)[classes] for n in ("sources", "weights", "bias")}
            layers[-1] = replace(last, **picked)
        elif classes[0]:
            layers[-1] = replace(last, gain=-last.gain)
        output = Classes(examples.task.classes, 1.0)
    elif network.sizes[-1] > 1:
        raise FaninError("Hardware gives one number, and this network gives several. Split it.")
    network = replace(network, offset=network.offset[order], scale=network.scale[order])
    warps = tuple(replace(w, index=int(np.argsort(order)[w.index])) for w in model.warps)
    return NetworkModel(examples.port, network.with_layers(layers), output, examples.label, warps)


def _input_order(own: Port, port: Port) -> Array:
    """For each input that `port` gives, the network's input that it is."""
    names, theirs = [f.name for f in port.fields], [f.name for f in own.fields]
    if own.named and port.named:
        found = list(map(Spellings(theirs).find, names))
    else:
        found = list(range(len(names)))
    if len(names) != len(theirs) or set(found) != set(range(len(theirs))):
        raise FaninError(
            f"The network takes {len(theirs):,} columns ({listing(theirs)}), and the data has "
            f"{len(names):,} ({listing(names)}). Give just those; --ignore leaves one out, and "
            "--format keeps one in."
        )
    order = [index or 0 for index in found]
    for field, twin in zip(port.fields, (own.fields[index] for index in order), strict=True):
        if (field.categories, field.may_be_missing) != (twin.categories, twin.may_be_missing):
            raise FaninError(
                f"Column {field.name!r} has other categories or gaps than the network was "
                "trained on. Give the rows that it was trained on."
            )
    if feature_count(port) == len(names) and not port.has_categories:
        return np.array(order)
    if order != sorted(order):
        raise FaninError(f"Give the columns in the network's order: {listing(theirs, 20)}.")
    return np.arange(feature_count(port))


def class_order(output: Classes, examples: Examples) -> Array:
    """For each class of the data, the model's output for it."""
    classes = examples.task.classes
    order = match_words(list(map(str, classes)), output.names)
    # Outputs that are only numbered stand for the classes in sorted order.
    if output.names == tuple(range(len(classes))) and (order < 0).any():
        order = np.arange(len(classes))
    if sorted(order) != list(range(len(output.names))):
        raise FaninError(
            f"The model has the classes {listing(output.names)}, and the data has "
            f"{listing(classes)}. Give rows of exactly those."
        )
    return order
