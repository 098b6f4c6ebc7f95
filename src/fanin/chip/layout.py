"""A device's weights as one flat vector, in the order of the learning kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.models.mlp.learning.kernels import PackedNetwork
from fanin.models.mlp.learning.packing import by_layer, flatten, pack
from fanin.models.mlp.learning.rules import Precision
from fanin.models.mlp.network import Layer, Network

_NEEDS = ("shape", "weight_limit", "weight_bits", "write", "forward")


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    precision: Precision

    @classmethod
    def of(cls, device: Any) -> Layout:
        if lacks := [name for name in _NEEDS if getattr(device, name, None) is None]:
            raise FaninError(f"The device lacks {', '.join(lacks)}. docs/chip.md describes them.")
        shape = np.ravel(device.shape).tolist()
        if len(shape) < 2 or not all(type(size) is int and size > 0 for size in shape):
            raise FaninError(f"The device's shape must be its layer sizes, not {device.shape!r}.")
        layout = cls(tuple(shape), Precision(device.weight_limit, device.weight_bits))
        limits.check("The device's weights", layout.size, limits.WEIGHTS, "Tune a part of it.")
        return layout

    @property
    def limit(self) -> float:
        return float(self.precision.limit or 0)

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Of each layer's weights: (outputs, inputs + 1), bias last."""
        return [(units, inputs + 1) for inputs, units in pairwise(self.shape)]

    @property
    def size(self) -> int:
        return sum(units * pins for units, pins in self.shapes)

    def split(self, flat: Array) -> list[Array]:
        return by_layer(flat, self.shapes)

    def join(self, weights: Sequence[Any]) -> Array:
        shapes = self.shapes
        try:
            arrays = [np.asarray(own, float) for own in weights]
        except TypeError, ValueError:
            arrays = []
        if [own.shape for own in arrays] != shapes or not all(np.isfinite(a).all() for a in arrays):
            raise FaninError(f"start must be finite arrays of the shapes {shapes}, bias last.")
        return flatten(arrays)

    def on_grid(self, flat: Array) -> Array:
        grid = self.precision.grid
        # The top step can round to just over the limit.
        return np.asarray(
            np.minimum(np.maximum(np.rint(flat / grid) * grid, -self.limit), self.limit)
        )

    def push(self, share: float) -> float:
        """About this share of the limit, in whole steps of the grid."""
        return self.precision.grid * max(round(self.limit * share / self.precision.grid), 1)

    def model(self, flat: Array) -> PackedNetwork:
        """The chip as it nominally is, with these weights."""
        layers = [Layer.dense(own[:, :-1], own[:, -1], "logistic") for own in self.split(flat)]
        return pack(Network.of(self.shape[0], *layers))
