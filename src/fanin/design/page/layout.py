"""What goes in the page's tables and lists, cut down to stay readable at any size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fanin.codegen.interface import Pin
from fanin.data.metrics import MATRIX_CLASSES, ClassScores
from fanin.design.report import InputField, ModelReport, NamedPortsWrapper, PlaneRead, StageArea

# With more fields than this, neighbours of one format share a row.
_FIELDS_ONE_BY_ONE = 40
_LOWEST_RECALLS = 20
# The named inputs that the page lists and connects.
NAMED_INPUTS = 16


@dataclass(frozen=True)
class ClassRecall:
    index: int
    rows: int
    recall: float | None


@dataclass(frozen=True)
class FieldRun:
    """Neighbouring fields of `in_data` that have one format."""

    first: InputField
    last: InputField
    fields: int


def recalls(metrics: ClassScores) -> list[ClassRecall]:
    """Every class in order or, if there are many, those with the lowest recall."""
    pairs = zip(metrics.class_rows, metrics.recall, strict=True)
    found = [ClassRecall(index, *pair) for index, pair in enumerate(pairs)]
    if len(found) <= MATRIX_CLASSES:
        return found
    seen = [entry for entry in found if entry.rows]
    return sorted(seen, key=lambda entry: entry.recall or 0)[:_LOWEST_RECALLS]


def confusion(metrics: ClassScores) -> list[list[int]] | None:
    """Rows by true class and then by predicted class, if the report holds them all."""
    size = len(metrics.class_rows)
    if metrics.mistakes is None or size > MATRIX_CLASSES:
        return None
    matrix = [[0] * size for _ in range(size)]
    for entry in recalls(metrics):
        matrix[entry.index][entry.index] = round(entry.rows * (entry.recall or 0))
    for truth, predicted, rows in metrics.mistakes:
        matrix[truth][predicted] = rows
    return matrix


def field_runs(inputs: Sequence[InputField]) -> list[FieldRun]:
    def kind(field: InputField) -> object:
        if len(inputs) <= _FIELDS_ONE_BY_ONE or field.categories or field.missing_bit:
            return field.lsb
        return field.width, field.signed, field.frac_bits

    runs = (list(fields) for _, fields in groupby(inputs, kind))
    return [FieldRun(run[0], run[-1], len(run)) for run in runs]


def most_read(report: ModelReport) -> list[tuple[str, int]]:
    """Each input's name and how many pins read it, the most read first."""
    names = (field.name for field in report.inputs)
    return sorted(zip(names, report.input_reads, strict=True), key=lambda pair: -pair[1])


def largest_part(stages: Sequence[StageArea]) -> int:
    """The most LUTs that one part has in one stage."""
    return max((luts for stage in stages for luts in stage.luts.values()), default=0)


def is_image(report: ModelReport) -> bool:
    shape = report.facts.image_shape or ()
    return len(shape) in (2, 3) and math.prod(shape) == len(report.inputs)


def instance(top: str, ports: Sequence[Pin]) -> str:
    """Verilog that declares a wire for each port and connects it."""
    ranges = [f"[{port.width - 1}:0] " if port.width > 1 else "" for port in ports]
    names, margin = [port.name for port in ports], max(map(len, ranges))
    wires = [f"wire {bits:>{margin}}{name};" for bits, name in zip(ranges, names, strict=True)]
    connections = ",\n".join(f"    .{name}({name})" for name in names)
    return "\n".join([*wires, "", f"{top} u_{top} (", connections, ");"])


def named_instance(named_ports: NamedPortsWrapper, core_ports: Sequence[Pin]) -> str:
    """Verilog that connects the wrapper with named ports, with its parameters at their defaults."""
    shown, left_out = named_ports.inputs[:NAMED_INPUTS], named_ports.inputs[NAMED_INPUTS:]
    parameters, inputs = [], []
    for named in shown:
        values = {named.width_parameter: named.width}
        if named.signed_parameter:
            values[named.signed_parameter] = int(named.signed)
        parameters.append(", ".join(f".{name}({value})" for name, value in values.items()))
        inputs.append(_connections([*filter(None, [named.port, named.missing_port])]))
    controls = [p.name for p in core_ports if p.direction == "in" and p.name != "in_data"]
    outputs = [p.name for p in core_ports if p.direction == "out"]
    return "\n".join(
        [
            f"{named_ports.top} #(",
            ",\n".join(f"    {line}" for line in parameters),
            f") u_{named_ports.top} (",
            *(f"    {line}," for line in [_connections(controls), *inputs]),
            *([f"    // ... and {len(left_out):,} more"] if left_out else []),
            ",\n".join(f"    .{name}({name})" for name in outputs),
            ");",
        ]
    )


def _connections(names: Sequence[str]) -> str:
    return ", ".join(f".{name}({name})" for name in names)


def taps(plane: PlaneRead) -> str:
    if plane.line:
        ups, lefts = zip(*(divmod(ago, plane.line) for ago, _ in plane.taps), strict=True)
        return f"{len(ups)} in {max(lefts) - min(lefts) + 1} x {max(ups) - min(ups) + 1}"
    return ", ".join(str(ago) for ago, _ in plane.taps) + " (blocks)" * plane.in_blocks
