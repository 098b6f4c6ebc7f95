"""What differs between targets: FPGA families, and plain tables of a given size."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from fanin._util.errors import FaninError, listing
from fanin.circuit.graph import MOST_TABLE_INPUTS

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


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    fan_in: int
    # The Yosys command under which area is counted, and Yosys' models of the cells that it makes.
    synthesis: str
    cell_models: str
    chain: CarryChain | None = None
    block_ram: bool = False

    def with_block_ram(self) -> "Family":
        return replace(self, synthesis=self.synthesis.replace(" -nobram", ""), block_ram=True)


# A LUT6 on the carry chain reads one bit of the plain word, which leaves five pins for a group.
_1, _3, _5, _3_2 = (1,), (3,), (5,), (3, 2)
_XC7_ADDERS = (
    *((_5,), (_3_2,), (_3, _1), (_1, _3)),
    *((_5, _1), (_3_2, _1), (_1, _5), (_3, _3), (_3, _1, _1), (_1, _3, _1), (_1, _1, _3)),
    *((_3, _5), (_3, _3, _1), (_5, _1, _1), (_3_2, _1, _1), (_1, _3_2, _1), (_1, _5, _1)),
    *((_5, _5), (_3_2, _5), (_5, _3, _1), (_3_2, _3, _1), (_3, _3_2, _1), (_3, _5, _1)),
)
XC7 = Family(
    "xc7",
    fan_in=6,
    synthesis="synth_xilinx -family xc7 -flatten -nobram -nodsp -noiopad -nowidelut -nosrl",
    cell_models="+/xilinx/cells_sim.v",
    chain=CarryChain(shortest=3, top=_3, counting=_XC7_ADDERS),
)
ECP5 = Family("ecp5", 4, "synth_ecp5 -nobram -nodsp", "+/ecp5/cells_sim.v", CarryChain(6, block=2))
ICE40 = Family("ice40", 4, "synth_ice40 -nobram", "+/ice40/cells_sim.v", CarryChain(3))
_PLAIN = {
    fan_in: Family(f"lut{fan_in}", fan_in, f"synth -flatten -lut {fan_in}", "+/simlib.v")
    for fan_in in range(2, MOST_TABLE_INPUTS + 1)
}

FAMILIES = {family.name: family for family in (XC7, ECP5, ICE40, *_PLAIN.values())}


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise FaninError(f"family must be one of {listing(FAMILIES)}, not {name!r}.")
    return FAMILIES[name.lower()]


def choose_family(name: str | None, fan_in: int | None) -> Family:
    """The family named, or else plain tables of `fan_in` inputs, or else xc7."""
    if fan_in is not None and fan_in not in list(_PLAIN):
        raise FaninError(f"A table has 2 to {MOST_TABLE_INPUTS} inputs, not {fan_in!r}.")
    if name is None:
        return XC7 if fan_in is None else _PLAIN[fan_in]
    family = family_named(name)
    if fan_in not in (None, family.fan_in):
        raise FaninError(
            f"The tables of {family.name} have {family.fan_in} inputs, not {fan_in}. "
            "Give either the family or the fan-in."
        )
    return family
