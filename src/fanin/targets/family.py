"""What a target must say about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from fanin.targets.cells import CellTypes

# How many bits of weight 1, 2, ... one group of an adder counts. (3, 2) sums to at most 7.
Group: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class CarryChain:
    """The adders that Yosys maps to a carry chain at one LUT a position."""

    # Narrower sums go into LUTs instead, and positions come in blocks.
    shortest: int
    block: int = 1
    # The most that the top position can add. It blocks a site even if it needs no logic.
    top: Group = (1,)
    # Adders that count groups of bits too, besides plain two-word adders.
    counting: tuple[tuple[Group, ...], ...] = ()


@dataclass(frozen=True)
class FpgaPart:
    # What selects it on nextpnr's command line.
    options: str
    logic_cells: int
    block_rams: int


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    title: str
    fan_in: int
    # The Yosys command under which area is counted, and Yosys' models of the cells that it makes.
    synthesis: str
    cell_models: str
    cell_types: CellTypes
    chain: CarryChain | None = None
    # The program that routes it, if any, and its devices. The default is the first with room.
    nextpnr: str = ""
    devices: Mapping[str, FpgaPart] = field(default_factory=dict)
    block_ram: bool = False

    def with_block_ram(self) -> "Family":
        return replace(self, synthesis=self.synthesis.replace(" -nobram", ""), block_ram=True)
