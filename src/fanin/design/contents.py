"""The hardware that is handed over for a model: its Verilog, testbench and facts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import model_bytes
from fanin.codegen.axi_stream.wrapper import AxiStream
from fanin.codegen.interface import Interface, Style
from fanin.codegen.text import render
from fanin.codegen.verilog.named_ports import NamedPorts
from fanin.codegen.verilog.testbench import make_testbench, to_hex
from fanin.codegen.verilog.writer import write_verilog
from fanin.design.folder import REAL_ROWS_FILE
from fanin.design.vectors import DEFAULT_COUNT, checking_rows, some_rows, stack
from fanin.mapping.lower import lower
from fanin.mapping.netlist import FIRST_INPUT, Netlist, area_by_part
from fanin.mapping.pipeline import Pipeline, place_registers
from fanin.targets.families import family_named


def make_design(
    model: Model, real: Array, style: Style, image_shape: Sequence[int] | None = None
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files, and the facts for report.json. Some `real` rows of words go into the testbench."""
    circuit, top = model.circuit, f"{style.name}_top"
    style.check_suits(circuit.classifies)
    names = [_quoted(field.name) for field in model.port.fields]
    netlist = lower(circuit, family_named(model.family), names + ["a flag"] * len(model.port.flags))
    pipeline = place_registers(netlist, style.levels, style.scores)
    core = Interface.of(circuit, top, pipeline.latency, pipeline.sums_stage, style.scores)
    report = _describe(model, netlist, pipeline, core) | {"levels": int(style.levels)}
    rtl = write_verilog(netlist, pipeline, top, _port_comment(report), style.scores)
    named_ports = NamedPorts.of(core, model.port, image_shape)
    report["named_ports"] = named_ports.describe()
    rtl |= named_ports.verilog()
    if style.axi or style.axi_width:
        stream = AxiStream(core, style.axi_width and int(style.axi_width))
        report["stream"] = stream.describe()
        rtl |= stream.verilog()
    real = some_rows(real)
    bench = make_testbench(circuit, core, stack(checking_rows(circuit, real, DEFAULT_COUNT)))
    files = {
        **{f"rtl/{name}": text.encode() for name, text in rtl.items()},
        **{f"sim/{name}": content for name, content in bench.files.items()},
        "vivado.tcl": vivado_script(*outermost(report)),
        "model.npz": model_bytes(model),
    }
    if len(real):
        files[REAL_ROWS_FILE] = to_hex(real, [word.width for word in circuit.inputs])
    return files, report


def vivado_script(top: str, clock: str) -> bytes:
    return render("vivado.tcl.j2", __package__, top=top, clock=clock).encode()


def outermost(report: Mapping[str, Any]) -> tuple[str, str]:
    """The module that users instantiate, and its clock."""
    if "stream" in report:
        return f"{report['top']}_axis", "aclk"
    return report["top"], report.get("clock", "clk")


def _describe(
    model: Model, netlist: Netlist, pipeline: Pipeline, core: Interface
) -> dict[str, Any]:
    stages: list[dict[str, Any]] = [
        {
            "luts": area_by_part(cell for cells in levels for cell in cells),
            "flip_flops": pipeline.flip_flops(stage),
        }
        for stage, levels in enumerate(pipeline.stages)
    ]
    scores = {"count": core.score_count, "width": core.score_width, "signed": core.signed_scores}
    return {
        "top": core.top,
        "family": model.family,
        "luts": netlist.area,
        "luts_by_part": area_by_part(netlist.cells),
        "flip_flops": sum(stage["flip_flops"] for stage in stages),
        "latency": core.latency,
        "sums_stage": core.sums_stage,
        "label": model.label,
        **describe_ports(model),
        "ports": list(map(asdict, core.pins)),
        **({"scores": scores} if core.score_count else {}),
        "stages": stages,
        "input_reads": _input_reads(model, netlist),
    }


def _input_reads(model: Model, netlist: Netlist) -> list[int]:
    """For each field, the pins that read its bits or its missing flag."""
    circuit = model.circuit
    pins = Counter(net for cell in netlist.cells for net in cell.inputs)
    pins.update(netlist.answer)
    fields = [*range(len(model.port.fields)), *model.port.flags]
    owners = np.repeat(fields, [word.width for word in circuit.inputs])
    reads = [pins[FIRST_INPUT + bit] for bit in range(circuit.input_width)]
    return list(map(int, np.bincount(owners, reads)))


def describe_ports(model: Model) -> dict[str, Any]:
    """The part of report.json that tells users how to wire the design."""
    output: dict[str, Any] = {"width": model.circuit.output_width}
    if isinstance(model.output, Classes):
        meaning = {"classes": list(model.output.names), "out_width": output["width"]}
    else:
        output["frac_bits"] = model.output.frac_bits
        meaning = {"output": output, "out_width": output["width"]}
    return {**meaning, "in_width": model.circuit.input_width, "inputs": model.port.describe()}


def _quoted(name: object) -> str:
    return f'"{str(name)[:60]}"'


def _port_comment(report: Mapping[str, Any]) -> list[str]:
    lines = [
        "A number enters as floor(value x 2 to the power frac_bits), saturated to its width.",
        f"{report['top']}_ports does the saturating, and takes the inputs by name.",
    ]
    for field in report["inputs"]:
        bits = f"in_data[{field['lsb'] + field['width'] - 1}:{field['lsb']}]"
        kind = f"{'signed' if field['signed'] else 'unsigned'}, frac_bits {field['frac_bits']}"
        kind = "category index, as in report.json" if "categories" in field else kind
        flag = f"; missing if in_data[{field['missing_bit']}]" if "missing_bit" in field else ""
        lines.append(f"  {bits} {_quoted(field['name'])}: {kind}{flag}")
    if "output" in report:
        fraction = report["output"]["frac_bits"]
        return [*lines, f"out_data is {_quoted(report['label'])}: signed, frac_bits {fraction}."]
    classes = [f"  {index} = {_quoted(name)}" for index, name in enumerate(report["classes"])]
    return [*lines, f"out_data is the class of {_quoted(report['label'])}:", *classes]
