"""Proving a design's Verilog, or its netlist, equal to its model."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.model import Model
from fanin.design.report import ModelReport, Proof
from fanin.proof.cells import UndecidedError
from fanin.proof.ports import Timing
from fanin.proof.prove import prove
from fanin.proof.streams import prove_stream
from fanin.targets.families import Family, family_named
from fanin.tools.yosys import elaborate

_MOST_COLUMNS_SHOWN = 40


def prove_design(
    model: Model, report: ModelReport, sources: Mapping[str, bytes], rows: Array, yosys: str | None
) -> Proof:
    """Raise what `prove` raises. Text that Yosys cannot read is undecided."""
    conditional = any(b"`if" in text for text in sources.values())
    readers = ["synthesis", "simulation"][: 1 + conditional]
    family = family_named(report.family)
    _check_readings(sources, report.top, family)
    timing = Timing(report.latency, report.sums_stage, report.scores is not None)
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(elaborate, sources, report.top, family, yosys, reader == "synthesis")
            for reader in readers
        ]
        for run in reversed(runs):
            try:
                tool, modules = run.result()
            except FaninError as error:
                raise UndecidedError(str(error)) from error
            method = prove_stream if model.circuit.framing else prove
            method(model.circuit, modules, report.top, timing, rows)
    signals = ["out_valid", "out_data", *["out_scores"] * timing.scores, "every sum"]
    return Proof(
        report.top, signals, tool, primitives=conditional and family.primitives is not None
    )


def _check_readings(sources: Mapping[str, bytes], top: str, family: Family) -> None:
    """Refuse text that some tool could read in a third way."""
    text = b"\n".join(sources.values()).decode(errors="replace")
    known = {f"{top}_primitives", "FANIN_PORTABLE", family.primitives and family.primitives.macro}
    if others := set(re.findall(r"`(?:ifn?def|elsif)\s*(\w*)", text)) - known:
        raise UndecidedError(f"it depends on whether {min(others)!r} is defined")
    if re.search(r"(//|/\*)\s*\w+\s+(translate_off|full_case|parallel_case)", text):
        raise UndecidedError("it has a pragma, which not all tools obey")


def describe_row(model: Model, words: Sequence[int]) -> str:
    packed = 0
    for word, kind in zip(reversed(words), reversed(model.circuit.inputs), strict=True):
        packed = packed << kind.width | word % (1 << kind.width)
    text = f"The row is in_data = {model.circuit.input_width}'h{packed:x}."
    if len(words) > _MOST_COLUMNS_SHOWN:
        return text
    port, cells = model.port, []
    for index, field in enumerate(port.fields):
        word, names = words[index], field.categories
        value = f"{word / 2.0**field.format.frac_bits:.15g}"
        if names is not None:
            value = repr(names[word][:40]) if word < len(names) else f"index {word}"
        missing = index in port.flags and words[port.flags[index]]
        cells.append(f"{field.name[:40]!r} = {'missing' if missing else value}")
    return f"{text}\nThat is {', '.join(cells)}."
