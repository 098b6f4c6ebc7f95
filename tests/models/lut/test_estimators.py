import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_friedman1
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import encode, need

import fanin
from fanin import FaninError, TableClassifier, TableRegressor
from fanin.circuit.model_file import model_bytes
from fanin.mapping.lower import lower
from fanin.targets.families import XC7


@pytest.fixture(scope="module")
def digits():
    return train_test_split(*load_digits(return_X_y=True), random_state=0)


@parametrize_with_checks([TableClassifier(), TableRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_digits_are_learned_and_probabilities_are_calibrated(digits):
    X, X_test, y, y_test = digits
    model = TableClassifier(400, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.93 and model.held_out_score_ > 0.9
    assert 380 <= model.luts_ <= 400
    chances = model.predict_proba(X_test)
    assert log_loss(y_test, chances) < 0.25
    assert np.array_equal(chances.argmax(axis=1), model.predict(X_test))
    assert np.array_equal(model.decision_function(X_test).argmax(axis=1), model.predict(X_test))


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (-1e9, 1e4), (1e6, 1e-2), (0, 1e-12), (0, 1e30)]
)
def test_regression_at_any_scale(offset, scale):
    X, y = make_friedman1(4000, 6, random_state=0)
    y = offset + scale * y
    model = TableRegressor(250, effort="quick", random_state=0).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.9


def test_a_constant_target():
    model = TableRegressor(30, random_state=0).fit(np.arange(100)[:, None], np.full(100, 1234.56))
    assert model.predict([[5]]) == pytest.approx(1234.56, rel=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 120), st.sampled_from([0, 2, 3, 9]), st.integers(0, 99))
def test_the_budget_is_a_hard_cap_from_the_least_that_works(spare, classes, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(250, 4))
    y = np.argsort(np.argsort(X[:, 0] + X[:, 1])) * classes // 250 if classes else X[:, 0] * 9
    X[rng.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    kind = TableClassifier if classes else TableRegressor
    with pytest.raises(FaninError, match="too small") as refused:
        kind(0).fit(X, y)
    least = int(str(refused.value).split("here is ")[1].split(".")[0])
    model = kind(least + spare, effort="quick", random_state=seed).fit(X, y)
    assert model.luts_ == lower(model.model_.circuit, XC7).area <= least + spare


@pytest.mark.parametrize("options", [{}, {"augment": True, "effort": "quick"}])
def test_the_model_depends_on_the_seed_but_not_on_jobs_or_row_order(digits, options):
    X, y = digits[0][:500].reshape(-1, 8, 8), digits[2][:500]

    def fitted(seed, jobs, order=slice(None)):
        model = TableClassifier(100, random_state=seed, n_jobs=jobs, **options)
        return model_bytes(model.fit(X[order], y[order]).model_)

    assert fitted(1, 1) == fitted(1, 2) == fitted(1, 5, slice(None, None, -1)) != fitted(2, 1)


def test_without_a_budget_size_follows_the_difficulty(digits):
    X, y = digits[0], digits[2]
    easy = TableClassifier(effort="quick", random_state=0).fit(X, X[:, 20] > 7)
    hard = TableClassifier(effort="quick", random_state=0).fit(X, y)
    assert easy.luts_ < 50 < 150 < hard.luts_ < 6000


def test_weights_bring_a_rare_class_back():
    rng = np.random.default_rng(0)
    y = (rng.random(20000) < 0.03).astype(int)
    X = np.round(rng.normal(size=(20000, 2)) + y[:, None], 1)

    def recall(weight=None, **options):
        model = TableClassifier(40, effort="quick", random_state=0, **options)
        return recall_score(y, model.fit(X, y, weight).predict(X))

    assert recall() < 0.2
    assert (
        min(recall(class_weight="balanced"), recall(class_weight={1: 30}), recall(1 + 29 * y)) > 0.6
    )


def test_categories_and_gaps_carry_information():
    import pandas as pd

    rng = np.random.default_rng(0)
    town, reading = rng.integers(0, 100, 6000), np.where(rng.random(6000) < 0.3, np.nan, 0.0)
    y = (rng.random(100) < 0.5)[town] & ~np.isnan(reading)
    X = pd.DataFrame({"town": [f"t{t}" for t in town], "reading": reading})
    assert TableClassifier(80, random_state=0).fit(X, y).score(X, y) > 0.97


def test_a_missing_flag_makes_the_fields_bits_irrelevant(plants):
    X = plants.drop(columns="label").assign(height=plants.height.mask(plants.index % 5 == 0))
    model = TableClassifier(150, effort="quick", random_state=0).fit(X, plants.label).model_
    words = encode(model.port, fanin.data.frames.from_frame(X))
    noisy, missing = words.copy(), words[:, model.port.flags[0]] == 1
    noisy[:, 0] = np.random.default_rng(0).integers(0, model.port.ranges[1, 0], len(words))
    same = (model.evaluator.sums(noisy) == model.evaluator.sums(words)).all(axis=1)
    assert same[missing].all() and not same[~missing].all()


def test_frames_save_load_and_design(plants, tmp_path):
    need("iverilog")
    X, y = plants.drop(columns="label"), plants.label
    model = TableClassifier(80, effort="quick", random_state=0).fit(X, y)
    model.save(tmp_path / "m.npz")
    loaded = fanin.load(tmp_path / "m.npz")
    assert loaded.predict(plants[plants.columns[::-1]]).tolist() == model.predict(X).tolist()
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert list(loaded.feature_names_in_) == list(X) and loaded.luts_ == model.luts_
    assert model.write_design(tmp_path / "out", X)["luts"] == model.luts_
    assert fanin.verify(tmp_path / "out").rows["real"] == 300
    assert len(model.predict(X[:0])) == 0


def test_in_a_pipeline_and_a_search():
    X, y = load_iris(return_X_y=True, as_frame=True)
    scaler = make_column_transformer((StandardScaler(), list(X)[:2]), remainder="passthrough")
    pipeline = make_pipeline(scaler, TableClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"tableclassifier__luts": [30, 60]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"luts": 1.5}, "whole number"),
        ({"luts": 10**7}, "over the limit"),
        ({"effort": "max"}, "effort must be"),
        ({"family": "z80"}, "family must be"),
        ({"n_jobs": 0}, "jobs must be"),
        ({"augment": True}, "needs whole images"),
        ({"formats": {"nope": "u8"}}, "no column 'nope'"),
        ({"teacher": 3}, "teacher must be"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(FaninError, match=cause):
        TableClassifier(**options).fit(*load_iris(return_X_y=True))
