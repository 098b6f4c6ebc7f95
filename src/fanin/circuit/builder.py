"""Making a circuit, one node at a time."""

from collections.abc import Iterable, Mapping
from itertools import starmap

from fanin.circuit.graph import (
    Bit,
    Circuit,
    Framing,
    Input,
    Node,
    Output,
    Range,
    Table,
    Test,
    range_of,
)


class CircuitBuilder:
    """Input number i is node i. `build` checks the nodes."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self.nodes: list[Node] = []
        self.ranges: list[Range] = []
        for word in inputs:
            self.add(word)

    def add(self, node: Node) -> int:
        """The index by which later nodes read this one."""
        self.ranges.append(range_of(node, self.ranges))
        self.nodes.append(node)
        return len(self.nodes) - 1

    def copy(self) -> CircuitBuilder:
        twin = CircuitBuilder(())
        twin.nodes, twin.ranges = list(self.nodes), list(self.ranges)
        return twin

    def add_test(self, test: Test, flag: int | None) -> int:
        """A test that is off where the one-bit word `flag` says that its field is missing."""
        node = self.add(test)
        return node if flag is None else self.add(Table((node, self.add(Bit(flag, 0))), 0b0010))

    def build(self, outputs: Mapping[str, int], framing: Framing | None = None) -> Circuit:
        """`outputs` gives each name its node, from the low end of `out_data` up."""
        return Circuit(tuple(self.nodes), tuple(starmap(Output, outputs.items())), framing)
