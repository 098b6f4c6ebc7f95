import csv
import errno
import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import lint, need, refusal, run_ok, snapshot

import fanin

QUICK = "--luts", 60, "--effort", "quick", "--no-verify"


def answers(*arguments):
    return [row[0] for row in csv.reader(io.StringIO(run_ok("predict", *arguments).stdout))]


def test_help_imports_no_numpy():
    for command in ([], ["build"]):
        arguments = [sys.executable, "-X", "importtime", "-m", "fanin", *command, "--help"]
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert "Usage" in done.stdout and "click" in done.stderr and "numpy" not in done.stderr


def test_build_verifies_and_sums_up(plants_csv, tmp_path):
    need("iverilog")
    said = run_ok("build", plants_csv, "--test", plants_csv, "--luts", 90, "-o", tmp_path).stdout
    for text in (
        "Held out",
        "Test",
        "fern=",
        "encoder",
        "counters",
        "argmax",
        "clocks",
        "no mismatch",
    ):
        assert text in said
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["classes"] == ["fern", "moss", "tree"] and report["test"]["accuracy"] > 0.97
    assert [field["name"] for field in report["inputs"]] == ["height", "depth", "soil", "water"]
    assert sum(report["luts_by_part"].values()) == report["luts"] <= 90
    assert report["verification"]["rows"]["real"] == 300


def test_output_is_byte_stable_and_test_rows_steer_nothing(built, plants_csv, tmp_path):
    run_ok(
        "build",
        plants_csv,
        "--test",
        plants_csv,
        "--luts",
        90,
        "--no-verify",
        "--jobs",
        1,
        "-o",
        tmp_path,
    )
    ours, theirs = snapshot(tmp_path), snapshot(built)
    assert {name for name in theirs if ours[name] != theirs[name]} == {
        "report.json",
        "report.html",
        ".fanin-files.json",
    }


def test_the_library_trains_the_same_circuit(built, plants):
    model = fanin.TableClassifier(90, random_state=0).fit(
        plants.drop(columns="label"), plants.label
    )
    assert model.model_.circuit == fanin.load(built).model_.circuit


@pytest.mark.parametrize("label", ["label", "height"])
def test_report_json_is_enough_to_drive_the_hardware(label, plants, plants_csv, tmp_path):
    """Pack rows by the report alone, and simulate them in a testbench of our own."""
    need("iverilog")
    run_ok("build", plants_csv, "--label", label, "--format", "depth=s12.3", *QUICK, "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    steps = []
    for row in plants.to_dict("records"):
        packed = 0
        for field in report["inputs"]:
            value = row[field["name"]]
            if pd.isna(value):
                word, packed = -1, packed | 1 << field["missing_bit"]
            elif "categories" in field:
                word = field["categories"].index(value)
            else:
                word = int(np.floor(value * 2 ** field["frac_bits"]))
            packed |= word % 2 ** field["width"] << field["lsb"]
        steps.append(f"tick(0, 1, 200'h{packed:x});")
    shown = "y" if "classes" in report else "$signed(y)"
    (tmp_path / "own.v").write_text(f"""module own;
      reg clk = 0, rst, v;
      reg [{report["in_width"] - 1}:0] x;
      wire ok;
      wire [{report["out_width"] - 1}:0] y;
      {report["top"]} dut(
        .clk(clk), .rst(rst), .in_valid(v), .in_data(x), .out_valid(ok), .out_data(y));
      task tick(input r, input valid, input [199:0] data); begin
        rst = r; v = valid; x = data; #1 clk = 1; #1 clk = 0; if (ok) $display("%0d", {shown});
      end endtask
      initial begin
        tick(1, 0, 0); {" ".join(steps)}
        repeat ({report["latency"] - 1}) tick(0, 0, 0);
      end
    endmodule""")
    script = "iverilog -o own own.v rtl/*.v && vvp own"
    words = map(int, subprocess.check_output(script, shell=True, cwd=tmp_path).split())
    header, *predicted = answers(tmp_path, plants_csv)
    assert header == label
    if "classes" in report:
        assert predicted == [report["classes"][word] for word in words]
    else:
        assert list(map(float, predicted)) == [
            w / 2 ** report["output"]["frac_bits"] for w in words
        ]


def test_awkward_names_stay_text(tmp_path):
    need("iverilog")
    names = [
        "module",
        "a b",
        "*/ x",
        "温度",
        "A B",
        "`define x",
        "verilator lint_off",
        "line\nbreak\\",
    ]
    kinds = ["=1+1", 'say "hi", ok', "*/\nendmodule", "温"]
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 16, (400, 8)), columns=names)
    frame["<b>"] = np.array(kinds)[(frame["*/ x"] > 4) + 2 * (frame["line\nbreak\\"] > 10)]
    frame.to_csv(tmp_path / "d.csv", index=False)
    run_ok("build", tmp_path / "d.csv", "--label", "<b>", "--luts", 60, "-o", tmp_path / "out")
    lint(tmp_path / "out")
    assert answers(tmp_path / "out", tmp_path / "d.csv", "--raw") == ["<b>", *frame["<b>"]]


