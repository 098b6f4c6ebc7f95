"""A trained network, what its inputs and outputs mean, and the file that holds them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs

from fanin._util.archive import FileKind, Members, Tagged, unpack
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import MODEL_FILE, model_path
from fanin.data.input_rows import InputRows
from fanin.data.port import Port
from fanin.data.task import Regression, Task
from fanin.models.mlp.features import feature_count, features
from fanin.models.mlp.network import Layer, Network
from fanin.models.mlp.warps import Warp, warped


class Scaled(Tagged, frozen=True, tag="Scaled"):
    """The value is offset + scale * output."""

    offset: float = 0.0
    scale: float = 1.0

    @property
    def task(self) -> Task:
        return Regression()


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """The class is that of the largest sum. With one output, it is the second if that is over 0."""

    port: Port
    network: Network
    output: Classes | Scaled
    label: str
    warps: tuple[Warp, ...] = ()

    def __post_init__(self) -> None:
        inputs, *_, outputs = self.network.sizes
        if isinstance(self.output, Classes):
            fits = len(self.output.names) == max(outputs, 2)
        else:
            fits = math.isfinite(self.output.offset + self.output.scale)
        fits &= all(0 <= w.index < inputs and math.isfinite(w.centre) for w in self.warps)
        if not fits or inputs != feature_count(self.port):
            raise FaninError("the network does not match the model's inputs and output")

    def inputs(self, values: Array) -> Array:
        """What the network reads, for rows as `InputRows.values` gives them."""
        return warped(features(self.port, values), self.warps)

    def word_inputs(self, words: Array) -> Array:
        return self.inputs(self.port.values_of(words))

    def predict(self, rows: InputRows, jobs: int | None = None) -> Array:
        """Each row's class index, or its value. BLAS chooses the threads."""
        return self.predict_values(rows.values())

    def predict_values(self, values: Array) -> Array:
        return self.answers(self.inputs(values))

    def answers(self, inputs: Array) -> Array:
        if isinstance(self.output, Classes):
            return np.asarray(self.scores(inputs).argmax(axis=1))
        values = self.output.offset + self.output.scale * self.network.outputs(inputs)
        return values[:, 0] if values.shape[1] == 1 else values

    def scores(self, inputs: Array) -> Array:
        """(rows, classes)."""
        sums = self.network.sums(inputs)
        return np.hstack([np.zeros_like(sums), sums]) if sums.shape[1] == 1 else sums

    def chances(self, inputs: Array) -> Array:
        """Logistic outputs as shares of their total, or else a softmax of the scores."""
        from scipy.special import log_expit, softmax

        scores, last = self.scores(inputs), self.network.layers[-1]
        if last.activation == "logistic" and last.units > 1:
            scores = log_expit(scores)
        return np.asarray(softmax(scores, axis=1))


class _LayerHeader(Struct):
    activation: str
    gain: float
    collects: bool


class _Header(Struct, kw_only=True):
    label: str
    port: Port
    output: Classes | Scaled
    # Since version 2.
    warps: tuple[Warp, ...] = ()
    layers: list[_LayerHeader]


_ARRAYS = ("sources", "weights", "bias")


def _build(header: _Header, members: Members) -> NetworkModel:
    def arrays(depth: int) -> dict[str, Any]:
        return {name: members(f"{name}{depth}") for name in _ARRAYS}

    layers = tuple(
        Layer(**structs.asdict(layer) | arrays(depth)) for depth, layer in enumerate(header.layers)
    )
    network = Network(members("offset"), members("scale"), layers)
    return NetworkModel(header.port, network, header.output, header.label, header.warps)


NETWORK_FILE = FileKind("fanin-network", 2, _Header, _build)


def network_bytes(model: NetworkModel) -> bytes:
    network, layers = model.network, model.network.layers
    header = _Header(
        label=model.label,
        port=model.port,
        output=model.output,
        warps=model.warps,
        layers=[_LayerHeader(x.activation, float(x.gain), x.collects) for x in layers],
    )
    members = {"offset": network.offset, "scale": network.scale}
    for depth, layer in enumerate(layers):
        members |= {f"{n}{depth}": np.ascontiguousarray(getattr(layer, n)) for n in _ARRAYS}
    return NETWORK_FILE.pack(header, members)


def load_either(path: Path) -> Model | NetworkModel:
    kinds: list[FileKind[Model | NetworkModel]] = [MODEL_FILE, NETWORK_FILE]
    return unpack(model_path(path), "model", *kinds)
