"""Gradient descent on a chip's twin: to fit the twin, and to train weights through it."""

from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.models.mlp.learning.batch import Batch, at_inputs, at_units, matrix, span, total_of_rows
from fanin.models.mlp.learning.kernels import PackedNetwork, Slopes, backward, forward

# Of the softmax cross-entropy, beside each output's own, which keeps that output in range.
_SOFTMAX_WEIGHT = 3.0
# Training leaves out the outputs' slope, so as not to stall on an output that is far off.
_FITTING, _TRAINING = Slopes(), Slopes(output_slope=1.0)


class TwinModel(NamedTuple):
    """`net` holds the effective weights: unit gain * (gain * weight + offset)."""

    net: PackedNetwork
    batch: Batch
    gain: Array
    offset: Array
    unit_gain: Array


@kernel
def _scale_units(flat: Array, layers: Array, factors: Array) -> None:
    for layer in layers:
        own, factor = matrix(flat, layer), factors[layer.first - layers[0].first :]
        for pin in range(len(own)):
            for u in range(layer.units):
                own[pin, u] *= factor[u]


@kernel
def run(twin: TwinModel, weights: Array, x: Array, rows: Array) -> Array:
    """The twin's (rows, outputs) for exactly one batch, in a view that the next run overwrites."""
    net = twin.net
    for i in range(len(weights)):
        net.weights[i] = twin.gain[i] * weights[i] + twin.offset[i]
    _scale_units(net.weights, net.layers, twin.unit_gain)
    inputs = at_inputs(net.values, net.layers[0], len(rows))
    for n, row in enumerate(rows):
        for pin in range(x.shape[1]):
            inputs[n, pin] = x[row, pin]
    forward(net, 0, twin.batch)
    return at_units(net.values, net.layers[-1], len(rows))


@kernel
def _output_errors(net: PackedNetwork, targets: Array, rows: Array, logits: bool) -> None:
    """Of the outputs; or with `logits`, of their sums under cross-entropy."""
    last = net.layers[-1]
    outputs = at_units(net.sums if logits else net.values, last, len(rows))
    errors, odds = at_units(net.errors, last, len(rows)), np.empty(last.units, np.float32)
    for n, row in enumerate(rows):
        total = 1e-30
        for k in range(last.units if logits else 0):
            odds[k] = np.exp(min(outputs[n, k], np.float32(60)))
            total += odds[k]
        for k in range(last.units):
            errors[n, k] = targets[row, k] - (odds[k] / (1 + odds[k]) if logits else outputs[n, k])
            if logits and last.units > 1:
                errors[n, k] += _SOFTMAX_WEIGHT * (targets[row, k] - odds[k] / total)


@kernel
def _centre(direction: Array, inputs: Array, free: Array | bool) -> Array:
    """Make `direction` that for centred inputs, in units whose bias is `free` to move.

    That makes descent far quicker. It returns the inputs' means, for the biases to take back.
    """
    means, bias = total_of_rows(inputs) / np.float32(len(inputs)), free * direction[-1]
    for pin in range(len(means)):
        for u in range(len(bias)):
            direction[pin, u] -= means[pin] * bias[u]
    return means


@kernel
def _rmsprop(step: Array, velocity: Array, power: Array, rate: float) -> None:
    """Turn a direction into a `step` with momentum. All its entries share one mean square."""
    mean = step @ step / len(step)
    power[0] = max(0.97 * power[0] + 0.03 * mean, mean / 4) if power[0] else mean
    factor = np.float32(rate / (np.sqrt(power[0]) + 1e-12))
    for i in range(len(step)):
        # The tiny constant keeps idle entries from decaying into slow denormal numbers.
        velocity[i] += np.float32(0.15) * (step[i] - velocity[i]) + np.float32(1e-20)
        step[i] = factor * velocity[i]


