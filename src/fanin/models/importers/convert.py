"""`fanin.convert`: any dense network that we can read, under limits of fan-in and fan-out."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fanin._util.errors import FaninError, missing_extra
from fanin.circuit.model import Classes
from fanin.data.dataset import numbered_names
from fanin.data.fields import Field, Format
from fanin.data.port import Port
from fanin.models.arguments import plain_labels
from fanin.models.importers.from_sklearn import read_sklearn, steps_of
from fanin.models.mlp.estimators import NetworkClassifier, NetworkRegressor, estimator_of
from fanin.models.mlp.model import NetworkModel, Scaled, load_either
from fanin.models.mlp.network import Network
from fanin.models.mlp.trees import buffered, check_limit, onto_trees

PICKLES = (".pkl", ".pickle", ".joblib", ".sav")


def convert(
    model: Any, fan_in: int | None = None, *, fan_out: int | None = None, task: str | None = None
) -> NetworkClassifier | NetworkRegressor:
    """The same function as `model`, on trees of collection units, as a fitted estimator.

    `model` is a fitted scikit-learn MLP (alone or behind scalers), a fanin network, an ONNX model,
    or the path of either of the last two. An ONNX model is taken to classify if it ends in several
    units or in a Sigmoid; `task`, "classify" or "regress", overrides that.
    """
    check_limit("fan_in", fan_in)
    check_limit("fan_out", fan_out)
    if task not in (None, "classify", "regress"):
        raise FaninError(f"task must be 'classify' or 'regress', not {task!r}.")
    read = _read(model, task)
    network = onto_trees(read.network, fan_in) if fan_in else read.network
    return estimator_of(replace(read, network=buffered(network, fan_out) if fan_out else network))


def _read(model: Any, task: str | None) -> NetworkModel:
    if isinstance(model, str | PathLike):
        return _read_file(Path(model), task)
    if isinstance(own := getattr(model, "model_", None), NetworkModel):
        return own
    if type(model).__name__ == "ModelProto":
        return _read_onnx(model, task)
    network, steps = read_sklearn(model), steps_of(model)
    names = getattr(steps[0], "feature_names_in_", None)
    output: Classes | Scaled = Scaled()
    if hasattr(steps[-1], "classes_"):
        output = Classes(plain_labels(np.asarray(steps[-1].classes_)), 1.0)
    return NetworkModel(_port(network, () if names is None else list(names)), network, output, "y")


def _read_file(path: Path, task: str | None) -> NetworkModel:
    if not path.exists():
        raise FaninError(f"There is no file {path}. Check the path.")
    if path.suffix.lower() in PICKLES:
        raise FaninError(
            f"{path} is a pickle, and opening one runs whatever code it holds. If you trust it, "
            "give --allow-pickle, or load it yourself and pass the model."
        )
    if path.suffix.lower() != ".npz" and not path.is_dir():
        return _read_onnx(path, task)
    model = load_either(path)
    if not isinstance(model, NetworkModel):
        raise FaninError(f"{path} holds a circuit, not a network. Use fanin export on it.")
    return model


def _read_onnx(source: Any, task: str | None) -> NetworkModel:
    try:
        from fanin.models.importers.from_onnx import read_onnx
    except ImportError as error:
        raise missing_extra("Reading ONNX", "onnx") from error
    network, output = read_onnx(source, task)
    return NetworkModel(_port(network, ()), network, output, "y")


def _port(network: Network, names: Sequence[str]) -> Port:
    """The formats stand in until there are rows to infer them from."""
    count = network.sizes[0]
    fields = tuple(Field(name, Format(1)) for name in names or numbered_names(count))
    return Port(fields, tuple(range(count)), count, named=bool(names))
