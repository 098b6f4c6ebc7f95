"""Every direction that the twin descends, against finite differences of a plain NumPy twin."""

import numpy as np
import pytest
from scipy.special import logsumexp

from fanin import SimulatedChip
from fanin.chip import twin_kernels
from fanin.chip.layout import Layout
from fanin.chip.targets import TuningTargets
from fanin.chip.twin import Twin
from fanin.models.mlp.learning import kernels
from fanin.models.mlp.learning.batch import REACH

KNOTS = np.arange(-REACH, REACH + 1)
ROWS = np.arange(48)
every_shape = pytest.mark.parametrize("shape", [(4, 3), (5, 4, 1), (6, 5, 4, 3)], ids=str)


class Case:
    """A twin that is far from nominal, with some units inverted and one synapse reversed."""

    def __init__(self, shape):
        rng = np.random.default_rng(0)
        self.layout = Layout.of(SimulatedChip(shape))
        self.x, self.targets = rng.random((48, shape[0])), rng.random((48, shape[-1]))
        if shape[-1] > 1:
            self.targets /= self.targets.sum(axis=1, keepdims=True)
        task = TuningTargets.of(self.x, self.targets, shape, "regress")
        self.twin, self.weights = Twin(self.layout, task, rng), rng.normal(size=self.layout.size)
        inverted = np.arange(sum(shape[1:])) % 3 == 1
        self.weights = self.twin.invert(inverted, self.weights).astype(np.float32)
        self.model = model = self.twin.model
        self.curve_of = inverted + 2 * (np.arange(len(inverted)) >= len(inverted) - shape[-1])
        for gain in (model.gain, model.unit_gain):
            gain *= rng.uniform(0.5, 1.5, len(gain))
        model.gain[1] *= -1
        model.offset[:] = rng.normal(0, 0.3, len(model.offset))
        model.batch.curves[:] += rng.uniform(0.01, 0.05, model.batch.curves.shape).cumsum(axis=1)
        self.start = self.parameters()

    def parameters(self):
        own = {name: getattr(self.model, name) for name in ("gain", "offset", "unit_gain")}
        own |= {"curves": self.model.batch.curves, "weights": self.weights}
        return {name: values.astype(float) for name, values in own.items()}

    def trace(self, gain, offset, unit_gain, curves, weights):
        """Each layer's inputs and then the outputs; and the outputs' sums."""
        values, first = [self.x], 0
        for own in self.layout.split(gain * weights + offset):
            units = np.arange(first, first := first + len(own))
            sums = unit_gain[units] * (values[-1] @ own[:, :-1].T + own[:, -1])
            pairs = zip(sums.T, curves[self.curve_of[units]], strict=True)
            values.append(np.column_stack([np.interp(z, KNOTS, curve) for z, curve in pairs]))
        return values, sums

    def squared_error(self, outputs, _):
        return ((outputs - self.targets) ** 2).sum() / 2

    def cross_entropy(self, _, sums):
        own = (np.logaddexp(0, sums) - self.targets * sums).sum()
        softmax = logsumexp(sums, axis=1).sum() - (self.targets * sums).sum()
        return own + 3 * softmax * (sums.shape[1] > 1)

    def without_output_slope(self, _, sums):
        """The errors stay as they were, so only the sums count."""
        return ((self.trace(**self.start)[0][-1] - self.targets) * sums).sum()

    def descent(self, loss, name):
        def at(push):
            values, sums = self.trace(**self.start | {name: self.start[name] + push})
            return loss(values[-1], sums)

        pushes = 1e-6 * np.eye(self.start[name].size).reshape(-1, *self.start[name].shape)
        return np.array([(at(-push) - at(push)) / 2e-6 for push in pushes])

    def means(self):
        return [inputs.mean(axis=0) for inputs in self.trace(**self.start)[0][:-1]]

    def centred(self, direction):
        for own, mean in zip(self.layout.split(direction), self.means(), strict=True):
            own[:, :-1] -= np.outer(own[:, -1], mean)
        return direction

    def first_step(self, direction, rate):
        return np.concatenate([first_step(own.T, rate) for own in self.layout.split(direction)])

    def take_back_means(self, step, shift):
        for own, moved, mean in zip(
            *map(self.layout.split, (step, shift)), self.means(), strict=True
        ):
            own[:, -1] -= moved[:, :-1] @ mean
        return step

    def by_weight(self, by_unit):
        parts = np.split(by_unit, np.cumsum(self.layout.shape[1:-1]))
        pins = [pins for _, pins in self.layout.shapes]
        return np.concatenate([np.tile(own, n) for own, n in zip(parts, pins, strict=True)])


