"""Lattice iCE40: a logic cell is a four-input LUT, a carry beside it and a flip-flop after it."""

from collections import Counter
from collections.abc import Sequence

from fanin.targets.cells import CellTypes, YosysModule, wiring
from fanin.targets.family import Built, CarryChain, Family, FpgaPart, Nextpnr, Position, Primitives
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

_PINS = ("I0", "I1", "I2", "I3")
_PARITY = [Constant(0x6996, 16)]


def _sb_lut4(name: str, address: Word, entries: Word, y: Signal) -> Instance:
    contents = {"LUT_INIT": padded(entries, 16)}
    return Instance("SB_LUT4", name, one_each(_PINS, address), {"O": [y]}, contents)


def _lut(address: Word, tables: Sequence[Word]) -> Built:
    y = Bus("found", 1).bits
    return [_sb_lut4("lut", address, tables[0], y[0])], y


def _logic_cells(positions: int, carry_out: bool) -> int:
    """It takes a cell to bring a net onto the chain, and one to bring a carry off it."""
    return positions + 1 + carry_out


def _chain(carry: Signal, positions: Sequence[Position], carry_out: bool) -> Built:
    """A carry shares a cell with the LUT whose I1 and I2 are its inputs."""
    operands = [place.pins for place in positions] + [[LOW, LOW]] * carry_out
    sums, carries = Bus("s", len(operands)).bits, Bus("co", len(operands)).bits
    # nextpnr would add this first carry itself, but then it may pair the next with the wrong LUT.
    # With one net on both its inputs, the router could loop for ever.
    into = [
        (carry, HIDDEN_LOW, HIGH),
        *((a, b, c) for (a, b), c in zip(operands, carries, strict=True)),
    ]
    cells = []
    for place, co in enumerate(carries):
        inputs = one_each(("I0", "I1", "CI"), into[place])
        cells.append(Instance("SB_CARRY", f"carry{place}", inputs, {"CO": [co]}))
        cells.append(_sb_lut4(f"lut{place}", [LOW, *into[place + 1]], _PARITY, sums[place]))
    return cells, sums


def _bare_carries(module: YosysModule) -> int:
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
        hidden_sites=_bare_carries,
    ),
    primitives=Primitives("YOSYS", _lut),
    chain=CarryChain(_logic_cells, _chain, inverts=False),
    nextpnr=Nextpnr(
        "nextpnr-ice40",
        "ICESTORM_LC",
        {
            "hx8k": FpgaPart("--hx8k --package ct256", 7_680, 32),
            "hx1k": FpgaPart("--hx1k --package tq144", 1_280, 16),
            "up5k": FpgaPart("--up5k --package sg48", 5_280, 30),
        },
    ),
    flip_flops_take_cells=True,
    reset_needs_enable=True,
    constant_cells=2,
)
