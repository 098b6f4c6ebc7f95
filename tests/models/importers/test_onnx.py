"""ONNX graphs are refused, or give what onnxruntime gives."""

import math
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import preprocessing
from sklearn.datasets import load_wine
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from support import refusal, run_ok

import fanin
from fanin import FaninError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 6


def op(kind, *operands, **attributes):
    """An operand is a value's name, the shape of a random constant, or a constant.

    The step before gives the first operand, unless one is a name or `alone` is set.
    """
    return kind, operands, attributes


def graph(shape, *steps, opset=17, element=TensorProto.FLOAT, outputs=None):
    """The input is v0, and step n, counted from 1, gives vn."""
    rng, nodes, tensors = np.random.default_rng(0), [], []
    for n, (kind, operands, attributes) in enumerate(steps):
        attributes = dict(attributes)
        alone = attributes.pop("alone", False) or any(isinstance(o, str) and o for o in operands)
        names = [] if alone else [f"v{n}"]
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(tensors)}")
            if not isinstance(operand, str):
                random = isinstance(operand, tuple)
                value = np.asarray(rng.uniform(-1, 1, operand) if random else operand)
                value = value.astype(np.float32) if value.dtype == float else value
                tensors.append(numpy_helper.from_array(value, names[-1]))
        nodes.append(helper.make_node(kind, names, [f"v{n + 1}"], **attributes))
    given = [helper.make_tensor_value_info("v0", element, shape)]
    wanted = [helper.make_empty_tensor_value_info(n) for n in outputs or [f"v{len(steps)}"]]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    body = helper.make_graph(nodes, "g", given, wanted, tensors)
    return helper.make_model(body, opset_imports=opsets, ir_version=8)


def run(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {session.get_inputs()[0].name: x})


def sample(shape):
    sizes = [ROWS if size == "N" else size for size in shape]
    return np.random.default_rng(1).normal(0, 2, sizes).astype(np.float32)


def assert_same(network, model, x, expected=None):
    """Compare with the graph's only output, by what its last computing operator gives."""
    expected = run(model, x)[0] if expected is None else expected
    rows = x.reshape(len(x) if x.ndim > 1 else 1, -1)
    kinds = {node.op_type for node in model.graph.node}
    if "ArgMax" in kinds:
        found = network.predict(rows)
    elif kinds & {"Softmax", "LogSoftmax"}:
        found = network.predict_proba(rows)
        expected = np.exp(expected) if "LogSoftmax" in kinds else expected
    else:
        found = network.outputs(rows)
    slack = 1e-4 * max(1, np.abs(expected).max())
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=0, atol=slack)


DENSE, LAST = op("MatMul", (4, 3)), op("MatMul", (3, 2))
STATISTICS = (3,), (3,), (3,), [1.0, 2, 3]
TORCH = [
    op("Flatten"),
    op("Gemm", (3, 12), (3,), transB=1, alpha=0.5, beta=2.0),
    op("BatchNormalization", *STATISTICS),
    op("Relu"),
    op("Dropout"),
    op("Gemm", (3, 3), transB=1),
]
KERAS = [
    op("Reshape", [-1, 12]),
    op("Sub", (1, 12)),
    op("Div", (12,)),
    op("MatMul", (12, 6)),
    op("Add", (6,)),
    op("Tanh"),
    op("Mul", (6,)),
    op("Add", (6,)),
    op("MatMul", (6, 1)),
    op("Add", (1,)),
]


@pytest.mark.parametrize(
    ("steps", "method"),
    [
        (TORCH, "outputs"),
        ([*TORCH, op("Softmax", axis=1)], "predict_proba"),
        (KERAS, "predict"),
        ([*KERAS, op("Sigmoid")], "outputs"),
        ([*KERAS, op("Sigmoid"), op("Mul", [40.0])], "predict"),
    ],
)
def test_the_command_keeps_every_output(steps, method, tmp_path):
    model, x = graph(["N", 3, 4], *steps), sample(["N", 3, 4])
    onnx.save(model, tmp_path / "m.onnx")
    run_ok("convert", tmp_path / "m.onnx", "--fan-in", 3, "-o", tmp_path / "n.npz")
    network = fanin.load(tmp_path / "n.npz")
    found = getattr(network, method)(x).reshape(ROWS, -1)
    assert found == pytest.approx(run(model, x)[0], abs=1e-4)
    assert network.fan_in == 3


