"""What each kind of node does, on many rows at once."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from fanin._util.arrays import Array, kernel
from fanin.circuit import graph
from fanin.circuit.planes import TestBank, accumulate, look_up
from fanin.circuit.program import OFF, NodeBatch
from fanin.circuit.registers import COUNT, NONE, PEAK, TOTAL, delay_bits, delay_words, run_registers

# It takes the store that a batch reads and the places that it fills. Each has a line a place: a
# plane for a bit, and a number a row for a word.
type Step = Callable[[Array, Array], object]


def step_for(batch: NodeBatch, ranges: Sequence[graph.Range]) -> Step:
    nodes, sources = batch.nodes, batch.sources
    read = np.array([place for each in sources for place in each], np.int64)
    match nodes[0]:
        case graph.Input():
            return lambda inputs, out: np.copyto(out, inputs.T.take(read, axis=1).T)
        case graph.Bit() | graph.AtLeast() | graph.OneOf():
            bank = TestBank([replace(n, source=s) for n, (s,) in zip(nodes, sources, strict=True)])
            return lambda words, out: bank.run(words.T, out)
        case graph.Table():
            pins = np.array([[*s, *[OFF] * (graph.MOST_TABLE_INPUTS - len(s))] for s in sources])
            entries = np.array([node.entries for node in nodes], np.uint64)
            return lambda bits, out: look_up(bits, pins, entries, out)
        case graph.Sum():
            return _sums(nodes, sources)
        case graph.Unless():
            fills = np.array([[node.fill] for node in nodes])
            word, flag = read[::2], read[1::2]
            return lambda words, out: np.copyto(out, np.where(words[flag], fills, words[word]))
        case graph.Dot():
            weights = np.array([weight for node in nodes for weight in node.weights], np.int64)
            starts = np.cumsum([0, *map(len, sources)])
            biases = np.array([node.bias for node in nodes], np.int64)
            return lambda words, out: _dots(words, read, weights, starts, biases, out)
        case graph.Rescale():
            settings = np.array([(node.shift, *graph.range_of(node, ranges)) for node in nodes])
            return lambda words, out: _rescale(words, read, settings, out)
        case graph.Lookup():
            values = np.concatenate([node.values for node in nodes])
            zeros = np.array(lookup_offsets(nodes, ranges))[:, None]
            return lambda words, out: np.take(values, words[read] + zeros, out=out)
        case graph.Argmax():
            return lambda words, out: np.stack([words[s].argmax(axis=0) for s in sources], out=out)
        case graph.Magnitude():
            return lambda words, out: _magnitudes(words, read, out)
        case graph.Delay():
            lines = np.array(
                [(*wiring(*own), own[0].steps) for own in zip(nodes, sources, strict=True)]
            )
            delay = delay_bits if batch.writes == "bits" else delay_words
            return lambda store, out: delay(store, lines, out)
        case graph.Count() | graph.Total() | graph.Peak():
            rules = np.array(
                [(*wiring(n, s), *_rule(n)) for n, s in zip(nodes, sources, strict=True)]
            )
            return lambda words, out: run_registers(words, rules, out)
    raise TypeError(nodes[0])


def wiring(node: graph.Sequential, sources: Sequence[int]) -> tuple[int, int, int]:
    """The places of its source, its `when` and its `clear`."""
    places = iter(sources)
    wired = not isinstance(node, graph.Count), node.when is not None, node.clear is not None
    source, when, clear = (next(places) if each else NONE for each in wired)
    return source, when, clear


def _rule(node: graph.Count | graph.Total | graph.Peak) -> tuple[int, int, int, int]:
    if isinstance(node, graph.Total):
        return TOTAL, node.start, *graph.range_of(node, ())
    return (COUNT, 0, 0, node.period - 1) if isinstance(node, graph.Count) else (PEAK, 0, 0, 0)


def lookup_offsets(nodes: Sequence[graph.Lookup], ranges: Sequence[graph.Range]) -> list[int]:
    """With the nodes' values end to end, what each adds to its source to find the entry."""
    ends = np.cumsum([len(node.values) for node in nodes]).tolist()
    return [end - 1 - ranges[node.source][1] for node, end in zip(nodes, ends, strict=True)]


def _sums(nodes: Sequence[graph.Sum], sources: Sequence[Sequence[int]]) -> Step:
    biases, votes = np.array([[node.bias] for node in nodes]), []
    for node, planes in zip(nodes, sources, strict=True):
        # A plane and a shift for each bit of each weight.
        terms = [
            (plane, shift)
            for plane, weight in zip(planes, node.weights, strict=True)
            for shift in range(weight.bit_length())
            if weight >> shift & 1
        ]
        votes.append(tuple(np.array(terms, np.int64).reshape(-1, 2).T.copy()))

    def add_up(bits: Array, out: Array) -> None:
        out[:] = biases
        for line, (planes, shifts) in enumerate(votes):
            accumulate(bits, planes, shifts, out[line])

    return add_up


@kernel
def _dots(
    words: Array, sources: Array, weights: Array, starts: Array, biases: Array, out: Array
) -> None:
    for node in range(len(out)):
        totals = out[node]
        totals[:] = biases[node]
        for term in range(starts[node], starts[node + 1]):
            source, weight = words[sources[term]], weights[term]
            for row in range(len(totals)):
                totals[row] += weight * source[row]


@kernel
def _rescale(words: Array, sources: Array, settings: Array, out: Array) -> None:
    for node in range(len(out)):
        result, source, (shift, least, most) = out[node], words[sources[node]], settings[node]
        for row in range(len(result)):
            result[row] = min(max(source[row] >> shift, least), most)


@kernel
def _magnitudes(words: Array, sources: Array, out: Array) -> None:
    for node in range(len(out)):
        result, source = out[node], words[sources[node]]
        for row in range(len(result)):
            result[row] = source[row] ^ source[row] >> 63
