"""Random and awkward circuits, through every form that a circuit takes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import circuits, lint, model_of, need, random_words, reference

from fanin.circuit.graph import Argmax, AtLeast, Bit, Circuit, Input, Sum, Table
from fanin.circuit.model_file import load_model
from fanin.codegen.interface import Interface, Style
from fanin.codegen.verilog.testbench import from_hex, make_testbench, to_hex
from fanin.codegen.vhdl.writer import vhdl_testbench
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.design.vectors import checking_rows, stack
from fanin.targets.families import FAMILIES
from fanin.tools.simulators import simulate, simulate_vhdl


def check_everywhere(circuit, folder, family, levels, scores):
    need("iverilog", "ghdl")
    words = stack(checking_rows(circuit, random_words(circuit, 5), 100))[-400:]
    style = Style(levels=levels, scores=scores and circuit.classifies, vhdl=True)
    report = ModelFolder(folder).hand_over(Fitted(model_of(circuit, family)), style).to_json()
    loaded = load_model(folder)
    assert loaded.circuit == circuit
    sums, answers = reference(circuit, words)
    assert np.array_equal(loaded.evaluator.sums(words), sums)
    assert np.array_equal(loaded.predict_words(words), answers)
    design = Interface.of(
        circuit, report["top"], report["latency"], report["sums_stage"], style.scores
    )
    bench = make_testbench(circuit, design, words)
    outcome = simulate(ModelFolder(folder).rtl(), bench, "icarus")
    assert outcome.passed, outcome.details
    vhdl = {"top.vhd": (folder / "vhdl/fanin_top.vhd").read_bytes()}
    outcome = simulate_vhdl(vhdl, vhdl_testbench(circuit, design, bench))
    assert outcome.passed, outcome.details
    lint(folder)


@settings(max_examples=20)
@given(circuits(), st.sampled_from(list(FAMILIES)), st.integers(0, 4), st.booleans())
def test_reference_evaluator_file_icarus_and_ghdl_agree(circuit, family, levels, scores):
    with TemporaryDirectory() as folder:
        check_everywhere(circuit, Path(folder), family, levels, scores)


AWKWARD = {
    "constant answer": (Input(3), Sum((), (), 5)),
    "constant tables": (Input(2), Bit(0, 0), Table((1,), 0), Table((1,), 3), Sum((2, 3), (1, 2))),
    "one input bit": (Input(1), Bit(0, 0), Sum((1,), (1,))),
    "one inverter": (Input(1), Bit(0, 0), Table((1,), 1), Sum((2,), (1,), -1)),
    "unused inputs": (Input(9), Input(4, True), AtLeast(1, -3), Sum((2,), (7,))),
    "two classes": (Input(2), Bit(0, 1), Sum((), ()), Sum((1,), (1,)), Argmax((2, 3))),
    "constant winner": (Input(2), Bit(0, 1), Sum((), (), 9), Sum((1,), (1,)), Argmax((2, 3))),
    "every table on": (
        Input(40),
        *(Bit(0, i) for i in range(40)),
        Sum(tuple(range(1, 41)), (1,) * 40),
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("choices", [("xc7", 2, False), ("ecp5", 0, True)], ids=str)
def test_awkward_circuits(name, choices, tmp_path):
    check_everywhere(Circuit(AWKWARD[name]), tmp_path, *choices)


@given(circuits())
def test_words_survive_hex(circuit):
    words = random_words(circuit, 9)
    text = to_hex(words, [word.width for word in circuit.inputs])
    assert np.array_equal(from_hex(text, circuit), words)


def test_vectors_hold_each_threshold_its_neighbours_and_the_extremes():
    circuit = Circuit((Input(20, True), AtLeast(0, -77), AtLeast(0, 5000), Sum((1, 2), (1, 1))))
    values = set(stack(checking_rows(circuit, np.zeros((0, 1)), 0)).ravel())
    assert values >= {-78, -77, -76, 4999, 5000, 5001, -(2**19), 2**19 - 1}
