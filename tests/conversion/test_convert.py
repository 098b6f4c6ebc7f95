import json

import joblib
import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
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


def chain(shape, *steps):
    """Each step is an operator, its constant operands' shapes or values, and its attributes."""
    rng, nodes, tensors = np.random.default_rng(0), [], []
    for n, (kind, operands, attributes) in enumerate(steps):
        names = [f"c{n}_{k}" for k in range(len(operands))]
        for name, operand in zip(names, operands, strict=True):
            value = rng.uniform(-1, 1, operand) if isinstance(operand, tuple) else np.array(operand)
            tensors.append(numpy_helper.from_array(value, name))
        nodes.append(helper.make_node(kind, [f"v{n}", *names], [f"v{n + 1}"], **attributes))
    given, wanted = (
        [helper.make_tensor_value_info(f"v{n}", onnx.TensorProto.DOUBLE, size)]
        for n, size in ((0, ["rows", *shape]), (len(steps), None))
    )
    graph = helper.make_graph(nodes, "g", given, wanted, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


TORCH = [
    ("Flatten", [], {}),
    ("Gemm", [(5, 12), (5,)], {"transB": 1, "alpha": 0.5, "beta": 2.0}),
    ("BatchNormalization", [(5,), (5,), (5,), [1.0, 2, 3, 4, 5]], {}),
    ("Relu", [], {}),
    ("Dropout", [], {}),
    ("Gemm", [(3, 5)], {"transB": 1}),
]
KERAS = [
    ("Reshape", [[-1, 12]], {}),
    ("Sub", [(1, 12)], {}),
    ("Div", [(12,)], {}),
    ("MatMul", [(12, 6)], {}),
    ("Add", [(6,)], {}),
    ("Tanh", [], {}),
    ("Mul", [(6,)], {}),
    ("Add", [(6,)], {}),
    ("MatMul", [(6, 1)], {}),
    ("Add", [(1,)], {}),
]


@pytest.mark.parametrize(
    ("steps", "method"),
    [
        (TORCH, "outputs"),
        ([*TORCH, ("Softmax", [], {"axis": 1})], "predict_proba"),
        (KERAS, "predict"),
        ([*KERAS, ("Sigmoid", [], {})], "outputs"),
        ([*KERAS, ("Sigmoid", [], {}), ("Mul", [[40.0]], {})], "predict"),
    ],
)
def test_onnx_keeps_every_output(steps, method, tmp_path):
    model, x = chain((3, 4), *steps), np.random.default_rng(1).normal(size=(30, 3, 4))
    onnx.save(model, tmp_path / "m.onnx")
    run_ok("convert", tmp_path / "m.onnx", "--fan-in", 3, "-o", tmp_path / "n.npz")
    network = fanin.load(tmp_path / "n.npz")
    (expected,) = ReferenceEvaluator(model).run(None, {"v0": x})
    assert np.abs(getattr(network, method)(x).reshape(30, -1) - expected).max() < 1e-9
    assert network.fan_in == 3


@pytest.mark.parametrize("kind", ["Conv", "LeakyRelu", "Softmax"])
def test_an_unsupported_operator_is_refused_by_name(kind):
    with pytest.raises(FaninError, match=f"'{kind}'"):
        fanin.convert(chain((12,), TORCH[1], (kind, [], {}), TORCH[-1]))


def test_a_skip_connection_is_refused():
    model = chain((12,), ("MatMul", [(12, 12)], {}), ("Add", [], {}))
    model.graph.node[1].input.append("v0")
    with pytest.raises(FaninError, match="'Add' joins two"):
        fanin.convert(model)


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
    assert "not readable as ONNX" in refusal("convert", tmp_path / "wine.csv", "-o", tmp_path / "n")
    assert "not a network file" in refusal(*command[:2], "-o", tmp_path / "wine.csv")
