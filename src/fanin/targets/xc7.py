"""Xilinx 7 series: six-input LUTs, and CARRY4 chains."""

from fanin.targets.cells import CellTypes, YosysModule, bits_read, wiring
from fanin.targets.family import CarryChain, Family

_LUT = "LUT[1-6]|LUT6_2|INV"
# A LUT6 on the carry chain reads one bit of the plain word, which leaves five pins for a group.
_1, _3, _5, _3_2 = (1,), (3,), (5,), (3, 2)
_ADDERS = (
    *((_5,), (_3_2,), (_3, _1), (_1, _3)),
    *((_5, _1), (_3_2, _1), (_1, _5), (_3, _3), (_3, _1, _1), (_1, _3, _1), (_1, _1, _3)),
    *((_3, _5), (_3, _3, _1), (_5, _1, _1), (_3_2, _1, _1), (_1, _3_2, _1), (_1, _5, _1)),
    *((_5, _5), (_3_2, _5), (_5, _3, _1), (_3_2, _3, _1), (_3, _3_2, _1), (_3, _5, _1)),
)


def _bare_carries(module: YosysModule) -> int:
    """Carry positions in use that no LUT feeds. Each still blocks a site."""
    luts, read, bare = wiring(module, _LUT), bits_read(module), 0
    from_lut = {bit for lut in luts for pin in ("O", "O5", "O6") for bit in lut.get(pin, [])}
    for chain in wiring(module, "CARRY4"):
        used = [i for pin in ("O", "CO") for i, bit in enumerate(chain.get(pin, [])) if bit in read]
        bare += sum(bit not in from_lut for bit in chain["S"][: max(used, default=-1) + 1])
    return bare


XC7 = Family(
    "xc7",
    "Xilinx 7 series",
    fan_in=6,
    synthesis="synth_xilinx -family xc7 -flatten -nobram -nodsp -noiopad -nowidelut -nosrl",
    cell_models="+/xilinx/cells_sim.v",
    cell_types=CellTypes(
        sites={_LUT: 1, "RAM32M|RAM64M": 4},
        flip_flops="FD[RSCP]E",
        free="CARRY4|BUFG",
        block_rams="RAMB(18|36)E1",
        bare_carries=_bare_carries,
    ),
    chain=CarryChain(shortest=3, top=_3, counting=_ADDERS),
)
