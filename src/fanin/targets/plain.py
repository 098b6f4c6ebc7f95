"""Plain tables of a given size and no carry chains, for any other FPGA or an ASIC flow."""

from fanin.targets.cells import CellTypes
from fanin.targets.family import Family

PLAIN = {
    fan_in: Family(
        f"lut{fan_in}",
        f"any target with {fan_in}-input LUTs",
        fan_in,
        synthesis=f"synth -flatten -lut {fan_in}",
        cell_models="+/simlib.v",
        cell_types=CellTypes(sites={r"\$lut": 1}, flip_flops=r"\$_S?DFF\w*"),
    )
    for fan_in in range(2, 7)
}
