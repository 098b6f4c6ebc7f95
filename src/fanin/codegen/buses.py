"""Gathering a netlist's nets into named buses, within its parts and between them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, count
from typing import NamedTuple

from fanin.mapping.netlist import (
    FIRST_INPUT,
    ONE,
    STREAM_PARTS,
    Adder,
    Cell,
    Delaying,
    FlipFlop,
    Lut,
    Net,
    Netlist,
    ShiftRegister,
)
from fanin.mapping.pipeline import Pipeline
from fanin.targets.wiring import Bus, Constant, Signal, Slice

# For each part, what its own buses are called, and those that it hands on. `inputs` has no cells:
# it only picks bits from the ports.
_NAMES = {
    "inputs": ("", "bits"),
    "control": ("place", "timing"),
    "encoder": ("tests", "features"),
    "taps": ("line", "window"),
    "tables": ("votes", "votes"),
    "counters": ("count", "counts"),
    "accumulators": ("total", "totals"),
    "argmax": ("matches", "winners"),
}
# For each kind of cell, its name and the most that share a bus. Icarus takes time that grows as
# the square of a bus's width if its bits change one by one.
_KINDS = {Lut: ("luts", 8), Adder: ("add", 1), ShiftRegister: ("shift", 8), FlipFlop: ("reg", 64)}


class Bank(NamedTuple):
    """The cells that drive one bus: LUTs of a level, flip-flops that step alike, or an adder."""

    bus: Bus
    stage: int
    cells: Sequence[Cell]


class Link(NamedTuple):
    """An output port of one part."""

    bus: Bus
    source: str
    nets: Sequence[Net]
    stage: int


class Buses:
    """Each net has a home in the part that drives it, and reaches other parts over links."""

    def __init__(self, pipeline: Pipeline, inputs: Sequence[Bus], words: Sequence[Link]) -> None:
        """`inputs` are the ports that the netlist's input nets come from.

        `words` are the links whose bits are fixed: the sums first, and the design's outputs.
        """
        self.banks: list[Bank] = []
        self.modules = ("inputs", *pipeline.netlist.parts)
        self._owners: dict[Net, str] = {}
        self._signals: dict[tuple[str, Net], Slice] = {}
        firsts = accumulate((bus.width for bus in inputs), initial=FIRST_INPUT)
        for bus, first in zip(inputs, firsts, strict=False):
            self._name("inputs", range(first, first + bus.width), bus)
        feeds = _sums_fed(pipeline.netlist)
        self._gather(pipeline, feeds)
        cells = pipeline.netlist.cells
        if not any(cell.part == "argmax" and feeds[net] for cell in cells for net in cell.outputs):
            for word in words[: len(pipeline.netlist.sums)]:
                self._name("argmax", word.nets, word.bus)
        self.links = self._link(_laps(cells), words)

    def word(self, part: str, nets: Iterable[Net]) -> list[Signal]:
        return [Constant(net) if net <= ONE else self._signals[part, net] for net in nets]

    def _name(self, part: str, nets: Iterable[Net], bus: Bus) -> None:
        for index, net in enumerate(nets):
            self._owners.setdefault(net, part)
            self._signals.setdefault((part, net), Slice(bus, index))

    def _home(self, net: Net) -> tuple[str, int]:
        """A key that sorts neighbours together, so that they can be written as one slice."""
        home = self._signals.get((self._owners.get(net, ""), net))
        # By length first, so that votes2 comes before votes10.
        return (home.bus.name.rjust(40), home.low) if home else ("", net)

    def _gather(self, pipeline: Pipeline, feeds: dict[Net, set[int]]) -> None:
        numbers: dict[str, count[int]] = defaultdict(count)
        for stage, levels in enumerate(pipeline.stages):
            for level in levels:
                alike = defaultdict(list)
                for cell in level:
                    controls = cell.inputs[1:] if isinstance(cell, FlipFlop) else ()
                    alike[_stem(cell, feeds), controls].append(cell)
                for (stem, _), cells in alike.items():
                    if isinstance(cells[0], FlipFlop):
                        cells.sort(key=lambda cell: self._home(cell.inputs[0]))
                    _, most = _KINDS[type(cells[0])]
                    for bank in (cells[i : i + most] for i in range(0, len(cells), most)):
                        nets = [net for cell in bank for net in cell.outputs]
                        bus = Bus(f"{stem}{next(numbers[stem])}", len(nets))
                        self._name(bank[0].part, nets, bus)
                        self.banks.append(Bank(bus, stage, bank))

    def _link(self, laps: dict[Net, int], words: Sequence[Link]) -> list[Link]:
        reads = [(c.part, bank.stage, c.inputs) for bank in self.banks for c in bank.cells]
        crossing = defaultdict(set)
        for reader, stage, nets in [*reads, *((w.source, w.stage, w.nets) for w in words)]:
            for net in nets:
                if net > ONE and (reader, net) not in self._signals:
                    crossing[stage, laps[net], self._owners[net], reader].add(net)
        links = []
        for (stage, lap, source, reader), members in sorted(crossing.items()):
            skips = self.modules.index(reader) != self.modules.index(source) + 1
            name = _NAMES[source][1] + f"_to_{reader}" * skips
            name += f"_stage{stage}" + f"_lap{lap}" * bool(lap)
            bus = Bus(name, len(members), meaning=f"From the {source} to the {reader}")
            links.append(Link(bus, source, sorted(members, key=self._home), stage))
            self._name(reader, links[-1].nets, bus)
        return links


def _stem(cell: Cell, feeds: dict[Net, set[int]]) -> str:
    """Such as count3_add, for an adder that only sum 3 depends on."""
    sums = set().union(*(feeds[net] for net in cell.outputs))
    own = len(sums) == 1 and cell.part in ("tables", "counters", "accumulators")
    return f"{_NAMES[cell.part][0]}{min(sums) if own else ''}_{_KINDS[type(cell)][0]}"


def _sums_fed(netlist: Netlist) -> dict[Net, set[int]]:
    """For each net, the numbers of the sums that depend on it."""
    feeds = defaultdict(set)
    for number, word in enumerate(netlist.sums):
        for net in word:
            feeds[net].add(number)
    for cell in reversed(netlist.cells):
        for net in cell.inputs:
            feeds[net].update(*(feeds[output] for output in cell.outputs))
    return feeds


def _laps(cells: Sequence[Cell]) -> dict[Net, int]:
    """How often the logic before each net goes back to an earlier part, as hidden layers do.

    Each lap gets its own links, since lint tools take a bus that feeds itself for a loop.
    """
    laps: dict[Net, int] = defaultdict(int)
    rank = {net: STREAM_PARTS.index(cell.part) for cell in cells for net in cell.outputs}
    for cell in cells:
        if not isinstance(cell, Delaying):
            lap = max(laps[n] + (rank.get(n, 0) > rank[cell.outputs[0]]) for n in cell.inputs)
            laps.update(dict.fromkeys(cell.outputs, lap))
    return laps
