"""A model's design folder: writing it, and checking it against the model in it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from jinja2 import UndefinedError

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.graph import Circuit
from fanin.circuit.model import Model
from fanin.circuit.model_file import MODEL_NAME, load_model, model_bytes, model_path
from fanin.codegen.axi_stream.testbench import make_stream_bench
from fanin.codegen.axi_stream.wrapper import AxiStream, axi_stream
from fanin.codegen.interface import Interface, Style
from fanin.codegen.verilog.named_ports import NamedPorts, file_names
from fanin.codegen.verilog.named_ports_testbench import make_named_ports_bench
from fanin.codegen.verilog.testbench import from_hex, make_testbench, to_hex
from fanin.codegen.vhdl.writer import vhdl_testbench
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows
from fanin.data.schema import Hints
from fanin.data.streams.frame_rows import read_frames
from fanin.design.contents import describe_ports, make_design
from fanin.design.fitted import Fitted
from fanin.design.folder import REPORT_NAME, DesignFolder, MismatchError, Stimulus, Synthesised
from fanin.design.page.render import page_bytes
from fanin.design.proving import describe_row, prove_design
from fanin.design.report import Facts, ModelReport, Proof, StreamWrapper, Verification
from fanin.design.vectors import DEFAULT_COUNT, checking_rows, some_rows, stack
from fanin.mapping.pipeline import Registers
from fanin.proof.cells import UndecidedError
from fanin.proof.witness import DifferenceError
from fanin.tools.programs import install_hint
from fanin.tools.simulators import has_ghdl, has_simulator, simulate_vhdl
from fanin.tools.yosys import expand_cells, has_yosys

_REAL_ROWS = "sim/real_rows.hex"


class ModelFolder(DesignFolder[ModelReport]):
    mark, report_type = MODEL_NAME, ModelReport

    def pages(self, report: ModelReport) -> dict[str, bytes]:
        return {"report.html": page_bytes(report)} | super().pages(report)

    def hand_over(self, fitted: Fitted, style: Style, real: Array | None = None) -> ModelReport:
        """Write the design. With `style.keep_rows`, some `real` rows of words go into sim/."""
        circuit, facts = fitted.model.circuit, fitted.facts
        with suppress(FaninError):
            # The scores of this very model outlive its design.
            if facts == Facts() and load_model(self.path) == fitted.model:
                facts = stored_facts(self.path)
        report, rtl, vhdl, core = make_design(fitted, facts, style)
        if real is None or not (style.keep_rows and len(real)):
            real = np.zeros((0, circuit.row_words), int)
        rows = checking_rows(circuit, some_rows(real), DEFAULT_COUNT)
        files = {MODEL_NAME: model_bytes(fitted.model)}
        if len(real):
            widths = [word.width for word in circuit.inputs]
            files[_REAL_ROWS] = to_hex(rows["real"].reshape(-1, len(widths)), widths)
        files |= {f"vhdl/{name}": text.encode() for name, text in vhdl.items()}
        self.write(report, rtl, make_testbench(circuit, core, stack(rows)), files)
        return report

    def real_rows(self, circuit: Circuit) -> Array:
        path = self.path / _REAL_ROWS
        try:
            return from_hex(path.read_bytes() if path.exists() else b"", circuit)
        except ValueError as error:
            raise FaninError(f"{path} is damaged. Delete it, or give rows with --data.") from error

    def check(self, stimulus: Stimulus, netlist: Synthesised | None = None) -> Verification:
        report, model = self.report(), load_model(self.path)
        circuit, port, real, saturated = model.circuit, model.port, stimulus.real, {}
        ports = describe_ports(model)
        self._expect({name: getattr(report, name) for name in ports}, ports, "ports")
        if stimulus.data is not None and model.stream:
            frames, _ = read_frames(stimulus.data, port, model.stream, stimulus.dialect, [])
            real, saturated = (
                frames.in_parts()(np.s_[:: len(frames) // 400 + 1]),
                dict(frames.saturated),
            )
        elif stimulus.data is not None:
            hints = Hints(stimulus.dialect, port.schema, keep_empty_rows=port.takes_empty_rows)
            given = InputRows(port, read_file(stimulus.data, hints).table)
            real, saturated = given.words(), given.saturated
        count = DEFAULT_COUNT if stimulus.vectors is None else stimulus.vectors
        rows = checking_rows(circuit, self.real_rows(circuit) if real is None else real, count)
        what = "synthesised netlist" if netlist else "Verilog"
        if netlist and not netlist.cells:
            sources = {"netlist.v": netlist.expanded}
            return self._simulate(Verification(None, {}), model, what, sources, rows, None)
        sources = {"netlist.v": netlist.cells or b""} if netlist else self.rtl()
        proof, unproved = self._prove(model, report, what, sources, stack(rows), stimulus.yosys)
        checked = Verification(None, {}, saturated=saturated, proof=proof, unproved=unproved)
        if has_simulator() or stimulus.simulator or not (proof or netlist):
            sources = {"netlist.v": netlist.expanded} if netlist else sources
            checked = self._simulate(checked, model, what, sources, rows, stimulus.simulator)
        if unproved and (stimulus.yosys or has_yosys()):
            # Text that is as fanin wrote it may pass on simulation. Any other must be proved.
            if not self.is_as_written():
                raise self._changed(what, unproved)
            if not netlist and self.family().primitives:
                cells = expand_cells(sources, report.top, self.family(), stimulus.yosys)
                what, sources = "Verilog with its primitives", {"netlist.v": cells}
                self._simulate(checked, model, what, sources, rows, stimulus.simulator)
        if netlist:
            return checked
        if not self.is_as_written():
            self._check_wrappers_unchanged(model, report)
        if report.vhdl and has_ghdl():
            return replace(checked, vhdl=self._simulate_vhdl(model, report, stack(rows)))
        return replace(checked, vhdl_unchecked=report.vhdl)

    def _changed(self, what: str, reason: str) -> MismatchError:
        return MismatchError(
            f"The {what} in {self.path} was changed, and could not be proved equal to its model: "
            f"{reason}\nDo not use it. To write it again: fanin export {self.path} -o NEW_FOLDER"
        )

    def _check_wrappers_unchanged(self, model: Model, report: ModelReport) -> None:
        """Wrappers are only simulated, which could miss what an edit does."""
        core, rtl = _core(model, report), self.rtl()
        written = NamedPorts.of(core, model.port, report.facts.image_shape).verilog()
        written |= _axi_stream(core, report.stream).verilog() if report.stream else {}
        for name in sorted(written.keys() & rtl.keys()):
            same = _code(rtl[name].decode(errors="replace")) == _code(written[name])
            if not same and self.foreign([f"rtl/{name}"]):
                reason = "wrappers are only simulated. Keep your own version outside rtl/."
                raise self._changed(f"wrapper {name}", reason)

    def _prove(
        self,
        model: Model,
        report: ModelReport,
        what: str,
        sources: Mapping[str, bytes],
        words: Array,
        yosys: str | None,
    ) -> tuple[Proof | None, str | None]:
        """A proof, or else why there is none."""
        if not (yosys or has_yosys()):
            return None, f"Yosys is not installed. Get it with {install_hint('yosys')}."
        try:
            with progress.step(f"Proving the {what} equal to the model"):
                return prove_design(model, report, sources, words, yosys), None
        except UndecidedError as error:
            return None, str(error).rstrip(".") + "."
        except DifferenceError as error:
            row = f"\n{describe_row(model, error.row)}" if error.row else ""
            raise self.mismatch(what, f"{error}{row}") from error

    def _simulate(
        self,
        checked: Verification,
        model: Model,
        what: str,
        sources: Mapping[str, bytes],
        rows: Mapping[str, Array],
        simulator: str | None,
    ) -> Verification:
        report, circuit, port, words = self.report(), model.circuit, model.port, stack(rows)
        core = _core(model, report)
        clocks = words.size // len(circuit.inputs)
        effort, bench = (simulator, clocks * report.luts), make_testbench(circuit, core, words)
        outcome = self.simulate(what, sources, bench, *effort)
        counts = {kind: len(part) for kind, part in rows.items()}
        checked = replace(
            checked, simulator=outcome.simulator, rows=counts, frames=bool(model.stream)
        )
        if "netlist.v" in sources:
            return checked
        if report.stream:
            stream = _axi_stream(core, report.stream)
            self._expect(report.stream, stream.describe(), "stream's ports")
            bench = make_stream_bench(stream, circuit, words)
            self.simulate("stream wrapper", sources, bench, *effort)
            checked = replace(checked, stream_rows=bench.rows)
        if report.named_ports:
            wrapper = NamedPorts.of(core, port, report.facts.image_shape)
            self._expect(report.named_ports, wrapper.describe(), "named ports")
            own = {name: text for name, text in sources.items() if name in file_names(core.top)}
            bench = make_named_ports_bench(wrapper, port)
            self.simulate("module with named ports", own, bench, simulator, work=0)
            checked = replace(checked, named_port_rows=bench.rows)
        return checked

    def _simulate_vhdl(self, model: Model, report: ModelReport, words: Array) -> str:
        circuit, core = model.circuit, _core(model, report)
        bench = vhdl_testbench(circuit, core, make_testbench(circuit, core, words))
        sources = {path.name: path.read_bytes() for path in sorted(self.path.glob("vhdl/*.vhd"))}
        if not sources:
            raise FaninError(f"{self.path / 'vhdl'} holds no VHDL. Export the design again.")
        with progress.step(f"Simulating the VHDL on {bench.rows:,} rows in GHDL"):
            outcome = simulate_vhdl(sources, bench)
        if not outcome.passed:
            raise self.mismatch("VHDL", f"In {outcome.simulator}:\n{outcome.details}")
        hidden = any(b"translate_off" in text for text in sources.values())
        return outcome.simulator + " (its plain logic, not its primitives)" * hidden

    def _expect(self, stated: object, true: dict[str, Any], what: str) -> None:
        if msgspec.to_builtins(stated) != msgspec.to_builtins(true):
            raise MismatchError(
                f"In {self.path}, report.json misstates the {what}, or it and model.npz describe "
                "different ports. Build it again."
            )


def _core(model: Model, report: ModelReport) -> Interface:
    stages = report.latency, report.sums_stage
    return Interface.of(model.circuit, report.top, *stages, report.scores is not None)


def _axi_stream(core: Interface, stated: StreamWrapper) -> AxiStream:
    whole = axi_stream(core, None)
    return whole if whole.in_width == stated.beat_width else axi_stream(core, stated.beat_width)


def _code(verilog: str) -> list[str]:
    return re.sub(r"//.*", "", verilog).split()


def stored_registers(path: Path) -> Registers:
    """Those of the design beside a model file, if there is one."""
    with suppress(FaninError):
        report = ModelFolder(model_path(path).parent).report()
        if report.levels is not None:
            return Registers(report.levels, report.scores is not None)
    return Registers()


def stored_facts(path: Path) -> Facts:
    """Those in the report beside a model file. The model is whole without them."""
    file = model_path(path)
    folder = ModelFolder(file.parent)
    with suppress(ValueError, TypeError, LookupError, ArithmeticError, UndefinedError):
        if file.name == MODEL_NAME and not folder.has_changed(MODEL_NAME):
            report = folder.report()
            if folder.has_changed(REPORT_NAME):
                # Edited facts count only if they still make a page.
                folder.pages(report)
            return report.facts
    return Facts()
