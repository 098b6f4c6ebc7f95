"""A batch of nodes, laid out as the constant arrays of one loop in C."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from fanin.circuit import graph
from fanin.circuit.program import OFF, NodeBatch
from fanin.circuit.registers import NONE
from fanin.circuit.steps import lookup_offsets, wiring
from fanin.data.fields import width_for

_PINS = ("source", "when", "clear")


@dataclass(frozen=True)
class Loop:
    batch: NodeBatch
    # The case of loop.c.j2 that runs it.
    kind: str
    arrays: dict[str, Sequence[int]]
    # A signed type that holds every operand and partial result.
    type: str


def loop_for(batch: NodeBatch, ranges: Sequence[graph.Range]) -> Loop:
    arrays: dict[str, Sequence[int]] = {"source": [s for each in batch.sources for s in each]}
    arrays = (
        _constants(batch, ranges)
        if isinstance(batch.nodes[0], graph.Sequential)
        else arrays | _constants(batch, ranges)
    )
    # No register of the batch may have this pin.
    arrays = {key: own for key, own in arrays.items() if key not in _PINS or set(own) != {NONE}}
    operands = [end for node in batch.nodes for s in graph.sources_of(node) for end in ranges[s]]
    operands += [
        n for key in ("threshold", "weight", "offset", "last") for n in arrays.get(key, ())
    ]
    most = max(graph.reach(node, ranges) for node in batch.nodes)
    kind = type(batch.nodes[0]).__name__
    return Loop(batch, kind, arrays, integer_type([-1 - most, most, *operands]))


def _constants(batch: NodeBatch, ranges: Sequence[graph.Range]) -> dict[str, Sequence[int]]:
    nodes, starts = batch.nodes, [0, *accumulate(map(len, batch.sources))]
    match nodes[0]:
        case graph.Input() | graph.Magnitude():
            return {}
        case graph.Delay():
            return _delay_lines(batch)
        case graph.Count():
            return _wired(batch) | {"last": [n.period - 1 for n in nodes]}
        case graph.Peak():
            return _wired(batch)
        case graph.Total():
            lows, highs = zip(*(graph.range_of(node, ranges) for node in nodes), strict=True)
            starts = [node.start for node in nodes]
            return _wired(batch) | {"start": starts, "low": lows, "high": highs}
        case graph.Bit():
            return {"index": [node.index for node in nodes]}
        case graph.AtLeast():
            return {"threshold": [node.constant for node in nodes]}
        case graph.OneOf():
            members, offsets, size = 0, [], 0
            for node in nodes:
                low, high = graph.word_limits(ranges[node.source])
                offsets.append(size - low)
                members |= sum(1 << (size - low + value) for value in set(node.values))
                size += high - low + 1
            return {"offset": offsets, "members": members.to_bytes(bytes_for(size), "little")}
        case graph.Table():
            pins = max(1, *map(len, batch.sources))
            entries = (node.entries.to_bytes(bytes_for(1 << pins), "little") for node in nodes)
            wires = [pin for each in batch.sources for pin in [*each, *[OFF] * pins][:pins]]
            return {"source": wires, "entries": b"".join(entries)}
        case graph.Sum() | graph.Dot():
            weights = [weight for node in nodes for weight in node.weights]
            arrays = {"start": starts, "bias": [node.bias for node in nodes]}
            return {**arrays, "weight": weights} if set(weights) - {1} else {**arrays}
        case graph.Unless():
            return {"fill": [node.fill for node in nodes]}
        case graph.Rescale():
            lows, highs = zip(*(graph.range_of(node, ranges) for node in nodes), strict=True)
            # C leaves a shift by the whole width of a type undefined.
            shifts = [min(n.shift, graph.signed_width(ranges[n.source]) - 1) for n in nodes]
            return {"shift": shifts, "low": lows, "high": highs}
        case graph.Lookup():
            values = [value for node in nodes for value in node.values]
            return {"offset": lookup_offsets(nodes, ranges), "values": values}
        case graph.Argmax():
            return {"start": starts}
    raise TypeError(nodes[0])


def _wired(batch: NodeBatch) -> dict[str, Sequence[int]]:
    pins = zip(*map(wiring, batch.nodes, batch.sources, strict=True), strict=True)
    return dict(zip(_PINS, pins, strict=True))


def _delay_lines(batch: NodeBatch) -> dict[str, Sequence[int]]:
    """The delays of one source share a ring, which lies at `ring` among all of the batch's."""
    pins, steps = (
        list(map(wiring, batch.nodes, batch.sources, strict=True)),
        [node.steps for node in batch.nodes],
    )
    lengths: dict[tuple[int, int, int], int] = {}
    for line, own in zip(pins, steps, strict=True):
        lengths[line] = max(lengths.get(line, 0), own)
    numbers = {line: number for number, line in enumerate(lengths)}
    taps = {"line": [numbers[line] for line in pins], "steps": steps}
    return {
        **dict(zip(_PINS, zip(*lengths, strict=True), strict=True)),
        **taps,
        "ring": [0, *accumulate(lengths.values())],
    }


def bytes_for(bits: int) -> int:
    return -(-bits // 8)


def integer_type(values: Sequence[int]) -> str:
    """The narrowest that holds them all."""
    low, high = min(values), max(values)
    size = next(size for size in (8, 16, 32, 64) if size >= width_for(low, high))
    return f"{'int' if low < 0 else 'uint'}{size}_t"
