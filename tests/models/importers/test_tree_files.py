"""Reading trees: each library's own predictions are the reference."""

import json
import pickle
import zipfile

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import refusal

import fanin
from fanin import FaninError
from fanin.models.importers.trees.ensemble import least_as_float32
from fanin.models.importers.trees.read import read_trees

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)).round(2)
X[:, 3] = RNG.integers(0, 40, len(X))
SIGNAL = X[:, 0] - X[:, 1] * X[:, 2] + X[:, 3] % 3
TWO, THREE = (SIGNAL > 1.5) * 1, np.digitize(SIGNAL, [0, 1.5])
AMOUNT, SHARE = np.exp(SIGNAL / 3), 1 / (1 + np.exp(-SIGNAL))
GAPPY = np.where(RNG.random(X.shape) < 0.1, np.nan, np.where(RNG.random(X.shape) < 0.1, 0, X))
SETS = {"enable_categorical": True, "feature_types": ["q", "q", "q", "c"]}


def boosted(kind, **settings):
    return kind(**{"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | settings)


def light(kind, **settings):
    return boosted(kind, verbose=-1, min_child_samples=5, min_data_per_group=5, **settings)


def sk(kind, **settings):
    count = {"max_iter": 4} if "Hist" in kind.__name__ else {"n_estimators": 4}
    return kind(max_depth=3, random_state=0, **count, **settings)


def objectives(make, kind, y, *names):
    return [(make(kind, objective=name), GAPPY, y) for name in names]


MODELS = [
    *objectives(boosted, xgb.XGBClassifier, TWO, "binary:logistic", "binary:hinge"),
    *objectives(boosted, xgb.XGBClassifier, THREE, "multi:softprob", "multi:softmax"),
    *objectives(boosted, xgb.XGBRegressor, AMOUNT, "reg:absoluteerror", "reg:squaredlogerror"),
    *objectives(boosted, xgb.XGBRegressor, AMOUNT, "count:poisson", "reg:gamma", "reg:tweedie"),
    *objectives(boosted, xgb.XGBRegressor, AMOUNT, "reg:pseudohubererror", "survival:cox"),
    *objectives(boosted, xgb.XGBRegressor, SHARE, "reg:logistic", "binary:logitraw"),
    (boosted(xgb.XGBClassifier, base_score=0.2, booster="dart", rate_drop=0.5), X, THREE),
    (boosted(xgb.XGBRFClassifier), X, THREE),
    (boosted(xgb.XGBRegressor, missing=0), X.round(), AMOUNT),
    (boosted(xgb.XGBRegressor, tree_method="exact", gamma=3), GAPPY, AMOUNT),
    (boosted(xgb.XGBRegressor, **SETS), GAPPY, AMOUNT),
    *objectives(light, lgb.LGBMRegressor, AMOUNT, "l1", "huber", "fair", "quantile", "mape"),
    *objectives(light, lgb.LGBMRegressor, AMOUNT, "poisson", "gamma", "tweedie"),
    *objectives(light, lgb.LGBMRegressor, SHARE, "cross_entropy", "cross_entropy_lambda"),
    *objectives(light, lgb.LGBMClassifier, THREE, "multiclass", "multiclassova"),
    (light(lgb.LGBMClassifier, sigmoid=0.5), X, TWO),
    (light(lgb.LGBMRegressor, reg_sqrt=True, zero_as_missing=True), GAPPY, SIGNAL),
    (light(lgb.LGBMRegressor, boosting_type="dart", skip_drop=0, drop_rate=0.5), X, AMOUNT),
    (light(lgb.LGBMClassifier, boosting_type="rf", subsample=0.5, subsample_freq=1), X, THREE),
    (light(lgb.LGBMRegressor, categorical_column=[3]), GAPPY, AMOUNT),
    (light(lgb.LGBMRegressor, min_split_gain=1e9), X, AMOUNT),
    (tree.DecisionTreeClassifier(random_state=0), GAPPY, THREE),
    (tree.ExtraTreeRegressor(random_state=0), X, AMOUNT),
    (sk(ensemble.RandomForestClassifier, class_weight="balanced"), GAPPY, TWO),
    (sk(ensemble.ExtraTreesRegressor), X, AMOUNT),
    (sk(ensemble.GradientBoostingClassifier), X, THREE),
    (sk(ensemble.GradientBoostingClassifier, loss="exponential"), X, TWO),
    (sk(ensemble.GradientBoostingRegressor, loss="huber", init="zero"), X, AMOUNT),
    (sk(ensemble.HistGradientBoostingClassifier, categorical_features=[3]), GAPPY, THREE),
    (sk(ensemble.HistGradientBoostingRegressor, loss="poisson"), GAPPY, AMOUNT),
]


def around_thresholds(trees, rows):
    """Rows with one value on a threshold, or one step of a float64 or a float32 off it."""
    splits = trees.splits[np.abs(trees.splits["bound"]) < 1e30]
    # LightGBM takes anything within 1e-35 of 0 as 0.
    splits = splits[np.abs(splits["bound"]) > 1e-30]
    bounds = splits["bound"]
    near = [bounds, np.nextafter(bounds, -np.inf), bounds * (1 + 2**-23), bounds * (1 - 2**-23)]
    made = np.resize(rows, (4 * len(bounds), rows.shape[1]))
    made[np.arange(len(made)), np.tile(splits["column"], 4)] = np.concatenate(near)
    return np.vstack([rows, made])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "x", "y"), MODELS, ids=lambda v: type(v).__name__)
