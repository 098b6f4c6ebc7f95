"""Several outputs in one design."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from support import refusal, run_ok

import fanin
from fanin.data.split import split
from fanin.models.job import Source, read_job

QUICK = {"effort": "quick", "random_state": 0}
LABELS = ["--label", "heat", "--label", "State", "--label", "flow"]


def plant(rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(-200, 200, (3, rows))
    state = np.where(a > 37, "hot, dry", np.where(b > -11, "cold", "wet"))
    return pd.DataFrame(
        {"a": a, "heat": a * b / 1e3, "b": b, "c": c, "state": state, "flow": -c / 7}
    )


@pytest.fixture
def files(tmp_path):
    plant(900).to_csv(tmp_path / "train.csv", index=False)
    plant(300, 1).iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    return tmp_path / "train.csv", tmp_path / "test.csv"


@pytest.mark.parametrize(("family", "luts"), [("xc7", 300), ("ice40", 700)])
def test_numbers_and_classes_side_by_side(files, tmp_path, family, luts):
    options = ["--test", files[1], "--luts", luts, "--effort", "quick", "--family", family]
    run_ok("build", files[0], *LABELS, *options, "--axi", "-o", design := tmp_path / "d")
    report = json.loads((design / "report.json").read_text())
    heat, state, flow = outputs = report["outputs"]
    assert [own["name"] for own in outputs] == ["heat", "state", "flow"]
    assert [own["lsb"] for own in outputs] == [0, heat["width"], heat["width"] + 2]
    assert flow["lsb"] + flow["width"] == report["out_width"] and report["luts"] <= luts
    assert report["proof"] and report["verification"]["stream_rows"]
    assert min(heat["test"]["r2"], flow["held_out"]["r2"], state["test"]["accuracy"]) > 0.9
    printed, test = (
        pd.read_csv(io.StringIO(run_ok("predict", design, files[1]).stdout)),
        plant(300, 1),
    )
    assert np.mean(printed["state"] == test["state"]) == state["test"]["accuracy"]
    assert np.abs(printed["flow"] - test["flow"]).mean() == pytest.approx(flow["test"]["mae"])
    assert np.array_equal(fanin.load(design).predict(test), printed.to_numpy())
    run_ok("export", design, "--c", tmp_path / "m.c", "-o", again := tmp_path / "e", "--no-verify")
    assert json.loads((again / "report.json").read_text())["outputs"] == outputs
    assert f"FRAC_BITS_2 ({flow['frac_bits']})" in (tmp_path / "m.c").read_text()
    assert "Accuracy of flow" in (design / "report.html").read_text()


def test_every_output_holds_out_the_same_rows(files):
    examples = read_job(Source(files[:1], "state", more_labels=["heat"])).examples
    parts = split(examples, np.random.default_rng(0))
    first, second = parts.of_output(0), parts.of_output(1)
    assert np.array_equal(first.held.words, second.held.words) and len(first.held) > 100
    assert np.allclose(second.held.target, second.held.words[:, :2].prod(axis=1) / 1e3)


def test_estimators_take_a_y_with_columns():
    rows = plant(600)
    X, y = rows[["a", "b", "c"]], np.c_[rows["a"] > 37, rows["b"] > 5] * 3
    classifier = fanin.TableClassifier(60, class_weight="balanced", **QUICK).fit(X, y)
    assert classifier.score(X, y) > 0.97 and classifier.classes_[1].tolist() == [0, 3]
    assert [own.shape for own in classifier.predict_proba(X[:5])] == [(5, 2)] * 2
    y = rows[["heat", "flow"]]
    regressor = fanin.TableRegressor(250, **QUICK).fit(X, y, validation=(X, y.iloc[:, ::-1]))
    assert regressor.held_out_score_ == pytest.approx(regressor.score(X, y), abs=1e-6)
    assert regressor.score(X, y) > 0.9 and regressor.model_.labels == ["heat", "flow"]


def test_an_easy_output_leaves_its_share_to_a_hard_one():
    rows = plant(1500)
    y = np.c_[np.sin(rows["a"] / 30) * rows["b"] + rows["c"] % 64 > 30, rows["c"] < 0]
    assert 220 < fanin.TableClassifier(300, **QUICK).fit(rows[["a", "b", "c"]], y).luts_ <= 300


def test_what_has_only_one_output_says_so(files, tmp_path):
    out = ["-o", tmp_path / "d"]
    assert "more than one --label" in refusal("sweep", files[0], *LABELS, *out)
    assert "more than one --label" in refusal("build", files[0], *LABELS, "--model=network", *out)
    assert "twice" in refusal("build", files[0], "--label", "heat", "--label", "HEAT", *out)
    assert "too small" in refusal("build", files[0], *LABELS, "--luts", 5, *out)
    np.savez(path := tmp_path / "hot.npz", x=np.eye(9), y=np.eye(3)[np.arange(9) % 3])
    assert "one-hot" in refusal("build", path, *out)
