"""Collecting a chain of affine maps and activations into layers."""

import numpy as np

from fanin import limits
from fanin.arrays import Array
from fanin.errors import FaninError
from fanin.networks.network import Layer, Network


class Chain:
    def __init__(self, inputs: int) -> None:
        limits.check("Inputs", inputs, limits.COLUMNS, "Use fewer.")
        self.width = inputs
        self._layers: list[Layer] = []
        # What has happened since the last layer: x * scale + shift.
        self._scale, self._shift = np.ones(inputs), np.zeros(inputs)
        self._input_map = self._shift, self._scale

    def rescale(self, scale: Array | float = 1.0, shift: Array | float = 0.0) -> None:
        self._scale, self._shift = self._scale * scale, self._shift * scale + shift

    def multiply(self, weights: Array) -> None:
        """`weights` are (inputs, units)."""
        if weights.ndim != 2 or len(weights) != self.width:
            raise FaninError(
                f"A layer has weights of shape {weights.shape} for {self.width} inputs. "
                "Only dense layers over a whole row can be converted."
            )
        total = weights.size + sum(layer.weights.size for layer in self._layers)
        limits.check("Weights", total, limits.WEIGHTS, "Convert a smaller network.")
        self._fold_into_last()
        if not self._layers and self._scale.all():
            # A scaler stays apart, so that large offsets are taken away before any rounding.
            self._input_map = -self._shift / self._scale, self._scale
            self._forget()
        matrix = weights.astype(float).T
        self._layers.append(Layer.dense(matrix * self._scale, matrix @ self._shift, "linear"))
        self.width = len(matrix)
        self._forget()

    def activate(self, activation: str) -> None:
        self._end_in_a_linear_layer()
        last = self._layers[-1]
        self._layers[-1] = Layer(last.sources, last.weights, last.bias, activation)

    def network(self) -> Network:
        if not self._layers:
            raise FaninError("The model has no dense layer. Give a multilayer perceptron.")
        if (self._scale != 1).any() or self._shift.any():
            self._end_in_a_linear_layer()
        return Network(*self._input_map, tuple(self._layers))

    def _end_in_a_linear_layer(self) -> None:
        if not self._layers or self._layers[-1].activation != "linear":
            self.multiply(np.eye(self.width))
        self._fold_into_last()

    def _fold_into_last(self) -> None:
        if self._layers and (last := self._layers[-1]).activation == "linear":
            bias = last.bias * self._scale + self._shift
            self._layers[-1] = Layer.dense(last.weights * self._scale[:, None], bias, "linear")
            self._forget()

    def _forget(self) -> None:
        self._scale, self._shift = np.ones(self.width), np.zeros(self.width)
