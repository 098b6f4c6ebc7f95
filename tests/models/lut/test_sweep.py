import json
import shutil
import subprocess
import sys
import threading
import time

import distributed
import pytest
from sklearn.datasets import load_digits
from support import need, refusal, run_ok, snapshot

from fanin.models.lut.sweep import runners

GRID = "--luts", "60,120,240", "--seeds", 2, "--effort", "quick"


@pytest.fixture(scope="module")
def digits_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("digits") / "digits.csv"
    load_digits(as_frame=True).frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def swept(digits_csv):
    folder = digits_csv.parent / "swept"
    run_ok("sweep", digits_csv, *GRID, "--jobs", 2, "-o", folder)
    return folder


def results(folder):
    return json.loads((folder / "sweep.json").read_text())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def test_the_front_rises_and_each_point_is_what_build_gives(swept, digits_csv, tmp_path):
    front = results(swept)["budgets"]
    assert [row["budget"] for row in front if row["on_front"]] == [60, 120, 240]
    assert front[0]["held_out"] < front[1]["held_out"] < front[2]["held_out"]
    assert (swept / "sweep.png").read_bytes().startswith(b"\x89PNG")
    options = "--luts", 120, "--seed", 1, "--effort", "quick", "--no-verify"
    run_ok("build", digits_csv, *options, "-o", tmp_path)
    assert snapshot(tmp_path) == snapshot(swept / results(swept)["points"][3]["folder"])


def test_a_killed_sweep_resumes_without_repeating_runs(swept, digits_csv, tmp_path):
    arguments = ["sweep", digits_csv, *GRID, "--jobs", 1, "-o", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "fanin", *map(str, arguments)]) as process:
        wait_until(lambda: list(tmp_path.glob("points/*/report.json")))
        process.kill()
    done = len(list(tmp_path.glob("points/*/report.json")))
    assert f"Training {6 - done} of 6 runs" in run_ok(*arguments).stderr
    assert results(tmp_path) == results(swept)
    assert "Training" not in run_ok(*arguments).stderr


def test_results_for_other_options_are_never_mixed_in(swept, digits_csv, tmp_path):
    folder = shutil.copytree(swept, tmp_path / "copy")
    assert "other options" in refusal("sweep", digits_csv, "--luts", 60, "-o", folder)
    assert snapshot(folder) == snapshot(swept)


def test_accuracy_finds_the_smallest_design_that_reaches_it(digits_csv, tmp_path):
    need("iverilog")
    options = "--accuracy", "85%", "--seeds", 1, "--effort", "quick", "--jobs", 1
    assert "no mismatch" in run_ok("sweep", digits_csv, *options, "-o", tmp_path).stdout
    chosen, budgets = results(tmp_path)["chosen"], results(tmp_path)["budgets"]
    smaller = [row for row in budgets if row["budget"] < chosen["budget"]]
    assert chosen["held_out"] >= 0.85 > max(row["held_out"] for row in smaller)
    assert smaller[-1]["budget"] * 1.1 >= chosen["budget"]
    assert json.loads((tmp_path / "best/report.json").read_text())["luts"] == chosen["luts"]


def test_an_accuracy_out_of_reach_fails_but_keeps_the_front(swept, digits_csv, tmp_path):
    folder = shutil.copytree(swept, tmp_path / "copy")
    assert "reaches 0.999" in refusal("sweep", digits_csv, *GRID, "--accuracy", 0.999, "-o", folder)
    assert results(folder)["budgets"] == results(swept)["budgets"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--luts", "5,100"], "too small"),
        (["--luts", "1k"], "whole numbers"),
        (["--accuracy", "x"], "x"),
    ],
)
def test_bad_requests_write_nothing(options, cause, digits_csv, tmp_path):
    assert cause in refusal("sweep", digits_csv, *options, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def cluster():
    """A scheduler on loopback, with no workers yet."""
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    cluster, swept, digits_csv, tmp_path
):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    workers = {name: subprocess.Popen([*command, "--name", name]) for name in ("a", "b")}

    def training():
        states = list(cluster.scheduler.workers.values())
        return [
            s.name for s in states if any("train" in str(task.key) for task in list(s.processing))
        ]

    def kill_one_midway():
        wait_until(lambda: list(tmp_path.glob("points/*/report.json")))
        workers[wait_until(training)[0]].kill()

    try:
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        killer = threading.Thread(target=kill_one_midway, daemon=True)
        killer.start()
        run_ok("sweep", digits_csv, *GRID, "--scheduler", cluster.scheduler_address, "-o", tmp_path)
        assert sorted(worker.poll() is None for worker in workers.values()) == [False, True]
    finally:
        for worker in workers.values():
            worker.kill()
            worker.wait()
    assert results(tmp_path) == results(swept)


def test_a_cluster_without_workers_or_a_missing_extra_is_named(
    cluster, digits_csv, tmp_path, monkeypatch
):
    monkeypatch.setattr(runners, "_CONNECT_SECONDS", 1)
    arguments = "sweep", digits_csv, "--scheduler", cluster.scheduler_address, "-o", tmp_path
    assert "no workers" in refusal(*arguments)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "distributed", None)
        assert '".[dask]"' in refusal(*arguments)
