"""A network as a Circuit, with weights and hidden values of a few bits each."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit import graph
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.model import Classes, Model, Quantity, input_nodes
from fanin.data.fields import width_for, word_range
from fanin.data.port import Port
from fanin.models.mlp.model import NetworkModel, Scaled
from fanin.models.mlp.network import ACTIVATIONS, Layer, Network
from fanin.models.mlp.warps import Warp, input_fences

LEAST_BITS, MOST_BITS = 2, graph.MOST_LOOKUP_BITS
_SAMPLE_ROWS = 8192
# Room above the largest sum that the sample gave.
_HEADROOM = 1.25
# Sums past which a curve has all but reached its end.
_FLAT_BEYOND = {"logistic": 6.0, "tanh": 3.0}


@dataclass(frozen=True)
class _Signal:
    """A node, its words on the sample rows, and what one count of it is worth to the network."""

    node: int
    words: Array
    worth: float


@dataclass(frozen=True)
class _Feed:
    """The signals that one layer reads.

    A weight is a whole number up to `most`, times its signal's `grain`. That is a power of two,
    which costs nothing, and is larger for words that vary by fewer counts.
    """

    nodes: Array
    words: Array
    worth: Array
    grain: Array
    most: int

    def finest_step(self, weights: Array, otherwise: float = 1.0) -> float:
        return float(np.abs(weights * self.worth / self.grain).max()) / self.most or otherwise

    def dot(self, weights: Array, wanted: Array, step: float) -> tuple[graph.Dot, Array]:
        """A sum in counts of `step`, and its values on the sample."""
        whole = np.rint(weights * self.worth / self.grain / step) * self.grain
        totals, used = self.words @ whole, np.flatnonzero(whole)
        bias = round(float(np.mean(wanted / step - totals)))
        dot = graph.Dot(tuple(self.nodes[used].tolist()), tuple(map(int, whole[used])), bias)
        return dot, totals + float(bias)


def check_bits(bits: object) -> None:
    if not isinstance(bits, Integral) or not LEAST_BITS <= int(bits) <= MOST_BITS:
        raise FaninError(f"bits must be from {LEAST_BITS} to {MOST_BITS}, not {bits!r}.")


def quantise(model: NetworkModel, words: Array, bits: int, family: str) -> Model:
    """`words` are typical rows. They set each word's range, and nothing is trained."""
    check_bits(bits)
    words = words[:: -(-len(words) // _SAMPLE_ROWS)]
    network, builder = _collapsed(model.network), CircuitBuilder(input_nodes(model.port))
    quantiser = _Quantiser(builder, model.port, int(bits))
    inputs = model.word_inputs(words)
    # One wild row would set every range. In the hardware it saturates.
    low, high = input_fences(inputs)
    if (tame := ~((inputs < low) | (inputs > high)).any(axis=1)).mean() > 0.5:
        words, inputs = words[tame], inputs[tame]
    signals = quantiser.inputs(words, network, {warp.index: warp for warp in model.warps})
    *hidden, (weights, last, sums) = (
        (layer.matrix(size).toarray(), layer, sums)
        for layer, size, (sums, _) in zip(
            network.layers, network.sizes, network.trace(inputs), strict=False
        )
    )
    for matrix, layer, layer_sums in hidden:
        signals = quantiser.hidden(signals, matrix, layer_sums, layer.activation)
    output: Classes | Quantity
    if isinstance(model.output, Classes):
        output = Classes(model.output.names, quantiser.classes(signals, weights, sums))
    elif last.units == 1 and last.activation == "linear":
        output = Quantity(quantiser.quantity(signals, weights, sums, model.output))
    else:
        raise FaninError("Hardware gives one number, from a linear unit. Use such a network.")
    try:
        circuit = builder.build({graph.ANSWER: len(builder.nodes) - 1})
    except FaninError as error:
        raise FaninError(
            f"A sum would need over {graph.MOST_SUM_BITS} bits. State narrower formats for the "
            "widest columns, or use fewer bits."
        ) from error
    return Model(model.port, circuit, output, model.label, family)


def _collapsed(network: Network) -> Network:
    """Fold linear layers into the next where that adds no weight: adders collect for free."""
    layers, sizes = list(network.layers), network.sizes
    for depth in reversed(range(len(layers) - 1)):
        lower, upper = layers[depth : depth + 2]
        if lower.activation != "linear":
            continue
        first, second = lower.matrix(sizes[depth]), upper.matrix(lower.units)
        if (both := second @ first).nnz <= first.nnz + second.nnz:
            bias = second @ (lower.gain * lower.bias) + upper.gain * upper.bias
            layers[depth : depth + 2] = [Layer.dense(both.toarray(), bias, upper.activation)]
    return network.with_layers(layers)


class _Quantiser:
    """Weights are rounded. Each bias then makes its sum right on average over the sample."""

    def __init__(self, builder: CircuitBuilder, port: Port, bits: int) -> None:
        self.builder, self.port, self.bits = builder, port, bits

    def inputs(self, words: Array, network: Network, warps: Mapping[int, Warp]) -> list[_Signal]:
        signals: list[_Signal] = []
        for index, field in enumerate(self.port.fields):
            flag, column = self.port.flags.get(index), words[:, index].astype(float)
            if flag is not None:
                column[words[:, flag] == 1] = np.nan
            if field.categories is None:
                offset, warp = network.offset[len(signals)], warps.get(len(signals))
                signals.append(self._number(index, flag, column, offset, warp))
            for category in range(len(field.categories or ())):
                node = self.builder.add_test(graph.OneOf(index, (category,)), flag)
                signals.append(_Signal(node, 1.0 * (column == category), 1.0))
        signals += [_Signal(flag, 1.0 * words[:, flag], 1.0) for flag in self.port.flags.values()]
        scales = network.scale.tolist()
        return [replace(s, worth=s.worth * scale) for s, scale in zip(signals, scales, strict=True)]

    def _number(
        self, index: int, flag: int | None, column: Array, offset: float, warp: Warp | None
    ) -> _Signal:
        node, word = index, self.port.formats[index]
        if flag is not None:
            usual = warp.inverse(offset) if warp else offset
            fill = int(np.clip(round(math.ldexp(usual, word.frac_bits)), *word.range))
            node = self.builder.add(graph.Unless(index, flag, fill))
            column = np.nan_to_num(column, nan=fill)
        signal = _Signal(node, column, 2.0**-word.frac_bits)
        signal = self._warped(signal, warp, word.frac_bits) if warp else signal
        # Low bits go while 2**bits steps still span eight deviations. High bits all stay.
        low, high = self.builder.ranges[signal.node]
        width = width_for(low, high)
        shift = math.frexp(float(signal.words.std()))[1] - 1 - max(self.bits - 3, 1)
        # A logarithm spreads far, and what matters may lie in one of its pieces.
        shift -= (warp.terms - 1).bit_length() if warp else 0
        shift = min(max(shift, 0), width - 1)
        return self._rescaled(signal, shift, width - shift, low < 0) if shift else signal

    def _warped(self, signal: _Signal, warp: Warp, frac_bits: int) -> _Signal:
        low, high = self.builder.ranges[signal.node]
        centre = int(np.clip(round(math.ldexp(warp.centre, frac_bits)), low, high))
        if centre:
            node = self.builder.add(graph.Dot((signal.node,), (1,), -centre))
            signal = _Signal(node, signal.words - centre, signal.worth)
        # Each term is a word that saturates at its knee, where it counts 2**top.
        top = self.bits if warp.terms == 1 else max(self.bits - 2, 2)
        knees = [min(max(exponent + frac_bits, 0), 60) for exponent in warp.exponents]
        terms = [self._rescaled(signal, max(k - top, 0), min(k, top) + 1, True) for k in knees]
        weights = [1 << max(top - knee, 0) for knee in knees]
        node = self.builder.add(graph.Dot(tuple(term.node for term in terms), tuple(weights)))
        return _Signal(node, np.column_stack([t.words for t in terms]) @ weights, 2.0**-top)

    def _rescaled(self, signal: _Signal, shift: int, width: int, signed: bool) -> _Signal:
        node = self.builder.add(graph.Rescale(signal.node, shift, width, signed))
        words = np.clip(signal.words // 2**shift, *word_range(width, signed))
        return _Signal(node, words, signal.worth * 2.0**shift)

    def hidden(
        self, signals: list[_Signal], weights: Array, sums: Array, activation: str
    ) -> list[_Signal]:
        fed = self._feed(signals)
        return [self._unit(fed, *unit, activation) for unit in zip(weights, sums.T, strict=True)]

    def classes(self, signals: list[_Signal], weights: Array, sums: Array) -> float:
        """Add the argmax, and return what one count of a sum is worth."""
        fed = self._feed(signals)
        step = fed.finest_step(weights)
        totals = [self.builder.add(graph.Dot((), ()))] * (len(weights) == 1)
        for unit in zip(weights, sums.T, strict=True):
            totals.append(self.builder.add(fed.dot(*unit, step)[0]))
        self.builder.add(graph.Argmax(tuple(totals)))
        return step

    def quantity(self, signals: list[_Signal], weights: Array, sums: Array, output: Scaled) -> int:
        """Add the last sum, and return its fractional bits."""
        fed, weights = self._feed(signals), output.scale * weights[0]
        wanted = output.offset + output.scale * sums[:, 0]
        largest = float(np.abs(wanted).max())
        frac_bits = -math.ceil(math.log2(max(fed.finest_step(weights, 0), largest / 2**50, 1e-300)))
        self.builder.add(fed.dot(weights, wanted, 2.0**-frac_bits)[0])
        return frac_bits

    def _unit(self, fed: _Feed, weights: Array, wanted: Array, activation: str) -> _Signal:
        step = fed.finest_step(weights)
        if activation == "threshold":
            dot, totals = fed.dot(weights, wanted, step)
            node = self.builder.add(graph.Rescale(self.builder.add(dot), 0, 1))
            return _Signal(node, 1.0 * (totals > 0), 1.0)
        signed, top = activation != "relu", float(np.abs(wanted).max())
        top = _HEADROOM * (top if signed else max(float(wanted.max()), top / 4))
        top = min(top, _FLAT_BEYOND.get(activation, top))
        least, most = word_range(self.bits, signed)
        shift = math.ceil(math.log2(max(top / most / step, 1)))
        worth = step * 2**shift
        # Half a step more, so that dropping the low bits rounds to the nearest.
        dot, totals = fed.dot(weights, wanted + (worth - step) / 2, step)
        node = self.builder.add(graph.Rescale(self.builder.add(dot), shift, self.bits, signed))
        words = np.clip(totals // 2**shift, least, most)
        if activation not in _FLAT_BEYOND:
            return _Signal(node, words, worth)
        low, high = self.builder.ranges[node]
        one = word_range(self.bits, activation == "tanh")[1]
        values = np.rint(one * ACTIVATIONS[activation](worth * np.arange(low, high + 1)))
        node = self.builder.add(graph.Lookup(node, tuple(map(int, values))))
        return _Signal(node, values[words.astype(int) - low], 1 / one)

    def _feed(self, signals: list[_Signal]) -> _Feed:
        words = np.column_stack([signal.words for signal in signals])
        ranges = (self.builder.ranges[signal.node] for signal in signals)
        spans = np.array([high - low or 1 for low, high in ranges])
        spread = words.std(axis=0)
        # A word that is seldom far from its mean still matters when it is.
        spread = np.where(spread > 0, np.clip(spans / 16, spread, 4 * spread), spans / 4)
        grain = 2.0 ** np.round(np.log2(spread.max() / spread))
        nodes, worth = (np.array([getattr(s, key) for s in signals]) for key in ("node", "worth"))
        return _Feed(nodes, words, worth, grain, word_range(self.bits, True)[1])
