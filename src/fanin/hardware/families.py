"""What differs between FPGA families."""

from dataclasses import dataclass

from fanin.errors import FaninError, listing
from fanin.hardware.netlist import Group


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    fan_in: int
    # The Yosys command under which area is counted.
    synthesis: str
    # The carry adders that map to one LUT a position, besides plain two-word adders.
    adders: tuple[tuple[Group, ...], ...]


# A LUT6 on the carry chain reads one bit of the plain word, which leaves five pins for a group.
_1, _3, _5, _3_2 = (1,), (3,), (5,), (3, 2)
XC7 = Family(
    "xc7",
    fan_in=6,
    synthesis="synth_xilinx -family xc7 -flatten -nobram -nodsp -noiopad -nowidelut -nosrl",
    adders=(
        *((_5,), (_3_2,), (_3, _1), (_1, _3)),
        *((_5, _1), (_3_2, _1), (_1, _5), (_3, _3), (_3, _1, _1), (_1, _3, _1), (_1, _1, _3)),
        *((_3, _5), (_3, _3, _1), (_5, _1, _1), (_3_2, _1, _1), (_1, _3_2, _1), (_1, _5, _1)),
        *((_5, _5), (_3_2, _5), (_5, _3, _1), (_3_2, _3, _1), (_3, _3_2, _1), (_3, _5, _1)),
    ),
)

FAMILIES = {XC7.name: XC7}


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise FaninError(f"family must be one of {listing(FAMILIES)}, not {name!r}.")
    return FAMILIES[name.lower()]
