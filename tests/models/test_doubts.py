"""A result that is not to be believed says so first, and a sound one says nothing."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.neural_network import MLPClassifier
from support import run_ok

import fanin


def table(rows=1500, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)), columns=list("abc"))
    return X.assign(label=np.where(X.a + X.b > 0, "up", "down"))


SOUND, OTHER = table(), table(600, 1)
NOISE = np.random.default_rng(5).permutation(SOUND.label)
CASES = {
    "one constant answer scores 5": (SOUND.assign(label=NOISE), None),
    "one constant answer scores 0.0000": (SOUND.assign(label=table(seed=7).a), None),
    "'<c>' alone gives the label away": (
        SOUND.assign(**{"<c>": SOUND.label.map({"up": 3, "down": 8})}),
        None,
    ),
    "'tax' alone gives the label away": (
        SOUND.assign(label=SOUND.a + SOUND.b, tax=SOUND.a / 5 + SOUND.b / 5),
        None,
    ),
    "far under the held-out": (SOUND, OTHER.assign(b=OTHER.c)),
    "The class 'odd' is never found": (
        SOUND.assign(label=SOUND.label.mask(SOUND.index % 40 == 0, "odd")),
        None,
    ),
    "copies of training rows": (SOUND, SOUND[:500]),
}


def build(train, test, tmp_path, *options):
    train.to_csv(tmp_path / "train.csv", index=False)
    if test is not None:
        test.to_csv(tmp_path / "test.csv", index=False)
        options = (*options, "--test", tmp_path / "test.csv")
    options = (*options, "--luts", 60, "--effort", "quick", "--no-verify", "-o", tmp_path / "d")
    said = run_ok("build", tmp_path / "train.csv", *options).stdout
    return " ".join(said.split()), json.loads((tmp_path / "d/report.json").read_text())


@pytest.mark.parametrize("doubt", CASES)
def test_a_doubt_comes_before_the_scores(doubt, tmp_path):
    said, report = build(*CASES[doubt], tmp_path)
    assert len(report["doubts"]) == 1 and said.index(doubt) < said.index("Held out")
    page = (tmp_path / "d/report.html").read_text()
    assert page.index('id="doubts"') < page.index('class="tiles"') and "<c>" not in page


def test_a_sound_result_has_none(tmp_path):
    said, report = build(SOUND, OTHER, tmp_path)
    assert not report["doubts"] and "Warning" not in said


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_nor_has_real_data(load):
    kind = fanin.TableRegressor if load is load_diabetes else fanin.TableClassifier
    assert not kind(100, random_state=0).fit(*load(return_X_y=True)).doubts_


def test_a_missed_false_positive_rate_is_said(tmp_path):
    options = ["--false-positive-rate", "2%", "--positive", "up"]
    said, report = build(SOUND, OTHER, tmp_path, *options)
    assert "test negatives" in said and not report["doubts"]
    said, report = build(SOUND, OTHER.assign(a=OTHER.a + 0.5), tmp_path, *options)
    assert report["operating_point"]["test"]["false_positive_rate"] > 0.1
    assert "Warning The false-positive rate is missed" in said


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_without_its_scaler_is_doubted(tmp_path):
    mlp = MLPClassifier(3, max_iter=60, random_state=0).fit(SOUND[["a", "b"]], SOUND.label)
    fanin.convert(mlp).save(tmp_path / "n.npz")
    SOUND[["a", "b"]].add(500).assign(label=SOUND.label).to_csv(tmp_path / "d.csv", index=False)
    options = ["--data", tmp_path / "d.csv", "--no-verify", "-o", tmp_path / "d"]
    said = " ".join(run_ok("convert", tmp_path / "n.npz", *options).stdout.split())
    assert "no better than guessing" in said and "scaled inputs" in said
