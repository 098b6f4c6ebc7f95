"""Lattice ECP5: four-input LUTs, and carry cells of two positions."""

from fanin.targets.cells import CellTypes
from fanin.targets.family import CarryChain, Family, FpgaPart

ECP5 = Family(
    "ecp5",
    "Lattice ECP5",
    fan_in=4,
    synthesis="synth_ecp5 -nobram -nodsp",
    cell_models="+/ecp5/cells_sim.v",
    cell_types=CellTypes(
        sites={"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
        flip_flops="TRELLIS_FF",
        free="PFUMX|L6MUX21",
        block_rams="DP16KD|PDPW16KD",
    ),
    chain=CarryChain(shortest=6, block=2),
    nextpnr="nextpnr-ecp5",
    devices={
        "25k": FpgaPart("--25k --package CABGA256", 24_288, 56),
        "45k": FpgaPart("--45k --package CABGA381", 43_848, 108),
        "85k": FpgaPart("--85k --package CABGA381", 83_640, 208),
    },
)
