"""A circuit's word nodes, laid out for C: one statement each, and constant arrays."""

from collections.abc import Mapping

from fanin.circuit.graph import Circuit, Dot, Lookup, Rescale, Sum, Unless, reach


class WordProgram:
    """Fills an array `v`: the inputs first, then a place for each of `steps`."""

    def __init__(self, circuit: Circuit, bit_place: Mapping[int, int]) -> None:
        self.arrays: dict[str, list[int]] = {"dot_source": [], "dot_weight": [], "lookup": []}
        largest = max(reach(node, circuit.ranges) for node in circuit.nodes)
        # Twice, because a look-up subtracts one value from another.
        self.bits = 32 if 2 * largest < 2**31 else 64
        # Each is a kind of statement in the template, and its arguments.
        self.steps: list[tuple[str, tuple[int, ...]]] = []
        self._inputs, self._bit_place = len(circuit.inputs), bit_place
        self._place = {index: index for index in range(self._inputs)}
        for index in range(len(circuit.nodes)):
            self._add_node(circuit, index)
        self.sums = [self._place[index] for index in circuit.sums]
        self.kinds = {kind for kind, _ in self.steps}
        self.reads_bits = "bit" in self.kinds

    def _add_node(self, circuit: Circuit, index: int) -> None:
        match circuit.nodes[index]:
            case Sum(sources, weights, bias) | Dot(sources, weights, bias):
                first = len(self.arrays["dot_source"])
                self.arrays["dot_source"] += map(self._place_of, sources)
                self.arrays["dot_weight"] += weights
                kind = "dot" if sources else "constant"
                self._add(index, kind, bias, first, first + len(sources))
            case Rescale(source, shift):
                shift = min(shift, self.bits - 1)
                self._add(index, "rescale", self._place[source], shift, *circuit.ranges[index])
            case Lookup(source, values):
                start, least = len(self.arrays["lookup"]), circuit.ranges[source][0]
                self._add(index, "lookup", self._place[source], least, start)
                self.arrays["lookup"] += values
            case Unless(source, flag, fill):
                self._add(index, "unless", source, flag, fill)

    def _place_of(self, index: int) -> int:
        if index not in self._place:
            self._add(index, "bit", self._bit_place[index])
        return self._place[index]

    def _add(self, index: int, kind: str, *arguments: int) -> None:
        self._place[index] = self._inputs + len(self.steps)
        self.steps.append((kind, arguments))