def test_trees_in_floats_give_what_their_library_gives(model, x, y):
    trees = read_trees(model.fit(x, y))
    takes_gaps = not type(model).__name__.startswith("GradientBoosting")
    rows = around_thresholds(trees, GAPPY if takes_gaps else X)
    sums = trees.sums(rows)
    assert trees.answers(sums) == pytest.approx(model.predict(rows), rel=1e-5, abs=1e-5)
    if trees.classes and getattr(model, "objective", "") not in ("binary:hinge", "multiclassova"):
        assert trees.chances(sums) == pytest.approx(model.predict_proba(rows), abs=1e-5)


@given(st.floats(width=32, allow_nan=False, allow_infinity=False).filter(lambda v: abs(v) < 1e38))
def test_a_bound_is_the_least_float64_that_reaches_a_float32(value):
    bound = least_as_float32(np.float32([value]))
    assert bound.astype(np.float32) >= value > np.nextafter(bound, -np.inf).astype(np.float32)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_files_stop_at_the_round_that_their_writer_stops_at(suffix, tmp_path):
    model = boosted(xgb.XGBClassifier, n_estimators=50, learning_rate=1, early_stopping_rounds=3)
    model.fit(X[:100], THREE[:100], eval_set=[(X[100:], THREE[100:])], verbose=False)
    booster, path = model.get_booster(), tmp_path / f"m.{suffix}"
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    for writer, wanted in (model, model.predict_proba(X)), (booster, booster.inplace_predict(X)):
        writer.save_model(path)
        for trees in map(read_trees, (path, writer)):
            assert trees.chances(trees.sums(X)) == pytest.approx(wanted, abs=1e-5)
            assert bool(trees.notices) == (writer is booster)


def test_lightgbm_stops_at_its_best_round(tmp_path):
    data, stop = lgb.Dataset(X[:100], SIGNAL[:100]), lgb.early_stopping(3, verbose=False)
    settings = {"learning_rate": 1, "verbose": -1, "min_data_in_leaf": 2, "num_threads": 1}
    valid = [data.create_valid(X[100:], SIGNAL[100:])]
    booster = lgb.train(settings, data, 50, valid, callbacks=[stop], keep_training_booster=True)
    booster.save_model(tmp_path / "m.txt")
    for trees in map(read_trees, (tmp_path / "m.txt", booster)):
        assert len(trees.trees) < booster.num_trees()
        assert trees.answers(trees.sums(X)) == pytest.approx(booster.predict(X))


