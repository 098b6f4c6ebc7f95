import json
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import lint, need, refusal, run_ok

import fanin
from fanin import FaninError, NetworkClassifier, NetworkRegressor
from fanin._util.figures import png_bytes
from fanin.models.mlp.learning.rules import RULES
from fanin.models.mlp.wiring import WIRINGS

DIGITS = train_test_split(*load_digits(return_X_y=True), random_state=0)
WINE = train_test_split(*load_wine(return_X_y=True), random_state=0)


def score(model, data):
    X, X_test, y, y_test = data
    return model.set_params(random_state=0).fit(X, y).score(X_test, y_test)


@parametrize_with_checks(
    [NetworkClassifier(8, epochs=60), NetworkRegressor(8, fan_in=3, epochs=60)]
)
def test_scikit_learn_accepts_them(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("init", ["random", "dpt"])
def test_every_rule_learns_unscaled_data_from_either_start(rule, init):
    hidden = () if rule in ("perceptron", "delta", "pocket") else 6
    assert score(NetworkClassifier(hidden, rule=rule, init=init, epochs=40), WINE) > 0.9


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_can_regress(rule):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 3)) * [1, 1000, 0.01] + [0, 5000, 7]
    y = 1e6 + X @ [300, 0.2, -9000]
    hidden = () if rule in ("perceptron", "delta", "pocket") else 4
    assert (
        NetworkRegressor(hidden, rule=rule, epochs=300, random_state=0).fit(X, y).score(X, y) > 0.9
    )


def test_the_default_does_not_overfit_few_noisy_rows():
    data = train_test_split(*load_diabetes(return_X_y=True, scaled=False), random_state=1)
    assert score(NetworkRegressor(), data) > 0.35


@pytest.mark.parametrize("wiring", WIRINGS)
def test_no_unit_exceeds_the_limits(wiring):
    model = NetworkClassifier(48, fan_in=4, fan_out=3, wiring=wiring, epochs=12)
    assert score(model, DIGITS) > 0.88
    for layer in model.layers:
        assert layer.sources.shape[1] <= 4 and np.bincount(layer.sources.ravel()).max() <= 3
        assert all(len(set(row)) == len(row) for row in layer.sources.tolist())


def test_parity_needs_collection_units():
    X = np.array(list(product((0, 1), repeat=6)))
    data = X, X, X.sum(axis=1) % 2, X.sum(axis=1) % 2
    assert score(NetworkClassifier(12, fan_in=4), data) == 1
    assert score(NetworkClassifier(12, fan_in=4, collection=False), data) < 1


def test_curves_and_plots():
    X, X_test, y, y_test = WINE
    model = NetworkClassifier(4, fan_in=4, epochs=30, random_state=0)
    plain = model.fit(X, y).predict_proba(X)
    model.fit(X, y, validation=(X_test, y_test))
    assert np.array_equal(model.predict_proba(X), plain) and len(model.loss_curve_) == 30
    assert list(model.validation_curve_) == list(range(1, 31))
    assert model.validation_curve_[30] == model.score(X_test, y_test)
    for figure in (model.plot_wiring(), model.plot_errors(X), model.plot_learning()):
        assert png_bytes(figure).startswith(b"\x89PNG")


def test_a_frame_with_text_and_gaps_saves_loads_and_quantises(plants, plants_csv, tmp_path):
    X, y = plants.drop(columns="label"), plants["label"]
    model = NetworkClassifier(8, fan_in=4, random_state=0).fit(X, y)
    model.save(tmp_path / "n.npz")
    loaded = fanin.load(tmp_path / "n.npz")
    assert np.array_equal(loaded.predict_proba(X[X.columns[::-1]]), model.predict_proba(X))
    said = run_ok("predict", tmp_path / "n.npz", plants_csv).stdout.split()
    assert said[1:] == model.predict(X).tolist() and model.score(X, y) > 0.95
    assert (loaded.quantise(X).predict(X) == model.predict(X)).mean() > 0.98


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "threshold", "linear"])
def test_eight_bits_keep_the_answers(activation):
    X, _, y, _ = DIGITS
    model = NetworkClassifier((8, 8), activation=activation, epochs=15, random_state=0).fit(X, y)
    agreement = (model.quantise(X).predict(X) == model.predict(X)).mean()
    assert agreement > (0.95 if activation == "threshold" else 0.99)


@pytest.mark.parametrize("options", [["--family", "ice40", "--fan-in", 3], ["--label", "height"]])
def test_build_gives_verified_hardware(plants_csv, tmp_path, options):
    need("iverilog")
    shape = ["--model", "network", "--hidden", 3, "--bits", 5, "--test", plants_csv]
    said = run_ok("build", plants_csv, *shape, *options, "-o", tmp_path).stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert "Verified" in said and "Converted" in (tmp_path / "report.html").read_text()
    assert report["conversion"]["after"] > report["conversion"]["before"] - 0.1 > 0.3
    assert fanin.load(tmp_path).luts_ == report["luts"]
    lint(tmp_path)


def test_build_refuses_a_network_over_the_budget_with_its_size(plants_csv, tmp_path):
    options = ["--model", "network", "--hidden", 3, "-o", tmp_path / "d"]
    message = refusal("build", plants_csv, *options, "--luts", 50)
    assert "over the budget of 50" in message and not (tmp_path / "d").exists()
    run_ok("build", plants_csv, *options, "--no-verify")
    assert f"{json.loads((tmp_path / 'd/report.json').read_text())['luts']:,} LUTs" in message
    assert "--augment is for --model tables" in refusal("build", plants_csv, *options, "--augment")
    assert "--hidden is for" in refusal("build", plants_csv, *options[2:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": (0,)}, "layer sizes"),
        ({"hidden": 10**8}, "over the limit"),
        ({"fan_in": 1}, "from 2 up"),
        ({"rule": "adam"}, "'backprop'"),
        ({"init": "zero"}, "'dpt'"),
        ({"activation": "gelu"}, "'relu'"),
        ({"wiring": "kmeans"}, "needs a fan_in"),
        ({"epochs": 0}, "epochs"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(FaninError, match=message):
        NetworkClassifier(**options).fit(WINE[0], WINE[2])
