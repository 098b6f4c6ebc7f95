"""Random designs for streams: in Python, in C, in Verilog and in the proof."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from stream_support import network_plans, random_frames, random_network, run_plainly
from support import lint, model_of, need, refusal, slow

from fanin import synthesise, verify
from fanin._util.workers import ONE_THREAD
from fanin.circuit import graph
from fanin.circuit.evaluate import Evaluator
from fanin.codegen.c.writer import write_c
from fanin.codegen.interface import Style
from fanin.data.rows import Rows
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.models.lut.streams.planes import Planes
from fanin.proof.cells import UndecidedError
from fanin.proof.independence import check_independence

few = settings(max_examples=8, phases=[Phase.generate])

DRIVER = r"""
#include <stdio.h>
#include "model.c"
int main(void)
{
    static fanin_state_t state;
    fanin_word_t words[FANIN_WORDS];
    fanin_sum_t sums[FANIN_SUMS];
    fanin_answer_t answer;
    for (long first, word; scanf("%ld", &first) == 1;) {
        for (int i = 0; i < FANIN_WORDS && scanf("%ld", &word) == 1; i++)
            words[i] = (fanin_word_t)word;
        if (first) fanin_start(&state);
        if (!fanin_step(&state, words, &answer)) continue;
        fanin_sums(&state, sums);
        printf("%ld", (long)answer);
        for (int i = 0; i < FANIN_SUMS; i++) printf(" %ld", (long)sums[i]);
        printf("\n");
    }
    return 0;
}
"""


def as_recording(circuit, frames):
    """The samples, the first ones among them, and the sums that are due."""
    samples, evaluator = frames.reshape(-1, len(circuit.inputs)), Evaluator(circuit)
    firsts = (
        np.arange(len(samples)) % (len(samples) if circuit.framing.hop else circuit.framing.samples)
        == 0
    )
    return (
        samples,
        firsts,
        evaluator.sums_along(samples) if circuit.framing.hop else evaluator.sums(frames),
    )


def write(network, folder, **style):
    need("yosys", "iverilog")
    fitted = Fitted(model_of(network.circuit(), network.menu.family.name))
    return ModelFolder(folder).hand_over(fitted, Style(**style))


@settings(few, max_examples=20)
@given(network_plans())
def test_python_equals_a_plain_machine_whatever_that_held_before(plan):
    network = random_network(**plan)
    circuit = network.circuit()
    samples, firsts, sums = as_recording(circuit, random_frames(circuit, 3))
    values = run_plainly(circuit, samples, firsts)
    assert np.array_equal(values[values[:, circuit.framing.due] > 0][:, circuit.sums], sums)
    check_independence(circuit)


@few
@given(network_plans())
@example({"shape": (800,), "channels": 1, "seed": 208})
def test_a_window_scores_as_a_frame_does_and_as_training_thinks(plan):
    network = random_network(**plan)
    circuit, menu = (
        replace(
            network, classes=0, tables=network.tables.of_unit(0), bias=network.bias[:1]
        ).circuit(),
        network.menu,
    )
    frames, tables = random_frames(circuit, 3), network.tables.of_unit(0)
    sums = Evaluator(circuit).sums(frames)[:, 0]
    if hop := circuit.framing.hop:
        samples, size = frames.reshape(-1, len(circuit.inputs)), circuit.framing.samples
        windows = [samples[i : i + size].ravel() for i in range(0, len(samples) - size + 1, hop)]
        assert np.array_equal(
            Evaluator(circuit).sums_along(samples), Evaluator(circuit).sums(np.array(windows))
        )
    if menu.stride > 1:
        frames = frames.reshape(3, *menu.whole_shape, -1)[:, ::2, ::2].reshape(3, -1)
    planes = Planes.of(Rows(frames, sums, np.ones(3)), menu, tables.pins.ravel(), ONE_THREAD)
    assert np.array_equal((1 << tables.shift) @ planes.votes(tables) + round(network.bias[0]), sums)


@few
@given(network_plans())
def test_c_equals_python(plan):
    network = random_network(**plan)
    need("gcc")
    circuit = network.circuit()
    samples, firsts, sums = as_recording(circuit, random_frames(circuit, 3))
    strict = "-std=c99 -pedantic -Wall -Wextra -Werror -Wconversion -Wshadow -fsanitize=undefined"
    with TemporaryDirectory() as name:
        Path(name, "model.c").write_text(write_c(model_of(circuit)))
        Path(name, "main.c").write_text(DRIVER)
        subprocess.run(["gcc", *strict.split(), "main.c", "-o", "main"], cwd=name, check=True)
        text = " ".join(map(str, np.c_[firsts, samples].ravel()))
        done = subprocess.run([f"{name}/main"], input=text, capture_output=True, text=True)
    assert not done.stderr
    printed = np.array([line.split() for line in done.stdout.splitlines()], int)
    assert np.array_equal(printed, np.c_[Evaluator(circuit).answers(sums), sums])


@few
@given(network_plans(("xc7", "ecp5", "ice40", "gowin", "xcup", "lut5")))
def test_the_verilog_is_proved_and_simulated(plan):
    network = random_network(**plan)
    with TemporaryDirectory() as name:
        write(
            network,
            Path(name),
            axi=True,
            scores=network.classes == 3,
            levels=1 + network.classes % 3,
        )
        checked = verify(name, vectors=20)
        assert checked.proof and checked.stream_rows, checked.unproved
        lint(Path(name))


def test_the_vhdl_is_simulated(tmp_path):
    need("ghdl")
    write(random_network((9, 13)), tmp_path, vhdl=True)
    assert verify(tmp_path, vectors=20).vhdl


@slow
@pytest.mark.parametrize("family", ["xc7", "ecp5", "ice40", "gowin"])
def test_synthesis_takes_the_reported_area_and_is_proved(family, tmp_path):
    report = write(random_network((9, 13), family=family), tmp_path)
    result = synthesise(tmp_path)
    assert result.luts <= report.luts <= result.luts + 2 and result.netlist_check.proof


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    write(random_network((9, 13)), folder := tmp_path_factory.mktemp("sound"))
    return folder


@pytest.mark.parametrize(
    ("part", "pattern", "fault"),
    [
        ("tables", r"(ENTRIES\(64'h\w{9})(\w)", lambda m: m[1] + f"{int(m[2], 16) ^ 1:x}"),
        ("taps", r"if \(timing[^)]*\) ", ""),
        ("cells", r"line\[(\d+)\];", lambda m: f"line[{int(m[1]) - 1}];"),
        ("accumulators", r"'d(\d+);", lambda m: f"'d{int(m[1]) ^ 1};"),
        ("control", r"if \(bits_stage0\[\d+\]\)", "if (1'b0)"),
    ],
    ids=["an entry", "an enable", "a tap", "a bias", "a reset"],
)
def test_the_proof_alone_refuses_a_fault(sound, tmp_path, monkeypatch, part, pattern, fault):
    path = shutil.copytree(sound, tmp_path / "d") / f"rtl/fanin_top_{part}.v"
    text, count = re.subn(pattern, fault, path.read_text(), count=1)
    path.write_text(text)
    monkeypatch.setattr(ModelFolder, "_simulate", lambda _, checked, *__: checked)
    assert count and "Do not use it" in refusal("verify", tmp_path / "d")


def test_a_model_that_reads_the_frame_before_is_not_proved():
    circuit = random_network((40,)).circuit()
    tap = max(i for i, node in enumerate(circuit.nodes) if isinstance(node, graph.Delay))
    nodes = [
        *circuit.nodes[:tap],
        graph.Delay(circuit.nodes[tap].source, 30),
        *circuit.nodes[tap + 1 :],
    ]
    with pytest.raises(UndecidedError, match="the frame before"):
        check_independence(graph.Circuit(tuple(nodes), circuit.outputs, circuit.framing))
