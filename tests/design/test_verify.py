import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import lint, need, refusal, run_ok, slow

from fanin import FaninError, TableClassifier, verify
from fanin.tools import programs


@pytest.fixture
def design(built, tmp_path):
    need("iverilog")
    return shutil.copytree(built, tmp_path / "design")


def plant(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def test_a_sound_design_passes_and_lints(design, plants_csv):
    checked = verify(design, data=plants_csv, vectors=200)
    assert checked.rows["real"] == 300 and min(checked.rows.values()) > 0
    lint(design)


@slow
def test_verilator_passes_it_too_and_catches_a_fault(design, without_yosys):
    need("verilator", "make", "g++")
    assert "Verilator" in verify(design, simulator="verilator").simulator
    plant(design / "rtl/fanin_top_argmax.v", r"out_data = ", "out_data = ~")
    with pytest.raises(FaninError, match="does not match"):
        verify(design, simulator="verilator")


@pytest.mark.parametrize(
    ("file", "pattern", "replacement"),
    [
        ("fanin_top_tables.v", r"\.ENTRIES\(", ".ENTRIES(~"),
        ("fanin_top.v", r"if \(rst\)", "if (rst && valid[0] !== 1'b1)"),
        ("fanin_top.v", r", in_valid\}", ", 1'b1}"),
        ("fanin_top.v", r"out_valid = valid\[\d+\]", "out_valid = 1'b0"),
        ("fanin_top_argmax.v", r"out_data = [^;]*", "out_data = 2'bxx"),
        # The argmax still gets the right sum, so no answer changes.
        (
            "fanin_top.v",
            r"(?s)(  fanin_top_counters .*?)\.sum1\(sum1\)(.*?)\.sum1\(sum1\)",
            r"wire [31:0] right; assign sum1 = right ^ 1'b1;\n\1.sum1(right)\2.sum1(right)",
        ),
        ("fanin_top.v", r"endmodule", "initial #20 $finish;\nendmodule"),
    ],
    ids=["table", "reset", "gaps", "silence", "unknown", "sum only", "early end"],
)
@pytest.mark.parametrize("alone", [False, True], ids=["proof first", "simulation alone"])
def test_a_planted_fault_fails(design, file, pattern, replacement, alone, request):
    if alone:
        request.getfixturevalue("without_yosys")
    plant(design / "rtl" / file, pattern, replacement)
    assert "does not match" in refusal("verify", design)


@pytest.fixture
def without_yosys(monkeypatch):
    find = programs.find
    monkeypatch.setattr(programs, "find", lambda name: None if "yosys" in name else find(name))


def test_without_yosys_it_says_so_and_simulates(design, without_yosys):
    said = " ".join(run_ok("verify", design).stdout.split())
    assert "no mismatch in Icarus" in said and "Not proved Yosys is not installed" in said
    assert "proof" not in json.loads((design / "report.json").read_text())
    plant(design / "rtl/fanin_top_tables.v", r"\.ENTRIES\(", ".ENTRIES(~")
    assert "In Icarus" in refusal("verify", design)


def test_without_a_simulator_the_proof_stands_alone(design, monkeypatch):
    need("yosys")
    find = programs.find
    monkeypatch.setattr(programs, "find", lambda name: find(name) if "yosys" in name else None)
    said = run_ok("verify", design).stdout
    assert "Proved" in said and "not simulated" in said
    assert "Not simulated" in (design / "report.html").read_text()


def test_verilog_that_does_not_compile_is_reported_with_the_log(design):
    plant(design / "rtl/fanin_top.v", "endmodule", "oops endmodule")
    assert "fanin_top.v" in refusal("verify", design)


@pytest.mark.parametrize("wrapper", [False, True])
def test_inputs_that_are_set_before_time_0_give_an_answer(tmp_path, wrapper):
    need("iverilog")
    x = np.random.default_rng(0).integers(256, size=(400, 12))
    model = TableClassifier(150, effort="quick", random_state=0).fit(x, x.sum(axis=1) % 3)
    report = model.write_design(tmp_path / "design", levels=0)
    ports = [named["port"] for named in report["named_ports"]["inputs"]] if wrapper else ["in_data"]
    wider = f"#(.{ports[0].upper()}_WIDTH(12))" if wrapper else ""
    (tmp_path / "bench.v").write_text(
        f"module bench; reg [95:0] zero = 0; wire [1:0] y; fanin_top{'_ports' * wrapper} {wider} u "
        f"({', '.join(f'.{port}(zero)' for port in ports)}, .out_data(y));"
        'initial #1 $display("%0d", y); endmodule'
    )
    command = "iverilog -g2012 -s bench -o bench bench.v design/rtl/*.v && vvp bench"
    said = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
    assert said.split() == [str(model.predict(0 * x[:1])[0])]


@pytest.mark.parametrize("edit", [{"recall": []}, {"accuracy": float("nan")}, {"rows": 7}])
def test_edited_scores_stop_neither_verify_nor_export(design, tmp_path, edit):
    report = json.loads((design / "report.json").read_text())
    report["held_out"] |= edit
    (design / "report.json").write_text(json.dumps(report))
    run_ok("verify", design)
    said = run_ok("export", design, "-o", tmp_path / "again", "--no-verify").output
    assert ("Held out" in said) == ("rows" in edit)


def test_a_report_that_misstates_the_port_fails(design):
    report = json.loads((design / "report.json").read_text())
    report["inputs"][0]["frac_bits"] += 1
    (design / "report.json").write_text(json.dumps(report))
    assert "different ports" in refusal("verify", design)


@pytest.mark.parametrize("damage", [None, "flip", "delete"])
def test_the_delivered_testbench_runs_alone_and_can_fail(design, damage):
    expected = design / "sim/expected.hex"
    if damage == "flip":
        lines = expected.read_text().split()
        lines[100:110] = [f"{int(line, 16) ^ 1:x}" for line in lines[100:110]]
        expected.write_text("\n".join(lines))
    elif damage == "delete":
        expected.unlink()
    script = (design / "sim/testbench.v").read_text().splitlines()[1].removeprefix("//")
    assert "-s testbench" in script
    done = subprocess.run(script, shell=True, cwd=design / "sim", capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith("FAIL" if damage else "PASS")


def test_without_a_simulator_build_says_so_and_verify_fails(plants_csv, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "find", lambda program: None)
    said = " ".join(run_ok("build", plants_csv, "--luts", 40, "-o", tmp_path).stdout.split())
    assert "not simulated" in said and "apt-get install iverilog" in said
    assert "verification" not in json.loads((tmp_path / "report.json").read_text())
    assert "apt-get install iverilog" in refusal("verify", tmp_path)
    assert "apt-get install yosys" in refusal("synth", tmp_path)


def test_a_tool_that_hangs_is_stopped_and_its_log_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(FaninError, match=r"(?s)was stopped.*last words"):
        programs.run(["sh", "-c", "echo last words; sleep 60 & wait"], tmp_path)