VIEW = [
    op("Shape"),
    op("Gather", 0),
    op("Unsqueeze", [0]),
    op("Concat", [-1], axis=0),
    op("Reshape", "v0", "v4"),
]
CONVERTED = {
    "computed target": (["N", 2, 2], *VIEW, DENSE),
    "fixed batch": ([5, 2, 2], op("Reshape", [5, 4]), DENSE, op("Softmax")),
    "one axis": ([4], DENSE, op("Softmax", axis=0)),
    "batch on the second axis": (["N", 4], op("Unsqueeze", [0]), DENSE, op("Softmax")),
    "weights shared by groups": (["N", 2, 4], DENSE, op("Add", (2, 1)), op("Flatten")),
    "channels": (["N", 3, 3], op("BatchNormalization", *STATISTICS), LAST),
    "softmax after an activation": (["N", 4], DENSE, op("Tanh"), op("Softmax")),
    "transposed weights": (["N", 4], op("Transpose", (3, 4), alone=True), op("MatMul", "v0", "v1")),
    "computed constants": (
        ["N", 4],
        op("Constant", alone=True, value_floats=[0.0, 1, 4, 9]),
        op("Sqrt"),
        op("Max", 0.5),
        op("Slice", [0], [4], "", [1]),
        op("Div", "v0", "v4"),
        DENSE,
    ),
    "leaky": (["N", 4], DENSE, op("LeakyRelu", alpha=0.2), LAST, op("LeakyRelu")),
    "far bounds": (["N", 4], DENSE, op("Clip", -1e20, 1e20), LAST),
    "no lower bound": (["N", 4], op("Clip", "", 0.5), DENSE),
}


@pytest.mark.parametrize("name", CONVERTED)
def test_a_graph_gives_what_onnxruntime_gives(name):
    shape, *steps = CONVERTED[name]
    model = graph(shape, *steps)
    assert_same(fanin.convert(model, fan_in=2), model, sample(shape))


@pytest.mark.parametrize("shape", [None, ["N", "M"], ["N", "T", "M"]], ids=str)
def test_open_sizes_follow_from_the_first_layer(shape):
    model = graph(shape, op("Flatten"), DENSE)
    assert_same(fanin.convert(model), model, sample(["N", 1, 4] if "T" in str(shape) else ["N", 4]))


def test_a_batch_of_one_may_be_left_in_a_reshape():
    model = graph(["N", 2, 2], op("Reshape", [1, -1]), DENSE)
    assert_same(fanin.convert(model), model, sample([1, 2, 2]))


def test_softmax_spans_the_later_axes_before_opset_13():
    model = graph(["N", 2, 4], DENSE, op("Softmax"), opset=11)
    assert_same(fanin.convert(model), model, sample(["N", 2, 4]))


def test_integers_are_converted_until_they_would_round():
    steps = op("Cast", to=TensorProto.FLOAT), DENSE
    model = graph(["N", 4], op("Sub", 3), *steps, element=TensorProto.INT64)
    assert_same(fanin.convert(model), model, sample(["N", 4]).astype(np.int64))
    with pytest.raises(FaninError, match="'Div' works on integers"):
        fanin.convert(graph(["N", 4], op("Div", 3), *steps, element=TensorProto.INT64))
    with pytest.raises(FaninError, match="'Sub' works on integers"):
        fanin.convert(graph(["N", 4], op("Sub", np.uint8(3)), *steps, element=TensorProto.UINT8))


@pytest.mark.parametrize("step", [op("LeakyRelu"), op("Clip", 0.0, 6.0), op("Clip", -1.0, 1.0)])
def test_a_bent_unit_takes_two_relu_units_and_quantises(step):
    network = fanin.convert(graph(["N", 4], DENSE, step, op("MatMul", (3, 1))))
    assert [(x.units, x.activation) for x in network.layers] == [(6, "relu"), (1, "linear")]
    x = sample([200, 4])
    error = network.quantise(x, bits=10).predict(x) - network.predict(x)
    assert error.std() < 0.05 * network.predict(x).std()


