"""No command leaks rows, replaces another job's results, or half ignores what it is told."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import encode, need, refusal, run_ok, snapshot

import fanin
from fanin.cli.output import csv_lines
from fanin.codegen.verilog.testbench import to_hex

QUICK = "--luts", 40, "--effort", "quick"


def report_of(design):
    return json.loads((design / "report.json").read_text())


def test_training_rows_are_simulated_but_kept_only_if_asked_for(plants_csv, tmp_path):
    need("iverilog")

    def rows_in(design):
        port = fanin.load(design).model_.port
        rows = to_hex(encode(port, plants_csv), [word.width for word in port.formats]).split()
        content = b"".join(snapshot(design).values())
        # The top digit is shared with the testbench's control bits.
        return sum(row[1:] in content for row in rows)

    assert "300 real" in run_ok("build", plants_csv, *QUICK, "-o", tmp_path / "a").stdout
    run_ok("build", plants_csv, *QUICK, "--keep-rows", "--no-verify", "-o", tmp_path / "b")
    assert "300 real" in run_ok("export", tmp_path / "b", "-o", tmp_path / "c").stdout
    assert [rows_in(tmp_path / name) for name in "abc"] == [0, 300, 0]


@pytest.fixture(scope="module")
def jobs(plants_csv, tmp_path_factory):
    """Each kind of job's command, without its folder, and a folder that it wrote."""
    folder = tmp_path_factory.mktemp("jobs")
    fanin.DilutedMemory(4, 4).store([[1, 2, 3, 4]]).save(folder / "m.npz")
    commands = {
        "design": ["build", plants_csv, *QUICK, "--no-verify"],
        "tuning": ["tune", plants_csv, "--device", "mild", "--hidden", 3, "--evaluations", 0],
        "co-processor": ["memory", "build", folder / "m.npz", "--no-verify"],
        "sweep": ["sweep", plants_csv, *QUICK, "--seeds", 1],
        "experiments": ["reproduce", "table-6.1", "--jobs", 1],
    }
    for name, command in commands.items():
        run_ok(*command, "-o", folder / name)
    return folder, commands


def test_no_job_replaces_another_kind(jobs):
    folder, commands = jobs
    before = snapshot(folder)
    for kind, command in [*commands.items(), ("design", ["export", folder / "design"])]:
        for other in commands.keys() - {kind}:
            assert other in refusal(*command, "-o", folder / other)
    assert snapshot(folder) == before


def test_the_scores_outlive_an_export(built, tmp_path):
    design = shutil.copytree(built, tmp_path / "d")
    shutil.copy(design / "model.npz", tmp_path / "copy.npz")
    for source in (design, design / "model.npz", tmp_path / "copy.npz"):
        run_ok("export", source, "--levels", 1, "--no-verify", "-o", design)
        assert report_of(design)["held_out"] == report_of(built)["held_out"]
    run_ok("export", design / "model.npz", "--no-verify", "-o", tmp_path / "e")
    fanin.load(design).write_design(tmp_path / "f")
    assert snapshot(tmp_path / "e") == snapshot(tmp_path / "f") == snapshot(built)


def test_another_model_in_the_folder_does_not_inherit_them(built, plants, tmp_path):
    design = shutil.copytree(built, tmp_path / "d")
    fanin.TableClassifier(20).fit(plants[["depth"]], plants.label).save(design / "model.npz")
    assert fanin.load(design).held_out_score_ is None


def test_words_added_at_the_same_time_are_all_kept_and_so_is_the_mode(tmp_path):
    memory, words = tmp_path / "m.npz", np.random.default_rng(0).integers(2**56, size=(4, 200))
    for name, own in zip("abcd", words, strict=True):
        (tmp_path / f"{name}.hex").write_text("".join(f"{word:014x}\n" for word in own))
    run_ok("memory", "store", tmp_path / "a.hex", "--words", 1000, "-o", memory)
    memory.chmod(0o600)
    (tmp_path / "link.npz").symlink_to(memory)
    command = [sys.executable, "-m", "fanin", "memory", "store", "--add", "-o"]
    runs = [
        subprocess.Popen([*command, tmp_path / output, tmp_path / f"{name}.hex"])
        for name, output in zip("bcd", ["m.npz", "m.npz", "link.npz"], strict=True)
    ]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert fanin.load(memory).count == 800 and memory.stat().st_mode & 0o777 == 0o600


def test_formulas_stay_text_and_numbers_stay_numbers():
    def printed(cells, raw=False):
        return next(csv.reader(io.StringIO(csv_lines([cells], raw).decode())))

    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", "-1e3+cmd|' /C calc'!A0"]
    plain = ["-1", "+", "-", "+5", "-1.5e-07", "a=b", ""]
    assert printed(formulas) == [f"'{cell}" for cell in formulas]
    assert printed(plain) == plain and printed(formulas, raw=True) == formulas


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "classify", "--task", "regress"], "--task is given more than once"),
        (["--luts=40", "--luts", 50], "--luts is given more than once"),
        (["--verify", "--no-verify"], "more than once"),
        (["--format", "depth=s8", "--format", "depth=s9"], "two formats"),
        (["--format", "depth=s8", "--format", "DEPTH=s9"], "two formats"),
    ],
)
def test_a_repeated_option_is_refused(plants_csv, tmp_path, options, message):
    assert message in refusal("build", plants_csv, *options, "-o", tmp_path)


def test_repeated_test_files_all_count(plants, plants_csv, tmp_path):
    plants[:50].to_csv(tmp_path / "more.csv", index=False)
    options = [*QUICK, *QUICK, "--test", plants_csv, "--test", tmp_path / "more.csv", "--no-verify"]
    run_ok("build", plants_csv, *options, "-o", tmp_path / "d")
    assert report_of(tmp_path / "d")["test"]["rows"] == 350
    assert "more than once" in refusal("memory", "size", "--words", 5, "--words", 6)
