"""What a network is trained for, and what it may be made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Circuit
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
class Problem:
    port: Port
    objective: Objective
    candidates: Candidates
    room: Room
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
            bare = self.room.taken_by(self.circuit(self.blank_network()))
            return max(bare - least_area(self.objective, self.room) // 2, 1)
        builder = CircuitBuilder(input_nodes(self.port))
        sums = {
            str(n): builder.add(own.node(builder)) for n, own in enumerate(self.candidates.sums)
        }
        return self.room.taken_by(builder.build(sums)) if sums else 0

    def blank_network(self) -> TableNetwork:
        nothing = Tables.blank(np.zeros(0))
        return TableNetwork(nothing, nothing, np.zeros(self.objective.units, np.int64))

    def circuit(self, network: TableNetwork, scale: int = 1) -> Circuit:
        return network.circuit(self.port, self.candidates, self.direct, self.family.fan_in, scale)