REFUSED = {
    "'Conv' cannot be converted": (["N", 4], DENSE, op("Conv"), LAST),
    "'other.Relu' cannot be converted": (["N", 4], DENSE, op("Relu", domain="other")),
    "'Add' joins two": (["N", 4], op("MatMul", (4, 4)), op("Add", "v0", "v1")),
    "'Div' takes the rows": (["N", 4], DENSE, op("Div", 1.0, "v1")),
    "'MatMul' comes after 'Softmax'": (["N", 4], DENSE, op("Softmax"), LAST),
    "'Softmax' runs over axis 1": (["N", 1, 4], DENSE, op("Softmax", axis=1)),
    "'Softmax' runs over axis -1": (["N", 2, 4], DENSE, op("Softmax")),
    "'ArgMax' runs over axis 0": ([3, 4], DENSE, op("ArgMax")),
    "'LogSoftmax' is over one unit": (["N", 4], op("MatMul", (4, 1)), op("LogSoftmax")),
    "'MatMul' mixes the rows": ([2, 2], op("Reshape", [1, 4]), DENSE),
    "'Gemm' transposes the rows": ([4, 4], op("Gemm", (4, 3), transA=1)),
    "'Add' has other constants for each row": ([3, 4], DENSE, op("Add", (3, 1))),
    "'Add' repeats the rows": (["N", 4], DENSE, op("Add", (3, 1, 1))),
    "'Div' divides by zero": (["N", 4], op("Div", [1.0, 0, 1, 1]), DENSE),
    "'Mul' has a constant that is not finite": (["N", 4], DENSE, op("Mul", math.nan)),
    "'Dropout' is in training mode": (["N", 4], DENSE, op("Dropout", 0.5, True)),
    "'BatchNormalization' is in training mode": (
        ["N", 3],
        op("BatchNormalization", *STATISTICS, training_mode=1),
    ),
    "'Cast' to INT32 changes values": (["N", 4], DENSE, op("Cast", to=TensorProto.INT32)),
    "'Concat' joins values other": (["N", 4], DENSE, op("Concat", "v1", "v1", axis=1)),
    "'Div' computes with a tensor's size": (
        ["N", 4],
        *VIEW[:2],
        op("Cast", to=TensorProto.FLOAT),
        op("Div", "v0", "v3"),
    ),
    "'RandomNormal' cannot be converted": (
        ["N", 4],
        op("RandomNormal", alone=True, shape=[4, 3]),
        op("MatMul", "v0", "v1"),
    ),
    "Computed constants: .* over the limit": (
        ["N", 4],
        op("ConstantOfShape", [4, 10**12], alone=True),
        op("MatMul", "v0", "v1"),
    ),
    "Weights: .* over the limit": (["N", 20_000], op("Relu")),
    "ends in a 'Relu'": (["N", 4], DENSE, op("Relu")),
    "ends in a 'Clip'": (["N", 4], DENSE, op("Clip", 0.0, 1.0), op("ArgMax", axis=1)),
    "'Sigmoid' over 3 units": (["N", 4], DENSE, op("Sigmoid")),
    "Unrecognized attribute: axis": (["N", 4], DENSE, op("Add", (3,), axis=0)),
    "in 'MatMul', weights of shape": (["N", 5], DENSE),
    "cycle": (["N", 4], op("Add", "v0", "v2"), op("Relu")),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(message):
    with pytest.raises(FaninError, match=message):
        fanin.convert(graph(*REFUSED[message]))


def test_an_opset_with_the_old_broadcasting_is_refused():
    with pytest.raises(FaninError, match="older than 7"):
        fanin.convert(graph([3, 4], DENSE, op("Add", (3,), broadcast=1, axis=0), opset=6))


def test_a_constant_that_was_exported_as_an_input_is_named():
    model = graph(["N", 4], op("Sub", "v0", "mean"), DENSE)
    model.graph.input.append(helper.make_tensor_value_info("mean", TensorProto.FLOAT, [1, 4]))
    with pytest.raises(FaninError, match=r"'mean'.*Rescaling"):
        fanin.convert(model)


@pytest.mark.parametrize("axis", [0, None], ids=["columns", "all"])
def test_the_mean_that_keras_leaves_out_comes_from_the_rows_it_was_adapted_on(axis, tmp_path):
    x = sample([200, 4]) + np.float32([5, -9, 0, 3])
    mean, scale = x.mean(axis, keepdims=True), 1 / x.std(axis, keepdims=True)
    whole = graph(["N", 4], op("Sub", mean), op("Mul", scale), op("MatMul", (4, 1)))
    (expected,) = run(whole, x)
    # As `model.export` writes it: the mean and the unused variance are inputs with no value.
    del whole.graph.initializer[0]
    for name in "c0", "variance":
        whole.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, mean.shape))
    found = fanin.convert(whole, data=x, bits=12).predict(x)
    assert found == pytest.approx(expected.ravel(), abs=0.02)
    for cause, rows in ("Give the rows", None), ("variance", x[:100]), ("4 columns", x[:, :3]):
        with pytest.raises(FaninError, match=cause):
            fanin.convert(whole, data=rows)
    onnx.save(whole, tmp_path / "m.onnx")
    np.savez(tmp_path / "rows.npz", x=x, y=expected.ravel())
    files = tmp_path / "m.onnx", "--data", tmp_path / "rows.npz", "-o", tmp_path / "d"
    assert "against 1.0000" in run_ok("convert", *files, "--no-verify").stdout


