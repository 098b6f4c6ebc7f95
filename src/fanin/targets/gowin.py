"""Gowin LittleBee and Arora: four-input LUTs.

Their carry chains go unused. A chain takes a cell to enter, one to leave, and an even number in
all, which on counters as short as these saves little over plain LUTs.
"""

from collections.abc import Sequence

from fanin.targets.cells import CellTypes
from fanin.targets.family import Built, Family, FpgaPart, Nextpnr, Primitives
from fanin.targets.wiring import Bus, Instance, Word, one_each


def _lut(address: Word, tables: Sequence[Word]) -> Built:
    y, pins = Bus("found", 1).bits, one_each([f"I{pin}" for pin in range(len(address))], address)
    return [Instance(f"LUT{len(address)}", "lut", pins, {"F": y}, {"INIT": tables[0]})], y


GOWIN = Family(
    "gowin",
    "Gowin",
    fan_in=4,
    synthesis="synth_gowin -nobram -nowidelut -noiopads",
    cell_models="+/gowin/cells_sim.v",
    cell_types=CellTypes(
        sites={"LUT[1-4]|ALU": 1, "RAM16SDP[124]": 6},
        flip_flops=r"DFF\w*",
        free="GND|VCC|IBUF|OBUF",
        block_rams="S?DP(X9)?B?|SP(X9)?",
    ),
    primitives=Primitives("YOSYS", _lut),
    nextpnr=Nextpnr(
        "nextpnr-himbaechel-gowin",
        # This count includes the LUT that each ALU stands on.
        "LUT4",
        {
            "gw1nr-9": FpgaPart("--device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C", 8_640, 26),
            "gw2ar-18": FpgaPart("--device GW2AR-LV18QN88C8/I7 --vopt family=GW2A-18C", 20_736, 46),
        },
        pins='IO_LOC "clk" 52;\nIO_LOC "serial_in" 18;\nIO_LOC "serial_out" 17;\n',
    ),
)