def test_predict_refuses_by_row_and_column_and_prints_nothing(built, plants, tmp_path):
    for column, value, cause in [("soil", "peat", "'peat'"), ("height", np.nan, "missing")]:
        changed = plants.copy()
        changed.loc[4, column] = value
        changed.to_csv(tmp_path / "d.csv", index=False)
        message = refusal("predict", built, tmp_path / "d.csv")
        assert f"row 5 (line 6), column '{column}'" in message and cause in message


def test_predict_on_no_rows_and_without_a_header(built, plants, plants_csv, tmp_path):
    plants[:0].to_csv(tmp_path / "none.csv", index=False)
    assert answers(built, tmp_path / "none.csv") == ["label"]
    for frame in (plants, plants.drop(columns="label")):
        frame.to_csv(tmp_path / "bare.csv", index=False, header=False)
        assert answers(built, tmp_path / "bare.csv") == answers(built, plants_csv)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", "kind"], "no column 'kind'"),
        (["--luts", "2"], "the least that works here is"),
        (["--luts", "0"], "the least that works here is"),
        (["--task", "regress"], "not a number"),
        (["--format", "depth"], "COLUMN=FORMAT"),
        (["--format", "depth=q7"], "not a format"),
        (["--format", "soil=u4"], "not a number"),
        (["--test", "nowhere.csv"], "no file nowhere.csv"),
        (["--augment"], "images"),
    ],
)
def test_bad_requests_write_nothing(options, cause, plants_csv, tmp_path):
    assert cause in refusal("build", plants_csv, *options, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_class(plants, tmp_path):
    plants.assign(label="moss").to_csv(tmp_path / "d.csv", index=False)
    assert "only one class, 'moss'" in refusal("build", tmp_path / "d.csv", "-o", tmp_path / "out")


@pytest.mark.parametrize("name", ["thesis.tex", "report.json", "rtl/mine.v"])
def test_someone_elses_folder_is_left_alone(name, plants_csv, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "did not write" in refusal("build", plants_csv, *QUICK, "-o", tmp_path)
    assert "is a file" in refusal("build", plants_csv, *QUICK, "-o", tmp_path / name / "out")
    assert snapshot(tmp_path) == {name: b"mine"}


def test_rebuilding_replaces_only_our_unchanged_files(built, plants_csv, tmp_path):
    out = shutil.copytree(built, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    small = "build", plants_csv, "--luts", 12, "--no-verify", "-o"
    run_ok(*small, out)
    run_ok(*small, tmp_path / "fresh")
    assert snapshot(out) == snapshot(tmp_path / "fresh") | {"notes.txt": b"mine"}
    (out / "rtl/fanin_top.v").write_text("// edited")
    assert "rtl/fanin_top.v" in refusal(*small, out)
    assert (out / "rtl/fanin_top.v").read_text() == "// edited"


def test_a_full_disk_leaves_the_earlier_design_whole(built, plants_csv, tmp_path, monkeypatch):
    out, space = shutil.copytree(built, tmp_path / "out"), iter(range(5))

    def fsync(_):
        if next(space, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space left" in refusal("build", plants_csv, *QUICK, "-o", out)
    assert snapshot(out) == snapshot(built)
