"""Four-input families: accuracy within a budget, and the routed clock rate at each depth."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from accuracy import SEEDS, files
from timing import run_fanin

from fanin import synthesise

BUDGETS = {"satimage": 1000, "letter": 2500}
LEVELS = (1, 2, 4, 0)


def measure(data: Path) -> list[dict]:
    return [_measure(data, name, family) for name in BUDGETS for family in ("ecp5", "ice40")]


def _measure(data: Path, name: str, family: str) -> dict:
    train, test = files(data, name)
    row = {"data": name, "family": family, "budget": BUDGETS[name], "scores": [], "routed": []}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Seed 0 comes last, and is the one that is routed.
        for seed in SEEDS[::-1]:
            options = ["--luts", BUDGETS[name], "--family", family, "--seed", seed]
            run_fanin("build", train, "--test", test, *options, "-o", folder)
            row["scores"].insert(0, _report(folder)["test"]["accuracy"])
        for levels in LEVELS:
            run_fanin("export", folder, "--levels", levels, "-o", folder)
            result, report = synthesise(folder, route=True), _report(folder)
            planned = {"levels": levels, "latency": report["latency"], "planned": report["luts"]}
            row["routed"].append(planned | asdict(result))
            print(name, family, row["scores"], planned, result.luts, result.route, flush=True)
    return row


def _report(folder: Path) -> dict:
    return json.loads((folder / "report.json").read_text())
