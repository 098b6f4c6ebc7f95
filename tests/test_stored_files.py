"""A small file of each kind and released format. These files must never be written again."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import need, refusal, run_ok, snapshot

import fanin
from fanin import FaninError
from fanin._util import limits

STORED = Path(__file__).parent / "stored"
ROWS = pd.read_csv(STORED / "answers.csv")
FILES = sorted(path.name for path in STORED.glob("*.npz"))


def answers(stored):
    """What a user would get from it."""
    if isinstance(stored, fanin.DilutedMemory):
        probes = np.random.default_rng(0).integers(1 << stored.bits, size=(9, stored.groups))
        decoders = ("exact", "winner", "threshold")
        return [stored.recall(probes, decoder=name).words.tolist() for name in decoders]
    if isinstance(stored, fanin.Hopfield):
        return stored.recall([[1, 1, 1, 0, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 1, 1]]).words.tolist()
    if isinstance(stored, list):
        chip = fanin.SimulatedChip((2, 2, 1), "ideal")
        chip.write(stored)
        return chip.forward([[0.9, 0.1], [0.2, 0.7]]).round().tolist()
    return stored.predict(ROWS).tolist()


@pytest.mark.parametrize(
    "name",
    [
        "classifier-format1",
        "regressor-format1",
        "network-format1",
        "quantised-format2",
        "warped-format2",
    ],
)
def test_models_give_the_answers_they_gave(name):
    assert answers(fanin.load(STORED / f"{name}.npz")) == ROWS[name.split("-")[0]].tolist()


@pytest.mark.parametrize("kind", ["signal", "image"])
def test_streams_give_the_sums_they_gave(kind):
    model = fanin.load(STORED / "streams" / f"{kind}-format4.npz")
    then = np.load(STORED / "streams" / "answers.npz")
    assert np.array_equal(model.decision_function(then[kind]), then[f"{kind}_sums"])


def test_memories_and_weights_give_the_answers_they_gave(tmp_path):
    (tmp_path / "probes.csv").write_text("part,size\nnut,\n,10\n")
    said = run_ok("memory", "recall", STORED / "memory-format1.npz", tmp_path / "probes.csv")
    assert said.stdout.split()[1:] == ["nut,red,12,unique,0", "bolt,red,10,unique,0"]
    assert answers(fanin.load(STORED / "hopfield-format1.npz")) == [[1] * 4 + [0] * 4, [1, 0] * 4]
    assert answers(fanin.load(STORED / "weights-format1.npz")) == [[1], [0]]


@pytest.mark.parametrize("name", ["classifier-format1.npz", "quantised-format2.npz"])
def test_stored_models_still_become_verified_hardware(name, tmp_path):
    need("iverilog")
    assert "Verified" in run_ok("export", STORED / name, "-o", tmp_path).stdout


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_give_the_same_answers_or_a_message(name, tmp_path):
    whole, path = (STORED / name).read_bytes(), tmp_path / "m.npz"
    expected, rng, refused = answers(fanin.load(STORED / name)), np.random.default_rng(0), 0
    for trial in range(200):
        content = bytearray(whole[: rng.integers(len(whole))] if trial < 20 else whole)
        if trial >= 20:
            # Half of the damage goes to the archive's directory, which has no checksum.
            content[-1 - rng.integers(150 if trial % 2 else len(whole))] ^= 1 << rng.integers(8)
        path.write_bytes(content)
        try:
            assert answers(fanin.load(path)) == expected
        except FaninError:
            refused += 1
    assert refused > 80


def mutated(value, rng):
    """`value` with one part of it changed."""
    if isinstance(value, np.ndarray):
        wild = value.copy()
        wild.flat[: rng.integers(3)] = 200 if value.itemsize == 1 else rng.choice([-1, 10**9])
        return [wild, value[:-1], value.T, value.ravel(), value[None], value.astype(str)][
            rng.integers(6)
        ]
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = (
            list(value)[rng.integers(len(value))]
            if isinstance(value, dict)
            else rng.integers(len(value))
        )
        value[key] = mutated(value[key], rng)
        return value
    return [-1, 0, 1, 3, 64, 10**9, 2**70, 0.5, float("nan"), "x", None, [], True][rng.integers(13)]


@pytest.mark.parametrize("name", FILES)
def test_a_sound_archive_with_wrong_contents_never_crashes(name, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(250):
        arrays = dict(np.load(STORED / name))
        key = rng.choice([*arrays, "header"])
        if key in ("header", "circuit"):
            text = json.dumps(mutated(json.loads(arrays[key].tobytes()), rng))
            arrays[key] = np.frombuffer(text.encode(), np.uint8)
        else:
            arrays[key] = mutated(arrays[key], rng)
        np.savez(tmp_path / "m.npz", **arrays)
        try:
            answers(fanin.load(tmp_path / "m.npz"))
        except FaninError:
            refused += 1
    assert refused > 80


def limited(kind, amount, *arguments):
    """The command in a process of its own, under a limit of the operating system."""
    command = [sys.executable, "-m", "fanin", *map(str, arguments)]
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(kind, (amount, amount)),
    )


def test_a_full_disk_leaves_the_earlier_design_whole(built, tmp_path):
    run_ok("export", built, "-o", tmp_path, "--no-verify")
    before = snapshot(tmp_path)
    done = limited(resource.RLIMIT_FSIZE, 9000, "export", built, "--levels", 1, "-o", tmp_path)
    assert (
        done.returncode == 1 and "free disk space" in done.stderr and "Traceback" not in done.stderr
    )
    assert snapshot(tmp_path) == before


def test_a_kill_in_mid_write_leaves_the_earlier_design_whole(built, tmp_path):
    run_ok("export", built, "-o", tmp_path, "--no-verify")
    before, command = (
        snapshot(tmp_path),
        ["export", built, "--levels", 1, "--no-verify", "-o", tmp_path],
    )
    script = (
        "import os; from fanin.cli import main; writes = iter(range(5))\n"
        "os.fsync = lambda _: next(writes, None) is None and os.kill(os.getpid(), 9)\n"
        "main()"
    )
    assert subprocess.run([sys.executable, "-c", script, *map(str, command)]).returncode == -9
    assert before.items() < snapshot(tmp_path).items()
    run_ok(*command)
    assert not list(tmp_path.rglob("*partial"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_huge_requests_are_refused_under_a_memory_cap(plants_csv, tmp_path):
    for arguments in (
        ["memory", "store", plants_csv, "--bits", 30],
        ["build", plants_csv, "--model", "network", "--hidden", "900000,900000"],
        ["tune", plants_csv, "--device", "ideal", "--hidden", "900000,900000"],
    ):
        done = limited(resource.RLIMIT_AS, 4 << 30, *arguments, "-o", tmp_path / "out")
        assert "over the limit" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_too_many_rows_are_refused(plants, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "ROWS", 100)
    plants.to_csv(tmp_path / "rows.csv")
    plants.to_parquet(tmp_path / "rows.parquet")
    np.savez(tmp_path / "rows.npz", x=np.zeros((300, 2)), y=np.arange(300) % 2)
    assert "limit of 100" in refusal("build", tmp_path / f"rows.{suffix}", "-o", tmp_path / "out")


def test_a_file_of_another_kind_is_named(plants_csv):
    assert "is a 'memory' file" in refusal("predict", STORED / "memory-format1.npz", plants_csv)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_design_folder_verifies_synthesises_and_exports(release, tmp_path):
    need("iverilog", "yosys")
    shutil.unpack_archive(STORED / f"design-{release}.zip", design := tmp_path / "design")
    old = json.loads((design / "report.json").read_text())
    verified = fanin.verify(design)
    assert verified.rows["real"] == 60 and verified.proof
    assert fanin.synthesise(design).luts == old["luts"]
    assert fanin.load(design).held_out_score_ == old["held_out"]["accuracy"]
    kept = json.loads((design / "report.json").read_text())
    run_ok("export", design, "-o", design)
    new = json.loads((design / "report.json").read_text())
    assert new["version"] == 1 and old.keys() <= kept.keys() & new.keys()
    assert old["test"].items() <= new["test"].items() and old["inputs"] == new["inputs"]


def test_a_newer_report_is_refused(built, tmp_path):
    report = shutil.copytree(built, tmp_path / "d") / "report.json"
    report.write_text(report.read_text().replace('"version": 1', '"version": 2'))
    assert "Upgrade fanin" in refusal("verify", report.parent)
