"""Layered networks beside scikit-learn's MLP."""

import json
import time
import warnings
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import sklearn
from accuracy import files
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import best_seconds, run_fanin

import fanin
from fanin.rules import Backprop

SEEDS = range(5)


def split(data: Path, name: str, seed: int = 0) -> tuple:
    """Training rows, test rows, and the labels of each."""
    if name == "digits":
        return tuple(train_test_split(*load_digits(return_X_y=True), random_state=seed))
    if name == "mnist":
        train, test = map(np.load, files(data, name))
        return train["x"].reshape(-1, 784), test["x"].reshape(-1, 784), train["y"], test["y"]
    train, test = map(pd.read_csv, files(data, name))
    labels = train.pop("label"), test.pop("label")
    return train.to_numpy(), test.to_numpy(), *(y.to_numpy(str) for y in labels)


def measure(data: Path) -> dict:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        results = {
            "sklearn": sklearn.__version__,
            "pattern_mode": {"plain": _pattern_mode(0.0), "with momentum": _pattern_mode(0.9)},
            "to_97": _race(*split(data, "mnist")),
            "accuracy": {name: _accuracy(data, name) for name in ("digits", "satimage")},
            "conversion": _conversion(data),
        }
    with TemporaryDirectory() as folder:
        results["reproduce"] = run_fanin("reproduce", "-o", folder)
        run_fanin("reproduce", "placement", "--data", files(data, "mnist")[0], "-o", folder)
        results["placement"] = json.loads((Path(folder) / "placement.json").read_text())["rows"]
    return results


def _pattern_mode(momentum: float) -> dict:
    X, y = load_digits(return_X_y=True)
    rule = Backprop(rate=0.01, momentum=momentum, output_slope=1)
    ours = fanin.NetworkClassifier(16, activation="logistic", rule=rule, epochs=200)
    theirs = MLPClassifier(
        16, "logistic", solver="sgd", batch_size=1, momentum=momentum, max_iter=4
    )
    return {
        "fanin": 1e6 * best_seconds(partial(ours.fit, X, y), 3) / (200 * len(X)),
        "sklearn": 1e6 * best_seconds(partial(theirs.fit, X / 16, y), 3) / (4 * len(X)),
    }


def _race(X, X_test, y, y_test) -> dict:
    for epochs in count(1):
        ours = fanin.NetworkClassifier(100, epochs=epochs, random_state=0)
        seconds = best_seconds(partial(ours.fit, X, y), 2)
        if ours.score(X_test, y_test) >= 0.97:
            break
    results = {"fanin": {"seconds": seconds, "epochs": epochs}}
    theirs, scaled, seconds = MLPClassifier(random_state=0), X / 255, 0.0
    for epochs in count(1):
        start = time.perf_counter()
        theirs.partial_fit(scaled, y, classes=range(10))
        seconds += time.perf_counter() - start
        if theirs.score(X_test / 255, y_test) >= 0.97:
            return results | {"sklearn": {"seconds": seconds, "epochs": epochs}}


def _mlp(hidden: int, seed: int, X, y):
    return make_pipeline(StandardScaler(), MLPClassifier(hidden, random_state=seed)).fit(X, y)


def _accuracy(data: Path, name: str) -> dict:
    runs, changes = [], []
    for seed in SEEDS:
        X, X_test, y, y_test = split(data, name, seed)
        mlp = _mlp(100, seed, X, y)
        ours = [fanin.NetworkClassifier(100, fan_in=f, random_state=seed) for f in (None, 4)]
        runs.append([m.score(X_test, y_test) for m in (mlp, *(own.fit(X, y) for own in ours))])
        converted = fanin.convert(mlp, fan_in=4)
        changes.append(np.abs(converted.predict_proba(X_test) - mlp.predict_proba(X_test)).max())
    scores = dict(zip(("mlp", "dense", "limited"), np.mean(runs, axis=0).tolist(), strict=True))
    return scores | {"largest_change": float(max(changes))}


def _conversion(data: Path) -> dict:
    scores, into = [], {}
    for seed in SEEDS:
        X, X_test, y, y_test = split(data, "digits", seed)
        mlp = _mlp(16, seed, X, y)
        scores.append(mlp.score(X_test, y_test))
        models = {f"a circuit of {n} bits": fanin.convert(mlp).quantise(X, n) for n in (8, 4)}
        pupil = fanin.TableClassifier(600, teacher=mlp, random_state=seed)
        for name, model in (models | {"tables": pupil.fit(X, y)}).items():
            into.setdefault(name, []).append((model.score(X_test, y_test), model.luts_))
    means = {
        name: {"score": mean(s for s, _ in runs), "luts": mean(n for _, n in runs)}
        for name, runs in into.items()
    }
    return {"mlp": mean(scores), "into": means}
