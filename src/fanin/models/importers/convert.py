"""`fanin.convert`: a dense network under limits of fan-in and fan-out, or trees as a circuit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, missing_extra
from fanin.circuit.model import Classes
from fanin.data.dataset import Dataset, numbered_names
from fanin.data.fields import Field, Format
from fanin.data.numbers import numbers_in
from fanin.data.port import Port
from fanin.mapping.area import Room
from fanin.models.arguments import as_dataset, plain_labels
from fanin.models.estimators import CircuitClassifier, CircuitRegressor
from fanin.models.importers.file_kinds import ONNX, PICKLE, kind_of
from fanin.models.importers.from_sklearn import read_sklearn, steps_of
from fanin.models.importers.trees.job import trees_as_estimator
from fanin.models.importers.trees.read import read_trees
from fanin.models.mlp.estimators import NetworkClassifier, NetworkRegressor, estimator_of
from fanin.models.mlp.model import NetworkModel, Scaled, load_either
from fanin.models.mlp.network import Network
from fanin.models.mlp.trees import buffered, check_limit, onto_trees
from fanin.targets.families import choose_family

type _Rows = Callable[[], Dataset] | None


def convert(
    model: Any,
    fan_in: int | None = None,
    *,
    fan_out: int | None = None,
    task: str | None = None,
    data: Any = None,
    bits: int | None = None,
    family: str | None = None,
    formats: Mapping[str, str] | None = None,
) -> NetworkClassifier | NetworkRegressor | CircuitClassifier | CircuitRegressor:
    """The same function as `model`, as a fitted estimator.

    `model` is a dense network: a fitted scikit-learn MLP (alone or behind scalers), a fanin
    network, an ONNX model, or the path of either of the last two. It is put on trees of collection
    units. An ONNX model is taken to classify if it ends in several units or in a Sigmoid; `task`,
    "classify" or "regress", overrides that.

    Or `model` is decision trees: those of XGBoost, LightGBM or scikit-learn, or the path of a file
    that either of the first two saved. They need `data`.

    With `data`, the training rows without their labels, the result is an integer circuit for that
    `family`, with the words that `formats` states. `bits` are those of a network's weights (by
    default 8), or of the trees' leaves (by default the fewest that keep the answers).
    """
    if data is None and (bits, family, formats) != (None, None, None):
        raise FaninError("bits, family and formats are for a circuit. Give its rows as data.")
    if (trees := read_trees(model, task)) is None:
        rows = None if data is None else partial(as_dataset, data, 1)
        network = convert_network(model, fan_in, fan_out, task, rows)
        if data is None:
            return network
        return network.quantise(data, 8 if bits is None else bits, family=family, formats=formats)
    if (fan_in, fan_out) != (None, None):
        raise FaninError("fan_in and fan_out are for networks. Trees take only data=, the rows.")
    if data is None:
        raise FaninError("Trees need their training rows, which set the words. Give them as data.")
    return trees_as_estimator(trees, data, bits, Room(choose_family(family, None)), formats or {})


def convert_network(
    model: Any, fan_in: int | None, fan_out: int | None, task: str | None, rows: _Rows
) -> NetworkClassifier | NetworkRegressor:
    """`rows` reads the training rows. Only an export that lacks some of its values calls it."""
    check_limit("fan_in", fan_in)
    check_limit("fan_out", fan_out)
    if task not in (None, "classify", "regress"):
        raise FaninError(f"task must be 'classify' or 'regress', not {task!r}.")
    read = _read(model, task, rows)
    network = onto_trees(read.network, fan_in) if fan_in else read.network
    return estimator_of(replace(read, network=buffered(network, fan_out) if fan_out else network))


def _read(model: Any, task: str | None, rows: _Rows) -> NetworkModel:
    if isinstance(model, str | PathLike):
        return _read_file(Path(model), task, rows)
    if isinstance(own := getattr(model, "model_", None), NetworkModel):
        return own
    if type(model).__name__ == "ModelProto":
        return _read_onnx(model, task, rows)
    network, steps = read_sklearn(model), steps_of(model)
    names = getattr(steps[0], "feature_names_in_", None)
    output: Classes | Scaled = Scaled()
    if hasattr(steps[-1], "classes_"):
        output = Classes(plain_labels(np.asarray(steps[-1].classes_)), 1.0)
    return NetworkModel(_port(network, () if names is None else list(names)), network, output, "y")


def _read_file(path: Path, task: str | None, rows: _Rows) -> NetworkModel:
    if (kind := kind_of(path)) == PICKLE:
        raise FaninError(
            f"{path} is a pickle, and opening one runs whatever code it holds. If you trust it, "
            "give --allow-pickle, or load it yourself and pass the model."
        )
    if kind == ONNX:
        return _read_onnx(path, task, rows)
    model = load_either(path)
    if not isinstance(model, NetworkModel):
        raise FaninError(f"{path} holds a circuit, not a network. Use fanin export on it.")
    return model


def _read_onnx(source: Any, task: str | None, rows: _Rows) -> NetworkModel:
    try:
        from fanin.models.importers.from_onnx import read_onnx
    except ImportError as error:
        raise missing_extra("Reading ONNX", "onnx") from error
    network, output = read_onnx(source, task, None if rows is None else lambda: _numbers(rows()))
    return NetworkModel(_port(network, ()), network, output, "y")


def _numbers(data: Dataset) -> Array:
    return np.column_stack([numbers_in(data, index) for index in range(len(data.names))])


def _port(network: Network, names: Sequence[str]) -> Port:
    """The formats stand in until there are rows to infer them from."""
    count = network.sizes[0]
    fields = tuple(Field(name, Format(1)) for name in names or numbered_names(count))
    return Port(fields, tuple(range(count)), count, named=bool(names))
