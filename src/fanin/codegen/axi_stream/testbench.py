"""A self-checking testbench for the stream wrapper: the beats to send, and those due back."""

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.codegen.axi_stream.wrapper import AxiStream
from fanin.codegen.text import render
from fanin.codegen.verilog.testbench import Testbench, to_hex
from fanin.codegen.verilog.timetable import completed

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
    if circuit.framing:
        return _bench_of_samples(stream, circuit, words, rng)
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
    beats = _beats(stream, circuit, words, lengths, last)
    answers = _answers(stream, circuit, words, lengths < stream.beats, last)
    return _bench(stream, beats, answers, (len(steady), len(steady) * stream.beats), rng)


def _bench_of_samples(
    stream: AxiStream, circuit: Circuit, words: Array, rng: np.random.Generator
) -> Testbench:
    """One frame goes at full rate. Then one breaks off, and enough follow to stop the input."""
    assert circuit.framing
    shape, size, hop = circuit.framing.shape, circuit.framing.samples, circuit.framing.hop
    count = 4 + (
        0 if hop and hop * stream.depth < size else stream.depth * ((hop or 0) // size + 1)
    )
    frames = words[rng.integers(len(words), size=min(count, 5) if not hop else count)].reshape(
        -1, size, len(circuit.inputs)
    )
    data = np.vstack([frames[0], frames[1, : size // 2], *frames[1:]])
    place = np.r_[0:size, 0 : size // 2, 0 : (len(frames) - 1) * size]
    place = place if hop else place % size
    first, last, always = place == 0, place % shape[-1] == shape[-1] - 1, np.ones(len(data), bool)
    rows, _ = completed(circuit.framing, data, always, first, ~always)
    crooked = np.zeros(len(rows), bool)
    if len(shape) > 1:
        last[size + size // 2 + 1] = crooked[1] = True
    elif not hop:
        # TLAST alone marks a frame too.
        first[-size] = False
    padding = np.full(len(data), -1)
    widths = [*(word.width for word in circuit.inputs), stream.in_width - circuit.input_width, 1, 1]
    beats = to_hex(np.column_stack([data, padding, last, first]), widths)
    answers = _answers(stream, circuit, rows, crooked, np.ones(len(rows), bool))
    return _bench(stream, beats, answers, (1, size), rng)


def _bench(
    stream: AxiStream,
    beats: bytes,
    answers: bytes,
    steady: tuple[int, int],
    rng: np.random.Generator,
) -> Testbench:
    """`steady` has the answers and the beats that go without stalls."""
    counts = {"beats": beats.count(b"\n"), "rows": answers.count(b"\n"), "pauses": _PAUSES}
    counts |= zip(("steady_rows", "steady_beats"), steady, strict=True)
    # Each side is in turn the slower one.
    chances = np.repeat([[0.1, 0.7], [0.4, 0.4], [0.6, 0.1], [0.1, 0.1]], _PAUSES // 4, axis=0)
    files = {
        "testbench.v": render(
            "stream_testbench.v.j2", __package__, stream=stream, **counts
        ).encode(),
        "beats.hex": beats,
        "answers.hex": answers,
        "pauses.hex": to_hex(rng.random(chances.shape) < chances, [1, 1]),
    }
    return Testbench(files, counts["rows"])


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
    answers, word, core = np.c_[evaluator.answers(sums)], stream.word_width, stream.core
    # The word is filled up with copies of out_data's top bit. An error has only its own top bit.
    fill = -(answers[:, -1] >> circuit.output_widths[-1] - 1 & core.signed_output)
    data = np.column_stack([answers, fill, fill, sums[:, : core.score_count]]).astype(np.int64)
    data[short] = 0
    data[short, answers.shape[1] + 1] = 1
    widths = [*circuit.output_widths, word - core.out_width - 1, 1, *[word] * core.score_count]
    return to_hex(np.column_stack([data, last, short]), [*widths, 1, 1])
