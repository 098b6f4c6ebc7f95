"""What a network is trained for, and what it may be made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Circuit, Test
from fanin.circuit.join import side_by_side
from fanin.circuit.model import input_nodes
from fanin.data.port import Port
from fanin.mapping.area import Room
from fanin.models.lut.budget import least_area
from fanin.models.lut.candidates import Candidates
from fanin.models.lut.network import TableNetwork, Tables
from fanin.models.lut.objectives import Objective
from fanin.models.lut.sums.word_sum import WordSum
from fanin.targets.families import Family


@dataclass(frozen=True)
class Neighbours:
    """The circuits of a design's other outputs, by their place in it; and this output's place."""

    circuits: Mapping[int, Circuit] = field(default_factory=dict)
    place: int = 0

    def for_output(self, place: int) -> Neighbours:
        return Neighbours(self.circuits, place)

    def joined_by(self, circuit: Circuit) -> Neighbours:
        return Neighbours({**self.circuits, self.place: circuit})

    def area(self, room: Room) -> int:
        circuits = {str(place): self.circuits[place] for place in sorted(self.circuits)}
        return room.taken_by(side_by_side(circuits)) if circuits else 0

    def cheapened(self, candidates: Candidates) -> Candidates:
        """What another output has bought is free."""
        if not self.circuits:
            return candidates
        bought = {
            node
            for circuit in self.circuits.values()
            for node in circuit.nodes
            if isinstance(node, Test) and node.source < len(circuit.inputs)
        }
        free = [test in bought for test in candidates.tests]
        return replace(candidates, cost=np.where(free, 0, candidates.cost).astype(np.int32))


@dataclass(frozen=True)
class Problem:
    port: Port
    objective: Objective
    candidates: Candidates
    room: Room
    beside: Neighbours = field(default_factory=Neighbours)
    # For each unit, the input words that go straight into it; and whether tables join them.
    direct: tuple[WordSum, ...] = ()
    tables: bool = True

    @property
    def family(self) -> Family:
        return self.room.family

    @cached_property
    def least_area(self) -> int:
        return least_area(self.objective, self.room) + self.sums_area

    @cached_property
    def sums_area(self) -> int:
        """What the sums of input words add to a design, if all of them are used."""
        if self.direct:
            bare = self.area(self.circuit(self.blank_network()))
            return max(bare - least_area(self.objective, self.room) // 2, 1)
        builder = CircuitBuilder(input_nodes(self.port))
        sums = {
            str(n): builder.add(own.node(builder)) for n, own in enumerate(self.candidates.sums)
        }
        return self.room.taken_by(builder.build(sums)) if sums else 0

    def area(self, circuit: Circuit) -> int:
        """What it adds to the design."""
        if not self.beside.circuits:
            return self.room.taken_by(circuit)
        return self.beside.joined_by(circuit).area(self.room) - self._taken

    @cached_property
    def _taken(self) -> int:
        return self.beside.area(self.room)

    def blank_network(self) -> TableNetwork:
        nothing = Tables.blank(np.zeros(0))
        return TableNetwork(nothing, nothing, np.zeros(self.objective.units, np.int64))

    def circuit(self, network: TableNetwork, scale: int = 1) -> Circuit:
        return network.circuit(self.port, self.candidates, self.direct, self.family.fan_in, scale)
