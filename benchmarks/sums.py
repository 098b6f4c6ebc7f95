"""Smooth functions with several outputs, and slanted boundaries beside logistic regression."""

import json
import warnings
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from accuracy import SEEDS
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import run_fanin

from fanin import TableClassifier, synthesise

LABELS = {"pa": ("Iout", "Qout"), "energy": ("Y1", "Y2")}
SEVERAL = (("pa", 1000), ("pa", 2000), ("energy", 450))
# Columns, classes, training rows, and the spread of the log-odds.
LINEAR = (
    (10, 2, 2000, 2),
    (20, 2, 5000, 5),
    (20, 2, 20000, 25),
    (15, 3, 5000, 3),
    (20, 5, 8000, 3),
)
LINEAR_LUTS, LINEAR_TEST_ROWS = 300, 20_000


def measure(data: Path) -> dict:
    def by_seed(function, cases) -> list[list[dict]]:
        runs = (joblib.delayed(function)(*case, seed) for case in cases for seed in SEEDS)
        done = joblib.Parallel(-1, batch_size=1)(runs)
        return [done[start : start + len(SEEDS)] for start in range(0, len(done), len(SEEDS))]

    several = by_seed(_several, [(data, *case) for case in SEVERAL])
    return {
        "several": [
            seeds[0]
            | {key: [run[key] for run in seeds] for key in ("luts", "synthesised", "decibels")}
            | {"rmse": np.mean([run["rmse"] for run in seeds], axis=0).tolist()}
            for seeds in several
        ],
        "linear": [
            seeds[0] | {key: mean(run[key] for run in seeds) for key in ("fanin", "peer", "luts")}
            for seeds in by_seed(_linear, LINEAR)
        ],
    }


def _several(data: Path, name: str, budget: int, seed: int) -> dict:
    train, test = (data / f"{name}-{part}.csv" for part in ("train", "test"))
    options = [f"--label={label}" for label in LABELS[name]]
    options += ["--luts", budget, "--seed", seed, "--jobs", 1]
    with TemporaryDirectory() as folder:
        cost = run_fanin("build", train, "--test", test, *options, "-o", folder)
        report = json.loads((Path(folder) / "report.json").read_text())
        assert report["proof"]
        synthesised = synthesise(folder, verify=False).luts
    rmse = [output["test"]["rmse"] for output in report["outputs"]]
    power = np.square(pd.read_csv(test)[list(LABELS[name])].astype(float)).mean().sum()
    row = {"data": name, "budget": budget, "luts": report["luts"], "synthesised": synthesised}
    row |= {"rmse": rmse, "decibels": float(10 * np.log10(np.square(rmse).sum() / power)), **cost}
    print(row, flush=True)
    return row


def _linear(columns: int, classes: int, rows: int, spread: float, seed: int) -> dict:
    """Correlated normal columns in units of their own, and classes drawn from a softmax."""
    rng, count = np.random.default_rng([columns, classes, seed]), rows + LINEAR_TEST_ROWS
    shared = rng.normal(size=(count, 3)) @ rng.normal(size=(3, columns))
    x = shared + rng.normal(size=(count, columns))
    odds = x @ rng.normal(size=(columns, classes))
    odds -= odds.mean(axis=1, keepdims=True)
    y = (spread * odds / odds.std() + rng.gumbel(size=odds.shape)).argmax(axis=1)
    x = x * rng.uniform(0.1, 50, columns) + rng.normal(0, 20, columns)
    ours = TableClassifier(LINEAR_LUTS, random_state=seed, n_jobs=1)
    theirs = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    with warnings.catch_warnings(action="ignore"):
        fanin, peer = (m.fit(x[:rows], y[:rows]).score(x[rows:], y[rows:]) for m in (ours, theirs))
    case = {"columns": columns, "classes": classes, "rows": rows}
    return case | {"fanin": fanin, "peer": peer, "luts": ours.luts_}
