"""Verifying and synthesising any kind of design, and keeping its report true."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fanin._util import progress
from fanin._util.errors import FaninError
from fanin._util.folder import json_bytes
from fanin.design.folder import DesignFolder, MismatchError, Stimulus, Synthesised
from fanin.design.report import Synthesis, Verification, WrapperArea
from fanin.tools.nextpnr import Router
from fanin.tools.programs import has_either
from fanin.tools.simulators import has_simulator
from fanin.tools.standard_cells import map_to_cells, read_liberty
from fanin.tools.yosys import Mapped, run_yosys


def verify(design: DesignFolder[Any], stimulus: Stimulus) -> Verification:
    try:
        checked = design.check(stimulus)
    except FaninError as error:
        # A missing tool says nothing against text that is unchanged.
        if isinstance(error, MismatchError) or not design.is_as_written():
            design.record(verification=None, proof=None)
        raise
    design.record(verification=checked, proof=checked.proof)
    return checked


@dataclass(frozen=True)
class Flow:
    """The steps of a synthesis, beyond mapping to the family's cells."""

    yosys: str | None = None
    check: bool = True
    router: Router | None = None
    liberty: Path | None = None


def synthesise(design: DesignFolder[Any], flow: Flow) -> Synthesis:
    if flow.liberty:
        if design.family().block_ram:
            raise FaninError(
                "A co-processor needs RAM, which standard cells lack. Give no library."
            )
        read_liberty(flow.liberty)
    result = None
    try:
        result = _synthesise(design, flow)
    finally:
        design.record(synthesis=result)
    return result


def _synthesise(design: DesignFolder[Any], flow: Flow) -> Synthesis:
    report, rtl, family = design.report(), design.rtl(), design.family()
    (top, clock), yosys, router = report.outermost, flow.yosys, flow.router
    # Yosys has no working model of most block RAMs.
    check = flow.check and not family.block_ram
    with progress.step("Synthesising with Yosys"):
        whole = core = run_yosys(rtl, report.top, family, yosys, expand=check)
        result = _measure(core, router)
        if top != report.top:
            both = _measure(whole := run_yosys(rtl, top, family, yosys), router)
            added = both.luts - result.luts, both.flip_flops - result.flip_flops
            result = replace(result, stream=WrapperArea(*added))
    files = {name: core.files[name] for name in ("netlist.v", "yosys.log")}
    # What was found stays on disk even if a later step fails, since it shows why.
    try:
        if (limit := report.area_limit) is not None and result.luts > limit:
            raise FaninError(
                f"{result.packer or result.tool} made {result.luts:,} LUTs, over the budget of "
                f"{limit:,}. Build with a smaller --luts, or use tool versions named in "
                "docs/hardware.md."
            )
        if check:
            netlist = Synthesised(core.files["expanded.v"], core.files["netlist.v"])
            result = replace(result, netlist_check=design.check(Stimulus(yosys=yosys), netlist))
        if flow.liberty:
            with progress.step("Mapping to standard cells"):
                cells, own = map_to_cells(rtl, report.top, report.clock, flow.liberty, yosys)
            netlist, result = (
                Synthesised(own.pop("expanded.v")),
                replace(result, standard_cells=cells),
            )
            files |= own
            if check and has_simulator():
                result = replace(result, standard_cells_check=design.check(Stimulus(), netlist))
        if router:
            with progress.step("Placing and routing with nextpnr"):
                routing, files["nextpnr.log"] = router.route(rtl, top, clock, whole.module, yosys)
            result = replace(result, route=routing)
    finally:
        files["area.json"] = json_bytes(asdict(result))
        design.add({f"synth/{name}": content for name, content in files.items()})
    return result


def _measure(mapped: Mapped, router: Router | None) -> Synthesis:
    """Where nextpnr knows the family and is installed, its packer has the last word on area."""
    result, family = Synthesis(mapped.tool, **vars(mapped.area)), mapped.family
    if family.block_ram or not family.nextpnr or not (router or has_either(family.nextpnr.program)):
        return result
    luts, packer = (router or Router.find(family, None, None)).pack(mapped)
    return replace(result, luts=luts, packer=packer)
