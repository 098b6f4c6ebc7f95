"""A split as a bit of the circuit."""

import numpy as np

from fanin.circuit.graph import MOST_ONE_OF_BITS, AtLeast, Bit, OneOf
from fanin.models.importers.trees.binding import Binding
from fanin.models.importers.trees.ensemble import Tree
from fanin.models.importers.trees.gates import OFF, ON, Gates, SplitGate


class Comparators:
    def __init__(self, binding: Binding, gates: Gates) -> None:
        self._binding, self._gates = binding, gates
        # For each column: what the trees see in each run of its words, and then for a gap.
        self._values = [
            np.append(feature.coded(runs.values), feature.flagged)
            for feature, runs in zip(binding.features, binding.runs, strict=True)
        ]

    def of(self, tree: Tree, node: int) -> tuple[int | None, bool]:
        """A bit, and whether rows go right where it is off. With None they all go that way.

        Bits are off at the least word, so that a split and its mirror image share one.
        """
        column = int(tree.nodes["column"][node])
        feature, starts = self._binding.features[column], self._binding.runs[column].starts
        sides = tree.goes_right(node, self._values[column])
        mirrored = bool(sides[0])
        gate = self._changing_at(feature.field, starts[1:][np.diff(sides[:-1])].tolist())
        if feature.flag is not None:
            flag = self._gates.add(Bit(feature.flag, 0))
            gate = self._gates.choose(flag, gate, OFF if sides[-1] == mirrored else ON)
        return None if gate == OFF else self._gates.node(gate), mirrored

    def _changing_at(self, field: int, changes: list[int]) -> SplitGate:
        """Off at the field's least word, and changing at each of these."""
        gates, word = self._gates, self._binding.port.formats[field]
        # A table of the whole word doubles with each bit. Comparators grow with the changes.
        small = word.width <= MOST_ONE_OF_BITS and gates.area_of_table(word.width) < len(changes)
        if len(changes) > 1 and small:
            words = np.arange(word.range[0], word.range[1] + 1)
            members = words[np.searchsorted(changes, words, "right") % 2 == 1]
            return SplitGate.of(gates.add(OneOf(field, tuple(members.tolist()))))
        gate = OFF
        for count, start in enumerate(changes):
            gate = gates.choose(gates.add(AtLeast(field, start)), gate, OFF if count % 2 else ON)
        return gate
