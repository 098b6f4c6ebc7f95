"""Pictures of a network and of its training."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from fanin._util.arrays import Array
from fanin._util.figures import new_figure
from fanin.models.mlp.learning import kernels
from fanin.models.mlp.learning.packing import pack
from fanin.models.mlp.network import Network

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Beyond this, only the heaviest connections of a layer are drawn.
_MOST_LINES = 1500
_SAMPLE_ROWS = 256


def error_sizes(network: Network, x: Array) -> Array:
    """For each layer, the RMS delta of its units, when each output's error is 1 of either sign."""
    net, rng = pack(network), np.random.default_rng(0)
    rows, outputs = network.scaled(x[:_SAMPLE_ROWS], np.float32), network.sizes[-1]
    squares, unused = np.zeros(len(net.errors)), np.zeros(len(net.weights))
    for row in rows:
        kernels.present(net, row, np.zeros(outputs), np.zeros(outputs))
        net.errors[-outputs:] = rng.choice([-1.0, 1.0], outputs)
        kernels.backward(net, kernels.Slopes(), unused, 0.0)
        squares += net.errors**2
    totals = np.add.reduceat(squares, net.layers["first"])
    return np.asarray(np.sqrt(totals / network.sizes[1:] / max(len(rows), 1)))


def errors_by_layer(sizes: Mapping[str, Array]) -> Figure:
    figure, axes = new_figure("Layers back from the output", "RMS delta", whole_x=True)
    for name, own in sizes.items():
        axes.semilogy(own[::-1], "o-", markersize=4, label=name)
    if any(sizes):
        axes.legend()
    return figure


def learning_curve(losses: Array, scores: Mapping[int, float]) -> Figure:
    figure, axes = new_figure("Epoch", "Mean squared error in training", whole_x=True)
    axes.semilogy(np.arange(1, len(losses) + 1), losses)
    if scores:
        right = axes.twinx()
        right.plot(list(scores), list(scores.values()), ".-", color="C1")
        right.set_ylabel("Validation score", color="C1")
        axes.yaxis.label.set_color("C0")
    return figure


def wiring(network: Network) -> Figure:
    """Inputs are on the left. Heavier weights are darker; blue is positive and red negative."""
    from matplotlib.collections import LineCollection

    figure, axes = new_figure("", "", size=(min(3 + 1.2 * len(network.layers), 16), 5.5))
    heights = [(np.arange(size) + 0.5) / size for size in network.sizes]
    for depth, layer in enumerate(network.layers):
        weights = layer.weights.ravel()
        shown = np.argsort(np.abs(weights))[-_MOST_LINES:]
        ends = np.empty((len(shown), 2, 2))
        ends[:, :, 0] = depth, depth + 1
        ends[:, 0, 1] = heights[depth][layer.sources.ravel()[shown]]
        ends[:, 1, 1] = heights[depth + 1][shown // layer.fan_in]
        colours = np.where(weights[shown, None] > 0, (0.1, 0.35, 0.75, 0), (0.8, 0.25, 0.15, 0))
        colours[:, 3] = 0.08 + 0.8 * np.abs(weights[shown]) / (np.abs(weights).max() or 1)
        axes.add_collection(LineCollection(list(ends), colors=colours, linewidths=0.8))
    kinds = ["inputs", *("collection" if x.collects else x.activation for x in network.layers)]
    for depth, (kind, own) in enumerate(zip(kinds, heights, strict=True)):
        marker = {"inputs": "s", "collection": ">"}.get(kind, "o")
        size = min(60, 60_000 / len(own) ** 2 + 1)
        axes.scatter(
            np.full(len(own), depth), own, size, "white", marker=marker, edgecolors="0.2", zorder=3
        )
    labels = [f"{len(own):,}\n{kind}" for kind, own in zip(kinds, heights, strict=True)]
    axes.set(xticks=range(len(kinds)), xticklabels=labels, yticks=[], ylim=(1.02, -0.02))
    axes.grid(False)
    axes.set_frame_on(False)
    return figure
