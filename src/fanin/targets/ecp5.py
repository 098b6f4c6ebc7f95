"""Lattice ECP5: four-input LUTs, and carry cells of two positions."""

from collections.abc import Sequence

from fanin.targets.cells import CellTypes
from fanin.targets.family import Built, CarryChain, Family, FpgaPart, Nextpnr, Position, Primitives
from fanin.targets.wiring import HIGH, LOW, Bus, Constant, Instance, Signal, Word, one_each, padded


def _lut(address: Word, tables: Sequence[Word]) -> Built:
    y, contents = Bus("found", 1).bits, {"INIT": padded(tables[0], 16)}
    return [Instance("LUT4", "lut", one_each("ABCD", address), {"Z": y}, contents)], y


def _logic_cells(positions: int, carry_out: bool) -> int:
    """Carry cells come whole, and nextpnr adds one to each end of a chain."""
    return positions + positions % 2 + 4


def _chain(carry: Signal, positions: Sequence[Position], carry_out: bool) -> Built:
    halves = [*positions, *[Position([LOW, LOW], 0b0110, 0b1010)] * (len(positions) % 2)]
    sums, carries = Bus("s", len(halves)).bits, [carry, *Bus("co", len(halves) // 2).bits]
    cells = []
    for index in range(len(halves) // 2):
        inputs: dict[str, Word] = {"CIN": [carries[index]]}
        outputs: dict[str, Word] = {"COUT": [carries[index + 1]]}
        settings: dict[str, Word | str] = {}
        for half, (pins, propagate, generate) in enumerate(halves[2 * index : 2 * index + 2]):
            inputs |= one_each([f"{pin}{half}" for pin in "ABCD"], [*pins, HIGH, HIGH])
            outputs[f"S{half}"] = [sums[2 * index + half]]
            # With C and D high, the top four entries propagate, and the lowest four generate.
            entries = [Constant(propagate << 12 | generate, 16)]
            settings |= {f"INIT{half}": entries, f"INJECT1_{half}": "NO"}
        cells.append(Instance("CCU2C", f"carry{index}", inputs, outputs, settings))
    return cells, [*sums, carries[-1]][: len(positions) + carry_out]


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
    primitives=Primitives("YOSYS", _lut),
    chain=CarryChain(_logic_cells, _chain),
    nextpnr=Nextpnr(
        "nextpnr-ecp5",
        "TRELLIS_COMB",
        {
            "25k": FpgaPart("--25k --package CABGA256", 24_288, 56),
            "45k": FpgaPart("--45k --package CABGA381", 43_848, 108),
            "85k": FpgaPart("--85k --package CABGA381", 83_640, 208),
        },
    ),
    constant_cells=2,
)
