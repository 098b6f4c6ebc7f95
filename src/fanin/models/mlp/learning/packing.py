"""A Network in the flat form that the kernels take, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fanin._util.arrays import Array
from fanin.models.mlp.learning.kernels import LAYER, PackedNetwork, RuleState, Settings, take_step
from fanin.models.mlp.network import ACTIVATIONS, Network


def pack(network: Network) -> PackedNetwork:
    layers = np.zeros(len(network.layers), LAYER).view(np.recarray)
    firsts = np.cumsum([0, *network.sizes])
    starts: list[Array] = []
    weights: list[Array] = []
    for depth, layer in enumerate(network.layers):
        run, stride = _blocks(layer.sources)
        layers[depth] = (
            *(firsts[depth], firsts[depth + 1], layer.units, layer.fan_in),
            *(sum(map(len, weights)), sum(map(len, starts)), run, stride),
            *(list(ACTIVATIONS).index(layer.activation), layer.gain, not layer.collects),
        )
        starts.append(firsts[depth] + layer.sources[::run].ravel())
        weights.append(flatten([np.column_stack([layer.weights, layer.bias])]))
    values, sums, errors = np.zeros((3, firsts[-1]))
    flat = layers.view(LAYER, np.ndarray)
    live = np.zeros(network.fan_in, np.int64)
    return PackedNetwork(
        flat, np.concatenate(starts), np.concatenate(weights), values, sums, errors, live
    )


def _blocks(sources: Array) -> tuple[int, int]:
    """The longest `run`, and its `stride`."""
    runs = []
    for stride in (1, 0):
        breaks = np.flatnonzero((np.diff(sources, axis=0) != stride).any(axis=1)) + 1
        runs.append(int(np.gcd.reduce([len(sources), *breaks])))
    return (runs[0], 1) if runs[0] > runs[1] else (runs[1], 0)


def flatten(matrices: Iterable[Array]) -> Array:
    """From (units, fan-in + 1) for each layer, bias last."""
    return np.concatenate([own.T.ravel() for own in matrices])


def by_layer(flat: Array, shapes: Sequence[tuple[int, int]]) -> list[Array]:
    """The reverse of `flatten`, as views of these shapes."""
    views, end = [], 0
    for units, pins in shapes:
        start, end = end, end + units * pins
        views.append(flat[start:end].reshape(pins, units).T)
    return views


def with_weights(network: Network, flat: Array) -> Network:
    shapes = [(layer.units, layer.fan_in + 1) for layer in network.layers]
    return network.with_layers(
        [
            replace(layer, weights=own[:, :-1].copy(), bias=own[:, -1].copy())
            for layer, own in zip(network.layers, by_layer(flat, shapes), strict=True)
        ]
    )


def initial_state(net: PackedNetwork, settings: Settings) -> RuleState:
    """It also brings the weights within their limits, by a step of nothing."""
    direction, last_step, spare = np.zeros((3, len(net.weights)))
    per_output = np.zeros((3, net.layers[-1]["units"]))
    exact, pocket = net.weights.copy(), net.weights.copy()
    state = RuleState(direction, last_step, spare, exact, pocket, np.array([0, 0, -1]), per_output)
    take_step(net.weights, settings, state, 0.0, 0, len(net.weights))
    return state
