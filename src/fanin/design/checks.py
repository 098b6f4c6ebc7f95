"""Verifying and synthesising any kind of design, and keeping its report true."""

from dataclasses import asdict, replace
from typing import Any

from fanin._util import progress
from fanin._util.errors import FaninError
from fanin._util.folder import json_bytes
from fanin.design.folder import DesignFolder, MismatchError, Stimulus
from fanin.design.report import Synthesis, Verification, WrapperArea
from fanin.tools.nextpnr import Router
from fanin.tools.simulators import has_simulator
from fanin.tools.yosys import run_yosys


def verify(design: DesignFolder[Any], stimulus: Stimulus) -> Verification:
    try:
        checked = design.check(stimulus)
    except MismatchError:
        design.record(verification=None)
        raise
    design.record(verification=checked)
    return checked


def synthesise(
    design: DesignFolder[Any], yosys: str | None, simulate: bool, router: Router | None
) -> Synthesis:
    result = None
    try:
        result = _synthesise(design, yosys, simulate, router)
    finally:
        design.record(synthesis=result)
    return result


def _synthesise(
    design: DesignFolder[Any], yosys: str | None, simulate: bool, router: Router | None
) -> Synthesis:
    report, rtl, family = design.report(), design.rtl(), design.family()
    top, clock = report.outermost
    # Yosys has no working model of most block RAMs.
    simulate = simulate and has_simulator() and not family.block_ram
    with progress.step("Synthesising with Yosys"):
        whole = core = run_yosys(rtl, report.top, family, yosys, expand=simulate)
        result = Synthesis(core.tool, **vars(core.area))
        if top != report.top:
            whole = run_yosys(rtl, top, family, yosys)
            added = whole.area.luts - result.luts, whole.area.flip_flops - result.flip_flops
            result = replace(result, stream=WrapperArea(*added))
    files = {name: core.files[name] for name in ("netlist.v", "yosys.log")}
    # What was found stays on disk even if a later step fails, since it shows why.
    try:
        if (budget := report.facts.budget) is not None and result.luts > budget:
            raise FaninError(
                f"{result.tool} made {result.luts:,} LUTs, over the budget of {budget:,}. "
                "Build with a smaller --luts, or use a Yosys version named in docs/hardware.md."
            )
        if simulate:
            checked = design.check(Stimulus(), core.files["expanded.v"])
            result = replace(result, netlist_check=checked)
        if router:
            with progress.step("Placing and routing with nextpnr"):
                routing, files["nextpnr.log"] = router.route(rtl, top, clock, whole.module, yosys)
            result = replace(result, route=routing)
    finally:
        files["area.json"] = json_bytes(asdict(result))
        design.add({f"synth/{name}": content for name, content in files.items()})
    return result
