"""A simulated analog chip.

effective weight = neuron gain * (synapse gain * quantised weight + synapse offset)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.chip.layout import Layout


@dataclass(frozen=True)
class Flaws:
    """Each is off at 0."""

    # Standard deviations: of the logarithm of each gain, and of each offset.
    synapse_gain: float = 0.0
    synapse_offset: float = 0.0
    neuron_gain: float = 0.0
    neuron_offset: float = 0.0
    # The share of synapses that hold a random weight, whatever is written.
    stuck: float = 0.0
    # The share of each hidden layer's units that give 1 - output.
    inverted: float = 0.0
    # How far the activation is from the logistic towards a lopsided curve with long tails.
    skew: float = 0.0
    # The deviation that each synapse's offset wanders by in 1,000 evaluations.
    drift: float = 0.0
    # The share of a fall in a weight that one write fails to make.
    write_asymmetry: float = 0.0
    # The deviation of each output that is read.
    read_noise: float = 0.01
    # Converters over 0..1.
    input_bits: int = 0
    output_bits: int = 8

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = 32 if name.endswith("bits") else 1 if name in _SHARES else 100
            if not (isinstance(value, Real) and 0 <= float(value) <= most):
                raise FaninError(f"{name} must be a number from 0 to {most}, not {value!r}.")


_SHARES = ("stuck", "inverted", "skew", "write_asymmetry")
_HARSH = Flaws(0.3, 0.2, 0.25, 1.0, stuck=0.02, skew=1.0)
PRESETS = {
    "ideal": Flaws(),
    "mild": Flaws(0.1, 0.05, 0.1, 0.2),
    "harsh": _HARSH,
    "miswired": replace(_HARSH, inverted=0.5),
}


class SimulatedChip:
    """A `Device`. `seed` picks the chip, `noise_seed` its noise and drift.

    Further keywords change single flaws of the preset, and leave the others as they were drawn.
    """

    def __init__(
        self,
        shape: Sequence[int],
        preset: str = "harsh",
        *,
        seed: int = 0,
        noise_seed: int = 0,
        weight_limit: float = 4.0,
        weight_bits: int = 8,
        **flaws: Any,
    ) -> None:
        if preset not in PRESETS:
            raise FaninError(f"preset must be one of {listing(PRESETS)}, not {preset!r}.")
        if unknown := flaws.keys() - vars(_HARSH).keys():
            raise FaninError(
                f"There is no flaw {listing(unknown)}. Use {listing(vars(_HARSH), 20)}."
            )
        self.shape, self.weight_limit, self.weight_bits = tuple(shape), weight_limit, weight_bits
        self.flaws = replace(PRESETS[preset], **flaws)
        self.identity = f"simulated, seeds {seed} and {noise_seed}, {self.flaws}"
        self.evaluations = self.writes = 0
        self._grid = Layout.of(self).precision.grid
        self._noise, rng = np.random.default_rng([noise_seed, 1]), np.random.default_rng(seed)
        self._layers = [
            _Layer(inputs, units, self.flaws, weight_limit, depth < len(shape) - 1, rng)
            for depth, (inputs, units) in enumerate(pairwise(shape), 1)
        ]
        self._hidden: list[Array] = []

    def write(self, weights: Sequence[Array]) -> None:
        shapes = [layer.stored.shape for layer in self._layers]
        if [np.shape(own) for own in weights] != shapes:
            raise FaninError(f"Give weights of the shapes {shapes}.")
        self.writes += 1
        for layer, own in zip(self._layers, weights, strict=True):
            wanted = np.rint(np.clip(own, -self.weight_limit, self.weight_limit) / self._grid)
            layer.store(wanted * self._grid)

    def forward(self, x: Array) -> Array:
        flaws = self.flaws
        values = _converted(np.asarray(x, float), flaws.input_bits)
        self.evaluations += len(values)
        self._hidden = []
        for layer in self._layers:
            if flaws.drift:
                size = flaws.drift * math.sqrt(len(values) / 1000)
                layer.wander(self._noise.normal(0, size, layer.stored.shape))
            values = layer.run(values)
            self._hidden.append(values)
        return self._read(self._hidden.pop())

    def read_hidden(self) -> Array:
        return self._read(np.hstack(self._hidden))

    def _read(self, values: Array) -> Array:
        noisy = values + self._noise.normal(0, self.flaws.read_noise, values.shape)
        return _converted(noisy, self.flaws.output_bits)


class _Layer:
    def __init__(
        self,
        inputs: int,
        units: int,
        flaws: Flaws,
        limit: float,
        hidden: bool,
        rng: np.random.Generator,
    ) -> None:
        size, self.flaws = (units, inputs + 1), flaws
        neuron_gain = np.exp(flaws.neuron_gain * rng.normal(size=(units, 1)))
        self.gain = neuron_gain * np.exp(flaws.synapse_gain * rng.normal(size=size))
        self.offset = neuron_gain * flaws.synapse_offset * rng.normal(size=size)
        self.offset[:, -1] += flaws.neuron_offset * rng.normal(size=units)
        stuck = rng.random(size) < flaws.stuck
        self.offset += stuck * self.gain * rng.uniform(-limit, limit, size)
        self.gain[stuck] = 0
        self.inverted = rng.permutation(units) < round(flaws.inverted * units * hidden)
        self.stored = np.zeros(size)
        self.effective = self.offset

    def store(self, wanted: Array) -> None:
        self.stored = wanted + self.flaws.write_asymmetry * np.maximum(self.stored - wanted, 0)
        self.effective = self.gain * self.stored + self.offset

    def wander(self, change: Array) -> None:
        self.offset, self.effective = self.offset + change, self.effective + change

    def run(self, values: Array) -> Array:
        sums = values @ self.effective[:, :-1].T + self.effective[:, -1]
        outputs = expit(sums)
        if self.flaws.skew:
            u = sums * np.where(sums > 0, 0.7, 0.45)
            outputs += self.flaws.skew * (0.5 + 0.5 * u / np.sqrt(1 + u * u) - outputs)
        return np.asarray(np.where(self.inverted, 1 - outputs, outputs))


def _converted(values: Array, bits: int) -> Array:
    steps = 2**bits - 1
    return np.asarray(np.rint(values.clip(0, 1) * steps) / steps) if bits else values
