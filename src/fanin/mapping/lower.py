"""Circuit to Netlist."""

from collections.abc import Sequence
from itertools import accumulate

from fanin.circuit import graph
from fanin.circuit.graph import Circuit
from fanin.data.fields import width_for
from fanin.mapping.argmax import argmax
from fanin.mapping.compare import at_least
from fanin.mapping.counters import weighted_sum
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, Net, Netlist
from fanin.mapping.pairs import pair_luts
from fanin.mapping.words import dot, extended, look_up, rescale
from fanin.targets.families import Family


def lower(circuit: Circuit, family: Family, input_names: Sequence[str] = ()) -> Netlist:
    """`input_names` only label its nets."""
    mapper = _Mapper(circuit, family, input_names)
    for index in range(len(circuit.nodes)):
        mapper.add(index)
    netlist = mapper.netlist
    netlist.sums = [mapper.word(index, circuit.sum_width) for index in circuit.sums]
    for output, width in zip(circuit.outputs, circuit.output_widths, strict=True):
        netlist.answer += mapper.word(output.node, width)
    return pair_luts(merge_luts(netlist), family.pair_pins)


class _Mapper:
    def __init__(self, circuit: Circuit, family: Family, input_names: Sequence[str]) -> None:
        self.netlist = Netlist(family.fan_in, circuit.input_width)
        self.words: dict[int, Sequence[Net]] = {}
        # Each table that one of the circuit's sums reads.
        self._voters = {
            source
            for index in circuit.sums
            if isinstance(total := circuit.nodes[index], graph.Sum)
            for source in total.sources
            if isinstance(circuit.nodes[source], graph.Table)
        }
        self._circuit, self._family, self._names = circuit, family, input_names
        self._first_nets = list(accumulate((w.width for w in circuit.inputs), initial=FIRST_INPUT))
        self._last_sum = max(circuit.sums)

    def add(self, index: int) -> None:
        node = self._circuit.nodes[index]
        self.netlist.part = self._part(index, node)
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

    def _part(self, index: int, node: graph.Node) -> str:
        # The pipeline holds this part back until every sum is complete, so no sum may read it.
        if index > self._last_sum:
            return "argmax"
        if isinstance(node, graph.Sum | graph.Dot | graph.Argmax):
            return "counters"
        tabular = index in self._voters or isinstance(node, graph.Rescale | graph.Lookup)
        return "tables" if tabular else "encoder"

    def _note(self, node: graph.Node) -> str:
        match node:
            case graph.AtLeast(source, constant) if source < len(self._names):
                return f"word of {self._names[source]} >= {constant}"
            case graph.OneOf(source, values) if source < len(self._names):
                return f"word of {self._names[source]} in {list(values)}"[:200]
        return ""
