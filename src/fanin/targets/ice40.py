"""Lattice iCE40: four-input LUTs, each with a carry cell beside it."""

from collections import Counter

from fanin.targets.cells import CellTypes, YosysModule, wiring
from fanin.targets.family import CarryChain, Family, FpgaPart


def _bare_carries(module: YosysModule) -> int:
    """A carry can sit beside a LUT only if its two inputs are that LUT's I1 and I2."""
    carries = Counter((*cell["I0"], *cell["I1"]) for cell in wiring(module, "SB_CARRY"))
    hosts = Counter((*cell["I1"], *cell["I2"]) for cell in wiring(module, "SB_LUT4"))
    return (carries - hosts).total()


ICE40 = Family(
    "ice40",
    "Lattice iCE40",
    fan_in=4,
    synthesis="synth_ice40 -nobram",
    cell_models="+/ice40/cells_sim.v",
    cell_types=CellTypes(
        sites={"SB_LUT4": 1},
        flip_flops=r"SB_DFF\w*",
        free="SB_CARRY",
        block_rams="SB_RAM40_4K",
        bare_carries=_bare_carries,
    ),
    chain=CarryChain(shortest=3),
    nextpnr="nextpnr-ice40",
    devices={
        "hx8k": FpgaPart("--hx8k --package ct256", 7_680, 32),
        "hx1k": FpgaPart("--hx1k --package tq144", 1_280, 16),
        "up5k": FpgaPart("--up5k --package sg48", 5_280, 30),
    },
)
