"""What a target must say about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fanin.targets.cells import CellTypes
from fanin.targets.wiring import Instance, Signal, Word

# How many bits of weight 1, 2, ... one group of an adder counts. (3, 2) sums to at most 7.
type Group = tuple[int, ...]
# The vendor's cells for one of fanin's, and the word that they give.
type Built = tuple[list[Instance], Word]


class Position(NamedTuple):
    """One place of a carry chain, as truth tables of its pins.

    It adds 1 where `propagate` is on, and elsewhere twice `generate`. The last pin is never
    needed for `generate` if there are six.
    """

    pins: Word
    propagate: int
    generate: int


@dataclass(frozen=True)
class CarryChain:
    # The area of so many positions, with or without a carry out.
    area: Callable[[int, bool], int]
    # The cells for a carry in and those positions, with or without a carry out.
    build: Callable[[Signal, Sequence[Position], bool], Built]
    # The groups of bits that its LUTs can count on the way in, besides adding two words.
    groups: tuple[Group, ...] = ()
    # Whether it can invert a bit on the way in.
    inverts: bool = True


@dataclass(frozen=True)
class Primitives:
    """The vendor's cells are instantiated, so that a synthesiser has no choice to make."""

    # The Verilog macro that the tools which know these cells define.
    macro: str
    # The cells for an address, and for the entries of each output.
    lut: Callable[[Word, Sequence[Word]], Built]
    # Two tables share a LUT if together they read at most so many nets.
    pair_pins: int = 0
    # The cells for a clock, an enable and a bit, and so many steps of delay within one LUT.
    shift: Callable[[Signal, Signal, Signal, int], Built] | None = None
    longest_shift: int = 1


@dataclass(frozen=True)
class FpgaPart:
    # What selects it on nextpnr's command line.
    options: str
    logic_cells: int
    block_rams: int


@dataclass(frozen=True)
class Nextpnr:
    program: str
    # The area is what its packer makes of this kind of cell.
    logic_cell: str
    # The default is the first with room.
    devices: Mapping[str, FpgaPart]
    # If it places no pins itself: constraints for those of the timing harness.
    pins: str = ""


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    title: str
    fan_in: int
    # The Yosys command under which area is counted, and Yosys' models of the cells that it makes.
    synthesis: str
    cell_models: str
    cell_types: CellTypes
    primitives: Primitives | None = None
    chain: CarryChain | None = None
    nextpnr: Nextpnr | None = None
    # The part that vivado.tcl takes unless it is given another.
    vivado_part: str = "xc7a100tcsg324-1"
    # Whether a flip-flop takes a logic cell, unless it is the only reader of a LUT.
    flip_flops_take_cells: bool = False
    # Whether a flip-flop is reset only while it is enabled.
    reset_needs_enable: bool = False
    # The logic cells that the packer adds to drive 0 and 1.
    constant_cells: int = 0
    block_ram: bool = False

    @property
    def area_rule(self) -> str:
        return f"{self.nextpnr.logic_cell} after packing" if self.nextpnr else "LUT sites"

    @property
    def pair_pins(self) -> int:
        return self.primitives.pair_pins if self.primitives else 0

    @property
    def longest_shift(self) -> int:
        return self.primitives.longest_shift if self.primitives else 1

    def with_pads(self) -> Family:
        return replace(self, synthesis=self.synthesis.replace(" -noiopads", ""))

    def with_block_ram(self) -> Family:
        return replace(self, synthesis=self.synthesis.replace(" -nobram", ""), block_ram=True)
