"""Four-input families: accuracy within a budget, and the routed clock rate at each depth."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
from accuracy import SEEDS, files
from timing import run_fanin

from fanin import synthesise
from fanin.targets.families import ROUTED

BUDGETS = {"satimage": 1000, "letter": 2500}
LEVELS = {"satimage": (1, 2, 4, 0), "letter": (1, 2)}
_KEPT = ("tool", "luts", "flip_flops", "route")


def measure(data: Path) -> list[dict]:
    runs = (joblib.delayed(_measure)(data, name, family) for name in BUDGETS for family in ROUTED)
    return joblib.Parallel(-1, prefer="threads")(runs)


def _measure(data: Path, name: str, family: str) -> dict:
    train, test = files(data, name)
    row = {
        "data": name,
        "family": family,
        "budget": BUDGETS[name],
        "scores": [],
        "luts": [],
        "routed": [],
    }
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Seed 0 comes last, and is the one that is routed.
        for seed in SEEDS[::-1]:
            options = ["--luts", BUDGETS[name], "--family", family, "--seed", seed]
            run_fanin("build", train, "--test", test, *options, "-o", folder)
            row["scores"].insert(0, _report(folder)["test"]["accuracy"])
            row["luts"].insert(0, [_report(folder)["luts"], synthesise(folder, verify=False).luts])
        # Gowin's nextpnr times no path through a design without registers.
        for levels in (n for n in LEVELS[name] if n or family != "gowin"):
            run_fanin("export", folder, "--levels", levels, "-o", folder)
            result, report = synthesise(folder, route=True), _report(folder)
            planned = {"levels": levels, "latency": report["latency"], "planned": report["luts"]}
            row["routed"].append(planned | {key: asdict(result)[key] for key in _KEPT})
            assert result.netlist_check.proof
            print(name, family, row["scores"], planned, result.luts, result.route, flush=True)
    return row


def _report(folder: Path) -> dict:
    return json.loads((folder / "report.json").read_text())
