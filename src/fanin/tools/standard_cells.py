"""Mapping a design to the cells of a Liberty file, with Yosys; and timing it, with OpenSTA."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fanin._util import limits
from fanin._util.errors import FaninError
from fanin.tools import programs
from fanin.tools.yosys import run_script, safely_named, tool_name

_PERIOD_NS = 1000


@dataclass(frozen=True)
class StandardCells:
    library: str
    tool: str
    # In the library's own unit, which is mostly the square micrometre.
    area: float
    cells: dict[str, int]
    # The shortest clock period, without wires, if OpenSTA is installed.
    period_ns: float | None = None


def read_liberty(path: Path) -> bytes:
    if not path.is_file():
        raise FaninError(f"{path} is not a file. Give a Liberty file, such as cells.lib.")
    remedy = "Give one for a single corner."
    limits.check("The Liberty file's size", path.stat().st_size, limits.LIBERTY_BYTES, remedy)
    if not re.search(rb"\blibrary\s*\(", text := path.read_bytes()):
        raise FaninError(f"{path} is no Liberty file. Give the text form, unpacked: a .lib file.")
    if not all(re.search(rb"\b%b\s*\(" % group, text) for group in (b"cell", b"ff")):
        raise FaninError(f"{path} lacks gates or flip-flops. Give a whole library.")
    return text


def map_to_cells(
    rtl: Mapping[str, bytes], top: str, clock: str, library: Path, yosys: str | None
) -> tuple[StandardCells, dict[str, bytes]]:
    """The result, and its files: cells.v, expanded.v with each cell's function, and the logs."""
    sources, liberty = safely_named(rtl), {"cells.lib": read_liberty(library)}
    script = [
        f"read_verilog -DFANIN_PORTABLE {' '.join(sources)}",
        f"hierarchy -top {top}",
        # What keeps LUTs apart would only waste gates.
        "setattr -mod -unset keep_hierarchy",
        "setattr -unset keep",
        f"setattr -set keep 1 {top}/w:sum*",
        f"synth -flatten -top {top}",
        "dfflibmap -liberty cells.lib",
        "abc -liberty cells.lib",
        "opt_clean -purge",
        "stat -liberty cells.lib",
        "write_json cells.json",
        "write_verilog -noattr -noexpr -simple-lhs cells.v",
        "read_liberty -ignore_miss_func cells.lib",
        f"hierarchy -top {top}",
        "flatten",
        "opt_clean -purge",
        "write_verilog -noattr expanded.v",
    ]
    files = run_script(script, sources | liberty, yosys)
    netlist = json.loads(files["cells.json"])
    kinds = Counter(cell["type"] for cell in netlist["modules"][top]["cells"].values())
    del kinds["$scopeinfo"]
    areas = re.findall(rb"Chip area for .*: *([\d.]+)", files["yosys.log"])
    if any(kind.startswith("$") for kind in kinds) or (kinds and not areas):
        raise FaninError(f"{library} lacks gates, flip-flops or their areas. Give a whole library.")
    kept = {name: files[name] for name in ("cells.v", "expanded.v")}
    kept["cells.log"], period = files["yosys.log"], None
    if sta := programs.find("sta"):
        period, kept["sta.log"] = _time(sta, liberty | {"cells.v": files["cells.v"]}, top, clock)
    area, cells = float(areas[-1]) if areas else 0.0, dict(sorted(kinds.items()))
    return StandardCells(library.name, tool_name(netlist), area, cells, period), kept


def _time(sta: str, files: Mapping[str, bytes], top: str, clock: str) -> tuple[float | None, bytes]:
    """Inputs come, and outputs are due, at the clock's edge."""
    script = f"""
        read_liberty cells.lib
        read_verilog cells.v
        link_design {top}
        set_cmd_units -time ns
        create_clock -name clock -period {_PERIOD_NS} [get_ports {clock}]
        foreach port [all_inputs] {{
            if {{[get_full_name $port] ne "{clock}"}} {{ set_input_delay -clock clock 0 $port }}
        }}
        set_output_delay -clock clock 0 [all_outputs]
        report_checks -path_delay max -digits 3
        exit
    """
    with programs.workspace({**files, "timing.tcl": script.encode()}) as scratch:
        log = programs.run([sta, "-no_splash", "-exit", "timing.tcl"], scratch)
    slack = re.search(r"(-?[\d.]+) +slack", log)
    return round(_PERIOD_NS - float(slack[1]), 3) if slack else None, log.encode()