TARGETS = np.column_stack([AMOUNT, SHARE])
REFUSED = {
    "booster 'gblinear'": (xgb.XGBRegressor(booster="gblinear", n_estimators=1, n_jobs=1), AMOUNT),
    "several targets": (boosted(xgb.XGBRegressor), TARGETS),
    "A model with several": (tree.DecisionTreeRegressor(max_depth=1), TARGETS),
    "vector in each leaf": (boosted(xgb.XGBClassifier, multi_strategy="multi_output_tree"), THREE),
    "with this objective": (boosted(xgb.XGBClassifier, objective="binary:logitraw"), TWO),
    "exponential of the trees' sum": (light(lgb.LGBMRegressor, objective="poisson"), AMOUNT),
    "linear leaves": (light(lgb.LGBMRegressor, linear_tree=True), AMOUNT),
    "objective 'custom'": (light(lgb.LGBMRegressor, objective=lambda y, p: (p - y, y)), AMOUNT),
    "LinearRegression": (sk(ensemble.GradientBoostingRegressor, init=LinearRegression()), AMOUNT),
    "StandardScaler before": (make_pipeline(StandardScaler(), tree.DecisionTreeRegressor()), TWO),
    "AdaBoostClassifier cannot": (ensemble.AdaBoostClassifier(n_estimators=1), TWO),
    "only one class": (tree.DecisionTreeClassifier(), TWO * 0),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_exact_is_refused_by_name(cause):
    model, y = REFUSED[cause]
    with pytest.raises(FaninError, match=cause):
        fanin.convert(model.fit(X, y), data=X)


@pytest.mark.parametrize(
    "model", [xgb.XGBRegressor(), lgb.LGBMClassifier(), tree.ExtraTreeRegressor()]
)
def test_trees_must_be_fitted(model):
    with pytest.raises(FaninError, match="is not fitted"):
        fanin.convert(model, data=X)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder, and the bytes of a small model in each format."""
    folder = tmp_path_factory.mktemp("saved")
    frame = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical.from_codes(THREE, ["x", "y", "z"])})
    booster = boosted(xgb.XGBRegressor, n_estimators=1, enable_categorical=True)
    booster = booster.fit(frame, AMOUNT).get_booster()
    other = light(lgb.LGBMRegressor, n_estimators=1).fit(frame, AMOUNT).booster_
    booster.dump_model(folder / "dump")
    return folder, {
        **{kind: bytes(booster.save_raw(kind)) for kind in ("json", "ubj")},
        "txt": other.model_to_string().encode(),
        "a dump of XGBoost's trees": (folder / "dump").read_bytes(),
        "a dump of LightGBM's trees": json.dumps(other.dump_model()).encode(),
    }


@settings(max_examples=150)
@given(
    st.sampled_from(["json", "ubj", "txt"]), st.integers(0, 1500), st.sampled_from(b"09-, \0\xff")
)
def test_a_damaged_file_is_refused_or_is_still_trees(saved, kind, place, byte):
    folder, contents = saved
    content = bytearray(contents[kind])
    content[place % len(content)] = byte
    (folder / "model").write_bytes(content)
    try:
        trees = read_trees(folder / "model")
    except FaninError as error:
        assert "ONNX (" not in str(error)
    else:
        assert np.isfinite(trees.sums(np.zeros((1, trees.columns)))).all()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("left_children", 0, "do not form a tree"),
        ("right_children", 1, "do not form a tree"),
        ("right_children", 99, "do not form a tree"),
        ("split_indices", 2, "column that is not there"),
    ],
)
def test_nodes_are_checked_before_any_kernel_runs(saved, name, value, cause):
    folder, contents = saved
    model = json.loads(contents["json"])
    model["learner"]["gradient_booster"]["model"]["trees"][0][name][0] = value
    (folder / "model").write_text(json.dumps(model))
    with pytest.raises(FaninError, match=f"is an XGBoost model, but .*{cause}"):
        read_trees(folder / "model")


def test_a_file_is_named_for_what_it_is_whatever_its_suffix(saved):
    folder, contents = saved
    with zipfile.ZipFile(folder / "keras", "w") as archive:
        archive.writestr("metadata.json", "{}")
    files = {name: content for name, content in contents.items() if " " in name} | {
        "an XGBoost model, but it cannot be read (it ends early)": contents["ubj"][:500],
        "a LightGBM model, but it cannot be read (it ends early)": contents["txt"][:300],
        "a Keras archive": (folder / "keras").read_bytes(),
        "a pickle": pickle.dumps(1),
        "an HDF5 file": b"\x89HDF\r\n\x1a\n",
        "JSON, but not": b'{"layers": []}',
        "a table of text": b"a,b\n1,2\n",
        "text, but not": b"hello",
        "empty": b"",
    }
    for kind, content in files.items():
        (folder / "m.onnx").write_bytes(content)
        assert f"is {kind}" in " ".join(
            refusal("convert", folder / "m.onnx", "-o", folder / "n").split()
        )
    (folder / "m.bin").write_bytes(bytes(range(256)))
    assert "does not know" in refusal("convert", folder / "m.bin", "-o", folder / "n")
