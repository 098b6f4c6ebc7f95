"""First weights."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.models.mlp.learning.loop import train
from fanin.models.mlp.learning.rules import Delta
from fanin.models.mlp.network import Layer, Network

# How much wider than a linear unit's the first weights of a hidden unit are.
_WIDER = {"linear": 1.0, "relu": math.sqrt(2), "threshold": 1.0, "logistic": 4.0, "tanh": 2.0}


@dataclass(frozen=True)
class Uniform:
    """Weights and biases drawn evenly from ±limit.

    With None, the limit is sqrt(3 / fan-in), and wider for nonlinear hidden units. A collection
    unit gets the gain 1 / (sqrt(fan-in) * spread of its weights), which keeps errors from fading.
    """

    limit: float | None = None
    # A cap on the limit that is chosen.
    most: float = math.inf

    def __post_init__(self) -> None:
        if self.limit is not None and not (isinstance(self.limit, Real) and self.limit >= 0):
            raise FaninError(f"limit must be a number from 0 up, not {self.limit!r}.")

    def apply(
        self, network: Network, x: Array, targets: Array, rng: np.random.Generator
    ) -> Network:
        layers = []
        for layer in network.layers:
            limit = self.limit
            if limit is None:
                wider = _WIDER[layer.activation]
                if layer is network.layers[-1]:
                    # What a linear output starts with stays in it as noise, away from the rows.
                    wider = 0.1 if layer.activation == "linear" else 1.0
                limit = min(wider * math.sqrt(3 / layer.fan_in), self.most)
            drawn = rng.uniform(-limit, limit, (layer.units, layer.fan_in + 1))
            layer = replace(layer, weights=drawn[:, :-1], bias=drawn[:, -1] * (not layer.collects))
            if layer.collects and limit:
                layer = replace(layer, gain=math.sqrt(3 / layer.fan_in) / limit)
            layers.append(layer)
        return network.with_layers(layers)


@dataclass(frozen=True, kw_only=True)
class DeltaPretraining:
    """Give each row a code in each hidden layer, and teach each layer alone, from zero weights.

    method : 1 gives row p the binary code of p; 2 random codes that all differ; 3 random codes
        that may repeat; 4 leaves the first layer random and takes its outputs. None picks 1 if
        every unit is needed to number the rows, else 2 if the codes suffice, else 3.
    real_codes : whether random codes take any value from 0 to 1.
    iterations : rows presented to each layer. By default, ten times the rows.
    rate : of the delta rule. By default 2, and less for rows with many inputs on.
    pocket : whether each layer keeps its best weights instead of its last.
    """

    method: int | None = None
    real_codes: bool = False
    iterations: int | None = None
    rate: float | None = None
    pocket: bool = False

    def __post_init__(self) -> None:
        if self.method not in (None, 1, 2, 3, 4):
            raise FaninError(f"method must be 1, 2, 3, 4 or None, not {self.method!r}.")
        if self.iterations is not None and not 0 < self.iterations <= 10**8:
            raise FaninError(f"iterations must be from 1 to 100 million, not {self.iterations!r}.")

    def apply(
        self, network: Network, x: Array, targets: Array, rng: np.random.Generator
    ) -> Network:
        """Collection units start at random, and learn along with the layer that they feed."""
        network, inputs = Uniform().apply(network, x, targets, rng), network.scaled(x)
        # One starting row serves every layer.
        order = (rng.integers(len(x)) + np.arange(self.iterations or 10 * len(x))) % len(x)
        taught: list[Layer] = []
        for depth, top in enumerate(network.layers):
            if top.collects:
                continue
            stage = Network.of(inputs.shape[1], *network.layers[len(taught) : depth + 1])
            is_output = depth == len(network.layers) - 1
            if self.method == 4 and not taught and not is_output:
                goals = stage.outputs(inputs)
            else:
                goals = targets if is_output else self._codes(len(x), top, rng)
                blank = Layer.blank(top.sources, top.activation)
                stage = stage.with_layers([*stage.layers[:-1], blank])
                rule = Delta(rate=self._rate(stage, inputs), offset=0.1, pocket=self.pocket)
                stage = train(stage, inputs, goals, rule, epochs=1, order=order).network
            taught += stage.layers
            inputs = goals
        return network.with_layers(taught)

    def _rate(self, stage: Network, inputs: Array) -> float:
        if self.rate is not None:
            return self.rate
        sizes = 1 + (inputs**2).sum(axis=1)
        # Steeper units, and trees, overshoot sooner.
        if stage.layers[-1].activation == "logistic":
            return min(2.0, 8 / float(sizes.mean())) / len(stage.layers)
        return 0.5 / float(sizes.max()) / len(stage.layers)

    def _codes(self, rows: int, layer: Layer, rng: np.random.Generator) -> Array:
        units, method = layer.units, self.method
        enough = rows <= 2**units
        if method is None and not self.real_codes:
            method = 1 if enough and rows > 2 ** (units - 1) else 2 if enough else 3
        if method in (1, 2) and not enough and not (self.real_codes and method == 2):
            raise FaninError(
                f"{units} hidden units have too few codes for {rows:,} rows. "
                "Use method 3 or 4, real_codes, or more units."
            )
        codes = rng.random((rows, units))
        if method == 1 or (method == 2 and not self.real_codes):
            # Up to 62 bits of a number make the codes differ. Any further ones stay random.
            numbered = units if method == 1 else min(units, 62)
            numbers = np.arange(rows) if method == 1 else rng.choice(2**numbered, rows, False)
            codes[:, :numbered] = numbers[:, None] >> np.minimum(np.arange(numbered), 63) & 1
        if not self.real_codes:
            codes = codes.round()
        return 2 * codes - 1 if layer.activation == "tanh" else codes


Initialiser = Uniform | DeltaPretraining
INITIALISERS: dict[str, Initialiser] = {"random": Uniform(), "dpt": DeltaPretraining()}


def initialiser_named(init: Initialiser | str) -> Initialiser:
    if isinstance(init, Initialiser):
        return init
    if not isinstance(init, str) or init.lower() not in INITIALISERS:
        raise FaninError(f"init must be an initialiser or {listing(INITIALISERS)}, not {init!r}.")
    return INITIALISERS[init.lower()]
