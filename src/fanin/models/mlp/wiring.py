"""From the sizes and limits that a user asks for to a network without weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.models.mlp import placement
from fanin.models.mlp.network import Layer, check_activation
from fanin.models.mlp.trees import check_limit, tree_sources

WIRINGS = ("trees", "kmeans", "random", "exemplars", "scattered", "lattice")
# Placement looks at so many rows, and clusters at most so many inputs.
SAMPLE_ROWS, _MOST_CLUSTERED = 4096, 5000


@dataclass(frozen=True)
class Shape:
    hidden: Sequence[int]
    activation: str = "logistic"
    fan_in: int | None = None
    # Without collection units, the inner nodes of trees are nonlinear too.
    collection: bool = True
    wiring: str = "trees"
    # Levels of shared collection units, for the wirings "kmeans" and "random".
    shared_levels: int = 1

    def __post_init__(self) -> None:
        if not all(isinstance(size, Integral) and size > 0 for size in self.hidden):
            raise FaninError(f"hidden must be layer sizes, such as (32, 16), not {self.hidden!r}.")
        if not isinstance(self.shared_levels, Integral) or self.shared_levels < 1:
            raise FaninError(f"shared_levels must be from 1 up, not {self.shared_levels!r}.")
        check_activation(self.activation)
        check_limit("fan_in", self.fan_in)
        if self.wiring not in WIRINGS:
            raise FaninError(f"wiring must be one of {listing(WIRINGS)}, not {self.wiring!r}.")
        if self.wiring != "trees" and self.fan_in is None:
            raise FaninError(f"The wiring {self.wiring!r} needs a fan_in. Give one.")
        if self.wiring in WIRINGS[3:] and not self.hidden:
            raise FaninError(f"The wiring {self.wiring!r} is for hidden units. Give some.")

    def layers(
        self, x: Array, outputs: int, output_activation: str, rng: np.random.Generator
    ) -> list[Layer]:
        """`x` holds scaled rows in random order, which only placement looks at."""
        sizes = [x.shape[1], *map(int, self.hidden), outputs]
        weights = sum(a * b for a, b in pairwise(sizes))
        limits.check("Weights", weights, limits.WEIGHTS, "Use smaller layers.")
        inner = None if self.collection else self.activation
        layers = [Layer.blank(groups, inner) for groups in self._shared(x[:SAMPLE_ROWS], rng)]
        for depth, units in enumerate(sizes[1:]):
            inputs = layers[-1].units if layers else sizes[0]
            is_output = depth == len(self.hidden)
            direct = None if is_output else self._direct(x, depth, inputs, units, rng)
            *below, top = tree_sources(units, inputs, self.fan_in) if direct is None else [direct]
            layers += [Layer.blank(sources, inner) for sources in below]
            layers.append(Layer.blank(top, output_activation if is_output else self.activation))
        return layers

    def _shared(self, x: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Levels of groups that all the first hidden units read through."""
        if self.wiring not in ("kmeans", "random") or self.fan_in is None:
            return
        count = x.shape[1]
        if self.wiring == "kmeans":
            limits.check("Inputs to cluster", count, _MOST_CLUSTERED, "Use another wiring.")
            points = placement.describe_inputs(x)
        for _ in range(self.shared_levels):
            if count <= self.fan_in:
                return
            if self.wiring == "kmeans":
                groups = placement.alike_groups(points, self.fan_in, rng)
                points = points[groups].mean(axis=1)
            else:
                groups = placement.random_groups(count, self.fan_in, rng)
            count = len(groups)
            yield groups

    def _direct(
        self, x: Array, depth: int, inputs: int, units: int, rng: np.random.Generator
    ) -> Array | None:
        """The sources of a hidden layer that has no trees below it."""
        fan_in = self.fan_in or inputs
        if self.wiring == "lattice":
            return placement.lattice(inputs, units, fan_in)
        if self.wiring == "exemplars" and not depth:
            return placement.by_exemplars(x[:SAMPLE_ROWS], units, fan_in, rng)
        if self.wiring == "scattered" and not depth:
            return placement.scattered(inputs, units, fan_in, rng)
        return None
