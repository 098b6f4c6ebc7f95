"""The Netlist: look-up tables, carry adders and flip-flops, each of a known area."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import and_, xor
from typing import NamedTuple

from fanin.circuit import truth
from fanin.targets.families import Group

# Nets are numbered: the two constants, then the bits of in_data, then the outputs of cells.
type Net = int
ZERO, ONE, FIRST_INPUT = 0, 1, 2

PARTS = ("encoder", "tables", "counters", "argmax")
STREAM_PARTS = ("control", "encoder", "taps", "tables", "counters", "accumulators", "argmax")


class Controls(NamedTuple):
    """A stream's in_valid, in_first and rst. Their nets follow those of in_data."""

    valid: Net
    first: Net
    reset: Net


@dataclass(frozen=True)
class Lut:
    """One table, or two on the same pins. The second's entries lie above the first's."""

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    entries: int
    area = 1


@dataclass(frozen=True)
class Adder:
    """A carry chain. `inputs` are the carry, and then the bits that `chain_layout` describes."""

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    groups: tuple[Group, ...]
    area: int
    # A mask of the bits, after the carry, that count where they are off.
    inverted: int = 0


@dataclass(frozen=True)
class FlipFlop:
    """`inputs` are the data, the enable and the reset. The reset is on only with the enable."""

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    reset_to: int = 0
    area = 0


@dataclass(frozen=True)
class ShiftRegister:
    """A run of flip-flops within one LUT. `inputs` are the data and the enable."""

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    length: int
    area = 1


@dataclass(frozen=True)
class Feedback:
    """A register with the logic that feeds it back, which no pipeline may cut.

    The body's inputs are the loop's, and then the register. Its answer is the register's enable,
    reset and data. The `outputs` hold what a sample left there, so they belong to the next stage.
    """

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    body: Netlist
    reset_to: int

    @property
    def area(self) -> int:
        return self.body.area


type Cell = Lut | Adder | FlipFlop | ShiftRegister | Feedback
# The cells whose output is what earlier samples left.
Delaying = FlipFlop | ShiftRegister


def cone(cells: Sequence[Cell], nets: Iterable[Net]) -> list[Cell]:
    """The cells that `nets` depend on, in their order."""
    needed, found = set(nets), []
    for cell in reversed(cells):
        if not needed.isdisjoint(cell.outputs):
            needed.update(cell.inputs)
            found.append(cell)
    return found[::-1]


@dataclass
class Netlist:
    """Cells in an order where each follows its drivers. Words are lists of nets, low bit first."""

    fan_in: int
    input_width: int
    cells: list[Cell] = field(default_factory=list)
    sums: list[list[Net]] = field(default_factory=list)
    answer: list[Net] = field(default_factory=list)
    # The part that new cells belong to.
    part: str = PARTS[0]
    # The bits of every sum, and of the words that are multiplied. A proof looks for them, so they
    # are never folded into other LUTs.
    landmarks: set[Net] = field(default_factory=set)
    # What some nets mean, for readers of the Verilog.
    notes: dict[Net, str] = field(default_factory=dict)
    # Of a stream: its control inputs, the net that is on beside each answer, and the register of
    # each of the circuit's nodes that is a Feedback.
    controls: Controls | None = None
    answered: Net = ZERO
    states: dict[int, list[Net]] = field(default_factory=dict)
    _made: dict[tuple[tuple[Net, ...], int], Net] = field(default_factory=dict)
    _cell_nets: int = 0

    @property
    def area(self) -> int:
        return sum(cell.area for cell in self.cells)

    @property
    def visible(self) -> set[Net]:
        """The nets that must exist even if no cell reads them."""
        words = (*self.sums, self.answer, [self.answered], *self.states.values())
        return {net for word in words for net in word}

    @property
    def parts(self) -> tuple[str, ...]:
        return STREAM_PARTS if self.controls else PARTS

    def area_by_part(self, cells: Iterable[Cell]) -> dict[str, int]:
        area = dict.fromkeys(self.parts, 0)
        for cell in cells:
            area[cell.part] += cell.area
        return area

    def gate(self, function: Callable[..., object], *inputs: Net) -> Net:
        return self.table(inputs, truth.tabulate(function, len(inputs)))

    def table(self, inputs: Sequence[Net], entries: int) -> Net:
        """A net for any function, without constant, repeated or idle pins, and never twice."""
        nets = sorted(set(inputs) - {ZERO, ONE})
        entries = truth.compose(entries, pin_tables(inputs, nets), len(nets))
        used = [net for pin, net in enumerate(nets) if truth.depends_on(entries, pin, len(nets))]
        if len(used) < len(nets):
            return self.table([net if net in used else ZERO for net in nets], entries)
        if not nets:
            return ONE if entries else ZERO
        if len(nets) == 1 and entries == 0b10:
            return nets[0]
        if len(nets) > self.fan_in:
            return self._split(nets, entries)
        key = (tuple(nets), entries)
        if key not in self._made:
            (self._made[key],) = self.new_nets(1)
            self.cells.append(Lut(key[0], (self._made[key],), self.part, entries))
        return self._made[key]

    def adder(
        self, groups: tuple[Group, ...], inputs: Sequence[Net], width: int, area: int
    ) -> Sequence[Net]:
        return self.add(Adder(tuple(inputs), (), self.part, groups, area), width)

    def flip_flop(self, data: Net, enable: Net = ONE, reset: Net = ZERO) -> Net:
        return self.add(FlipFlop((data, enable, reset), (), self.part), 1)[0]

    def add(self, cell: Cell, outputs: int) -> tuple[Net, ...]:
        """A cell like this one, on new output nets."""
        self.cells.append(replace(cell, outputs=self.new_nets(outputs)))
        return self.cells[-1].outputs

    def _split(self, nets: list[Net], entries: int) -> Net:
        """Choose, by the top pin, between the two halves of a table too wide for one LUT."""
        *rest, top = nets
        halves = entries & truth.all_on(len(rest)), entries >> (1 << len(rest))
        low = self.table(rest, halves[0])
        if halves[0] ^ halves[1] == truth.all_on(len(rest)):
            return self.gate(xor, top, low)
        if self.fan_in == 2:
            return self.gate(xor, low, self.gate(and_, top, self.table(rest, xor(*halves))))
        high = self.table(rest, halves[1])
        return self.gate(lambda select, off, on: on if select else off, top, low, high)

    def new_nets(self, count: int) -> tuple[Net, ...]:
        first = FIRST_INPUT + self.input_width + self._cell_nets
        self._cell_nets += count
        return tuple(range(first, first + count))


def levels_of(netlist: Netlist) -> dict[Net, int]:
    """Each cell runs as early as it can, but the argmax waits until every sum is complete."""
    level: dict[Net, int] = defaultdict(int)

    def place(cell: Cell, earliest: int) -> None:
        depth = max(level[net] for net in cell.inputs) + 1
        level.update(dict.fromkeys(cell.outputs, max(depth, earliest)))

    for cell in cone(netlist.cells, (net for word in netlist.sums for net in word)):
        place(cell, 0)
    sums_level = max(level.values(), default=0)
    for cell in netlist.cells:
        if cell.outputs[0] not in level:
            place(cell, sums_level + 1 if cell.part == "argmax" else 0)
    return level


def pin_tables(inputs: Sequence[Net], nets: Sequence[Net]) -> list[int]:
    """Each of `inputs` as a truth table over `nets`."""
    tables = dict(zip(nets, truth.variables(len(nets)), strict=True))
    tables |= {ZERO: 0, ONE: truth.all_on(len(nets))}
    return [tables[net] for net in inputs]
