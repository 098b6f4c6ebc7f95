"""A self-checking testbench: what to drive on each clock, and what Python says must come out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.codegen.interface import Interface
from fanin.codegen.text import render
from fanin.codegen.verilog.timetable import timetable


@dataclass(frozen=True)
class Testbench:
    files: dict[str, bytes]
    # The number of answers that it checks.
    rows: int


def make_testbench(circuit: Circuit, design: Interface, words: Array) -> Testbench:
    plan, evaluator = timetable(circuit, words, design.latency), Evaluator(circuit)
    sums = evaluator.sums(plan.rows)
    # Where the sums are an output, that is what counts.
    sums_stage = design.latency if design.score_count else design.sums_stage
    (answered, row), (summed, summed_row) = plan.arrivals(design.latency), plan.arrivals(sums_stage)
    answers = np.c_[evaluator.answers(sums)][row] * answered[:, None]
    due_sums = sums[summed_row] * summed[:, None]
    input_widths = [word.width for word in circuit.inputs]
    width, units = design.score_width, len(circuit.sums)
    bench = render(
        "testbench.v.j2",
        __package__,
        top=design.top,
        clocks=len(row),
        rows=int(answered.sum()),
        input_width=circuit.input_width,
        output_width=circuit.output_width,
        units=units,
        sum_width=width,
        scores=design.score_count,
        controls=design.controls[1:],
        sum_names=["out_scores"] if design.score_count else [f"dut.sum{u}" for u in range(units)],
    )
    controls = [plan.first] * bool(design.framing) + [plan.valid, plan.reset]
    stimulus = np.column_stack([plan.data, *controls])
    expected = np.column_stack([due_sums, summed, answers, answered])
    files = {
        "testbench.v": bench.encode(),
        "stimulus.hex": to_hex(stimulus, input_widths + [1] * len(controls)),
        "expected.hex": to_hex(expected, [*[width] * units, 1, *circuit.output_widths, 1]),
    }
    return Testbench(files, int(answered.sum()))


def _bit_layout(widths: Sequence[int]) -> tuple[Array, Array]:
    """For each bit of a packed row, from bit 0 up: its word, and its place in that word."""
    word = np.repeat(np.arange(len(widths)), widths)
    return word, np.arange(len(word)) - (np.cumsum(widths) - widths)[word]


def to_hex(words: Array, widths: Sequence[int]) -> bytes:
    """A line for each row, as $readmemh reads it. The first word takes the lowest bits."""
    word, place = _bit_layout(widths)
    digits = -(-len(word) // 4)
    lines = []
    for start in range(0, len(words), 256):
        bits = (words[start : start + 256, word].astype(np.int64) >> place & 1).astype(np.uint8)
        packed = np.packbits(bits, axis=1, bitorder="little")[:, ::-1]
        lines += [row.tobytes().hex()[-digits:] + "\n" for row in packed]
    return "".join(lines).encode()


def from_hex(text: bytes, circuit: Circuit) -> Array:
    """The words of rows that `to_hex` packed. Those of a stream have a line for each sample."""
    rows = np.zeros((len(text.split()), len(circuit.inputs)), np.int64)
    for words, line in zip(rows, text.split(), strict=True):
        packed = int(line, 16)
        for index, word in enumerate(circuit.inputs):
            value = packed & (1 << word.width) - 1
            words[index] = value - (word.signed * (value >> word.width - 1) << word.width)
            packed >>= word.width
    return rows.reshape(-1, circuit.row_words)
