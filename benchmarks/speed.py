"""Speed beside XGBoost at equal threads."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import xgboost
from accuracy import files
from timing import best_seconds, run_fanin, run_python

from fanin import TableClassifier, TableRegressor, load

# What a user of XGBoost would write in place of `fanin predict`.
_XGBOOST_PREDICT = """
import sys, pandas, xgboost
model = xgboost.XGBClassifier()
model.load_model(sys.argv[1])
rows = pandas.read_csv(sys.argv[2]).to_numpy() >> 4
pandas.Series(model.predict(rows)).to_csv(sys.stdout, index=False)
"""


def measure(data: Path) -> dict:
    train, test = (np.load(path) for path in files(data, "mnist"))
    arrays = train["x"].reshape(-1, 784), train["y"], test["x"].reshape(-1, 784), test["y"]
    with TemporaryDirectory() as name:
        results = {
            "xgboost": xgboost.__version__,
            "beside_xgboost": [_beside_xgboost(*arrays, threads, Path(name)) for threads in (1, 2)],
            "normal_fit": [_normal_fit(*arrays[:2], threads) for threads in (1, 2)],
            "sources": _sources(arrays[0], Path(name)),
            "one_sum": _one_sum(data, *arrays[:2]),
            "predict_command": _predict_command(arrays[0], Path(name)),
        }
    print(results, flush=True)
    return results


def _beside_xgboost(X, y, X_test, y_test, threads: int, folder: Path) -> dict:
    """XGBoost is set up as TreeLUT does it. Cutting its pixels to four bits is not timed."""
    ours = TableClassifier(luts=1000, effort="quick", random_state=0, n_jobs=threads).fit(X, y)
    theirs = xgboost.XGBClassifier(n_estimators=30, max_depth=5, learning_rate=0.8, n_jobs=threads)
    result: dict = {"threads": threads}
    for name, model, rows, later in (
        ("fanin", ours, X, X_test),
        ("xgboost", theirs, X >> 4, X_test >> 4),
    ):
        result[name] = _time_model(model, rows, y, later, y_test)
    ours.save(folder / "model.npz")
    theirs.save_model(folder / "model.json")
    return result


def _time_model(model, X, y, X_test, y_test) -> dict:
    return {
        "fit_seconds": best_seconds(lambda: model.fit(X, y), 2),
        "accuracy": model.score(X_test, y_test),
        "rows_a_second": len(X) / best_seconds(lambda: model.predict(X), 5),
        "one_row_seconds": best_seconds(lambda: model.predict(X[:1]), 200),
    }


def _normal_fit(X, y, threads: int) -> float:
    model = TableClassifier(luts=2000, random_state=0, n_jobs=threads)
    return best_seconds(lambda: model.fit(X, y), 2)


def _sources(X, folder: Path) -> list[dict]:
    """On one thread. Each side gets its own pixels, in the same form."""
    ours, theirs = load(folder / "model.npz"), xgboost.XGBClassifier()
    theirs.load_model(folder / "model.json")
    ours.n_jobs, _ = 1, theirs.set_params(n_jobs=1)
    names = [f"x{index}" for index in range(X.shape[1])]
    forms = {
        "Array, by rows": np.ascontiguousarray,
        "Array, by columns": np.asfortranarray,
        "pandas": lambda x: pd.DataFrame(np.asfortranarray(x), columns=names),
        "polars": lambda x: pl.DataFrame(np.asfortranarray(x), names),
    }

    def speed(model, given) -> float:
        return len(X) / best_seconds(lambda: model.predict(given), 4)

    return [
        {"form": title, "type": kind}
        | {"fanin": speed(ours, form(X.astype(kind)))}
        | {"xgboost": speed(theirs, form((X >> 4).astype(kind)))}
        for title, form in forms.items()
        for kind in ("uint8", "int64", "float32", "float64")
    ]


def _one_sum(data: Path, X, y) -> dict:
    """Seconds on one thread and on two."""
    gems = pd.read_csv(files(data, "diamonds")[0])
    jobs = {
        "MNIST's odd digits, 1,000 LUTs": (TableClassifier(1000, random_state=0), X, y % 2),
        "diamonds, 700 LUTs": (TableRegressor(700, random_state=0), gems, gems.pop("price")),
    }

    def seconds(model, rows, labels, threads: int) -> float:
        return best_seconds(lambda: model.set_params(n_jobs=threads).fit(rows, labels), 2)

    return {title: [seconds(*job, threads) for threads in (1, 2)] for title, job in jobs.items()}


def _predict_command(X, folder: Path) -> list[dict]:
    """The first run of ours compiles its reader."""
    rows, pixels = folder / "rows.csv", pl.DataFrame(X, [f"x{i}" for i in range(X.shape[1])])
    runs = []
    for copies in (1, 1, 10):
        pl.concat([pixels] * copies).write_csv(rows)
        runs.append(
            {
                "file_megabytes": round(rows.stat().st_size / 2**20),
                "fanin": run_fanin("predict", folder / "model.npz", rows),
                "xgboost": run_python("-c", _XGBOOST_PREDICT, folder / "model.json", rows),
            }
        )
    return runs[1:]
