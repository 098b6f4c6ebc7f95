"""Trees as hardware, against their library on rows that the conversion never saw."""

import json

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from support import need, refusal, run_ok

import fanin
from fanin import FaninError
from fanin._util import limits
from fanin.models.importers.trees import probes

pytestmark = pytest.mark.filterwarnings("ignore:.*saturated")

COLOURS = ["red", "green", "blue", "grey", "pink"]
BOOSTED = {"n_estimators": 5, "max_depth": 4, "n_jobs": 1}
LIGHT = BOOSTED | {"verbose": -1, "min_data_per_group": 5}


@pytest.fixture(autouse=True)
def fewer_probes(monkeypatch):
    monkeypatch.setattr(probes, "_MOST_ROWS", 15_000)


def table(rows, seed):
    """Every kind of column, and a number that depends on each."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "wind speed": rng.normal(size=rows),
            # Not in sorted order, so that a code is not the index on the port.
            "colour": pd.Categorical(rng.choice([*COLOURS, None], rows), COLOURS),
            "price": np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(0, 3, rows).round(2)),
            "zone": pd.Categorical(rng.choice([5, 20, 3000, 70], rows), [3000, 5, 20, 70]),
            "size": pd.Categorical(rng.choice(list("SML"), rows), list("SML"), ordered=True),
            "count": rng.integers(-5, 60, rows),
            "open": rng.random(rows) < 0.5,
        }
    )
    codes = frame[["colour", "zone", "size"]].apply(lambda column: column.cat.codes)
    y = frame["wind speed"] + (codes % 2).sum(axis=1) + frame["price"].fillna(4) / 2
    return frame, (y + frame["count"] / 40 + frame["open"] + rng.normal(size=rows) / 4).to_numpy()


(X, Y), (NEW, NEW_Y) = table(800, 0), table(3000, 1)
THREE, NAMES = np.digitize(Y, [3.5, 4.5]), np.array(["low", "mid", "top"])
NUMBERS = ["wind speed", "price", "count"]


def model_of(library, classifies):
    module, stem, own = {
        "xgboost": (xgb, "XGB", BOOSTED | {"enable_categorical": True}),
        "lightgbm": (lgb, "LGBM", LIGHT),
        "histograms": (ensemble, "HistGradientBoosting", {"max_iter": 5, "max_depth": 4}),
        "forest": (ensemble, "RandomForest", BOOSTED | {"n_estimators": 4, "max_depth": 8}),
    }[library]
    kind = getattr(module, stem + ("Classifier" if classifies else "Regressor"))
    return kind(random_state=0, **own)


@pytest.mark.parametrize("y", [Y, THREE, (Y > 4) * 1], ids=["number", "three", "two"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "histograms", "forest"])
def test_new_rows_get_the_answers_of_the_trees(library, y):
    columns = NUMBERS if library == "forest" else list(X)
    model = model_of(library, y is not Y).fit(X[columns], y)
    # Columns go by name, and one that the trees do not take is left out.
    circuit = fanin.convert(model, data=X.iloc[:, ::-1].assign(other=1))
    tolerance = 1e-3 * model.predict(X[columns]).std() * (y is Y)
    errors = np.abs(circuit.predict(NEW) - model.predict(NEW[columns]))
    assert (errors <= tolerance).mean() >= 0.999
    if y is not Y and library != "forest":
        assert np.abs(circuit.predict_proba(NEW) - model.predict_proba(NEW)).mean() < 0.01


@settings(max_examples=20)
@given(
    st.integers(0, 999),
    st.sampled_from([2, 3, 7, 40, 150]),
    st.sampled_from([1, 2, 4]),
    st.sampled_from([2, 3, 9]),
    st.sampled_from(["xc7", "ice40"]),
)
def test_on_whole_numbers_a_forest_of_pure_leaves_is_exact_for_any_row(
    seed, leaves, trees, classes, family
):
    """Random labels make trees of every shape, and many ties, which go to the first class."""
    rng = np.random.default_rng(seed)
    x = rng.permutation(4096)[:leaves, None] // [1, 16, 256] % 16 - 3
    y = np.arange(leaves) % classes
    model = ensemble.ExtraTreesClassifier(trees, random_state=seed).fit(x, y)
    with pytest.warns(UserWarning, match="only 2 rows"):
        circuit = fanin.convert(model, data=x[:2], family=family, bits=1)
    rows = rng.integers(-20, 40, (2000, 3))
    assert (circuit.predict(rows) == model.predict(rows)).all()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_shallow_trees_are_added_up_before_the_counters(depth):
    x = np.random.default_rng(0).integers(0, 4, (500, 4))
    model = ensemble.GradientBoostingRegressor(n_estimators=30, max_depth=depth, random_state=0)
    model.fit(x, np.sin(x).sum(axis=1) + x[:, 0] * x[:, 1])
    circuit, wanted = fanin.convert(model, data=x, bits=12), model.predict(x)
    assert np.abs(circuit.predict(x) - wanted).max() < 1e-3 * wanted.std()
    assert len(circuit.model_.circuit.nodes[-1].sources) < 30 * 12 / 2


@pytest.mark.parametrize(
    ("model", "fit"),
    [
        (xgb.XGBRegressor(missing=7, **BOOSTED), {}),
        (lgb.LGBMRegressor(zero_as_missing=True, **LIGHT), {}),
        (lgb.LGBMRegressor(**LIGHT), {"categorical_feature": [0]}),
    ],
    ids=["marker", "zero", "codes"],
)
def test_a_value_may_go_another_way_than_its_neighbours(model, fit):
    x = np.random.default_rng(0).integers([0, -9], [20, 9], (600, 2))
    model.fit(x, 9.0 * np.isin(x, [0, 7]).sum(axis=1) + x.sum(axis=1), **fit)
    rows = np.mgrid[0:40, -20:20].reshape(2, -1).T
    assert fanin.convert(model, data=x).predict(rows) == pytest.approx(
        model.predict(rows), abs=0.02
    )


def test_every_disagreement_is_listed_and_too_many_are_a_warning(tmp_path):
    model = model_of("xgboost", True).fit(X, THREE)
    with pytest.warns(UserWarning, match="differs from the trees"):
        circuit = fanin.convert(model, data=X, bits=3, formats={"wind speed": "s4.1"})
    report = circuit.write_design(tmp_path)
    wanted, found = model.predict(X), circuit.predict(X)
    rows = np.flatnonzero(wanted != found)
    assert report["trees"]["training"]["disagreements"] == [
        [r + 1, wanted[r], found[r]] for r in rows
    ]
    assert report["trees"]["leaf_bits"] <= 3 and report["inputs"][0]["width"] == 4
    assert 'id="disagreements-training"' in (tmp_path / "report.html").read_text()


def test_requests_that_do_not_suit_the_trees_are_refused(monkeypatch):
    model = tree.DecisionTreeRegressor(max_depth=3).fit(X[NUMBERS], Y)
    unnamed = tree.DecisionTreeRegressor(max_depth=3).fit(X[["count"]].to_numpy(), Y)
    boosted = model_of("xgboost", False).fit(X, Y)
    for cause, source, arguments in [
        ("Give them as data", model, {}),
        ("are for networks", model, {"data": X, "fan_in": 4}),
        ("cannot classify", model, {"data": X, "task": "classify"}),
        ("from 1 to 32", model, {"data": X, "bits": 0}),
        ("take the columns 'price'", model, {"data": X.drop(columns="price")}),
        ("matched by position", unnamed, {"data": X}),
        ("which number each is", unnamed, {"data": X[["colour"]]}),
        ("'size' does not hold", boosted, {"data": X.assign(size="huge")}),
        ("'size' does not hold", boosted, {"data": X.assign(size=0.5)}),
        ("'zone' does not hold", boosted, {"data": X.assign(zone=X["zone"].cat.codes)}),
    ]:
        with pytest.raises(FaninError, match=cause):
            fanin.convert(source, **arguments)
    monkeypatch.setattr(limits, "HARDWARE_SPLITS", 6)
    with pytest.raises(FaninError, match=r"Splits in hardware.*--to tables"):
        fanin.convert(model, data=X)


@pytest.fixture
def command(tmp_path):
    """For a model that is given to it: the command's arguments, with the classes as words."""

    def arguments(model, name):
        classifies = hasattr(model, "classes_")
        for file, x, y in ("train", X, Y), ("test", NEW[:300], NEW_Y[:300]):
            labels = NAMES[np.digitize(y, [3.5, 4.5])] if classifies else y
            x.assign(label=labels).to_csv(tmp_path / f"{file}.csv", index=False)
        if name.endswith("pkl"):
            joblib.dump(model, tmp_path / name)
        else:
            getattr(model, "booster_", model).save_model(tmp_path / name)
        rows = "--data", tmp_path / "train.csv", "--test", tmp_path / "test.csv"
        return ["convert", tmp_path / name, *rows, "-o", tmp_path / "d", "--jobs", 1]

    return arguments