@kernel
def train(
    twin: TwinModel,
    weights: Array,
    limit: float,
    x: Array,
    targets: Array,
    classifies: bool,
    batches: Array,
    rates: Array,
    decay: float,
    noise: Array,
) -> None:
    """Move `weights` for each row of `batches`, at each layer's rate, which falls evenly to 0."""
    net, layers, signs = twin.net, twin.net.layers, np.sign(twin.unit_gain)
    steps, velocity = np.zeros_like(weights), np.zeros_like(weights)
    power = np.zeros((len(layers), 1))
    drawn = twin.batch.noise[layers[0].first * twin.batch.rows :]
    for turn, rows in enumerate(batches):
        left, start = 1 - turn / len(batches), turn * 7919 % (len(noise) - len(drawn))
        for i in range(len(drawn)):
            drawn[i] = noise[np.uint64(start + i)]
        run(twin, weights, x, rows)
        _output_errors(net, targets, rows, classifies)
        backward(net, _TRAINING, steps, 1.0, twin.batch)
        for depth, layer in enumerate(layers):
            step, own = matrix(steps, layer), span(layer)
            free = (np.abs(weights[own][-layer.units :]) < 0.95 * limit) | (turn == 0)
            means = _centre(step, at_inputs(net.values, layer, len(rows)), free)
            _rmsprop(steps[own], velocity[own], power[depth], left * rates[depth])
            step[-1] -= free * (means @ step[:-1])
        # Only the gains' signs count, so that a weak synapse learns as fast as the others.
        _scale_units(steps, layers, signs)
        keep, most = np.float32(1 - decay * left), np.float32(limit)
        for i in range(len(weights)):
            change = steps[i] if twin.gain[i] > 0 else -steps[i]
            weights[i] = min(max(keep * weights[i] + change, -most), most)


@kernel
def fit(
    twin: TwinModel,
    written: Array,
    x: Array,
    rows: Array,
    replies: Array,
    sources: Array,
    batches: Array,
    offset_rates: Array,
    other_rates: Array,
) -> None:
    """Move the twin towards the `replies` to `rows`, by their squared error.

    Batch n picks among those, all of which were measured with the weights `written[sources[n]]`.
    There is an offset rate for each layer. The others are for gains, unit gains and curves.
    """
    net, curves, by_curve = twin.net, twin.batch.curves, twin.batch.curve_direction
    by_offset, by_unit = np.empty_like(twin.offset), np.empty_like(twin.unit_gain)
    velocity = np.zeros((4, len(by_offset) + curves.size), np.float32)
    power, size = np.zeros((4, len(net.layers), 1)), twin.batch.rows
    for turn, picks in enumerate(batches):
        weights, left = written[sources[turn]], 1 - turn / len(batches)
        gain_rate, unit_rate, curve_rate = left * other_rates
        by_curve[:] = 0
        run(twin, weights, x, rows[picks])
        _output_errors(net, replies, picks, False)
        backward(net, _FITTING, by_offset, 1.0, twin.batch)
        _scale_units(by_offset, net.layers, twin.unit_gain)
        for depth, layer in enumerate(net.layers):
            deltas, sums = at_units(net.errors, layer, size), at_units(net.sums, layer, size)
            by_unit[layer.first - x.shape[1] :][: layer.units] = total_of_rows(deltas * sums)
            step, own = matrix(by_offset, layer), span(layer)
            means = _centre(step, at_inputs(net.values, layer, size), True)
            by_gain = by_offset[own] * weights[own]
            _rmsprop(by_offset[own], velocity[0][own], power[0, depth], left * offset_rates[depth])
            _rmsprop(by_gain, velocity[1][own], power[1, depth], gain_rate)
            for n in range(len(by_gain)):
                i = np.uint64(layer.weights + n)
                twin.gain[i] += by_gain[n]
                twin.offset[i] += by_offset[i]
                by_offset[i] += by_gain[n] * weights[i]
            # A change of gain shifts a unit's mean too, so its bias takes back both.
            matrix(twin.offset, layer)[-1] -= means @ step[:-1]
        _rmsprop(by_unit, velocity[2], power[2, 0], unit_rate)
        twin.unit_gain[:] *= np.exp(by_unit)
        _rmsprop(by_curve.ravel(), velocity[3], power[3, 0], curve_rate)
        for curve in range(len(curves)):
            least = -np.inf
            for knot in range(curves.shape[1]):
                least = max(curves[curve, knot] + by_curve[curve, knot], least + 1e-5)
                curves[curve, knot] = least
