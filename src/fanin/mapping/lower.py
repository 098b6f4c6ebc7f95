"""Circuit to Netlist."""

from collections.abc import Sequence
from itertools import accumulate
from operator import and_, xor

from fanin.circuit import graph
from fanin.circuit.graph import Circuit
from fanin.data.fields import width_for
from fanin.mapping.argmax import argmax
from fanin.mapping.compare import at_least
from fanin.mapping.counters import weighted_sum
from fanin.mapping.delay_lines import DelayLines
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, ONE, ZERO, Controls, Net, Netlist
from fanin.mapping.pairs import pair_luts
from fanin.mapping.parts import parts_of
from fanin.mapping.registers import loop, start_of_frame, stepping, tidied
from fanin.mapping.words import dot, extended, look_up, rescale
from fanin.targets.families import Family


def lower(circuit: Circuit, family: Family, input_names: Sequence[str] = ()) -> Netlist:
    """`input_names` only label its nets."""
    mapper, framing = _Mapper(circuit, family, input_names), circuit.framing
    for index in circuit.cone(circuit.ends):
        mapper.add(index)
    netlist = mapper.netlist
    netlist.sums = [mapper.word(index, circuit.sum_width) for index in circuit.sums]
    for output, width in zip(circuit.outputs, circuit.output_widths, strict=True):
        netlist.answer += mapper.word(output.node, width)
    if not (framing and netlist.controls):
        return pair_luts(merge_luts(netlist), family.pair_pins)
    netlist.part = "control"
    netlist.answered = netlist.gate(and_, netlist.controls.valid, mapper.words[framing.due][0])
    return tidied(netlist, family)


class _Mapper:
    def __init__(self, circuit: Circuit, family: Family, input_names: Sequence[str]) -> None:
        end = FIRST_INPUT + circuit.input_width
        controls = Controls(end, end + 1, end + 2) if circuit.framing else None
        inputs = circuit.input_width + len(controls or ())
        self.netlist = Netlist(family.fan_in, inputs, controls=controls)
        self.words: dict[int, Sequence[Net]] = {}
        self._circuit, self._family, self._names = circuit, family, input_names
        self._first_nets = list(accumulate((w.width for w in circuit.inputs), initial=FIRST_INPUT))
        self._parts, self._lines = parts_of(circuit), DelayLines(self.netlist)

    def add(self, index: int) -> None:
        node = self._circuit.nodes[index]
        self.netlist.part = self._parts[index]
        self.words[index] = self._lower(index, node)
        if isinstance(node, graph.Sum | graph.Dot):
            terms = node.sources if isinstance(node, graph.Dot) else ()
            self.netlist.landmarks.update(*(self.words[each] for each in (index, *terms)))
        if note := self._note(node):
            self.netlist.notes.setdefault(self.words[index][0], note)

    def word(self, index: int, width: int) -> list[Net]:
        return extended(self.words[index], self._circuit.ranges[index], width)

    def _lower(self, index: int, node: graph.Node) -> Sequence[Net]:
        netlist, words, ranges = self.netlist, self.words, self._circuit.ranges
        width = width_for(*ranges[index])
        match node:
            case graph.Input():
                return range(self._first_nets[index], self._first_nets[index + 1])
            case graph.Bit(source, place):
                return [words[source][place]]
            case graph.AtLeast(source, constant):
                return [at_least(netlist, words[source], ranges[source][0] < 0, constant)]
            case graph.OneOf(source, values):
                addresses = {value % (1 << len(words[source])) for value in values}
                return [netlist.table(words[source], sum(1 << a for a in addresses))]
            case graph.Table(sources, entries):
                return [netlist.table([words[source][0] for source in sources], entries)]
            case graph.Sum(sources, weights, bias):
                terms = [(words[s][0], w) for s, w in zip(sources, weights, strict=True)]
                return weighted_sum(netlist, terms, bias, width, self._family)
            case graph.Unless(source, flag, fill):
                return [
                    netlist.table([net, words[flag][0]], 0b1110 if fill >> place & 1 else 0b0010)
                    for place, net in enumerate(words[source])
                ]
            case graph.Dot(sources, weights, bias):
                products = [(words[s], ranges[s], w) for s, w in zip(sources, weights, strict=True)]
                return dot(netlist, products, bias, width, self._family)
            case graph.Rescale(source):
                return rescale(netlist, node, words[source], ranges[source])[:width]
            case graph.Lookup(source, table):
                return look_up(netlist, words[source], ranges[source][0], table, width)
            case graph.Argmax(sources):
                low, high = graph.hull(ranges[source] for source in sources)
                scores = [self.word(source, width_for(low, high)) for source in sources]
                if low < 0:
                    # With its sign bit inverted, a signed word compares like an unsigned one.
                    scores = [[*s[:-1], netlist.table(s[-1:], 0b01)] for s in scores]
                return argmax(netlist, scores, self._family)
            case graph.Magnitude(source):
                sign = words[source][-1] if ranges[source][0] < 0 else ZERO
                return [netlist.gate(xor, net, sign) for net in words[source][:width]]
            case graph.Start():
                return [
                    start_of_frame(
                        netlist, bool(self._circuit.framing and self._circuit.framing.hop)
                    )
                ]
            case graph.Delay(source):
                controls = self._stepping(node)
                return [self._lines.tap(net, node.steps, *controls) for net in words[source]]
            case graph.Count() | graph.Total() | graph.Peak():
                added = (
                    ((), (0, 0))
                    if isinstance(node, graph.Count)
                    else (words[node.source], ranges[node.source])
                )
                word = loop(netlist, node, added, self._stepping(node), width, self._family)
                return netlist.states.setdefault(index, list(word))

    def _stepping(self, node: graph.Sequential) -> tuple[Net, Net]:
        when = ONE if node.when is None else self.words[node.when][0]
        return stepping(
            self.netlist, when, ZERO if node.clear is None else self.words[node.clear][0]
        )

    def _note(self, node: graph.Node) -> str:
        match node:
            case graph.AtLeast(source, constant) if source < len(self._names):
                return f"word of {self._names[source]} >= {constant}"
            case graph.OneOf(source, values) if source < len(self._names):
                return f"word of {self._names[source]} in {list(values)}"[:200]
        return ""