@pytest.mark.parametrize(
    ("library", "y", "name"),
    [("xgboost", THREE, "m.json"), ("lightgbm", Y, "m.txt")],
    ids=["a", "b"],
)
def test_the_command_gives_a_proved_design_and_states_the_agreement(
    command, tmp_path, library, y, name
):
    need("iverilog", "yosys")
    model = model_of(library, y is not Y).set_params(n_estimators=2).fit(X, y)
    said = " ".join(run_ok(*command(model, name)).stdout.split())
    report = json.loads((tmp_path / "d/report.json").read_text())
    assert "0 of 800 training rows and 0 of 300 test rows" in said and "proof" in report
    found, wanted = fanin.load(tmp_path / "d").predict(NEW[:300]), model.predict(NEW[:300])
    if y is Y:
        assert np.abs(found - wanted).max() == pytest.approx(report["trees"]["test"]["largest"])
    else:
        assert (found == NAMES[wanted]).all()


def test_classes_keep_the_order_of_the_trees(command, tmp_path):
    model = tree.DecisionTreeClassifier(max_depth=3).fit(
        X[NUMBERS], np.array(["9", "10", "8"])[THREE]
    )
    arguments = command(model, "m.pkl")
    for name in ("train.csv", "test.csv"):
        frame = pd.read_csv(tmp_path / name)
        frame["label"] = frame["label"].map(dict(zip(NAMES, (9, 10, 8), strict=True)))
        frame.to_csv(tmp_path / name, index=False)
    assert "--allow-pickle" in refusal(*arguments)
    assert "over the budget" in refusal(*arguments, "--allow-pickle", "--luts", 3)
    run_ok(*arguments, "--allow-pickle", "--no-verify")
    report = json.loads((tmp_path / "d/report.json").read_text())
    score = model.score(NEW[NUMBERS][:300], frame["label"].astype(str))
    assert report["classes"] == [10, 8, 9] and report["test"]["accuracy"] == pytest.approx(score)


