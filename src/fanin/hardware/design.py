"""Everything that is handed over for a model: the Verilog, its testbench and its report."""

from collections.abc import Mapping
from typing import Any

from fanin.arrays import Array
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import model_bytes
from fanin.folder import json_bytes
from fanin.hardware.families import family_named
from fanin.hardware.folder import DesignFolder
from fanin.hardware.lower import lower
from fanin.hardware.pipeline import schedule
from fanin.hardware.testbench import Interface, make_testbench, to_hex
from fanin.hardware.vectors import DEFAULT_COUNT, checking_rows, stack
from fanin.hardware.verilog import write_verilog

TOP = "fanin_top"
REAL_ROWS = 400
REAL_ROWS_FILE = "sim/real_rows.hex"


def write_design(
    model: Model, folder: DesignFolder, real: Array, facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Some of the `real` rows of words go into the testbench, and `facts` into the report."""
    circuit = model.circuit
    names = [_quoted(field.name) for field in model.port.fields]
    netlist = lower(circuit, family_named(model.family), names + ["a flag"] * len(model.port.flags))
    pipeline = schedule(netlist)
    report: dict[str, Any] = {
        "top": TOP,
        "family": model.family,
        "luts": netlist.area,
        "luts_by_part": netlist.area_by_part(),
        "flip_flops": pipeline.registers,
        "latency": pipeline.latency,
        "sums_stage": pipeline.sums_stage,
        "label": model.label,
        **facts,
        **describe_ports(model),
    }
    rtl = write_verilog(netlist, pipeline, TOP, _port_comment(report))
    real = real[:: -(-len(real) // REAL_ROWS) or 1]
    design = Interface(TOP, pipeline.latency, pipeline.sums_stage)
    bench = make_testbench(circuit, design, stack(checking_rows(circuit, real, DEFAULT_COUNT)))
    folder.replace(
        {f"rtl/{name}": text.encode() for name, text in rtl.items()}
        | {f"sim/{name}": content for name, content in bench.files.items()}
        | {REAL_ROWS_FILE: to_hex(real, [word.width for word in circuit.inputs])}
        | {"model.npz": model_bytes(model), "report.json": json_bytes(report)}
    )
    return report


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
    lines = ["A number enters as floor(value x 2 to the power frac_bits), saturated to its width."]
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
