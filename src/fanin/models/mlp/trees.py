"""Trees of collection units, which let a unit of limited fan-in reach any number of inputs."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.models.mlp.network import Layer, Network


def check_limit(name: str, limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, Integral) or limit < 2):
        raise FaninError(f"{name} must be a whole number from 2 up, not {limit!r}.")


def groups_of(count: int, size: int) -> Array:
    """(groups, size) indices that cover 0..count. The last group overlaps if it would be short."""
    size = min(size, count)
    starts = np.minimum(np.arange(0, count, size), count - size)
    return np.asarray(starts[:, None] + np.arange(size))


def tree_sources(roots: int, inputs: int, fan_in: int | None) -> list[Array]:
    """The sources of each level of so many trees, each over all inputs. The roots come last.

    Node g of root r's tree is unit g * roots + r of its layer.
    """
    groups = groups_of(inputs, fan_in or inputs)
    levels = [np.repeat(groups, roots, axis=0)]
    while len(groups) > 1:
        groups = groups_of(len(groups), groups.shape[1])
        sources = groups[:, None, :] * roots + np.arange(roots)[:, None]
        levels.append(sources.reshape(-1, groups.shape[1]))
    return levels


def onto_trees(network: Network, fan_in: int) -> Network:
    """The same function, with no unit over `fan_in`."""
    layers = []
    for layer, inputs in zip(network.layers, network.sizes, strict=False):
        if layer.fan_in <= fan_in:
            layers.append(layer)
            continue
        # The leaves take the weights, and every node above them just adds.
        weights = layer.matrix(inputs).toarray()
        levels, count = tree_sources(layer.units, inputs, fan_in), inputs
        for sources in levels:
            groups = groups_of(count, fan_in)
            first_time = np.ones(groups.shape)
            first_time[-1] = groups[-1] >= (len(groups) - 1) * fan_in
            nodes = (weights[:, groups] * first_time).transpose(1, 0, 2).reshape(sources.shape)
            layers.append(replace(Layer.blank(sources, None), weights=nodes))
            weights, count = np.ones((layer.units, len(groups))), len(groups)
        top = layers.pop()
        layers.append(Layer(top.sources, top.weights, layer.gain * layer.bias, layer.activation))
    return network.with_layers(layers)


def buffered(network: Network, fan_out: int) -> Network:
    """The same function, with collection units as buffers so that nothing is over `fan_out`."""
    layers: list[Layer] = []
    for layer in network.layers:
        chain = [layer]
        while np.bincount(reads := chain[0].sources.ravel()).max() > fan_out:
            order = np.argsort(reads, kind="stable")
            rank = np.arange(len(reads)) - np.searchsorted(reads[order], reads[order])
            starts_copy = rank % fan_out == 0
            sources = np.empty_like(reads)
            sources[order] = np.cumsum(starts_copy) - 1
            copies = Layer.blank(reads[order][starts_copy][:, None], None)
            chain[:1] = [
                replace(copies, weights=np.ones((copies.units, 1))),
                replace(chain[0], sources=sources.reshape(chain[0].sources.shape)),
            ]
        layers += chain
    return network.with_layers(layers)
