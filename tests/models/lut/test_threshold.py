import json

import numpy as np
import pandas as pd
import pytest
from support import need, refusal, run_ok

from fanin import FaninError, TableClassifier


def events(rows, seed):
    rng = np.random.default_rng(seed)
    fault = rng.random(rows) < 0.4
    X = (rng.normal(size=(rows, 6)) + 0.9 * fault[:, None]).round(2)
    return X, np.where(fault, "fault", "sound")


@pytest.mark.parametrize("positive", ["fault", "sound"])
@pytest.mark.parametrize(("rate", "least_recall"), [(0.01, 0.2), (0.3, 0.85)])
def test_the_rate_holds_on_fresh_rows(positive, rate, least_recall):
    wishes = {"false_positive_rate": rate, "positive": positive}
    model = TableClassifier(150, effort="quick", random_state=0, **wishes).fit(*events(12_000, 0))
    X, y = events(50_000, 1)
    called = model.predict(X) == positive
    assert rate / 4 < called[y != positive].mean() <= rate
    assert called[y == positive].mean() > least_recall and model.luts_ <= 150


def test_the_command_reports_the_operating_point_and_verifies(tmp_path):
    need("iverilog")
    X, y = events(2000, 0)
    pd.DataFrame(X, columns=list("abcdef")).assign(label=y).to_csv(tmp_path / "e.csv", index=False)
    options = ["--false-positive-rate", "5%", "--positive", "FAULT", "--effort", "quick"]
    said = run_ok("build", tmp_path / "e.csv", "--luts", 60, *options, "-o", tmp_path / "d").stdout
    point = json.loads((tmp_path / "d/report.json").read_text())["operating_point"]
    assert point["positive"] == "fault" and point["false_positive_rate"] < point["wanted"] == 0.05
    assert "Threshold" in said and "Verified" in said


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"false_positive_rate": 1e-4}, "takes 49,930 different rows of 'sound'"),
        ({"false_positive_rate": 5}, "between 0 and 1"),
        ({"false_positive_rate": 0.2, "positive": "other"}, "one of 'fault', 'sound'"),
        ({"positive": "fault"}, "needs a false-positive rate"),
    ],
)
def test_a_rate_that_cannot_be_met_is_refused(wishes, message):
    with pytest.raises(FaninError, match=message):
        TableClassifier(50, **wishes).fit(*events(500, 0))


def test_three_classes_are_refused(plants_csv, tmp_path):
    options = ["--false-positive-rate", 0.1, "-o", tmp_path]
    assert "needs two classes" in refusal("build", plants_csv, *options)


@pytest.mark.parametrize("kind", ["copies", "near-copies"])
def test_the_rate_holds_though_rows_are_copied(kind):
    X, y = (np.repeat(part, 5, axis=0) for part in events(1200, 0))
    X = X + (kind != "copies") * np.random.default_rng(0).normal(0, 0.01, X.shape)
    model = TableClassifier(300, effort="quick", false_positive_rate=0.02, random_state=0).fit(X, y)
    X, y = events(20_000, 1)
    assert (model.predict(X[y == "sound"]) == "fault").mean() <= 0.02


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("fault", "ok", "fault"),
        ("worn", "new", "worn"),
        (0, 1, 1),
        ("False", "True", "True"),
        (1, 2, 1),
    ],
)
def test_the_positive_class_by_default(rare, common, positive, tmp_path):
    X, y = events(600, 0)
    model = TableClassifier(40, effort="quick", false_positive_rate=0.2)
    report = model.fit(X, np.where(y == "fault", rare, common)).write_design(tmp_path)
    assert report["operating_point"]["positive"] == positive


@pytest.mark.parametrize("labels", [["a", "b"], ["yes", "yes", "no"]])
def test_an_unclear_positive_class_is_asked_for(labels):
    with pytest.raises(FaninError, match="--positive"):
        TableClassifier(40, false_positive_rate=0.2).fit(events(600, 0)[0], np.resize(labels, 600))


def test_a_slowly_drifting_log_cannot_vouch_for_a_rate():
    X, y = (np.repeat(part, 40, axis=0) for part in events(200, 0))
    X = X + np.random.default_rng(0).normal(0, 0.05, X.shape)
    with pytest.warns(UserWarning, match="too closely to vouch"):
        TableClassifier(60, effort="quick", false_positive_rate=0.01, random_state=0).fit(X, y)
