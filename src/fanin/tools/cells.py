"""Counting the LUT sites and flip-flops in a netlist that Yosys wrote as JSON."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from fanin._util.errors import FaninError

Module: TypeAlias = Mapping[str, Any]

_LUT = re.compile(r"LUT[1-6]|LUT6_2|INV|SB_LUT4|\$lut")
_FLIP_FLOP = re.compile(r"FD[RSCP]E|TRELLIS_FF|SB_DFF\w*|\$_S?DFF\w*")
_FREE = re.compile(r"CARRY4|SB_CARRY|PFUMX|L6MUX21|BUFG")
_BLOCK_RAM = re.compile(r"RAMB(18|36)E1|DP16KD|PDPW16KD|SB_RAM40_4K")
# Cells that stand on several sites: two carry positions, and memories made of LUTs.
_SITES = {"CCU2C": 2, "RAM32M": 4, "RAM64M": 4, "TRELLIS_DPR16X4": 6}


@dataclass(frozen=True)
class Area:
    luts: int
    flip_flops: int
    cells: dict[str, int]
    block_rams: int


def count_area(module: Module, block_ram: bool = False) -> Area:
    kinds = Counter(cell["type"] for cell in module["cells"].values())
    del kinds["$scopeinfo"]
    luts, flip_flops = _bare_xilinx_carries(module) + _bare_ice40_carries(module), 0
    block_rams = 0
    for kind, count in kinds.items():
        if _LUT.fullmatch(kind) or kind in _SITES:
            luts += count * _SITES.get(kind, 1)
        elif _FLIP_FLOP.fullmatch(kind):
            flip_flops += count
        elif block_ram and _BLOCK_RAM.fullmatch(kind):
            block_rams += count
        elif not _FREE.fullmatch(kind):
            # A block RAM or a DSP would make the count a lie.
            raise FaninError(f"Yosys made cells that a LUT count cannot cover: {kind}.")
    return Area(luts, flip_flops, dict(sorted(kinds.items())), block_rams)


def bits_read(module: Module) -> set[int | str]:
    """The nets that reach an output port or the input of a cell."""
    ports = module["ports"].values()
    read = {bit for port in ports if port["direction"] == "output" for bit in port["bits"]}
    for cell in module["cells"].values():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] == "input":
                read.update(bits)
    return read


def _wiring(module: Module, kind: str | re.Pattern[str]) -> Sequence[Mapping[str, list[int]]]:
    cells = module["cells"].values()
    return [cell["connections"] for cell in cells if re.fullmatch(kind, cell["type"])]


def _bare_xilinx_carries(module: Module) -> int:
    """Carry positions in use that no LUT feeds. Each still blocks a site."""
    luts, read, bare = _wiring(module, _LUT), bits_read(module), 0
    from_lut = {bit for lut in luts for pin in ("O", "O5", "O6") for bit in lut.get(pin, [])}
    for chain in _wiring(module, "CARRY4"):
        used = [i for pin in ("O", "CO") for i, bit in enumerate(chain.get(pin, [])) if bit in read]
        bare += sum(bit not in from_lut for bit in chain["S"][: max(used, default=-1) + 1])
    return bare


def _bare_ice40_carries(module: Module) -> int:
    """A carry can sit beside a LUT only if its two inputs are that LUT's I1 and I2."""
    carries = Counter((*cell["I0"], *cell["I1"]) for cell in _wiring(module, "SB_CARRY"))
    hosts = Counter((*cell["I1"], *cell["I2"]) for cell in _wiring(module, "SB_LUT4"))
    return (carries - hosts).total()
