"""The Netlist: look-up tables, carry adders and flip-flops, each of a known area."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import and_, xor
from typing import TypeAlias

from fanin.mapping import truth
from fanin.targets.families import Group

# Nets are numbered: the two constants, then the bits of in_data, then the outputs of cells.
Net: TypeAlias = int
ZERO, ONE, FIRST_INPUT = 0, 1, 2

PARTS = ("encoder", "tables", "counters", "argmax")


def group_width(group: Group) -> int:
    return sum(count << place for place, count in enumerate(group)).bit_length()


def count_bit(group: Group, place: int) -> int:
    """The table for one bit of a group's weighted count. Its pins run from light to heavy."""
    weights = [1 << column for column, count in enumerate(group) for _ in range(count)]
    return truth.tabulate(
        lambda *bits: sum(w * b for w, b in zip(weights, bits, strict=True)) >> place & 1,
        len(weights),
    )


@dataclass(frozen=True)
class Lut:
    inputs: tuple[Net, ...]
    outputs: tuple[Net]
    part: str
    entries: int

    @property
    def area(self) -> int:
        return 1


@dataclass(frozen=True)
class Adder:
    """A carry chain that adds a carry, a plain word, and the counts of small groups of bits.

    The groups lie side by side, and the LUT that feeds each position of the chain also works out
    one bit of a group's count. `inputs` are the carry, the plain word (one bit narrower than the
    sum), and then each group's bits.
    """

    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    part: str
    groups: tuple[Group, ...]

    @property
    def area(self) -> int:
        return len(self.outputs)


@dataclass(frozen=True)
class FlipFlop:
    """`inputs` are the data and the enable. It has no reset, so it is unknown until enabled."""

    inputs: tuple[Net, ...]
    outputs: tuple[Net]
    part: str
    area = 0


Cell: TypeAlias = Lut | Adder | FlipFlop


def cone(cells: Sequence[Cell], nets: Iterable[Net]) -> list[Cell]:
    """The cells that `nets` depend on, in their order."""
    needed, found = set(nets), []
    for cell in reversed(cells):
        if not needed.isdisjoint(cell.outputs):
            needed.update(cell.inputs)
            found.append(cell)
    return found[::-1]


def area_by_part(cells: Iterable[Cell]) -> dict[str, int]:
    area = dict.fromkeys(PARTS, 0)
    for cell in cells:
        area[cell.part] += cell.area
    return area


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
    # What some nets mean, for readers of the Verilog.
    notes: dict[Net, str] = field(default_factory=dict)
    _made: dict[tuple[tuple[Net, ...], int], Net] = field(default_factory=dict)
    _cell_nets: int = 0

    @property
    def area(self) -> int:
        return sum(cell.area for cell in self.cells)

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
            (self._made[key],) = self._new_nets(1)
            self.cells.append(Lut(key[0], (self._made[key],), self.part, entries))
        return self._made[key]

    def adder(self, groups: tuple[Group, ...], inputs: Sequence[Net], width: int) -> Sequence[Net]:
        outputs = self._new_nets(width)
        self.cells.append(Adder(tuple(inputs), outputs, self.part, groups))
        return outputs

    def flip_flop(self, data: Net, enable: Net = ONE) -> Net:
        (output,) = self._new_nets(1)
        self.cells.append(FlipFlop((data, enable), (output,), self.part))
        return output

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

    def _new_nets(self, count: int) -> tuple[Net, ...]:
        first = FIRST_INPUT + self.input_width + self._cell_nets
        self._cell_nets += count
        return tuple(range(first, first + count))


def pin_tables(inputs: Sequence[Net], nets: Sequence[Net]) -> list[int]:
    """Each of `inputs` as a truth table over `nets`."""
    tables = dict(zip(nets, truth.variables(len(nets)), strict=True))
    tables |= {ZERO: 0, ONE: truth.all_on(len(nets))}
    return [tables[net] for net in inputs]
