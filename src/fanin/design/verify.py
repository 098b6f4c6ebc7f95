"""Simulating the Verilog in a design folder against the Python model beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fanin._util import limits, progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.model_file import load_model
from fanin.codegen.axi_stream.testbench import make_stream_bench
from fanin.codegen.axi_stream.wrapper import AxiStream
from fanin.codegen.interface import Interface
from fanin.codegen.verilog.named_ports import NamedPorts, file_names
from fanin.codegen.verilog.named_ports_testbench import make_named_ports_bench
from fanin.codegen.verilog.testbench import make_testbench
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows
from fanin.data.port import Port
from fanin.data.schema import Dialect, Hints
from fanin.design.contents import describe_ports
from fanin.design.folder import DesignFolder
from fanin.design.vectors import DEFAULT_COUNT, checking_rows, stack
from fanin.tools.simulators import Outcome, choose_simulator, simulate


class MismatchError(FaninError):
    """The Verilog and the model disagree."""


@dataclass(frozen=True)
class Verification:
    simulator: str
    # Rows checked, by kind.
    rows: dict[str, int]
    # Rows that also went through the stream wrapper.
    stream_rows: int = 0
    # Rows of readings, of several widths, that went through the wrapper with named ports.
    named_port_rows: int = 0
    # Column name to its values in the user's file that did not fit their word.
    saturated: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.rows.items() if count)
        stream = f"; {self.stream_rows:,} also through the wrapper" if self.stream_rows else ""
        named = "; the named ports saturate as Python does" if self.named_port_rows else ""
        return (
            f"no mismatch in {self.simulator}: answers and sums equal Python's "
            f"on {sum(self.rows.values()):,} rows ({kinds}){stream}{named}"
        )


def verify_rtl(
    design: DesignFolder, real: Array | None, vectors: int, simulator: str | None
) -> Verification:
    """`real` rows of words stand in for those that the design keeps."""
    limits.check("Vectors", vectors, limits.VECTORS, "Ask for fewer.")
    return _verify(design, None, real, vectors, simulator)


def verify_on_file(
    design: DesignFolder, path: Path, dialect: Dialect, vectors: int, simulator: str | None
) -> Verification:
    port = load_model(design.path).port
    hints = Hints(dialect, port.schema, keep_empty_rows=port.takes_empty_rows)
    rows = InputRows(port, read_file(path, hints).table)
    return replace(verify_rtl(design, rows.words(), vectors, simulator), saturated=rows.saturated)


def verify_netlist(design: DesignFolder, netlist: bytes) -> Verification:
    """Check what synthesis made of the design's core."""
    return _verify(design, {"netlist.v": netlist}, None, DEFAULT_COUNT, None)


def _verify(
    design: DesignFolder,
    netlist: Mapping[str, bytes] | None,
    real: Array | None,
    vectors: int,
    simulator: str | None,
) -> Verification:
    report, model, sources = design.report(), load_model(design.path), netlist or design.rtl()
    circuit, port = model.circuit, model.port
    if any(report.get(key) != value for key, value in describe_ports(model).items()):
        raise MismatchError(
            f"In {design.path}, report.json and model.npz describe different ports. Build it again."
        )
    rows = checking_rows(circuit, design.real_rows(circuit) if real is None else real, vectors)
    words = stack(rows)
    wanted, simulator = simulator, choose_simulator(simulator, len(words) * report["luts"])
    stages = report["latency"], report["sums_stage"]
    core = Interface.of(circuit, report["top"], *stages, "scores" in report)
    what = "synthesised netlist" if netlist else "Verilog"
    with progress.step(f"Simulating the {what} on {len(words):,} rows in {simulator.title()}"):
        benches = [make_testbench(circuit, core, words)]
        if "stream" in report and not netlist:
            benches.append(make_stream_bench(_stream(core, report["stream"]), circuit, words))
        for bench in benches:
            outcome = simulate(sources, bench, simulator)
            check_passed(outcome, what, design)
    named_rows = 0
    if "named_ports" in report and not netlist:
        with progress.step("Simulating the named ports"):
            named_rows = _verify_named_ports(design, _named_ports(core, port, report), port, wanted)
    counts = {kind: len(part) for kind, part in rows.items()}
    stream_rows = sum(bench.rows for bench in benches[1:])
    return Verification(outcome.simulator, counts, stream_rows, named_rows)


def _verify_named_ports(
    design: DesignFolder, wrapper: NamedPorts, port: Port, simulator: str | None
) -> int:
    """The number of rows checked."""
    files = file_names(wrapper.core.top)
    sources = {name: text for name, text in design.rtl().items() if name in files}
    bench = make_named_ports_bench(wrapper, port)
    check_passed(simulate(sources, bench, choose_simulator(simulator, work=0)), "Verilog", design)
    return bench.rows


def check_passed(outcome: Outcome, what: str, design: DesignFolder) -> None:
    if not outcome.passed:
        raise MismatchError(
            f"The {what} in {design.path} does not match its model in {outcome.simulator}. Do not "
            f"use it. If no file there was changed, this is a fault in fanin.\n{outcome.details}"
        )


def _named_ports(core: Interface, port: Port, report: Mapping[str, Any]) -> NamedPorts:
    """The wrapper that report.json describes."""
    wrapper = NamedPorts.of(core, port, report.get("image_shape"))
    if report["named_ports"] != wrapper.describe():
        raise MismatchError("report.json misstates the named ports. Build the design again.")
    return wrapper


def _stream(core: Interface, described: object) -> AxiStream:
    """The wrapper that report.json describes."""
    stream = AxiStream(core)
    if described != stream.describe() and isinstance(described, dict):
        stream = replace(stream, beat_width=described.get("beat_width"))
    if described != stream.describe():
        raise MismatchError("report.json misstates the stream's ports. Build the design again.")
    return stream
