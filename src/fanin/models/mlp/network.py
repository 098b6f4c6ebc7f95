"""The Network: layers of units, each unit reading a few outputs of the layer before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing

# The learning kernels number them in this order.
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "threshold": lambda z: (z > 0).astype(float),
    "logistic": lambda z: np.exp(-np.logaddexp(0, -z)),
    "tanh": np.tanh,
}
# Values in the widest layer at a time, when many rows are run.
_CHUNK_CELLS = 2**20


def check_activation(name: object) -> None:
    if name not in list(ACTIVATIONS):
        raise FaninError(f"activation must be one of {listing(ACTIVATIONS)}, not {name!r}.")


@dataclass(frozen=True, eq=False)
class Layer:
    """Unit u gives activation(gain * (bias[u] + weights[u] . previous[sources[u]])).

    `sources` and `weights` are (units, fan-in).
    """

    sources: Array
    weights: Array
    bias: Array
    activation: str
    gain: float = 1.0
    # Collection units are linear and have no bias.
    collects: bool = False

    @classmethod
    def blank(cls, sources: Array, activation: str | None) -> Layer:
        """With no activation, a layer of collection units."""
        weights, bias = np.zeros(sources.shape), np.zeros(len(sources))
        return cls(sources, weights, bias, activation or "linear", collects=activation is None)

    @classmethod
    def dense(cls, weights: Array, bias: Array, activation: str) -> Layer:
        sources = np.broadcast_to(np.arange(weights.shape[1]), weights.shape)
        return cls(sources, np.asarray(weights, float), np.asarray(bias, float), activation)

    @property
    def units(self) -> int:
        return len(self.sources)

    @property
    def fan_in(self) -> int:
        return int(self.sources.shape[1])

    def matrix(self, inputs: int) -> Any:
        """The weights times the gain, as a sparse (units, inputs) array."""
        from scipy import sparse

        units = np.repeat(np.arange(self.units), self.fan_in)
        entries = self.gain * self.weights.ravel(), (units, self.sources.ravel())
        return sparse.csr_array(entries, shape=(self.units, inputs))


@dataclass(frozen=True, eq=False)
class Network:
    """The first layer reads (x - offset) * scale, with 0 for an input that is NaN."""

    offset: Array
    scale: Array
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing malformed may get past this point.
        sound = (
            bool(self.layers) and self.offset.ndim == 1 and self.offset.shape == self.scale.shape
        )
        numbers = [self.offset, self.scale]
        for layer, inputs in zip(self.layers, self.sizes, strict=False):
            check_activation(layer.activation)
            sources = layer.sources
            sound &= sources.ndim == 2 and sources.size > 0 and sources.dtype.kind == "i"
            sound &= layer.weights.shape == sources.shape and layer.bias.shape == sources.shape[:1]
            sound = sound and sources.min() >= 0 and sources.max() < inputs
            numbers += [layer.weights, layer.bias, np.array(float(layer.gain))]
        if not (sound and all(a.dtype == float and np.isfinite(a).all() for a in numbers)):
            raise FaninError("The network's layers do not fit together, or are not finite.")

    @classmethod
    def of(cls, inputs: int, *layers: Layer) -> Network:
        """A network that takes its inputs as they are."""
        return cls(np.zeros(inputs), np.ones(inputs), layers)

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, and then of each layer's units."""
        return [len(self.offset), *(layer.units for layer in self.layers)]

    @property
    def fan_in(self) -> int:
        return max(layer.fan_in for layer in self.layers)

    @property
    def fan_out(self) -> int:
        """The most readers of any input or unit."""
        return max(int(np.bincount(layer.sources.ravel()).max()) for layer in self.layers)

    def with_layers(self, layers: list[Layer]) -> Network:
        return replace(self, layers=tuple(layers))

    def scaled(self, x: Array, dtype: type = np.float64) -> Array:
        result: Array = np.empty(x.shape, dtype)
        size = 1 + 2**15 // x.shape[1]
        for start in range(0, len(x), size):
            part = (x[start : start + size] - self.offset) * self.scale
            if x.dtype.kind == "f":
                part[np.isnan(part)] = 0
            result[start : start + size] = part
        return result

    def trace(self, x: Array) -> Iterator[tuple[Array, Array]]:
        """For each layer, its (rows, units) sums and outputs."""
        values = self.scaled(x).T
        for layer, matrix in zip(self.layers, self._matrices, strict=True):
            sums = matrix @ values + layer.gain * layer.bias[:, None]
            values = ACTIVATIONS[layer.activation](sums)
            yield sums.T, values.T

    def sums(self, x: Array) -> Array:
        """(rows, outputs): the last layer, before its activation."""
        sums, size = np.empty((len(x), self.sizes[-1])), 1 + _CHUNK_CELLS // max(self.sizes)
        for start in range(0, len(x), size):
            *_, (sums[start : start + size], _) = self.trace(x[start : start + size])
        return sums

    def outputs(self, x: Array) -> Array:
        return ACTIVATIONS[self.layers[-1].activation](self.sums(x))

    @cached_property
    def _matrices(self) -> list[Any]:
        matrices = map(Layer.matrix, self.layers, self.sizes, strict=False)
        return [m.toarray() if 8 * m.nnz > m.shape[0] * m.shape[1] else m for m in matrices]
