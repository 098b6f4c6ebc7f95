"""`--vhdl`. Random circuits go through GHDL in test_equivalence.py."""

import json
import re
import subprocess

import pytest
from support import need, refusal, run_ok

from fanin.tools import programs


@pytest.fixture
def design(built, tmp_path):
    need("iverilog", "ghdl")
    run_ok("export", built, "--vhdl", "--scores", "--name", "Plant", "--no-verify", "-o", tmp_path)
    return tmp_path


def test_it_is_simulated_and_a_fault_fails(design):
    assert "VHDL's answers in GHDL" in " ".join(run_ok("verify", design).stdout.split())
    assert "VHDL simulated" in (design / "report.html").read_text()
    path = design / "vhdl/Plant_top.vhd"
    path.write_text(re.sub(r"y\(0\) <= entry", "y(0) <= not entry", path.read_text()))
    assert "The VHDL in" in refusal("verify", design)


def test_it_is_vhdl_93_and_gives_a_synthesiser_the_primitives(design):
    command = ["ghdl", "--synth", "--std=93", "vhdl/Plant_top.vhd", "-e", "Plant_top"]
    done = subprocess.run(command, cwd=design, capture_output=True, text=True)
    assert done.returncode == 0 and "unknown pragma" not in done.stderr
    assert "lut6_2" in done.stdout.lower() and "carry4" in done.stdout.lower()


def test_without_ghdl_it_says_so(design, monkeypatch):
    find = programs.find
    monkeypatch.setattr(programs, "find", lambda name: None if name == "ghdl" else find(name))
    assert "Get GHDL" in run_ok("verify", design).stdout
    assert not json.loads((design / "report.json").read_text())["verification"]["vhdl"]


def test_writing_again_without_it_leaves_none_behind(design):
    run_ok("export", design, "--no-verify", "-o", design)
    assert not (design / "vhdl").exists()


@pytest.mark.parametrize("name", ["a__b", "a_"])
def test_names_that_vhdl_forbids(built, tmp_path, name):
    assert "underscore" in refusal("export", built, "--vhdl", "--name", name, "-o", tmp_path)
