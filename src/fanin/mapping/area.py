"""The area of a circuit, and of the parts of one that is still being trained.

The figures for parts come from the mapper's own comparators, counter plans and tournaments, so they
follow any change to those. They leave out the LUTs that parts share or fold, and the flip-flops.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import (
    AtLeast,
    Bit,
    Circuit,
    Framing,
    Input,
    Node,
    OneOf,
    Range,
    Start,
    Test,
    rewired,
    sources_of,
)
from fanin.data.fields import width_for
from fanin.mapping.argmax import argmax_area
from fanin.mapping.compare import at_least
from fanin.mapping.counter_plan import WIDE_BEAM, plan
from fanin.mapping.counters import heap_of
from fanin.mapping.lower import lower
from fanin.mapping.netlist import FIRST_INPUT, Netlist, cone
from fanin.mapping.pipeline import Registers, place_registers
from fanin.targets.families import Family


@dataclass(frozen=True)
class Room:
    """What a design must fit."""

    family: Family
    budget: int | None = None
    registers: Registers = Registers()  # noqa: RUF009 (it is frozen)

    def taken_by(self, circuit: Circuit) -> int:
        return place_registers(lower(circuit, self.family), self.family, self.registers).area


def area_of_test(test: Test, word: Range, flagged: bool, fan_in: int) -> int:
    """On an input of range `word`. A missing flag takes one more pin."""
    pins = width_for(*word) + flagged
    match test:
        case Bit():
            return int(flagged)
        case AtLeast(_, constant):
            # Bits below the constant's lowest 1 are not read.
            offset = constant - word[0]
            return offset and _comparator_area(pins + 1 - (offset & -offset).bit_length(), fan_in)
        case OneOf():
            # At worst, each pin too many takes two tables and a third to choose between them.
            return (2 << max(pins - fan_in, 0)) - 1


def area_of_node(node: Node, ranges: Sequence[Range], family: Family) -> int:
    """Of one node of a stream, given the ranges of its sources."""
    sources = sorted(set(sources_of(node)))
    builder = CircuitBuilder(Input(width_for(*ranges[s]), ranges[s][0] < 0) for s in sources)
    start = builder.add(Start())
    own = builder.add(rewired(node, {source: index for index, source in enumerate(sources)}))
    netlist = lower(builder.build({"": own}, Framing((2,), start)), family)
    return sum(cell.area for cell in cone(netlist.cells, netlist.answer))


def votes_area(weights: Sequence[Sequence[int]], biases: Sequence[int], family: Family) -> int:
    """A table for each weight of each sum, the sums, and the choice among them.

    Of two sums, one is taken to be a constant.
    """
    area, widest = 0, 1
    for own, bias in zip(weights, biases, strict=True):
        # Wide enough whichever way training moves the votes against a negative bias.
        width = width_for(0, sum(own) + abs(bias)) + (bias < 0)
        heights = tuple(map(len, heap_of(list(enumerate(own, FIRST_INPUT)), bias, width)))
        area += len(own) + sum(step.area for step in plan(heights, family, WIDE_BEAM))
        widest = max(widest, width)
    if len(biases) == 2:
        return area + _comparator_area(widest, family.fan_in)
    return area + (argmax_area(family, len(biases), widest) if len(biases) > 2 else 0)


@cache
def _comparator_area(pins: int, fan_in: int) -> int:
    trial = Netlist(fan_in, pins)
    at_least(trial, range(FIRST_INPUT, FIRST_INPUT + pins), False, 1)
    return trial.area
