"""Collecting a chain of affine maps and activations into layers."""

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.models.mlp.network import Layer, Network

# Exporters write the largest float32 for a bound that is not there.
_NO_BOUND = float(np.finfo(np.float32).max)


class LayerBuilder:
    """No step changes an array or a tuple in place, so a shallow copy goes its own way."""

    def __init__(self, inputs: int) -> None:
        limits.check("Inputs", inputs, limits.COLUMNS, "Use fewer.")
        self.width = inputs
        self._layers: tuple[Layer, ...] = ()
        # What has happened since the last layer: x * scale + shift.
        self._scale, self._shift = np.ones(inputs), np.zeros(inputs)
        self._input_map = self._shift, self._scale
        # Whether the last layer only adds up relu units, so that the next can take it in.
        self._adds_relus = False

    def rescale(self, scale: Array | float = 1.0, shift: Array | float = 0.0) -> None:
        self._scale, self._shift = self._scale * scale, self._shift * scale + shift

    def multiply(self, weights: Array) -> None:
        """`weights` are (inputs, units)."""
        if weights.ndim != 2 or len(weights) != self.width:
            raise FaninError(
                f"A layer has weights of shape {weights.shape} for {self.width} inputs. "
                "Only dense layers over a whole row can be converted."
            )
        self._check_room(weights.size)
        self._fold_into_last()
        if not self._layers and self._scale.all():
            # A scaler stays apart, so that large offsets are taken away before any rounding.
            self._input_map = -self._shift / self._scale, self._scale
            self._forget()
        matrix = weights.astype(float).T
        matrix, bias = matrix * self._scale, matrix @ self._shift
        if self._adds_relus and (last := self._layers[-1]).activation == "linear":
            self._check_room(len(matrix) * last.fan_in - last.weights.size)
            self._replace_last(matrix @ last.weights, matrix @ last.bias + bias, "linear")
        else:
            self._layers += (Layer.dense(matrix, bias, "linear"),)
        self._adds_relus = False
        self.width = len(matrix)
        self._forget()

    def multiply_groups(self, weights: Array) -> None:
        """Multiply each run of len(weights) values by the same (inputs, units) weights."""
        groups = self.width // len(weights)
        self._check_room(groups**2 * weights.size)
        self.multiply(np.kron(np.eye(groups), weights))

    def activate(self, activation: str) -> None:
        self.end_in_a_linear_layer()
        last = self._layers[-1]
        self._replace_last(last.weights, last.bias, activation)

    def leaky_relu(self, slope: float) -> None:
        self._sum_of_relus([(1, 0, 1), (-1, 0, -slope)])

    def clip(self, low: float, high: float) -> None:
        # Measured from a far bound, small values would be lost to rounding.
        start = low if low >= -1 else min(0, high)
        hinges: list[tuple[float, float, float]] = []
        for side, bound in (1, high), (-1, low):
            if bound != start:
                hinges.append((side, start, side))
                if abs(bound) < _NO_BOUND:
                    hinges.append((side, bound, -side))
        self._sum_of_relus(hinges)
        self.rescale(shift=start)

    def ends_in(self, activation: str) -> bool:
        return self._settled() and [x.activation for x in self._layers[-1:]] == [activation]

    def end_in_a_linear_layer(self) -> None:
        if not self._layers or self._layers[-1].activation != "linear":
            self.multiply_groups(np.ones((1, 1)))
        self._fold_into_last()

    def network(self) -> Network:
        if not self._layers:
            raise FaninError("The model has no dense layer. Give a multilayer perceptron.")
        if not self._settled():
            self.end_in_a_linear_layer()
        return Network(*self._input_map, self._layers)

    def _sum_of_relus(self, hinges: list[tuple[float, float, float]]) -> None:
        """Each x becomes the sum of weight * relu(side * (x - knee)), for (side, knee, weight)."""
        self.end_in_a_linear_layer()
        last = self._layers[-1]
        self._check_room(last.weights.size * (len(hinges) - 1))
        weights = np.vstack([side * last.weights for side, _, _ in hinges])
        bias = np.concatenate([side * (last.bias - knee) for side, knee, _ in hinges])
        self._replace_last(weights, bias, "relu")
        self._check_room(len(bias) * self.width)
        sums = np.hstack([weight * np.eye(self.width) for *_, weight in hinges])
        self._layers += (Layer.dense(sums, np.zeros(self.width), "linear"),)
        self._adds_relus = True

    def _check_room(self, weights: int) -> None:
        total = weights + sum(layer.weights.size for layer in self._layers)
        limits.check("Weights", total, limits.WEIGHTS, "Convert a smaller network.")

    def _settled(self) -> bool:
        return bool((self._scale == 1).all() and not self._shift.any())

    def _fold_into_last(self) -> None:
        if self._layers and (last := self._layers[-1]).activation == "linear":
            bias = last.bias * self._scale + self._shift
            self._replace_last(last.weights * self._scale[:, None], bias, "linear")
            self._forget()

    def _replace_last(self, weights: Array, bias: Array, activation: str) -> None:
        self._layers = (*self._layers[:-1], Layer.dense(weights, bias, activation))

    def _forget(self) -> None:
        self._scale, self._shift = np.ones(self.width), np.zeros(self.width)
