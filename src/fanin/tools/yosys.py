"""Running Yosys: to synthesise a design, or only to read it."""

import json
import re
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


def has_yosys() -> bool:
    return programs.has_either("yosys")


def run_yosys(
    rtl: Mapping[str, bytes],
    top: str,
    family: Family,
    yosys: str | None = None,
    expand: bool = False,
) -> Mapped:
    sources = safely_named(rtl)
    script = [
        *_reading(sources, top),
        f"{family.synthesis} -top {top}",
        # Only to count across modules: mapping is over by now.
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        f"hierarchy -top {top}",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]
    files = run_script(script + _expanding(top, family) * expand, sources, yosys)
    netlist = json.loads(files["netlist.json"])
    return Mapped(tool_name(netlist), family, netlist["modules"][top], files)


def expand_cells(rtl: Mapping[str, bytes], top: str, family: Family, yosys: str | None) -> bytes:
    """The text as a synthesiser reads it, with Yosys' model of each cell, for any simulator."""
    sources = safely_named(rtl)
    script = [*_reading(sources, top), *_expanding(top, family)]
    return run_script(script, sources, yosys)["expanded.v"]


def _reading(sources: Mapping[str, bytes], top: str) -> list[str]:
    return [
        f"read_verilog {' '.join(sources)}",
        # The testbench and the proof read the sums, and a stream's registers, by name.
        f"setattr -set keep 1 {top}/w:sum* {top}/w:state*",
    ]


def _expanding(top: str, family: Family) -> list[str]:
    return [
        "delete =A:blackbox =A:whitebox",
        f"read_verilog -defer -nowb {family.cell_models}",
        f"hierarchy -top {top}",
        "proc",
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        "opt_expr",
        "opt_clean -purge",
        "write_verilog -noattr expanded.v",
    ]


def elaborate(
    sources: Mapping[str, bytes], top: str, family: Family, yosys: str | None, synthesis: bool
) -> tuple[str, dict[str, YosysModule]]:
    """The tool's name, and the modules of a design in Yosys' simple cells. Nothing is optimised.

    With `synthesis`, the text is read as a synthesiser reads it, and otherwise as a simulator does.
    """
    files = safely_named(sources)
    script = ["verilog_defaults -add -defer"]
    if not synthesis:
        script += ["verilog_defines -UYOSYS", "verilog_defaults -add -nosynthesis"]
    script += [
        f"read_verilog {' '.join(files)}",
        f"read_verilog -nowb -nooverwrite {family.cell_models}",
        f"hierarchy -check -top {top}",
        "proc",
        "alumacc",
        "maccmap",
        "techmap t:* t:$alu t:$mux t:$shiftx t:$shr %u %u %u %d",
        "write_json design.json",
    ]
    design = json.loads(run_script(script, files, yosys)["design.json"])
    return tool_name(design), design["modules"]


def safely_named(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """No file name may be read as a Yosys command."""
    return {
        f"rtl/{name}" if re.fullmatch(r"\w+\.v", name, re.ASCII) else f"rtl/{index}-.v": text
        for index, (name, text) in enumerate(sources.items())
    }


def run_script(
    script: list[str], files: Mapping[str, bytes], yosys: str | None
) -> dict[str, bytes]:
    """The files that it writes."""
    command = [programs.find_either("yosys", yosys), "-q", "-l", "yosys.log"]
    with programs.workspace(files) as scratch:
        programs.run([*command, "-p", "; ".join(script)], scratch, log="yosys.log")
        return {path.name: path.read_bytes() for path in scratch.iterdir() if path.is_file()}


def tool_name(design: Mapping[str, str]) -> str:
    return " ".join(design["creator"].split()[:2])
