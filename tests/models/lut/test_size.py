"""How much of the budget a design takes."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from support import run_ok

from fanin import FaninError, TableClassifier, load


@pytest.mark.parametrize("budget", [[], ["--luts", 600]], ids=["chosen", "given"])
def test_a_much_smaller_design_is_delivered_if_it_is_as_good(tmp_path, budget):
    rows = pd.DataFrame(np.random.default_rng(0).integers(256, size=(2000, 5)), columns=[*"abcde"])
    rows.assign(label=rows["c"] >= 128).to_csv(tmp_path / "rows.csv", index=False)
    said = run_ok(
        "build", tmp_path / "rows.csv", *budget, "--no-verify", "-o", tmp_path / "d"
    ).stdout
    report = json.loads((tmp_path / "d/report.json").read_text())
    assert report["luts"] <= 2 and report["held_out"]["accuracy"] == 1
    assert f"as a design trained for {report['as_good_as']} LUTs" in said


@pytest.mark.parametrize("family", ["xc7", "ice40"])
def test_a_budget_that_helps_is_spent(family):
    model = TableClassifier(500, family=family, effort="quick", random_state=0)
    assert 480 <= model.fit(*load_digits(return_X_y=True)).luts_ <= 500


@pytest.mark.parametrize("family", ["xc7", "ecp5", "ice40", "gowin"])
def test_the_least_budgets_hold(plants, family):
    x, y, fitted = plants.drop(columns="label"), plants["label"], 0
    for budget in range(2, 22, 2):
        try:
            model = TableClassifier(budget, family=family, effort="quick", random_state=0).fit(x, y)
        except FaninError as error:
            assert "too small" in str(error) and not fitted
        else:
            fitted += 1
            assert model.luts_ <= budget
    assert fitted > 3


def test_an_estimator_plans_for_its_registers(noisy_csv, tmp_path):
    X = pd.read_csv(noisy_csv)
    y, wishes = X.pop("label"), {"family": "ice40", "effort": "quick", "random_state": 0}
    model = TableClassifier(150, levels=3, scores=True, **wishes).fit(X, y)
    report = model.write_design(tmp_path / "planned")
    assert report["luts"] == load(tmp_path / "planned").luts_ <= 150 and report["scores"]
    with pytest.warns(UserWarning, match="over its budget"):
        model.write_design(tmp_path / "deeper", levels=1)
