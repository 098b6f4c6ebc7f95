"""The options that shape a design, and `fanin export`."""

import json
import shutil
import subprocess

import pandas as pd
import pytest
from support import lint, need, refusal, run_ok, snapshot

import fanin
from fanin.design import fitted

AWKWARD = ["module", "a b", "*/", "<script>", "=1+1", "温度", "Case", "case", "end\\", "`define"]


def report_of(design):
    return json.loads((design / "report.json").read_text())


def test_export_changes_the_form_and_keeps_the_model(built, tmp_path):
    need("iverilog")
    options = ["--levels", 0, "--scores", "--name", "plant", "--axi-width", 16]
    run_ok("export", built, "-o", tmp_path, *options)
    old, new = report_of(built), report_of(tmp_path)
    assert (new["top"], new["latency"], new["flip_flops"]) == ("plant_top", 0, 0)
    assert all(new[key] == old[key] for key in ("luts", "held_out", "budget", "inputs"))
    assert new["verification"]["stream_rows"] > 0
    assert new["ports"][-1]["width"] == 3 * new["scores"]["width"]
    assert (tmp_path / "model.npz").read_bytes() == (built / "model.npz").read_bytes()
    lint(tmp_path)


def test_export_with_no_options_gives_what_build_gave(built, tmp_path):
    run_ok("export", built, "-o", tmp_path, "--no-verify")
    assert snapshot(tmp_path) == snapshot(built)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("fanin_top_argmax.v", " out_scores = ", " out_scores = 1'b1 ^ "),
        ("fanin_top_axis.v", ".in_data(", ".in_data(~"),
    ],
)
def test_a_fault_in_the_scores_or_the_wrapper_fails_and_is_struck_from_the_report(
    built, tmp_path, file, old, new
):
    need("iverilog")
    run_ok("export", built, "-o", tmp_path, "--scores", "--axi")
    assert "Icarus" in (tmp_path / "report.html").read_text()
    path = tmp_path / "rtl" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert "does not match" in refusal("verify", tmp_path)
    assert "verification" not in report_of(tmp_path)
    assert "Icarus" not in (tmp_path / "report.html").read_text()


def test_two_designs_live_in_one_project(built, noisy_csv, tmp_path):
    need("iverilog")
    run_ok("export", built, "-o", tmp_path / "a", "--name", "a", "--axi", "--no-verify")
    options = ["--luts", 60, "--name", "a_top", "--axi", "--no-verify"]
    run_ok("build", noisy_csv, *options, "-o", tmp_path / "b")
    sources = list(tmp_path.glob("*/rtl/*.v"))
    assert len({path.name for path in sources}) == len(sources)
    subprocess.run(["iverilog", "-o", tmp_path / "both", *sources], check=True)


def test_awkward_names_give_valid_verilog_c_and_html(tmp_path):
    need("iverilog", "gcc")
    columns = {name: [(row * k) % 7 for row in range(200)] for k, name in enumerate(AWKWARD, 1)}
    frame = pd.DataFrame(columns).assign(**{"</td>": (AWKWARD * 20)})
    frame.to_csv(tmp_path / "odd.csv", index=False)
    design = tmp_path / "design"
    run_ok("build", tmp_path / "odd.csv", "--label", "</td>", "--luts", 150, "--axi", "-o", design)
    assert [field["name"] for field in report_of(design)["inputs"]] == AWKWARD
    lint(design)
    assert "<script" not in (design / "report.html").read_text()
    run_ok("export", design, "--c", tmp_path / "odd.c")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    subprocess.run(["gcc", *flags, tmp_path / "odd.c"], check=True)


def test_export_replaces_its_own_c_file_and_no_other(built, tmp_path):
    run_ok("export", built, "--c", tmp_path / "model.c")
    fanin.load(built).write_c(tmp_path / "model.c", name="plant")
    assert "plant_predict" in (tmp_path / "model.c").read_text()
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    assert "not written by fanin" in refusal("export", built, "--c", tmp_path / "main.c")
    assert (tmp_path / "main.c").read_text().startswith("int main")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "1st"], "letter first"),
        (["--name", "a;b"], "letter first"),
        (["--levels", -1], "from 0 up"),
        (["--axi-width", 12], "multiple of 8"),
        (["--axi-width", 8192], "4,096"),
        (["--fan-in", 7], "2 to 6"),
        (["--fan-in", 6, "--family", "ecp5"], "have 4 inputs"),
        (["--scores", "--label", "height"], "Scores are for classes"),
    ],
)
def test_bad_options_are_refused_before_training(plants_csv, tmp_path, options, message):
    assert message in refusal("build", plants_csv, *options, "-o", tmp_path / "design")
    assert not (tmp_path / "design").exists()


def test_verify_leaves_an_edited_report_alone(built, tmp_path):
    need("iverilog")
    design = shutil.copytree(built, tmp_path / "design")
    (design / "report.html").write_text("my notes")
    before = snapshot(design)
    run_ok("verify", design)
    assert snapshot(design) == before


@pytest.mark.parametrize("options", [["--luts", 90], ["--model", "network", "--hidden", 2]])
def test_a_build_maps_its_circuit_once(plants_csv, tmp_path, monkeypatch, options):
    calls, lower = [], fitted.lower
    monkeypatch.setattr(fitted, "lower", lambda *given: calls.append(given) or lower(*given))
    run_ok("build", plants_csv, *options, "--no-verify", "-o", tmp_path)
    assert len(calls) == 1
