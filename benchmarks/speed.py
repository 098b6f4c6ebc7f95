"""Speed beside XGBoost at equal threads."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xgboost
from accuracy import files
from timing import best_seconds, run_fanin, run_python

from fanin import TableClassifier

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


def _predict_command(X, folder: Path) -> dict:
    pd.DataFrame(X).add_prefix("x").to_csv(folder / "rows.csv", index=False)
    return {
        "rows": len(X),
        "file_megabytes": round((folder / "rows.csv").stat().st_size / 2**20),
        "fanin": run_fanin("predict", folder / "model.npz", folder / "rows.csv"),
        "xgboost": run_python("-c", _XGBOOST_PREDICT, folder / "model.json", folder / "rows.csv"),
    }
