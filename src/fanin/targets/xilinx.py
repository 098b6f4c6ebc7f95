"""Xilinx 7 series and UltraScale+. Their slices (UG474, UG574) differ only in height here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from fanin.targets.cells import CellTypes, YosysModule, bits_read, wiring
from fanin.targets.family import Built, CarryChain, Family, Position, Primitives
from fanin.targets.wiring import (
    HIDDEN_LOW,
    HIGH,
    LOW,
    Bus,
    Constant,
    Instance,
    Signal,
    Word,
    one_each,
    padded,
)

_LUT = "LUT[1-6]|LUT6_2|INV"
_PINS = [f"I{pin}" for pin in range(6)]


def _lut(address: Word, tables: Sequence[Word]) -> Built:
    y = Bus("found", len(tables)).bits
    if len(tables) == 2:
        return [_lut6_2("lut", address, tables[0], tables[1], y[0], y[1])], y
    pins = one_each(_PINS[: len(address)], address)
    return [Instance(f"LUT{len(address)}", "lut", pins, {"O": y}, {"INIT": tables[0]})], y


def _lut6_2(name: str, address: Word, low: Word, high: Word, o5: Signal, o6: Signal) -> Instance:
    """O5 is the lower half of INIT. O6 is the upper half while I5 is high."""
    pins = one_each(_PINS, [*padded(address[:5], 5), *address[5:], HIGH][:6])
    contents = {"INIT": [*padded(low, 32), *padded(high, 32)]}
    return Instance("LUT6_2", name, pins, {"O5": [o5], "O6": [o6]}, contents)


def _shift(clock: Signal, enable: Signal, data: Signal, length: int) -> Built:
    q, pins = Bus("found", 1).bits, one_each(("CLK", "CE", "D"), [clock, enable, data])
    address = [Constant(length - 1 >> place & 1) for place in range(5)]
    return [Instance("SRLC32E", "lut", pins | {"A": address}, {"Q": q})], q


def _sites(positions: int, carry_out: bool) -> int:
    """The carry comes in on a bypass pin, and leaves by the top position's CO."""
    return positions


def _chain(height: int, carry: Signal, positions: Sequence[Position], carry_out: bool) -> Built:
    """Every DI comes from its own LUT's O5, so the bypass pin AX is free for the carry."""
    count, room = len(positions), len(positions) + -len(positions) % height
    s, di = Bus("s", count).bits, Bus("di", count).bits
    o, co = Bus("o", room).bits, Bus("co", room).bits
    cells = []
    for place, (pins, propagate, generate) in enumerate(positions):
        # With a sixth pin, the lower half of `propagate` serves as `generate`.
        low, high = divmod(propagate, 1 << 32)[::-1] if len(pins) == 6 else (generate, propagate)
        halves = [Constant(low, 32)], [Constant(high, 32)]
        cells.append(_lut6_2(f"lut{place}", pins, *halves, di[place], s[place]))
    for first in range(0, count, height):
        own = slice(first, first + height)
        inputs: dict[str, Word] = {"CI": [co[first - 1] if first else carry], "CI_TOP": [LOW]}
        if height == 4:
            inputs = one_each(("CI", "CYINIT"), [co[first - 1]] if first else [LOW, carry])
        # If ABC saw a 0 on the next S, it might take the carry from that position's O, at a site.
        selects = [*s[own], *[HIDDEN_LOW] * height][:height]
        inputs |= {"DI": padded(di[own], height), "S": selects}
        outputs = {"O": o[own], "CO": co[own]}
        cells.append(Instance(f"CARRY{height}", f"chain{first // height}", inputs, outputs))
    return cells, o[:count] + co[count - 1 : count] * carry_out


def _hidden_sites(module: YosysModule) -> int:
    """The sites that carry logic takes although Yosys shows no LUT there."""
    luts = wiring(module, _LUT)
    by_o6 = {bit: lut for lut in luts for pin in ("O", "O6") for bit in lut.get(pin, [])}
    selects = Counter(_live_selects(module))
    sites = sum(count - (bit in by_o6) for bit, count in selects.items())
    cascades = {chain["CO"][-1] for chain in wiring(module, "CARRY[48]") if chain.get("CO")}
    for chain in wiring(module, "CARRY[48]"):
        carry, data = {*chain.get("CI", []), *chain.get("CYINIT", [])} - cascades, chain["DI"][0]
        # A carry from a net takes AX, which leaves O5 for DI[0].
        if any(isinstance(bit, int) for bit in carry) and isinstance(data, int):
            lut = by_o6.get(chain["S"][0], {})
            nets = {data, *(bit for pin in _PINS for bit in lut.get(pin, []))} - {"0", "1"}
            sites += [data] != lut["O5"] if "O5" in lut else len(nets) > 5
    return sites


def _live_selects(module: YosysModule) -> Iterator[int | str]:
    read = bits_read(module)
    for chain in wiring(module, "CARRY[48]"):
        used = [i for pin in ("O", "CO") for i, bit in enumerate(chain.get(pin, [])) if bit in read]
        yield from chain["S"][: max(used, default=-1) + 1]


def _family(name: str, title: str, height: int, vivado_part: str) -> Family:
    return Family(
        name,
        title,
        fan_in=6,
        synthesis=f"synth_xilinx -family {name} -flatten -nobram -nodsp -noiopad -nowidelut",
        cell_models="+/xilinx/cells_sim.v",
        cell_types=CellTypes(
            sites={f"{_LUT}|SRL16E|SRLC32E": 1, "RAM32M|RAM64M": 4, "RAM32M16|RAM64M8": 8},
            flip_flops="FD[RSCP]E",
            free="CARRY[48]|BUFG",
            block_rams="RAMB(18|36)E[12]",
            hidden_sites=_hidden_sites,
        ),
        primitives=Primitives("SYNTHESIS", _lut, pair_pins=5, shift=_shift, longest_shift=32),
        # A LUT on the chain reads one bit of the plain word, which leaves five pins for a group.
        chain=CarryChain(_sites, partial(_chain, height), groups=((3,), (5,), (3, 2))),
        vivado_part=vivado_part,
    )


XC7 = _family("xc7", "Xilinx 7 series", 4, "xc7a100tcsg324-1")
XCUP = _family("xcup", "Xilinx UltraScale+", 8, "xcku3p-ffvb676-1-e")
