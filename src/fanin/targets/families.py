"""The targets by name. The command line reads this for its help, so it imports nothing heavy."""

from fanin._util.errors import FaninError, listing
from fanin.targets.ecp5 import ECP5
from fanin.targets.family import CarryChain as CarryChain
from fanin.targets.family import Family as Family
from fanin.targets.family import Group as Group
from fanin.targets.gowin import GOWIN
from fanin.targets.ice40 import ICE40
from fanin.targets.plain import PLAIN
from fanin.targets.xilinx import XC7, XCUP

FPGAS = {family.name: family for family in (XC7, XCUP, ECP5, ICE40, GOWIN)}
FAMILIES = FPGAS | {family.name: family for family in PLAIN.values()}
ROUTED = {name: family.nextpnr for name, family in FPGAS.items() if family.nextpnr}


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name.lower() not in FAMILIES:
        raise FaninError(f"family must be one of {listing(FAMILIES)}, not {name!r}.")
    return FAMILIES[name.lower()]


def choose_family(name: str | None, fan_in: int | None) -> Family:
    """The family named, or else plain tables of `fan_in` inputs, or else xc7."""
    if fan_in is not None and fan_in not in list(PLAIN):
        raise FaninError(f"A table has {min(PLAIN)} to {max(PLAIN)} inputs, not {fan_in!r}.")
    if name is None:
        return XC7 if fan_in is None else PLAIN[fan_in]
    family = family_named(name)
    if fan_in not in (None, family.fan_in):
        raise FaninError(
            f"The tables of {family.name} have {family.fan_in} inputs, not {fan_in}. "
            "Give either the family or the fan-in."
        )
    return family
