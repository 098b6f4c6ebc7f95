"""The AXI4-Stream wrapper: on a bus model, under its own testbench, and through the tools."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from cocotb_tools.runner import get_runner
from support import lint, need, random_words

from fanin._util.errors import FaninError
from fanin.circuit.graph import Argmax, Bit, Circuit, Input, Sum
from fanin.codegen.axi_stream.testbench import make_stream_bench
from fanin.codegen.axi_stream.wrapper import AxiStream
from fanin.codegen.interface import Interface
from fanin.codegen.verilog.writer import write_verilog
from fanin.mapping.lower import lower
from fanin.mapping.pipeline import Registers, place_registers
from fanin.targets.families import family_named
from fanin.tools.simulators import simulate

# A prime, so that the remainder depends on every bit of a row and on its place.
MODULUS = 1_000_000_000_000_037


def core_of(in_width, latency, out_width=7, scores=(0, 1, False), signed=False):
    return Interface("sum_top", in_width, out_width, latency, 0, *scores, signed)


SHAPES = {
    "a row a beat": AxiStream(core_of(21, 3)),
    "a row a beat, combinational": AxiStream(core_of(16, 0, out_width=1)),
    "a row a beat, deep, signed scores": AxiStream(core_of(9, 14, 2, (3, 9, True))),
    "a bus wider than the row": AxiStream(core_of(12, 1, 2, (4, 8, True)), 32),
    "two beats, combinational, regression": AxiStream(core_of(16, 0, 16, signed=True), 8),
    "three beats, deep, scores": AxiStream(core_of(35, 11, 2, (4, 8, False)), 16),
    "five beats, latency 1, regression": AxiStream(core_of(33, 1, 35, signed=True), 8),
    "784 bytes on 32 bits": AxiStream(core_of(784 * 8, 6), 32),
}
each_shape = pytest.mark.parametrize("stream", SHAPES.values(), ids=SHAPES)


def write_with_stand_in(stream, folder):
    """The wrapper, around a core that shows any misplaced bit. A trained one ignores many."""
    core = stream.core
    scores = core.score_count * core.score_width
    width, latency = core.out_width + scores, core.latency
    stand_in = f"""
    /* verilator lint_off WIDTH */
    /* verilator lint_off UNUSED */
    module sum_top (
        input clk, rst, in_valid, input [{core.in_width - 1}:0] in_data,
        {f"output [{scores - 1}:0] out_scores," if scores else ""}
        output out_valid, output [{core.out_width - 1}:0] out_data
    );
      reg [{width - 1}:0] result;
      always @(in_valid, in_data)
        if (in_valid) result = in_data % 64'd{MODULUS};
        else result = {width}'bx;
      reg [{(latency + 1) * (width + 1) - 1}:0] held;
      wire [{(latency + 1) * (width + 1) - 1}:0] stages = {{held, in_valid, result}};
      always @(posedge clk) held <= rst ? 0 : stages;
      assign {{out_valid, {"out_scores," if scores else ""} out_data}} =
          stages >> {latency * (width + 1)};
    endmodule\n"""
    (folder / "rtl").mkdir()
    for name, text in (stream.verilog() | {"sum_top.v": stand_in}).items():
        (folder / "rtl" / name).write_text(text)
    return sorted(folder.glob("rtl/*.v"))


@each_shape
def test_on_a_bus_model(stream, tmp_path, monkeypatch):
    need("iverilog")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    sources = write_with_stand_in(stream, tmp_path)
    runner.build(
        sources=sources, hdl_toplevel=stream.top, build_dir=tmp_path, timescale=("1ns", "1ns")
    )
    case = {"core": asdict(stream.core), "stream": stream.describe(), "modulus": MODULUS}
    environment = {
        "STREAM_CASE": json.dumps(case),
        "COCOTB_LOG_LEVEL": "WARNING",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    results = runner.test("stream_cocotb", stream.top, seed=1, extra_env=environment)
    passed = [
        test
        for test in ElementTree.parse(results).iter("testcase")
        if not {"failure", "error", "skipped"} & {child.tag for child in test}
    ]
    assert len(passed) == (3 if stream.beats == 1 else 4)


@each_shape
def test_lint_is_clean(stream, tmp_path):
    write_with_stand_in(stream, tmp_path)
    lint(tmp_path)


def design_of(columns=3, classes=3, levels=2, scores=False, beat_width=8, family="xc7"):
    """A real core that reads bits from all over the row: its wrapper, Verilog and testbench."""
    rng = np.random.default_rng(0)
    bits = [Bit(int(rng.integers(columns)), int(rng.integers(8))) for _ in range(24)]
    first = columns + len(bits)
    groups = np.arange(columns, first).reshape(classes, -1).tolist()
    sums = [Sum(tuple(group), (3,) * len(group), -14) for group in groups]
    last = [Argmax(tuple(range(first, first + classes)))] if classes > 1 else []
    circuit = Circuit((*[Input(8, False)] * columns, *bits, *sums, *last))
    netlist = lower(circuit, family_named(family), ["x"] * columns)
    pipeline = place_registers(netlist, family_named(family), Registers(levels, scores))
    core = Interface.of(circuit, "real_top", pipeline.latency, pipeline.sums_stage, scores)
    stream = AxiStream(core, beat_width)
    rtl = write_verilog(pipeline, core) | stream.verilog()
    bench = make_stream_bench(stream, circuit, random_words(circuit, 300))
    return stream, {name: text.encode() for name, text in rtl.items()}, bench


@pytest.mark.parametrize(
    "options",
    [
        {"beat_width": None, "levels": 0},
        {"beat_width": None, "levels": 1, "scores": True},
        {"beat_width": 16, "levels": 0, "scores": True},
        {"classes": 1},
        {"columns": 784},
    ],
    ids=str,
)
def test_the_bench_passes_a_sound_wrapper(options):
    need("iverilog")
    _, rtl, bench = design_of(**options)
    outcome = simulate(rtl, bench, "icarus")
    assert outcome.passed, outcome.details


def test_the_bench_runs_in_verilator():
    need("verilator", "make", "g++")
    _, rtl, bench = design_of(scores=True)
    outcome = simulate(rtl, bench, "verilator")
    assert outcome.passed, outcome.details


@pytest.mark.parametrize(
    ("sound", "faulty", "complaint"),
    [
        ("ALL_FREE = DEPTH - 1", "ALL_FREE = DEPTH", ""),
        ("ALL_FREE = DEPTH - 1", "ALL_FREE = 0", "stalls for no reason"),
        ("{s_axis_tdata, slots}", "{slots, s_axis_tdata}", "the answer is wrong"),
        ("beat_taken = s_axis_tvalid &&", "beat_taken =", ""),
        ("(due[BEATS-1] || s_axis_tlast)", "due[BEATS-1]", ""),
        ("= last[LATENCY]", "= last[LATENCY-1]", "the answer is wrong"),
        ("cut_short = !due[BEATS-1]", "cut_short = 0", "the answer is wrong"),
        ("aresetn && !queue_empty", "aresetn && !queue_empty && m_axis_tready", "at once"),
        ("aresetn && !queue_empty", "!queue_empty", "high in reset"),
        (
            "assign m_axis_tvalid = aresetn",
            "reg asked = 0; always @(posedge aclk) asked <= m_axis_tready;"
            "assign m_axis_tvalid = aresetn && asked",
            "withdrawn",
        ),
        ("!credit[SIGN];", "(!credit[SIGN] || answer_taken);", "at once"),
        ("if (rst || row_ends) due", "if ($time < 2 || row_ends) due", ""),
        ("if (rst) credit", "if (0) credit", "unknown"),
    ],
)
def test_the_bench_fails_a_planted_fault(sound, faulty, complaint):
    need("iverilog")
    stream, rtl, bench = design_of(levels=1)
    text = rtl[f"{stream.top}.v"].decode()
    assert text.count(sound) == 1
    rtl[f"{stream.top}.v"] = text.replace(sound, faulty).encode()
    outcome = simulate(rtl, bench, "icarus")
    assert not outcome.passed and "FAIL" in outcome.details and complaint in outcome.details


@pytest.mark.parametrize("family", ["xc7", "ecp5", "ice40"])
def test_synthesis_keeps_only_the_bits_that_the_core_reads(family, tmp_path):
    need("yosys")
    stream, rtl, _ = design_of(columns=100, beat_width=32, family=family)
    command = family_named(family).synthesis + " -nosrl" * (family == "xc7")
    for name, text in rtl.items():
        (tmp_path / name).write_bytes(text)
    # The core reads 24 of the 800 bits.
    script = f"{command} -top {stream.top}; select -assert-max 250 {stream.top}/t:*F[DF]*"
    script += f" {stream.top}/t:FD*; select -assert-none t:*RAM* t:*LATCH* t:LD*"
    done = subprocess.run(["yosys", "-q", "-p", script, *rtl], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"_axis" not in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("core", "bits"),
    [
        (core_of(8, 1, 7), 8),
        (core_of(8, 1, 8), 16),
        (core_of(8, 1, 15, signed=True), 16),
        (core_of(8, 1, 16, signed=True), 32),
        (core_of(8, 1, 2, (3, 8, True)), 8),
        (core_of(8, 1, 2, (3, 8, False)), 16),
    ],
)
def test_words_leave_room_for_the_error_value(core, bits):
    described = AxiStream(core).describe()
    assert (described["word_width"], described["error_value"]) == (bits, -(2 ** (bits - 1)))


@pytest.mark.parametrize("width", [0, -8, 12, 8.0, "8", True, 1 << 30])
def test_a_bad_width_is_refused(width):
    with pytest.raises(FaninError, match="The stream's width"):
        AxiStream(core_of(16, 1), width)
