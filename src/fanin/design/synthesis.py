"""Synthesising a design folder: its area, a check of the netlist, and its clock rate."""

from dataclasses import asdict, dataclass, replace

from fanin._util import progress
from fanin._util.errors import FaninError
from fanin._util.folder import json_bytes
from fanin.codegen.verilog.named_ports import file_names
from fanin.design.contents import outermost
from fanin.design.folder import DesignFolder
from fanin.design.verify import Verification, verify_netlist
from fanin.tools.nextpnr import Router, Routing
from fanin.tools.simulators import has_simulator
from fanin.tools.yosys import run_yosys


@dataclass(frozen=True)
class WrapperArea:
    luts: int
    flip_flops: int


@dataclass(frozen=True)
class Synthesis:
    tool: str
    luts: int
    flip_flops: int
    cells: dict[str, int]
    block_rams: int = 0
    # What the stream wrapper adds to the above.
    stream: WrapperArea | None = None
    netlist_check: Verification | None = None
    route: Routing | None = None


def router_for(design: DesignFolder, device: str | None, nextpnr: str | None) -> Router:
    return Router.find(design.family(), device, nextpnr)


def synthesise(
    design: DesignFolder, yosys: str | None, verify: bool, router: Router | None
) -> Synthesis:
    report, rtl = design.report(), design.rtl()
    # Yosys numbers all that it reads, so even a module that is not used could change a placement.
    rtl = {name: text for name, text in rtl.items() if name not in file_names(report["top"])}
    family, (top, clock) = design.family(), outermost(report)
    verify = verify and has_simulator()
    with progress.step("Synthesising with Yosys"):
        whole = core = run_yosys(rtl, report["top"], family, yosys, expand=verify)
        result = Synthesis(core.tool, **vars(core.area))
        if top != report["top"]:
            whole = run_yosys(rtl, top, family, yosys)
            added = whole.area.luts - result.luts, whole.area.flip_flops - result.flip_flops
            result = replace(result, stream=WrapperArea(*added))
    files = {name: core.files[name] for name in ("netlist.v", "yosys.log")}
    # What was found stays on disk even if a later step fails, since it shows why.
    try:
        _check_budget(result, report.get("budget"))
        if verify:
            result = replace(result, netlist_check=verify_netlist(design, core.files["expanded.v"]))
        if router:
            with progress.step("Placing and routing with nextpnr"):
                routing, files["nextpnr.log"] = router.route(rtl, top, clock, whole.module, yosys)
            result = replace(result, route=routing)
    finally:
        files["area.json"] = json_bytes(asdict(result))
        design.add({f"synth/{name}": content for name, content in files.items()})
    return result


def _check_budget(result: Synthesis, budget: object) -> None:
    if isinstance(budget, int) and result.luts > budget:
        raise FaninError(
            f"{result.tool} made {result.luts:,} LUTs, over the budget of {budget:,}. "
            "Build with a smaller --luts, or use a Yosys version named in docs/hardware.md."
        )
