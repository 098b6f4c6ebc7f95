"""Running a testbench in Icarus, Verilator or GHDL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fanin._util.errors import FaninError
from fanin.codegen.verilog.testbench import Testbench
from fanin.tools import programs

# Simulator to the programs that it needs.
SIMULATORS = {"icarus": ("iverilog", "vvp"), "verilator": ("verilator", "make", "g++")}
# LUTs times rows, beyond which Verilator's compile time pays for itself.
_LONG_RUN = 20_000_000


class NoSimulatorError(FaninError):
    pass


@dataclass(frozen=True)
class Outcome:
    simulator: str
    passed: bool
    # The testbench's complaints and verdict, and all that the simulation printed.
    details: str
    output: str


def _is_installed(simulator: str) -> bool:
    return all(map(programs.find, SIMULATORS[simulator]))


def has_simulator() -> bool:
    return any(map(_is_installed, SIMULATORS))


def choose_simulator(wanted: str | None, work: int) -> str:
    order = [wanted] if wanted else sorted(SIMULATORS, reverse=work > _LONG_RUN)
    if wanted and wanted not in SIMULATORS:
        raise FaninError(f"simulator must be 'icarus' or 'verilator', not {wanted!r}.")
    for name in order:
        if _is_installed(name):
            return name
    packages = "verilator make g++" if wanted == "verilator" else "iverilog"
    raise NoSimulatorError(
        f"{wanted.title() if wanted else 'A simulator'} is not installed. "
        f"Get it with {programs.install_hint(packages)}."
    )


def simulate(rtl: Mapping[str, bytes], bench: Testbench, simulator: str) -> Outcome:
    sources = {f"rtl/{name}": text for name, text in rtl.items()}
    program, *others = (programs.find(name) or name for name in SIMULATORS[simulator])
    with programs.workspace(sources | bench.files) as folder:
        if simulator == "icarus":
            version = programs.run([program, "-V"], folder)
            options = ["-g2005", "-s", "testbench", "-o", "bench"]
            programs.run([program, *options, "testbench.v", *sources], folder)
            output = programs.run([others[0], "-n", "bench"], folder)
        else:
            version = programs.run([program, "--version"], folder)
            options = ["--binary", "-j", "0", "--top-module", "testbench", "-o", "bench"]
            options += ["-Wno-fatal", "-MAKEFLAGS", "OPT_FAST=-O0"]
            programs.run([program, *options, "testbench.v", *sources], folder)
            output = programs.run([str(folder / "obj_dir" / "bench")], folder)
    return _outcome(simulator.title(), version, output, bench)


def has_ghdl() -> bool:
    return bool(programs.find("ghdl"))


def simulate_vhdl(vhdl: Mapping[str, bytes], bench: Testbench) -> Outcome:
    sources, ghdl = (
        {f"vhdl/{name}": text for name, text in vhdl.items()},
        programs.find("ghdl") or "",
    )
    with programs.workspace(sources | bench.files) as folder:
        version = programs.run([ghdl, "--version"], folder)
        programs.run([ghdl, "-a", "--std=08", *sources, "testbench.vhd"], folder)
        output = programs.run(
            [ghdl, "--elab-run", "--std=08", "testbench", "--ieee-asserts=disable"], folder
        )
    return _outcome("GHDL", version, output, bench)


def _outcome(simulator: str, version: str, output: str, bench: Testbench) -> Outcome:
    lines = re.findall(r"^(?:clock|PASS|FAIL) .*", output, re.MULTILINE)
    number = re.search(r"\d+\.\d+", version)
    return Outcome(
        f"{simulator} {number[0] if number else ''}".strip(),
        passed=lines == [f"PASS {bench.rows} rows"],
        details="\n".join(lines) or "The simulation ended without a verdict.",
        output=output,
    )
