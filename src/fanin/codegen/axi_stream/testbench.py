"""A self-checking testbench for the stream wrapper: the beats to send, and those due back."""

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.codegen.axi_stream.wrapper import AxiStream
from fanin.codegen.text import render
from fanin.codegen.verilog.testbench import Testbench, to_hex

# The core has its own testbench, so a few rows are enough here.
_MOST_ROWS = 200
# Beats times the size of the design that Icarus gets through in about a second.
_WORK = 2_000_000
_PAUSES = 512


def make_stream_bench(stream: AxiStream, circuit: Circuit, words: Array) -> Testbench:
    """Some rows of `words` go at full rate, and then others under stalls on both sides.

    In between come enough one-beat frames to fill the queue while the sink holds back.
    """
    rng = np.random.default_rng(0)
    row_work = stream.beats * circuit.input_width + 50 * len(circuit.nodes)
    rows = min(_MOST_ROWS, max(2, _WORK // row_work))
    # For each answer: the beats sent for it, and whether the last of them has TLAST.
    steady = [(stream.beats, bool(rng.random() < 0.3)) for _ in range(rows // 2)]
    plan = steady + [(1, True)] * (stream.depth + 2)
    for row in range(rows // 2, rows):
        if stream.beats > 1 and row % 8 == 0:
            plan.append((int(rng.integers(1, stream.beats)), True))
        plan.append((stream.beats, bool(rng.random() < 0.3)))
    lengths, last = np.array(plan).T
    words = words[rng.integers(len(words), size=len(plan))]
    bench = render(
        "stream_testbench.v.j2",
        __package__,
        stream=stream,
        beats=int(lengths.sum()),
        rows=len(plan),
        steady_rows=len(steady),
        pauses=_PAUSES,
    )
    # Each side is in turn the slower one.
    chances = np.repeat([[0.1, 0.7], [0.4, 0.4], [0.6, 0.1], [0.1, 0.1]], _PAUSES // 4, axis=0)
    files = {
        "testbench.v": bench.encode(),
        "beats.hex": _beats(stream, circuit, words, lengths, last),
        "answers.hex": _answers(stream, circuit, words, lengths < stream.beats, last),
        "pauses.hex": to_hex(rng.random(chances.shape) < chances, [1, 1]),
    }
    return Testbench(files, len(plan))


def _beats(stream: AxiStream, circuit: Circuit, words: Array, lengths: Array, last: Array) -> bytes:
    """A line for each beat: {tlast, tdata}."""
    width, lines = stream.in_width, []
    packed = to_hex(words, [word.width for word in circuit.inputs]).split()
    for row, length, ends_frame in zip(packed, lengths.tolist(), last.tolist(), strict=True):
        # Padding is all ones, to show that it is ignored.
        bits = int(row, 16) | -1 << circuit.input_width
        beats = [bits >> beat * width & (1 << width) - 1 for beat in range(length)]
        beats[-1] |= ends_frame << width
        lines += [f"{beat:x}\n" for beat in beats]
    return "".join(lines).encode()


def _answers(stream: AxiStream, circuit: Circuit, words: Array, short: Array, last: Array) -> bytes:
    """A line for each answer: {tuser, tlast, tdata}."""
    evaluator = Evaluator(circuit)
    sums = evaluator.sums(words)
    data = np.column_stack([evaluator.answers(sums), sums[:, : stream.core.score_count]])
    data = data.astype(np.int64)
    data[short] = [stream.error_value] + [0] * stream.core.score_count
    widths = [stream.word_width] * data.shape[1]
    return to_hex(np.column_stack([data, last, short]), [*widths, 1, 1])