def first_step(direction, rate):
    """From rest, momentum lets 15% of a normalised direction through."""
    return 0.15 * rate * direction.ravel() / np.sqrt(np.mean(direction**2))


def assert_close(found, expected):
    assert np.abs(found.ravel() - expected).max() < 1e-3 * np.abs(expected).max()


@every_shape
def test_the_passes_give_the_outputs_and_the_gradient(shape):
    case = Case(shape)
    net, batch, outputs = case.model.net, case.model.batch, case.trace(**case.start)[0][-1]
    for rows in (np.arange(101) % 48, ROWS[:5], ROWS):
        assert np.allclose(case.twin.outputs(case.weights, rows), outputs[rows], atol=1e-5)
    net.errors[-outputs.size :] = (case.targets - outputs).ravel()
    kernels.backward(net, kernels.Slopes(), found := np.zeros_like(net.weights), 1.0, batch)
    found *= case.by_weight(case.start["unit_gain"])
    for name, factor in (("offset", 1), ("gain", case.weights), ("weights", case.model.gain)):
        assert_close(found * factor, case.descent(case.squared_error, name))
    assert_close(batch.curve_direction, case.descent(case.squared_error, "curves"))


@every_shape
def test_fitting_descends_in_offsets_gains_unit_gains_and_curves(shape):
    case, rates = Case(shape), np.array([0.2, 0.3, 0.001])
    by_offset = case.centred(case.descent(case.squared_error, "offset"))
    by_gain = case.first_step(by_offset * case.weights, rates[0])
    by_offset = case.first_step(by_offset, 0.1)
    by_unit = case.descent(case.squared_error, "unit_gain") * case.start["unit_gain"]
    measured = case.weights[None], case.x, ROWS, case.targets, np.zeros(1, int), ROWS[None]
    twin_kernels.fit(case.model, *measured, np.full(len(shape) - 1, 0.1), rates)
    start, end = case.start, case.parameters()
    assert_close(end["gain"] - start["gain"], by_gain)
    shift = by_offset + by_gain * case.weights
    assert_close(end["offset"] - start["offset"], case.take_back_means(by_offset, shift))
    assert_close(np.log(end["unit_gain"] / start["unit_gain"]), first_step(by_unit, rates[1]))
    by_curve = case.descent(case.squared_error, "curves")
    assert_close(end["curves"] - start["curves"], first_step(by_curve, rates[2]))


@every_shape
@pytest.mark.parametrize("classifies", [True, False])
def test_training_descends_in_the_weights(shape, classifies):
    case = Case(shape)
    gains = case.by_weight(case.start["unit_gain"]) * case.start["gain"]
    direction = case.descent(
        case.cross_entropy if classifies else case.without_output_slope, "weights"
    )
    step = case.first_step(case.centred(direction / gains), 0.1)
    data, rates = (case.x, case.targets, classifies, ROWS[None]), np.full(len(shape) - 1, 0.1)
    twin_kernels.train(case.model, case.weights, 99.0, *data, rates, 0.0, case.twin._noise)
    assert_close(
        case.weights - case.start["weights"], np.sign(gains) * case.take_back_means(step, step)
    )


@pytest.mark.parametrize(
    "activation", [kernels.LINEAR, kernels.RELU, kernels.LOGISTIC, kernels.TANH]
)
def test_a_batch_equals_its_rows_with_any_activation(activation):
    case = Case((6, 5, 4, 3))
    net, slopes = case.model.net, kernels.Slopes()
    net.layers["activation"] = activation
    outputs = case.twin.outputs(case.weights, ROWS)
    single = case.layout.model(net.weights.astype(float))._replace(layers=net.layers)
    found, expected = np.zeros_like(net.weights), np.zeros(len(net.weights))
    net.errors[-outputs.size :] = (case.targets - outputs).ravel()
    kernels.backward(net, slopes, found, 1.0, case.model.batch)
    for row, target in zip(case.x.astype(np.float32), case.targets, strict=True):
        kernels.present(single, row, target, single.errors[-3:])
        kernels.backward(single, slopes, expected, 1.0)
    assert_close(found, expected)
