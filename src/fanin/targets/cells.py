"""Counting the LUT sites and flip-flops in a netlist that Yosys wrote as JSON."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fanin._util.errors import FaninError

type YosysModule = Mapping[str, Any]


@dataclass(frozen=True)
class CellTypes:
    """What a family's cells cost. Each string is a regular expression for Yosys' cell types."""

    # Logic, and the LUT sites that one such cell stands on.
    sites: Mapping[str, int]
    flip_flops: str
    free: str = ""
    block_rams: str = ""
    # The sites that carry logic blocks although it has no LUT there.
    hidden_sites: Callable[[YosysModule], int] | None = None


@dataclass(frozen=True)
class Area:
    luts: int
    flip_flops: int
    cells: dict[str, int]
    block_rams: int


def count_area(module: YosysModule, types: CellTypes, block_ram: bool) -> Area:
    kinds = Counter(cell["type"] for cell in module["cells"].values())
    del kinds["$scopeinfo"]
    luts = types.hidden_sites(module) if types.hidden_sites else 0
    flip_flops = block_rams = 0
    for kind, count in kinds.items():
        if sites := sum(n for pattern, n in types.sites.items() if re.fullmatch(pattern, kind)):
            luts += count * sites
        elif re.fullmatch(types.flip_flops, kind):
            flip_flops += count
        elif block_ram and re.fullmatch(types.block_rams, kind):
            block_rams += count
        elif not re.fullmatch(types.free, kind):
            # A block RAM or a DSP would make the count a lie.
            raise FaninError(f"Yosys made cells that a LUT count cannot cover: {kind}.")
    return Area(luts, flip_flops, dict(sorted(kinds.items())), block_rams)


def bits_read(module: YosysModule) -> set[int | str]:
    """The nets that reach an output port or the input of a cell."""
    ports = module["ports"].values()
    read = {bit for port in ports if port["direction"] == "output" for bit in port["bits"]}
    for cell in module["cells"].values():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] == "input":
                read.update(bits)
    return read


def wiring(module: YosysModule, kind: str) -> Sequence[Mapping[str, list[int]]]:
    """For each cell of a kind, the nets on its pins."""
    cells = module["cells"].values()
    return [cell["connections"] for cell in cells if re.fullmatch(kind, cell["type"])]
