"""Each rule's change in the weights, against finite differences and plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from support import random_network

from fanin import FaninError
from fanin.models.mlp.learning.packing import pack, with_weights
from fanin.models.mlp.wiring import Shape
from fanin.rules import (
    GGBP,
    LGBP,
    WPLGBP,
    Backprop,
    Delta,
    DeltaPretraining,
    DivergenceError,
    Layer,
    Network,
    Perceptron,
    Pocket,
    Precision,
    QuickProp,
    Uniform,
    WeightPerturbation,
    train,
)

SHAPES = {
    "one layer": Shape(()),
    "dense": Shape((5,), "tanh"),
    "deep": Shape((4, 4, 3, 4), "logistic"),
    "rectified": Shape((6, 5), "relu"),
    "linear": Shape((4,), "linear"),
    "trees": Shape((4, 5), "logistic", fan_in=2),
    "nonlinear trees": Shape((4,), "tanh", fan_in=3, collection=False),
    "shared": Shape((4,), "tanh", fan_in=2, wiring="kmeans"),
    "lattice": Shape((7, 7, 5), "logistic", fan_in=3, wiring="lattice"),
    "scattered": Shape((6,), "relu", fan_in=2, wiring="scattered"),
}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def flat(network):
    return pack(network).weights


def slopes(network, x):
    """(rows, outputs, weights) by central differences. Collection units have no bias to move."""
    net = pack(network)
    marked = [
        replace(y, weights=y.weights * 0 + 1, bias=y.bias * 0 + (not y.collects))
        for y in network.layers
    ]
    pushes = 1e-6 * np.diag(flat(network.with_layers(marked)))
    outputs = [
        [with_weights(network, net.weights + s * p).outputs(x) for p in pushes] for s in (1, -1)
    ]
    return np.moveaxis(np.subtract(*outputs) / 2e-6, 0, -1)


def change(network, x, targets, rule, **options):
    run = train(network, x, targets, rule, **{"epochs": 1, "order": range(len(x))} | options)
    return flat(run.network) - flat(network)


def case(shape, last="logistic", rows=5):
    network, x = random_network(shape, last=last)
    targets = np.random.default_rng(1).random((rows, 3))
    return network, x[:rows], targets, targets - network.outputs(x[:rows])


@every_shape
@pytest.mark.parametrize("last", ["logistic", "linear", "tanh"])
def test_the_gradient_equals_finite_differences(shape, last):
    network, x, targets, errors = case(shape, last)
    expected = np.einsum("rk,rkw->w", errors, slopes(network, x))
    for rule, scale, tolerance in (
        (Backprop(rate=1e-3, mode="epoch"), 1e-3, 1e-7),
        (Backprop(rate=1e-8), 1e-8, 1e-5),
        (WeightPerturbation(rate=1e-3, mode="epoch", probe=1e-5, central=True), 1e-3, 1e-7),
        (WeightPerturbation(rate=1e-3, mode="epoch", probe=1e-7), 1e-3, 1e-4),
    ):
        found = change(network, x, targets, rule) / scale
        assert np.abs(found - expected).max() < tolerance * max(1, np.abs(expected).max())


@every_shape
def test_guided_rules_follow_their_equations(shape):
    network, x, targets, errors = case(shape)
    s = slopes(network, x)
    globally = np.einsum("rk,rkw->w", errors / ((s**2).sum(axis=2) + 0.01), s)
    locally = np.einsum("rk,rkw->w", errors, s / (s**2 + 0.1))
    for rule, expected in (
        (GGBP(), globally),
        (LGBP(), locally),
        (WPLGBP(probe=1e-5, central=True), locally),
        (WPLGBP(probe=1e-7), locally),
    ):
        found = change(network, x, targets, replace(rule, rate=1e-3, mode="epoch")) / 1e-3
        assert np.allclose(found, expected, atol=1e-4)


def test_lgbp_measures_again_after_each_weight():
    network, x, targets, _ = case(Shape((2,), "logistic"), rows=1)
    net, moved = pack(network), network
    for first, pins, units in net.layers[["weights", "fan_in", "units"]].tolist():
        for index in first + np.arange((pins + 1) * units).reshape(-1, units).T.ravel():
            s, errors = slopes(moved, x)[0, :, index], targets[0] - moved.outputs(x)[0]
            net.weights[index] += 0.2 * (errors * s / (s**2 + 0.1)).sum()
            moved = with_weights(network, net.weights)
    assert np.allclose(change(network, x, targets, LGBP()), net.weights - flat(network), atol=1e-8)


@pytest.mark.parametrize("output", ["true", "partial", 0.5])
@pytest.mark.parametrize("hidden", ["true", "partial", 0.1])
def test_slopes_offsets_momentum_and_skipping_against_numpy(output, hidden):
    network, x, targets, errors = case(Shape((4,), "logistic"), rows=12)
    skip = float(np.median(np.abs(errors).max(axis=1)))
    weights = [np.column_stack([layer.weights, layer.bias]) for layer in network.layers]
    steps, skipped = [0, 0], 0

    def delta(error, value, slope, offset):
        return error * (
            {"true": value * (1 - value), "partial": error**2}.get(slope, slope) + offset
        )

    for row, target in zip(x, targets, strict=True):
        inner = 1 / (1 + np.exp(-weights[0] @ [*row, 1]))
        outer = 1 / (1 + np.exp(-weights[1] @ [*inner, 1]))
        if np.abs(target - outer).max() < skip:
            skipped += 1
            continue
        top = delta(target - outer, outer, output, 0.1)
        low = delta(top @ weights[1][:, :-1], inner, hidden, 0.05)
        for n, gradient in enumerate([np.outer(low, [*row, 1]), np.outer(top, [*inner, 1])]):
            steps[n] = 0.3 * gradient + 0.9 * steps[n]
            weights[n] += steps[n]
    rule = Backprop(
        rate=0.3,
        momentum=0.9,
        skip_below=skip,
        offset=0.1,
        hidden_offset=0.05,
        output_slope=output,
        hidden_slope=hidden,
    )
    expected = np.concatenate([own.T.ravel() for own in weights]) - flat(network)
    assert 0 < skipped < 12 and np.allclose(change(network, x, targets, rule), expected)


def test_quickprop_jumps_to_the_bottom_of_a_parabola():
    network = Network.of(1, Layer.dense(np.zeros((1, 1)), np.zeros(1), "linear"))
    rule = QuickProp(rate=0.5, decay=0, stretch_error=False)
    # The first step goes half-way. The second adds the rest, and the gradient's own quarter.
    run = train(network, [[1], [-1]], [3, -3], rule, epochs=2)
    assert run.network.layers[0].weights[0, 0] == pytest.approx(1.5 + 1.5 + 0.75)


def test_the_delta_rule_leaves_hidden_units_alone():
    network, x, targets, _ = case(SHAPES["dense"])
    moved = train(network, x, targets, Delta(rate=1, offset=0.1), epochs=3).network
    assert np.array_equal(moved.layers[0].weights, network.layers[0].weights)
    assert not np.array_equal(moved.layers[1].weights, network.layers[1].weights)


def test_the_perceptron_separates_and_the_pocket_keeps_the_best():
    blank = Network.of(2, Layer.dense(np.zeros((1, 2)), np.zeros(1), "threshold"))
    assert train(blank, XOR[0], [0, 0, 0, 1], Perceptron(), epochs=50, tolerance=0.4).converged

    order = np.random.default_rng(0).integers(4, size=150)

    def right(rule, steps):
        run = train(blank, *XOR, rule, epochs=1, order=order[:steps])
        return (run.network.outputs(XOR[0])[:, 0] == XOR[1]).sum()

    passed_through = [right(Perceptron(), steps) for steps in range(1, 151)]
    kept = [right(Pocket(), steps) for steps in range(1, 151)]
    assert kept == np.maximum.accumulate([2, *passed_through])[1:].tolist() != passed_through


@pytest.mark.parametrize("rule", [Backprop(rate=0.02), QuickProp(rate=1), LGBP(), GGBP()], ids=type)
def test_weights_stay_on_their_grid(rule):
    network, x, targets, _ = case(SHAPES["dense"])
    run = train(network, x, targets, rule, epochs=60, precision=Precision(0.7, 4))
    steps = flat(run.network) / 0.1
    assert np.allclose(steps, steps.round()) and np.abs(steps).max() == pytest.approx(7)
    assert run.losses[-1] < run.losses[0]


def test_without_a_shadow_small_changes_are_lost():
    network, x, targets, _ = case(SHAPES["dense"])
    losses = train(
        network, x, targets, Backprop(rate=0.01), epochs=9, precision=Precision(1, 4, shadow=False)
    ).losses
    assert np.allclose(losses, losses[0])


def test_divergence_is_reported_and_gives_no_model():
    network, x, targets, _ = case(SHAPES["dense"], rows=40)
    with pytest.raises(DivergenceError, match="damping over 0"):
        train(network, x, targets, LGBP(damping=0), epochs=50)
    network, x, targets, _ = case(SHAPES["linear"], "linear", rows=40)
    with pytest.raises(DivergenceError, match="lower rate"):
        train(network, x, targets, Backprop(rate=5), epochs=50)
    assert train(network, x, targets, Backprop(), epochs=50).losses[-1] < 0.15


@pytest.mark.parametrize("name", ["dense", "deep", "trees", "rectified"])
@pytest.mark.parametrize(
    "options",
    [
        {"method": 1},
        {"method": 2},
        {"method": 3},
        {"method": 4},
        {"real_codes": True},
        {"pocket": True},
    ],
    ids=str,
)
def test_pretraining_starts_nearer_the_targets_than_chance(name, options):
    x, targets, rng = np.eye(7), np.eye(7), np.random.default_rng(0)
    blank = Network.of(7, *SHAPES[name].layers(x, 7, "logistic", rng))
    taught, drawn = (
        i.apply(blank, x, targets, rng) for i in (DeltaPretraining(**options), Uniform())
    )
    assert ((taught.outputs(x) - targets) ** 2).mean() < 0.9 * (
        (drawn.outputs(x) - targets) ** 2
    ).mean()


def test_method_1_teaches_the_binary_code_of_each_row():
    x, rng = np.eye(8), np.random.default_rng(0)
    blank = Network.of(8, *Shape((3,)).layers(x, 8, "logistic", rng))
    (_, codes), _ = DeltaPretraining(method=1).apply(blank, x, x, rng).trace(x)
    assert (codes.round() @ [1, 2, 4]).tolist() == list(range(8))
    with pytest.raises(FaninError, match="too few codes"):
        DeltaPretraining(method=2).apply(blank, np.eye(9, 8), np.eye(9, 8), rng)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Backprop(rate=-1),
        lambda: Backprop(mode="batch"),
        lambda: Backprop(output_slope="flat"),
        lambda: Backprop(momentum=1),
        lambda: QuickProp(mode="pattern"),
        lambda: WPLGBP(probe=0),
        lambda: Precision(bits=8),
        lambda: DeltaPretraining(method=5),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(FaninError):
        make()
