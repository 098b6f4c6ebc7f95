"""A self-checking testbench: what to drive on each clock, and what Python says must come out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.codegen.interface import Interface
from fanin.codegen.text import render

_GAP_CHANCE = 0.05


@dataclass(frozen=True)
class Testbench:
    files: dict[str, bytes]
    # The number of answers that it checks.
    rows: int


def make_testbench(circuit: Circuit, design: Interface, words: Array) -> Testbench:
    row, valid, reset = _timetable(len(words), design.latency)
    evaluator = Evaluator(circuit)
    sums = evaluator.sums(words)
    # Where the sums are an output, that is what counts.
    sums_stage = design.latency if design.score_count else design.sums_stage
    answered, summed = _arrivals(valid, reset, design.latency), _arrivals(valid, reset, sums_stage)
    answers = np.c_[evaluator.answers(sums)][np.roll(row, design.latency)] * answered[:, None]
    due_sums = sums[np.roll(row, sums_stage)] * summed[:, None]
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
        sum_names=["out_scores"] if design.score_count else [f"dut.sum{u}" for u in range(units)],
    )
    stimulus = np.column_stack([words[row], valid, reset])
    expected = np.column_stack([due_sums, summed, answers, answered])
    files = {
        "testbench.v": bench.encode(),
        "stimulus.hex": to_hex(stimulus, [*input_widths, 1, 1]),
        "expected.hex": to_hex(expected, [*[width] * units, 1, *circuit.output_widths, 1]),
    }
    return Testbench(files, int(answered.sum()))


def _timetable(rows: int, latency: int) -> tuple[Array, Array, Array]:
    """For each clock: the row on in_data, in_valid, and rst.

    Rows come with random gaps. Half-way, the pipeline is filled and then reset for one clock.
    """
    rng = np.random.default_rng(0)
    clocks = [(0, False, True)]
    for row in range(rows):
        while rng.random() < _GAP_CHANCE:
            clocks.append((int(rng.integers(rows)), False, False))
        clocks.append((row, True, False))
        if row == rows // 2:
            clocks += [(int(spare), True, False) for spare in rng.integers(rows, size=latency)]
            clocks.append((row, True, True))
    clocks += [(0, False, False)] * (latency + 1)
    table = np.array(clocks)
    return table[:, 0], table[:, 1].astype(bool), table[:, 2].astype(bool)


def _arrivals(valid: Array, reset: Array, stage: int) -> Array:
    """For each clock, whether a row is in `stage`."""
    for _ in range(stage):
        valid = np.concatenate([[False], (valid & ~reset)[:-1]])
    return valid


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
    """The words of rows that `to_hex` packed."""
    rows = np.zeros((len(text.split()), len(circuit.inputs)), np.int64)
    for words, line in zip(rows, text.split(), strict=True):
        packed = int(line, 16)
        for index, word in enumerate(circuit.inputs):
            value = packed & (1 << word.width) - 1
            words[index] = value - (word.signed * (value >> word.width - 1) << word.width)
            packed >>= word.width
    return rows
