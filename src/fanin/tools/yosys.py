"""One run of Yosys."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from fanin.targets.cells import Area, YosysModule, count_area
from fanin.targets.families import Family
from fanin.tools import programs


@dataclass(frozen=True)
class Mapped:
    tool: str
    family: Family
    module: YosysModule
    # yosys.log; netlist.v in the family's cells; netlist.json for nextpnr; and, if it was asked
    # for, expanded.v, in which Yosys' model of each cell has taken its place.
    files: dict[str, bytes]

    @property
    def area(self) -> Area:
        return count_area(self.module, self.family.cell_types, self.family.block_ram)


def run_yosys(
    rtl: Mapping[str, bytes],
    top: str,
    family: Family,
    yosys: str | None = None,
    expand: bool = False,
) -> Mapped:
    program = programs.find_either("yosys", yosys)
    # Numbered, so that no file name can be read as a Yosys command.
    sources = {f"source{index}.v": text for index, text in enumerate(rtl.values())}
    script = [
        f"read_verilog {' '.join(sources)}",
        # The testbench reads the sums by name.
        f"setattr -set keep 1 {top}/w:sum*",
        f"{family.synthesis} -top {top}",
        # Only to count across modules: mapping is over by now.
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        f"hierarchy -top {top}",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]
    if expand:
        script += [
            "delete =A:blackbox =A:whitebox",
            f"read_verilog -defer -nowb {family.cell_models}",
            f"hierarchy -top {top}",
            "proc",
            "flatten",
            "opt_expr",
            "opt_clean -purge",
            "write_verilog -noattr expanded.v",
        ]
    with programs.workspace(sources) as scratch:
        command = [program, "-q", "-l", "yosys.log", "-p", "; ".join(script)]
        programs.run(command, scratch, log="yosys.log")
        files = {p.name: p.read_bytes() for p in scratch.iterdir() if p.name not in sources}
    netlist = json.loads(files["netlist.json"])
    tool = " ".join(netlist["creator"].split()[:2])
    return Mapped(tool, family, netlist["modules"][top], files)
