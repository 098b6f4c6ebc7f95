"""Stream designs: accuracy within a budget, clock rates, and strange speakers."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from accuracy import SEEDS, Case, files
from timing import run_fanin

from fanin import TableClassifier, synthesise

DATA_SETS = {
    "fsdd": ("signal", [Case(1100, True), Case(1500, True)]),
    "har": ("signal", [Case(700, True), Case(2000, True)]),
    "mnist": ("image", [Case(1250, True), Case(2500, True)]),
    "fashion": ("image", [Case(1200), Case(3000, True)]),
    "cifar10": ("image", [Case(550), Case(1100), Case(3300, True), Case(10000, True)]),
}
ROUTED = (("fsdd", 2000), ("har", 1400), ("cifar10", 2000))


def _on_all_cores(function, runs: list[tuple]) -> list:
    parallel = joblib.Parallel(-1, batch_size=1)
    return parallel(joblib.delayed(function)(*run) for run in runs)


def measure(data: Path) -> list[dict]:
    cases = [(name, case) for name, (_, own) in DATA_SETS.items() for case in own]
    runs = [(data, *case, seed) for case in cases for seed in _seeds(*case)]
    done = iter(_on_all_cores(_build, runs))
    rows = []
    for name, case in cases:
        seeds = [next(done) for _ in _seeds(name, case)]
        rows.append(
            seeds[0]
            | {"data": name, "budget": case.budget, "augment": case.augment}
            | {key: [run[key] for run in seeds] for key in ("scores", "luts")}
            | {key: mean(run[key] for run in seeds) for key in ("cpu_seconds", "verify_seconds")}
            | {"megabytes": max(run["megabytes"] for run in seeds)}
        )
    return rows


def _seeds(name: str, case: Case) -> tuple[int, ...]:
    """The largest design for each set of images takes too long to build three times."""
    kind, cases = DATA_SETS[name]
    return SEEDS[:1] if kind == "image" and case == cases[-1] else SEEDS


def _build(data: Path, name: str, case: Case, seed: int) -> dict:
    options = ["--luts", case.budget, "--seed", seed, *["--augment"] * case.augment]
    with TemporaryDirectory() as folder:
        cost = _build_into(folder, data, name, options)
        verify, report = run_fanin("verify", folder), _report(folder)
        assert report["proof"] and report["verification"]["simulator"]
        synthesised = None if seed else synthesise(folder, verify=False).luts
    row = {"scores": report["test"]["accuracy"], "verify_seconds": verify["cpu_seconds"], **cost}
    row |= {key: report[key] for key in ("luts", "flip_flops", "latency")}
    print(name, case, seed, row, flush=True)
    return row | {"synthesised": synthesised}


def _build_into(folder: str, data: Path, name: str, options: list) -> dict:
    train, test = files(data, name)
    options = [*options, "--stream", DATA_SETS[name][0], "--jobs", 1, "--no-verify"]
    return run_fanin("build", train, "--test", test, *options, "-o", folder)


def _report(folder: str) -> dict:
    return json.loads((Path(folder) / "report.json").read_text())


def measure_clocks(data: Path) -> list[dict]:
    return _on_all_cores(_route, [(data, *case) for case in ROUTED])


def _route(data: Path, name: str, budget: int) -> dict:
    with TemporaryDirectory() as folder:
        _build_into(folder, data, name, ["--luts", budget, "--family", "ecp5"])
        result, report = synthesise(folder, route=True), _report(folder)
    row = {"data": name, "budget": budget, "score": report["test"]["accuracy"]}
    row |= {"planned": report["luts"], "latency": report["latency"]}
    row["proved"] = bool(result.netlist_check.proof)
    return row | {key: asdict(result)[key] for key in ("luts", "flip_flops", "route")}


def measure_speakers(data: Path) -> list[float]:
    """In the order of their names."""
    speakers = np.unique(np.load(files(data, "fsdd")[0])["group"])
    return _on_all_cores(_score_without, [(data, speaker) for speaker in speakers])


def _score_without(data: Path, speaker: object) -> float:
    parts = [np.load(path) for path in files(data, "fsdd")]
    x, y, group = (np.concatenate([part[key] for part in parts]) for key in ("x", "y", "group"))
    model = TableClassifier(1100, stream="signal", augment=True, random_state=0, n_jobs=1)
    known = group != speaker
    return model.fit(x[known], y[known], groups=group[known]).score(x[~known], y[~known])