def test_several_outputs_must_come_from_one_layer():
    steps = DENSE, LAST, op("Softmax")
    assert len(fanin.convert(graph(["N", 4], *steps, outputs=["v2", "v3"])).classes_) == 2
    with pytest.raises(FaninError, match="not those of one layer"):
        fanin.convert(graph(["N", 4], *steps, outputs=["v1", "v3"]))


def test_the_task_settles_sigmoids_but_cannot_undo_a_softmax():
    model, x = graph(["N", 4], DENSE, op("Sigmoid")), sample(["N", 4])
    (expected,) = run(model, x)
    assert fanin.convert(model, task="regress").predict(x) == pytest.approx(expected, abs=1e-5)
    assert (fanin.convert(model, task="classify").predict(x) == expected.argmax(axis=1)).all()
    with pytest.raises(FaninError, match="ends in 'LogSoftmax'"):
        fanin.convert(graph(["N", 4], DENSE, op("LogSoftmax")), task="regress")


def test_external_weights_are_read_only_from_the_models_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "model").mkdir()
    model, path = graph(["N", 4], DENSE), folder / "m.onnx"
    apart = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(graph(["N", 4], DENSE), path, **apart)
    assert_same(fanin.convert(path), model, sample(["N", 4]))

    outside = (folder / "weights").rename(tmp_path / "weights")
    (folder / "link").symlink_to(outside)
    monkeypatch.chdir(tmp_path)
    model = onnx.load(path, load_external_data=False)
    with pytest.raises(FaninError, match="Give the model's path"):
        fanin.convert(model)
    for location in "weights", "../weights", str(outside), "link":
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert "not a file in its folder" in refusal("convert", path, "-o", tmp_path / "n.npz")


X, Y = load_wine(return_X_y=True)
X = X[:, :5].astype(np.float32)
NAMES = np.array(["red", "rosé", "white"])[Y]


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("scaler", "y"),
    [
        (preprocessing.StandardScaler(), NAMES),
        (preprocessing.RobustScaler(), np.where(Y == 1, "yes", "no")),
        (preprocessing.MinMaxScaler(clip=True), 10 * Y - 3),
        (preprocessing.MaxAbsScaler(), np.where(Y == 1, 7, 2)),
    ],
    ids=["text", "two texts", "numbers", "two numbers"],
)
def test_a_skl2onnx_classifier_keeps_its_labels_and_probabilities(scaler, y, zipmap):
    mlp = MLPClassifier(5, learning_rate_init=0.05, max_iter=20, random_state=0)
    model = to_onnx(make_pipeline(scaler, mlp).fit(X[::2], y[::2]), X, options={"zipmap": zipmap})
    network, (labels, chances) = fanin.convert(model, fan_in=3), run(model, X)
    chances = [[row[name] for name in network.classes_] for row in chances] if zipmap else chances
    assert network.predict(X).tolist() == labels.tolist()
    assert network.predict_proba(X) == pytest.approx(np.array(chances), abs=1e-4)


def test_skl2onnx_may_add_the_list_of_classes_as_an_output():
    mlp = MLPClassifier(5, max_iter=5, random_state=0).fit(X, NAMES)
    model = to_onnx(mlp, X, options={"zipmap": False, "output_class_labels": True})
    assert fanin.convert(model).predict(X).tolist() == run(model, X)[0].tolist()


@pytest.mark.parametrize("y", [X[:, 0], X[:, :2]], ids=["one", "two"])
def test_a_skl2onnx_regressor_regresses(y):
    mlp = MLPRegressor(hidden_layer_sizes=5, max_iter=5, random_state=0)
    model = to_onnx(make_pipeline(preprocessing.StandardScaler(), mlp).fit(X, y), X)
    found = fanin.convert(model).predict(X)
    assert found.ravel() == pytest.approx(run(model, X)[0].ravel(), abs=1e-4)


