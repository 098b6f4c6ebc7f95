"""nextpnr: its packer for the area, and placing and routing for the clock rate.

To be routed, the design sits in a harness of registers. So it needs three pins however wide it is,
and the paths from its inputs and to its outputs are timed too.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fanin._util.errors import FaninError, listing
from fanin.codegen.text import render
from fanin.targets.cells import Area, YosysModule, bits_read
from fanin.targets.families import ROUTED
from fanin.targets.family import Family, FpgaPart, Nextpnr
from fanin.tools import programs
from fanin.tools.yosys import Mapped, run_yosys

# Above any result, so that the placer always works on the slowest path.
_AIM_MHZ = 400
# It ends in no suffix that a design's modules have.
_HARNESS = "timing_harness"


@dataclass(frozen=True)
class Routing:
    tool: str
    device: str
    mhz: float


@dataclass(frozen=True)
class Router:
    family: Family
    kind: Nextpnr
    program: str
    devices: Mapping[str, FpgaPart]

    @classmethod
    def find(cls, family: Family, device: str | None, nextpnr: str | None) -> Router:
        if not (kind := family.nextpnr):
            raise FaninError(
                f"nextpnr routes {listing(ROUTED)}, and this design is for {family.name}. "
                "Build it with one of those as --family, or run its vivado.tcl in Vivado."
            )
        devices = kind.devices
        if device is not None:
            if device.lower() not in devices:
                raise FaninError(f"The device must be one of {listing(devices)}, not {device!r}.")
            devices = {device.lower(): devices[device.lower()]}
        return cls(family, kind, programs.find_either(kind.program, nextpnr), devices)

    def pack(self, mapped: Mapped) -> tuple[int, str]:
        """The logic cells that a netlist takes, and the tool that says so."""
        module = _without_pins(mapped.module) if self.kind.pins else mapped.module
        netlist = json.dumps({"modules": {"top": module}}).encode()
        part = next(iter(self.kind.devices.values()))
        tool, _, report = self._run(netlist, part, ["--pack-only"])
        return report["utilization"][self.kind.logic_cell]["used"], tool

    def route(
        self, rtl: Mapping[str, bytes], top: str, clock: str, module: YosysModule, yosys: str | None
    ) -> tuple[Routing, bytes]:
        """The result and nextpnr's log. `module` is the netlist of `top` on its own."""
        harness = {"harness.v": _harness(top, clock, module).encode()}
        mapped = run_yosys({**rtl, **harness}, _HARNESS, self.family.with_pads(), yosys)
        device = self._device(mapped.area)
        options = ["--seed", "1", "--freq", str(_AIM_MHZ), "--timing-allow-fail"]
        options += ["--vopt", "cst=pins.cst"] * bool(self.kind.pins)
        tool, log, report = self._run(mapped.files["netlist.json"], self.devices[device], options)
        if not report["fmax"]:
            raise FaninError(
                f"{tool} routed the design, but gave no clock rate. That happens on Gowin parts "
                "without registers: export it with --levels 1 or more."
            )
        mhz = round(min(result["achieved"] for result in report["fmax"].values()), 1)
        return Routing(tool, device, mhz), log.encode()

    def _run(self, netlist: bytes, part: FpgaPart, options: list[str]) -> tuple[str, str, Any]:
        """The tool's name, its log and its report."""
        command = [self.program, *part.options.split(), *options]
        command += ["--json", "netlist.json", "--report", "report.json"]
        files = {"netlist.json": netlist, "pins.cst": self.kind.pins.encode()}
        with programs.workspace(files) as scratch:
            version = re.search(r"\d+\.\d+", programs.run([self.program, "--version"], scratch))
            log = programs.run(command, scratch)
            report = json.loads((scratch / "report.json").read_bytes())
        return f"{self.kind.program} {version[0] if version else ''}".strip(), log, report

    def _device(self, area: Area) -> str:
        cells = max(area.luts, area.flip_flops)
        roomy = [
            name
            for name, part in self.devices.items()
            if cells <= 0.8 * part.logic_cells and area.block_rams <= part.block_rams
        ]
        largest, part = max(self.devices.items(), key=lambda item: item[1].logic_cells)
        if area.block_rams > part.block_rams:
            raise FaninError(
                f"The design needs {area.block_rams:,} block RAMs, and the {largest} has "
                f"{part.block_rams}. Use a larger device, fewer neurons or a smaller filter."
            )
        if cells > part.logic_cells:
            fewer = "fewer LUTs, or more --levels to save flip-flops"
            raise FaninError(
                f"With registers on its ports the design needs {cells:,} logic cells, and the "
                f"{largest} has {part.logic_cells:,}. Use a larger device or "
                f"{'fewer groups' if self.family.block_ram else fewer}."
            )
        return roomy[0] if roomy else largest


def _without_pins(module: YosysModule) -> YosysModule:
    """Gowin's packer wants a pin for every port, so flip-flops stand in for the inputs."""
    inputs = (port["bits"] for port in module["ports"].values() if port["direction"] == "input")
    drivers = {
        f"input{bit}": {
            "type": "DFF",
            "port_directions": {"Q": "output"},
            "connections": {"Q": [bit]},
        }
        for bits in inputs
        for bit in bits
    }
    return {**module, "ports": {}, "cells": {**module["cells"], **drivers}}


def _harness(top: str, clock: str, module: YosysModule) -> str:
    read, fed, caught = bits_read(module), 0, 0
    connections = {}
    for name, port in module["ports"].items():
        if name == clock:
            connections[name] = ["clk"]
        elif port["direction"] == "input":
            # Only the bits that the design reads take a register.
            connections[name] = []
            for bit in port["bits"]:
                connections[name].append(f"feed[{fed}]" if bit in read else "1'b0")
                fed += bit in read
        else:
            connections[name] = [f"results[{caught + i}]" for i in range(len(port["bits"]))]
            caught += len(port["bits"])
    return render(
        "harness.v.j2",
        __package__,
        name=_HARNESS,
        top=top,
        connections=connections,
        fed=fed,
        caught=caught,
    )
