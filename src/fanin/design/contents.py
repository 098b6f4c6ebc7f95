"""The hardware that is handed over for a model: its Verilog, and the report on it."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fanin.circuit.model import Model, Outputs, Quantity
from fanin.codegen.axi_stream.wrapper import axi_stream
from fanin.codegen.interface import Interface, Style
from fanin.codegen.verilog.named_ports import NamedPorts
from fanin.codegen.verilog.writer import write_verilog
from fanin.codegen.vhdl.writer import write_vhdl
from fanin.design.fitted import Fitted, quoted
from fanin.design.planes import planes_read
from fanin.design.report import (
    Facts,
    Frames,
    InputField,
    ModelReport,
    NamedPortsWrapper,
    OutputFacts,
    OutputField,
    OutputWord,
    ScoreWords,
    StageArea,
    StreamWrapper,
)
from fanin.design.summary import describe_frames
from fanin.mapping.netlist import FIRST_INPUT, Netlist


class Contents(NamedTuple):
    report: ModelReport
    # Text by file name.
    verilog: dict[str, str]
    vhdl: dict[str, str]
    core: Interface


def make_design(fitted: Fitted, facts: Facts, style: Style) -> Contents:
    model, netlist, top = fitted.model, fitted.netlist, f"{style.name}_top"
    style.check_suits(model.circuit.classifies)
    pipeline = fitted.pipelined(style.registers)
    core = Interface.of(model.circuit, top, pipeline.latency, pipeline.sums_stage, style.scores)
    named_ports = NamedPorts.of(core, model.port, facts.image_shape)
    stages = [
        StageArea(
            luts=netlist.area_by_part(cell for cells in levels for cell in cells),
            flip_flops=pipeline.flip_flops(stage),
        )
        for stage, levels in enumerate(pipeline.stages)
    ]
    if isinstance(model.output, Outputs) and not facts.outputs:
        facts = msgspec.structs.replace(facts, outputs=[OutputFacts(name=n) for n in model.labels])
    report = ModelReport(
        top=top,
        family=model.family,
        facts=facts,
        luts=pipeline.area,
        luts_by_part=pipeline.luts(),
        flip_flops=sum(stage.flip_flops for stage in stages),
        latency=core.latency,
        sums_stage=core.sums_stage,
        area_rule=fitted.family.area_rule,
        over_budget=facts.budget is not None and pipeline.area > facts.budget,
        vhdl=bool(style.vhdl),
        levels=int(style.levels),
        stages=stages,
        label=model.label,
        **describe_ports(model),
        ports=core.pins,
        input_reads=_input_reads(model, netlist),
        planes=planes_read(model) if model.stream else [],
        named_ports=msgspec.convert(named_ports.describe(), NamedPortsWrapper),
    )
    if core.score_count:
        report.scores = ScoreWords(
            count=core.score_count, width=core.score_width, signed=core.signed_scores
        )
    rtl = write_verilog(pipeline, core, _port_comment(report))
    vhdl = write_vhdl(pipeline, core, _port_comment(report, wrapper=False)) if style.vhdl else {}
    rtl |= named_ports.verilog()
    if style.axi or style.axi_width:
        stream = axi_stream(core, style.axi_width and int(style.axi_width))
        report.stream = msgspec.convert(stream.describe(), StreamWrapper)
        rtl |= stream.verilog()
    return Contents(report, rtl, vhdl, core)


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
    """The fields of the report that tell users how to wire the design."""
    width, output, stream = model.circuit.output_width, None, model.stream
    if isinstance(model.output, Quantity):
        output = OutputWord(width=width, frac_bits=model.output.frac_bits)
    return {
        "classes": list(model.output.task.classes) or None,
        "output": output,
        "outputs": _output_fields(model) if isinstance(model.output, Outputs) else None,
        "out_width": width,
        "in_width": model.circuit.input_width,
        "inputs": msgspec.convert(model.port.describe(), list[InputField]),
        "frames": stream and Frames(shape=stream.shape, hop=stream.hop, sample_rate=stream.rate),
    }


def _output_fields(model: Model) -> list[OutputField]:
    widths = model.circuit.output_widths
    return [
        OutputField(
            name=name,
            lsb=sum(widths[:index]),
            width=widths[index],
            signed=isinstance(part, Quantity),
            frac_bits=part.frac_bits if isinstance(part, Quantity) else 0,
            classes=list(part.task.classes) or None,
        )
        for index, (name, part) in enumerate(zip(model.labels, model.output.parts, strict=True))
    ]


def _port_comment(report: ModelReport, wrapper: bool = True) -> list[str]:
    lines = [
        "A number enters as floor(value x 2 to the power frac_bits), saturated to its width.",
        f"{report.top}_ports does the saturating, and takes the inputs by name.",
    ][: 1 + wrapper]
    if report.frames:
        lines.insert(0, f"It answers {describe_frames(report.frames)}.")
    for field in report.inputs:
        bits = f"in_data[{field.lsb + field.width - 1}:{field.lsb}]"
        kind = f"{'signed' if field.signed else 'unsigned'}, frac_bits {field.frac_bits}"
        kind = kind if field.categories is None else "category index, as in report.json"
        flag = f"; missing if in_data[{field.missing_bit}]" if field.missing_bit else ""
        lines.append(f"  {bits} {quoted(field.name)}: {kind}{flag}")
    for own in report.outputs or ():
        kind = (
            "class index, as in report.json"
            if own.classes
            else f"signed, frac_bits {own.frac_bits}"
        )
        lines.append(f"  out_data[{own.lsb + own.width - 1}:{own.lsb}] {quoted(own.name)}: {kind}")
    if report.outputs:
        return lines
    if report.output:
        fraction = report.output.frac_bits
        return [*lines, f"out_data is {quoted(report.label)}: signed, frac_bits {fraction}."]
    classes = [f"  {index} = {quoted(name)}" for index, name in enumerate(report.classes or ())]
    return [*lines, f"out_data is the class of {quoted(report.label)}:", *classes]
