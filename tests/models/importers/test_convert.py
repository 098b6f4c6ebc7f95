import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from support import need, refusal, run_ok

import fanin
from fanin import FaninError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = load_wine(return_X_y=True, as_frame=True)
NAMES = np.array(["red", "pink", "white"])[Y]
SCALERS = [
    "passthrough",
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.MinMaxScaler((-1, 2)),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(with_centering=False),
]


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
@pytest.mark.parametrize(
    ("activation", "fan_in", "y"),
    [("relu", 2, NAMES), ("tanh", 3, Y == 1), ("logistic", 4, Y), ("identity", 50, Y)],
    ids=["relu", "tanh", "logistic", "identity"],
)
def test_a_classifier_keeps_every_output(scaler, activation, fan_in, y):
    mlp = MLPClassifier((9, 5), activation, max_iter=5, random_state=0)
    model = make_pipeline(scaler, mlp).fit(X, y)
    network = fanin.convert(model, fan_in=fan_in, fan_out=4)
    assert np.abs(network.predict_proba(X) - model.predict_proba(X)).max() < 1e-9
    assert (network.predict(X) == model.predict(X)).all()
    assert max(layer.sources.shape[1] for layer in network.layers) <= fan_in


@pytest.mark.parametrize("y", [X["proline"], X[["ash", "hue"]]], ids=["one", "two"])
def test_a_regressor_keeps_every_output(y):
    model = MLPRegressor(hidden_layer_sizes=7, max_iter=5, random_state=0).fit(X, y)
    assert np.abs(fanin.convert(model, fan_in=2).predict(X) - model.predict(X)).max() < 1e-9


def test_what_cannot_be_converted_is_named():
    with pytest.raises(FaninError, match="PCA"):
        fanin.convert(make_pipeline(PCA(), MLPClassifier(max_iter=1)).fit(X, Y))
    with pytest.raises(FaninError, match="not fitted"):
        fanin.convert(MLPClassifier())
    with pytest.raises(FaninError, match="from 2 up"):
        fanin.convert(MLPClassifier(), fan_in=1)


def test_eight_bits_lose_under_half_a_point_on_digits():
    x, y = load_digits(return_X_y=True)
    model = make_pipeline(preprocessing.StandardScaler(), MLPClassifier(16, random_state=0))
    model.fit(x[::2], y[::2])
    circuit = fanin.convert(model, fan_in=4).quantise(x[::2], bits=8)
    assert circuit.score(x[1::2], y[1::2]) > model.score(x[1::2], y[1::2]) - 0.005


@pytest.fixture
def files(tmp_path):
    """A pickled model, and its rows with the columns in another order."""
    mlp = MLPClassifier(3, learning_rate_init=0.02, random_state=0)
    model = make_pipeline(preprocessing.StandardScaler(), mlp).fit(X.iloc[:, :5], NAMES)
    joblib.dump(model, tmp_path / "m.pkl")
    X.iloc[:, 4::-1].assign(label=NAMES).to_csv(tmp_path / "wine.csv", index=False)
    return model, [
        "convert",
        tmp_path / "m.pkl",
        "--data",
        tmp_path / "wine.csv",
        "-o",
        tmp_path / "d",
    ]


@pytest.mark.parametrize("options", [["--bits", 6], ["--to", "tables", "--luts", 100]], ids=str)
def test_the_command_gives_verified_hardware_and_states_the_loss(files, tmp_path, options):
    need("iverilog")
    model, command = files
    said = run_ok(*command, "--allow-pickle", *options).stdout
    change = json.loads((tmp_path / "d/report.json").read_text())["conversion"]
    assert "Verified" in said and "points" in said
    assert change["before"] == pytest.approx(model.score(X.iloc[:, :5], NAMES), abs=0.01)
    assert change["after"] == fanin.load(tmp_path / "d").score(X, NAMES) > change["before"] - 0.05


def test_the_command_refuses_what_is_unsafe_or_does_not_fit(files, tmp_path):
    _, command = files
    assert "--allow-pickle" in refusal(*command)
    assert "over the budget" in refusal(*command, "--allow-pickle", "--luts", 20)
    assert "takes 5 columns" in refusal(*command, "--allow-pickle", "--ignore", "ash")
    frame = pd.read_csv(tmp_path / "wine.csv")
    frame[frame["label"] != "red"].to_csv(tmp_path / "wine.csv", index=False)
    assert "has the classes" in refusal(*command, "--allow-pickle")
    assert "is a table of text" in refusal("convert", tmp_path / "wine.csv", "-o", tmp_path / "n")
    assert "not a network file" in refusal(*command[:2], "-o", tmp_path / "wine.csv")
