"""Logic for a circuit, cut into tables that each fill one LUT."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit import truth
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Node, Table
from fanin.targets.families import Family


class SplitGate(NamedTuple):
    """A function of a few bits of the circuit. It is no node yet, so it may still take in more."""

    pins: tuple[int, ...]
    entries: int

    @classmethod
    def of(cls, node: int) -> SplitGate:
        return cls((node,), 0b10)

    def over(self, pins: Sequence[int]) -> int:
        """Its entries as a function of these pins, among which are its own."""
        variables = truth.variables(len(pins))
        return truth.compose(self.entries, [variables[pins.index(p)] for p in self.pins], len(pins))


OFF, ON = SplitGate((), 0), SplitGate((), 1)


class Gates:
    """No node is made twice, so all trees share their comparators and any equal tables."""

    def __init__(self, builder: CircuitBuilder, family: Family) -> None:
        self.builder, self.family = builder, family
        self._made: dict[Node, int] = {}

    def add(self, node: Node) -> int:
        if node not in self._made:
            self._made[node] = self.builder.add(node)
        return self._made[node]

    def node(self, gate: SplitGate) -> int:
        return gate.pins[0] if gate == SplitGate(gate.pins[:1], 0b10) else self.add(Table(*gate))

    def choose(self, select: int, off: SplitGate, on: SplitGate) -> SplitGate:
        """`on` where the bit `select` is on, and otherwise `off`."""
        if off == on:
            return off
        while len(pins := sorted({select, *off.pins, *on.pins})) > self.family.fan_in:
            if len(off.pins) > len(on.pins):
                off = SplitGate.of(self.node(off))
            else:
                on = SplitGate.of(self.node(on))
        chosen = SplitGate.of(select).over(pins)
        return SplitGate(tuple(pins), on.over(pins) & chosen | off.over(pins) & ~chosen)

    def look_up(self, pins: Sequence[int], entries: Array) -> SplitGate:
        """Of any size. `pins[0]` is the lowest bit of the address among `entries`."""
        if entries.min() == entries.max():
            return ON if entries[0] else OFF
        if len(pins) > self.family.fan_in:
            return self.choose(
                pins[-1], *(self.look_up(pins[:-1], e) for e in np.split(entries, 2))
            )
        packed = np.packbits(entries.astype(bool), bitorder="little").tobytes()
        return SplitGate(tuple(pins), int.from_bytes(packed, "little"))

    def area_of_table(self, pins: int) -> float:
        """Roughly, among others on the same pins."""
        if pins > self.family.fan_in:
            return 4 / 3 * 2.0 ** (pins - self.family.fan_in)
        return 0.0 if pins < 2 else 0.5 if pins <= self.family.pair_pins else 1.0

    def area_below(self, nodes: Iterable[int], first: int) -> float:
        """Roughly, of the tables from node number `first` on that these nodes need."""
        needed, waiting, area = set(), list(nodes), 0.0
        while waiting:
            if (index := waiting.pop()) >= first and index not in needed:
                needed.add(index)
                table = self.builder.nodes[index]
                assert isinstance(table, Table)
                # Only small tables are sure to find a partner.
                area += 0.5 if 2 * len(table.sources) <= self.family.pair_pins + 1 else 1.0
                waiting += table.sources
        return area