@pytest.mark.parametrize("classifies", [True, False])
def test_trees_teach_tables_within_a_budget_even_through_a_link(command, tmp_path, classifies):
    model = model_of("lightgbm", classifies).set_params(learning_rate=0.5)
    model.fit(X, THREE) if classifies else model.set_params(objective="poisson").fit(X, Y.clip(0))
    options = "--to", "tables", "--luts", 120, "--effort", "quick", "--no-verify"
    run_ok(*command(model, "m.txt"), *options)
    report = json.loads((tmp_path / "d/report.json").read_text())
    change = report["conversion"]
    assert report["luts"] <= 120 and change["after"] > change["before"] - 0.15 > 0.4
    assert "leaf_bits" not in report["trees"] and report["trees"]["test"]["rows"] == 300


def test_categories_need_not_be_ascii():
    accented = X[["size"]].apply(lambda column: column.cat.rename_categories(["é", "m", "l"]))
    model = model_of("xgboost", True).fit(accented, THREE)
    assert np.array_equal(
        fanin.convert(model, data=accented).predict(accented), model.predict(accented)
    )


def test_a_category_may_be_named_like_a_gap():
    rows = X[["size"]].apply(lambda column: column.cat.rename_categories(["NA", "m", "l"])).dropna()
    model = model_of("xgboost", False).fit(rows, rows["size"].cat.codes * 1.0)
    assert np.allclose(
        fanin.convert(model, data=rows).predict(rows), model.predict(rows), atol=1e-2
    )
    with pytest.raises(FaninError, match="Rename the category"):
        fanin.convert(model, data=rows.mask(np.arange(len(rows))[:, None] == 0))


def test_the_values_beside_a_marker_are_no_gaps():
    x = np.random.default_rng(0).normal(size=(400, 1))
    x[::9] = -999
    model = model_of("xgboost", False).set_params(missing=-999).fit(x, np.abs(x[:, 0]).clip(0, 4))
    ours = fanin.convert(model, data=x, formats={"x0": "s40.26"})
    assert np.allclose(ours.predict(x), model.predict(x), atol=1e-2)
