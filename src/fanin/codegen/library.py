"""The kinds of cell that a design instantiates: what each does, and its vendor's cells."""

from collections.abc import Iterable
from typing import NamedTuple

from fanin.circuit import truth
from fanin.mapping.adders import Digit, chain_layout
from fanin.mapping.netlist import Adder, Cell, Lut, ShiftRegister
from fanin.targets.family import Built, Family, Position
from fanin.targets.wiring import HIDDEN_LOW, Bus, Constant, Instance, Slice, Word


class VendorCells(NamedTuple):
    wires: list[Bus]
    instances: list[Instance]
    result: Word

    @property
    def hide_a_low(self) -> bool:
        return any(HIDDEN_LOW in word for cell in self.instances for word in cell.inputs.values())


class LutKind(NamedTuple):
    name: str
    pins: int
    outputs: int
    vendor: VendorCells | None


class AdderKind(NamedTuple):
    """Its sum is a carry and two words. Each of their bits is a table, with its address."""

    name: str
    width: int
    # The column of each of `bits`.
    columns: list[int]
    inverted: int
    first: list[tuple[Constant, Slice]]
    second: list[tuple[Constant, Slice]]
    vendor: VendorCells


class ShiftKind(NamedTuple):
    name: str
    length: int
    vendor: VendorCells


class Library(NamedTuple):
    luts: list[LutKind]
    adders: list[AdderKind]
    shifts: list[ShiftKind]


def kind_name(cell: Lut | Adder | ShiftRegister) -> str:
    if isinstance(cell, Lut):
        return f"lut{len(cell.inputs)}" + "x2" * (len(cell.outputs) == 2)
    if isinstance(cell, ShiftRegister):
        return f"shift{cell.length}"
    groups = "_".join("x".join(map(str, group)) for group in cell.groups)
    return f"add{len(cell.outputs)}_{groups}" + f"_not{cell.inverted:x}" * bool(cell.inverted)


def library(cells: Iterable[Cell], family: Family) -> Library:
    named = {kind_name(c): c for c in cells if isinstance(c, Lut | Adder | ShiftRegister)}
    kinds = sorted(named.items())
    return Library(
        [_lut(name, cell, family) for name, cell in kinds if isinstance(cell, Lut)],
        [_adder(name, cell, family) for name, cell in kinds if isinstance(cell, Adder)],
        [_shift(name, cell, family) for name, cell in kinds if isinstance(cell, ShiftRegister)],
    )


def _shift(name: str, cell: ShiftRegister, family: Family) -> ShiftKind:
    assert family.primitives and family.primitives.shift
    clock, enable, data = (Slice(Bus(pin, 1, scalar=True), 0) for pin in ("clk", "enable", "d"))
    built = family.primitives.shift(clock, enable, data, cell.length)
    return ShiftKind(name, cell.length, _vendor_cells(built))


def _lut(name: str, lut: Lut, family: Family) -> LutKind:
    pins, outputs, vendor = len(lut.inputs), len(lut.outputs), None
    if family.primitives:
        entries = Bus("ENTRIES", outputs << pins)
        tables = [[Slice(entries, output << pins, 1 << pins)] for output in range(outputs)]
        vendor = _vendor_cells(family.primitives.lut(Bus("address", pins).bits, tables))
    return LutKind(name, pins, outputs, vendor)


def _adder(name: str, adder: Adder, family: Family) -> AdderKind:
    assert family.chain
    width = len(adder.outputs)
    columns, digits = chain_layout(adder.groups, width)
    digits = [Digit(*(_inverting(*table, adder.inverted) for table in digit)) for digit in digits]
    bits, carry = Bus("bits", len(columns)), Slice(Bus("carry", 1, scalar=True), 0)
    first, second = (
        [
            (Constant(table, 1 << len(pins)), Slice(bits, pins.start, len(pins)))
            for table, pins in row
        ]
        for row in zip(*digits, strict=True)
    )
    built = family.chain.build(carry, [_position(d, bits) for d in digits], width > len(digits))
    return AdderKind(name, width, columns, adder.inverted, first, second, _vendor_cells(built))


def _inverting(entries: int, pins: range, mask: int) -> tuple[int, range]:
    own, on = zip(pins, truth.variables(len(pins)), strict=True), truth.all_on(len(pins))
    return truth.compose(entries, [t ^ on * (mask >> pin & 1) for pin, t in own], len(pins)), pins


def _position(digit: Digit, bits: Bus) -> Position:
    pins = sorted({*digit.first[1], *digit.second[1]})
    variables = dict(zip(pins, truth.variables(len(pins)), strict=True))
    first, second = (truth.compose(t, [variables[p] for p in own], len(pins)) for t, own in digit)
    return Position([Slice(bits, pin) for pin in pins], first ^ second, first)


def _vendor_cells(built: Built) -> VendorCells:
    driven = (bit for cell in built[0] for word in cell.outputs.values() for bit in word)
    return VendorCells(list(dict.fromkeys(b.bus for b in driven if isinstance(b, Slice))), *built)