def random_step(rng, shape, opset):
    """An operator that is likely to run on `shape`, often over an odd axis."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def with_axes(kind, axis):
        return op(kind, [axis]) if opset >= 13 else op(kind, axes=[axis])

    rank, units = len(shape), pick(1, 2, 3)
    axis = pick(rank - 1, int(rng.integers(-rank if opset >= 11 else 0, rank)))
    broadcast = tuple(pick(size, size, 1) for size in shape[pick(0, 1, 1, rank - 1, rank) :])
    channels = shape[1:2]
    low, high = sorted(rng.choice([-4, -1.5, -0.5, 0, 0.5, 2], 2, replace=False).tolist())
    return pick(
        op("MatMul", (shape[-1], units)),
        op("MatMul", pick((shape[-1],), (1, shape[-1], units), (shape[-1], units))),
        op("Gemm", (units, shape[-1]), pick((), (units,), (shape[0], 1)), transB=1, beta=0.5),
        op("Gemm", (shape[0], units), (1, units), transA=pick(0, 1), alpha=2.0),
        op(pick("Add", "Sub", "Mul"), pick(broadcast, (1, *broadcast), (2, *broadcast))),
        op("Div", rng.uniform(0.5, 2, broadcast)),
        op("BatchNormalization", channels, channels, channels, rng.uniform(0.5, 2, channels)),
        op(pick("Relu", "Tanh", "Sigmoid", "Dropout", "Identity")),
        op("LeakyRelu", alpha=pick(0.1, -0.5, 2.0)),
        op("Clip", pick(low, ""), high) if opset >= 11 else op("Clip", **{pick("min", "max"): low}),
        op("Flatten", axis=pick(1, axis)),
        op("Reshape", pick([0, -1], [-1], [-1, shape[-1]], [-1, 2], [0, 2, -1], [0, -1, 1])),
        with_axes("Unsqueeze", axis),
        pick(with_axes("Squeeze", axis), op("Squeeze")),
    )


def random_graph(seed):
    """A graph that onnxruntime runs, its input and its output."""
    rng = np.random.default_rng(seed)
    opset = int(rng.choice([7, 9, 11, 12, 13, 15, 18, 21]))
    shape = [["N", "N", 1, 2, 3][rng.integers(5)], *rng.integers(1, 5, rng.integers(3)).tolist()]
    x, steps = sample(shape), []
    y = x

    def try_step(step):
        nonlocal y
        try:
            (y,) = run(graph(shape, *steps, step, opset=opset), x)
            steps.append(step)
        except Exception as error:
            assert "ONNXRuntimeError" in str(error)

    try_step(op("Identity"))
    for _ in range(rng.integers(2, 7)):
        if y.ndim:
            try_step(random_step(rng, y.shape, opset))
    try_step(op("MatMul", (*y.shape[-1:], 3)))
    if rng.random() < 0.5 and y.ndim:
        axis = [{}, {"axis": y.ndim - 1}, {"axis": int(rng.integers(y.ndim))}][rng.integers(3)]
        try_step(op(str(rng.choice(["Softmax", "LogSoftmax", "ArgMax"])), **axis))
    # An input of one axis is one row, so its size cannot stay open.
    return graph(shape if x.ndim > 1 else x.shape, *steps, opset=opset), x, y


def test_a_random_graph_is_refused_or_gives_what_onnxruntime_gives():
    converted, seen, count = 0, Counter(), 400
    for seed in range(count):
        model, x, expected = random_graph(seed)
        try:
            network = fanin.convert(model)
        except FaninError:
            continue
        try:
            assert_same(network, model, x, expected)
        except (AssertionError, FaninError) as error:
            pytest.fail(f"Seed {seed}: {error}\n{onnx.printer.to_text(model)}")
        converted += 1
        seen.update({node.op_type for node in model.graph.node})
    assert 0.4 * count < converted < 0.9 * count
    assert len(seen) == 21 and min(seen.values()) >= 3, seen


@pytest.mark.parametrize("zipmap", [False, True])
@pytest.mark.parametrize("names", [["no", "yes"], [3, 5, 9], None])
def test_linear_models_from_skl2onnx(names, zipmap):
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression, Ridge

    x = np.random.default_rng(0).normal(size=(80, 4)).astype(np.float32)
    y = np.array(names)[x[:, : len(names)].argmax(axis=1)] if names else x[:, 0] + 3
    model = (LogisticRegression() if names else Ridge()).fit(x, y)
    ours = fanin.convert(to_onnx(model, x[:1], options={"zipmap": zipmap} if names else None))
    ask = "predict_proba" if names else "predict"
    assert np.allclose(getattr(ours, ask)(x), getattr(model, ask)(x), atol=1e-5)
    assert not names or np.array_equal(ours.predict(x), model.predict(x))
