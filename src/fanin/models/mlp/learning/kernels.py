"""The passes over a network, the parts of which rules are made, and the training loop.

A rule is a direction (the gradient, or a guided or perturbed stand-in), a step (momentum or
QuickProp), and a limit on the weights.
"""

from typing import Any, NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.models.mlp.learning.batch import Batch, curve_slope, curve_value, pass_back, weigh

LINEAR, RELU, THRESHOLD, LOGISTIC, TANH, CURVE = range(6)
GRADIENT, GLOBALLY_GUIDED, LOCALLY_GUIDED, PERTURBED_OUTPUTS, PERTURBED_ERROR = range(5)
# A slope is a constant from 0 up, or one of these.
TRUE_SLOPE, PARTIAL_ERROR = -1.0, -2.0
RUNNING, CONVERGED, DIVERGED = range(3)
_LARGEST_WEIGHT = 1e6
# With so few rows, runs are too short to go by, and the pocket is offered every set of weights.
_FEW_ROWS = 16

# Inputs and units are numbered together. A layer's weights are (fan_in + 1, units), bias last.
# Its units come in blocks of `run`. On one pin, a block reads a single value (`stride` 0) or
# consecutive ones (1), so the inner loops are contiguous even in a tree.
LAYER = np.dtype(
    [
        *((name, np.int64) for name in ("first_input", "first", "units", "fan_in", "weights")),
        *((name, np.int64) for name in ("starts", "run", "stride", "activation")),
        ("gain", np.float64),
        ("bias_input", np.float64),
    ]
)


class PackedNetwork(NamedTuple):
    layers: Array
    # For each block and pin, the first value that it reads.
    starts: Array
    weights: Array
    # For each input and unit. With a batch, each layer's are (rows, units).
    values: Array
    sums: Array
    errors: Array
    # Room for a list of one unit's pins.
    live: Array


class Slopes(NamedTuple):
    """What the backward pass multiplies an error by: a slope plus an offset."""

    output_slope: float = TRUE_SLOPE
    offset: float = 0.0
    hidden_slope: float = TRUE_SLOPE
    hidden_offset: float = 0.0


class Settings(NamedTuple):
    direction: int = GRADIENT
    by_pattern: bool = True
    skip_below: float = 0.0
    pocket: bool = False
    slopes: Slopes = Slopes()
    stretch_error: bool = False
    # Guided and perturbed directions.
    damping: float = 0.0
    probe: float = 0.0
    central: bool = False
    # The step. With `growth` it is QuickProp's.
    momentum: float = 0.0
    growth: float = 0.0
    decay: float = 0.0
    # Weights lie within `limit`, on multiples of `grid`.
    limit: float = np.inf
    grid: float = 0.0
    shadow: bool = True
    # Training ends once every error is under this.
    tolerance: float = 0.0


class RuleState(NamedTuple):
    """What a rule keeps: one number for each weight, unless noted."""

    direction: Array
    last_step: Array
    # QuickProp's last direction, or a guided rule's slopes.
    spare: Array
    # The weights before rounding.
    exact: Array
    pocket: Array
    # The current run of right answers, the longest, and the rows that the pocket gets right.
    streaks: Array
    # (3, outputs): errors, slopes, and outputs before a probe.
    per_output: Array


# ---- Passes ----


@kernel
def _add_scaled(into: Array, at: int, source: Array, start: int, count: int, factor: float) -> None:
    # Unsigned indices, so that nothing checks for negative ones and the loop vectorises.
    for i in range(count):
        into[np.uint64(at + i)] += factor * source[np.uint64(start + i)]


@kernel
def _add_products(
    into: Array, at: int, a: Array, a_at: int, b: Array, b_at: int, count: int, factor: float
) -> None:
    for i in range(count):
        into[np.uint64(at + i)] += factor * a[np.uint64(a_at + i)] * b[np.uint64(b_at + i)]


@kernel
def _activate(kind: int, total: float) -> float:
    if kind == LOGISTIC:
        return float(1 / (1 + np.exp(-total)))
    if kind == TANH:
        return float(2 / (1 + np.exp(-2 * total)) - 1)
    if kind == THRESHOLD:
        return 1.0 if total > 0 else 0.0
    return 0.0 if kind == RELU and total < 0 else total


@kernel
def _slope(kind: int, total: float, value: float) -> float:
    if kind == THRESHOLD:
        # It has none, so the logistic's stands in.
        kind, value = LOGISTIC, _activate(LOGISTIC, total)
    if kind == LOGISTIC:
        return value * (1 - value)
    if kind == TANH:
        return 1 - value * value
    return 0.0 if kind == RELU and total <= 0 else 1.0


@kernel
def _list_live(values: Array, starts: Array, start: int, pins: int, live: Array) -> int:
    """List the pins whose value is not 0, with no branch to mispredict. Return their number."""
    count = 0
    for pin in range(pins):
        live[np.uint64(count)] = pin
        count += values[np.uint64(starts[np.uint64(start + pin)])] != 0
    return count


@kernel
def _weigh(net: PackedNetwork, layer: Any, values: Array, into: Array) -> None:
    """Add each unit's weighted inputs to its place in `into`."""
    starts, weights, live = net.starts, net.weights, net.live
    run, start, units = layer.run, layer.starts, layer.units
    for block in range(0, units, run):
        own, first = layer.first + block, layer.weights + block
        if layer.stride:
            for pin in range(layer.fan_in):
                _add_products(
                    into, own, weights, first + pin * units, values, starts[start + pin], run, 1.0
                )
        else:
            count = _list_live(values, starts, start, layer.fan_in, live)
            # Four pins at a time, so that the sums are loaded and stored less often.
            for n in range(0, count - 3, 4):
                a, b, c, d = live[n], live[n + 1], live[n + 2], live[n + 3]
                xa, xb = values[starts[start + a]], values[starts[start + b]]
                xc, xd = values[starts[start + c]], values[starts[start + d]]
                a, b = first + a * units, first + b * units
                c, d = first + c * units, first + d * units
                for i in range(run):
                    into[np.uint64(own + i)] += (
                        xa * weights[np.uint64(a + i)] + xb * weights[np.uint64(b + i)]
                    ) + (xc * weights[np.uint64(c + i)] + xd * weights[np.uint64(d + i)])
            for n in range(count & -4, count):
                value = values[starts[start + live[n]]]
                _add_scaled(into, own, weights, first + live[n] * units, run, value)
        start += layer.fan_in


@kernel
def forward(net: PackedNetwork, first_layer: int, batch: Batch | None = None) -> None:
    """With no batch it runs one row, and Numba compiles the batch's branches away."""
    values, sums, weights = net.values, net.sums, net.weights
    rows = 1 if batch is None else batch.rows
    for depth in range(first_layer, len(net.layers)):
        layer = net.layers[depth]
        if batch is None:
            bias = layer.weights + layer.fan_in * layer.units
            for unit in range(layer.units):
                sums[layer.first + unit] = weights[bias + unit]
            _weigh(net, layer, values, sums)
        else:
            weigh(net, layer, batch)
        first = np.uint64(rows * layer.first)
        for i in range(first, first + np.uint64(rows * layer.units)):
            sums[i] *= layer.gain
            if batch is not None and layer.activation == CURVE:
                values[i] = curve_value(batch, i, sums[i])
            else:
                values[i] = _activate(layer.activation, sums[i])


@kernel
def backward(
    net: PackedNetwork, slopes: Slopes, into: Array, factor: float, batch: Batch | None = None
) -> None:
    """Add `factor` times the descent direction to `into`, which may be the weights themselves.

    `net.errors` must hold the outputs' errors. It ends up holding every unit's delta.
    A batch overwrites `into` with its summed direction instead, and ignores `factor`.
    """
    values, sums, errors = net.values, net.sums, net.errors
    weights, starts, live = net.weights, net.starts, net.live
    rows = 1 if batch is None else batch.rows
    for depth in range(len(net.layers) - 1, -1, -1):
        layer = net.layers[depth]
        wanted, offset = slopes.hidden_slope, slopes.hidden_offset
        if depth == len(net.layers) - 1:
            wanted, offset = slopes.output_slope, slopes.offset
        first = np.uint64(rows * layer.first)
        for i in range(first, first + np.uint64(rows * layer.units)):
            if layer.activation != LINEAR:
                slope = wanted
                if batch is not None and layer.activation == CURVE and wanted == TRUE_SLOPE:
                    slope = curve_slope(batch, i, sums[i], errors[i])
                elif wanted == TRUE_SLOPE:
                    slope = _slope(layer.activation, sums[i], values[i])
                elif wanted == PARTIAL_ERROR:
                    slope = errors[i] ** 2
                errors[i] *= slope + offset if wanted != 0 else 0.0
            errors[i] *= layer.gain
        if batch is not None:
            pass_back(net, layer, batch, into)
            continue
        # In a kernel of its own, the rest would slow one row down by a tenth.
        run, start, units = layer.run, layer.starts, layer.units
        if depth:
            errors[layer.first_input : layer.first] = 0
        for block in range(0, units, run):
            own, first = layer.first + block, layer.weights + block
            for pin in range(layer.fan_in if depth or layer.stride else 0):
                at, source = first + pin * units, starts[start + pin]
                if layer.stride:
                    _add_products(errors, source, weights, at, errors, own, run, 1.0)
                    _add_products(into, at, values, source, errors, own, run, factor)
                else:
                    total = 0.0
                    for i in range(run):
                        total += weights[np.uint64(at + i)] * errors[np.uint64(own + i)]
                    errors[source] += total
            if not layer.stride:
                for n in range(_list_live(values, starts, start, layer.fan_in, live)):
                    value = factor * values[starts[start + live[n]]]
                    _add_scaled(into, first + live[n] * units, errors, own, run, value)
            start += layer.fan_in
        bias = layer.weights + layer.fan_in * units
        _add_scaled(into, bias, errors, layer.first, units, factor * layer.bias_input)


@kernel
def output_slopes(net: PackedNetwork, depth: int, unit: int, slopes: Array) -> None:
    """How each output changes with the weighted input of one unit."""
    changes = net.errors
    for later in range(depth, len(net.layers)):
        layer = net.layers[later]
        changes[layer.first : layer.first + layer.units] = 0
        if later == depth:
            changes[unit] = 1
        else:
            _weigh(net, layer, changes, changes)
        for i in range(layer.first, layer.first + layer.units):
            if changes[i] != 0:
                changes[i] *= layer.gain * _slope(layer.activation, net.sums[i], net.values[i])
    for k in range(len(slopes)):
        slopes[k] = changes[len(changes) - len(slopes) + k]


@kernel
def _perturb(net: PackedNetwork, depth: int, unit: int, amount: float) -> None:
    """Add to one unit's weighted input, and run what follows it again."""
    layer = net.layers[depth]
    net.sums[unit] += layer.gain * amount
    net.values[unit] = _activate(layer.activation, net.sums[unit])
    forward(net, depth + 1)


@kernel
def _output_errors(values: Array, target: Array, errors: Array) -> float:
    """Fill in target - output, and return the largest in size."""
    largest, first = 0.0, len(values) - len(errors)
    for k in range(len(errors)):
        errors[k] = target[k] - values[first + k]
        largest = max(largest, abs(errors[k]))
    return largest


@kernel
def present(net: PackedNetwork, x: Array, target: Array, errors: Array) -> float:
    values = net.values
    for i in range(len(x)):
        values[i] = x[i]
    forward(net, 0)
    return _output_errors(values, target, errors)


@kernel
def squared(errors: Array) -> float:
    total = 0.0
    for error in errors:
        total += error * error
    return total


@kernel
def assess(net: PackedNetwork, x: Array, targets: Array, tolerance: float) -> tuple[float, int]:
    """The mean squared error, and the rows with every error under `tolerance`."""
    errors, total, right = np.empty(targets.shape[1]), 0.0, 0
    for row in range(len(x)):
        right += present(net, x[row], targets[row], errors) < tolerance
        total += squared(errors)
    return total / targets.size, right


# ---- Directions ----


@kernel
def guided_change(errors: Array, slopes: Array, damping: float) -> float:
    """LGBP for one weight: the sum over outputs of e S / (S^2 + damping), leaving out S = 0."""
    change = 0.0
    for k in range(len(errors)):
        if slopes[k] * slopes[k] > 0:
            change += errors[k] * slopes[k] / (slopes[k] * slopes[k] + damping)
    return change


@kernel
def perturbed_change(errors_before: Array, errors_after: Array, probe: float) -> float:
    """Weight perturbation: the fall in half the squared error, for each unit of `probe`."""
    return (squared(errors_before) - squared(errors_after)) / (2 * probe)


@kernel
def _globally_guided(net: PackedNetwork, rule: Settings, state: RuleState) -> None:
    errors, slopes = state.per_output[0], state.spare
    first = len(net.errors) - len(errors)
    for k in range(len(errors)):
        slopes[:] = 0
        net.errors[first:] = 0
        net.errors[first + k] = 1
        backward(net, rule.slopes, slopes, 1.0)
        size = squared(slopes) + rule.damping
        if size > 0:
            _add_scaled(state.direction, 0, slopes, 0, len(slopes), errors[k] / size)


@kernel
def _one_at_a_time(
    net: PackedNetwork, rule: Settings, state: RuleState, target: Array, rate: float
) -> None:
    """LGBP and the perturbation rules. By pattern, each weight moves before the next is tried."""
    errors, slopes, before = state.per_output[0], state.per_output[1], state.per_output[2]
    for depth in range(len(net.layers)):
        layer = net.layers[depth]
        for place in range(layer.units):
            unit, block = layer.first + place, layer.starts + place // layer.run * layer.fan_in
            for pin in range(layer.fan_in + 1):
                value = layer.bias_input
                if pin < layer.fan_in:
                    value = net.values[net.starts[block + pin] + place % layer.run * layer.stride]
                if value == 0:
                    continue
                _output_errors(net.values, target, errors)
                pushed = 0.0
                if rule.direction == LOCALLY_GUIDED:
                    output_slopes(net, depth, unit, slopes)
                    for k in range(len(slopes)):
                        slopes[k] *= value
                else:
                    pushed = rule.probe / 2 if rule.central else rule.probe
                    if rule.central:
                        _perturb(net, depth, unit, -value * pushed)
                    _output_errors(net.values, target, before)
                    _perturb(net, depth, unit, value * rule.probe)
                    _output_errors(net.values, target, slopes)
                if rule.direction == PERTURBED_ERROR:
                    change = perturbed_change(before, slopes, rule.probe)
                else:
                    if rule.direction == PERTURBED_OUTPUTS:
                        for k in range(len(slopes)):
                            slopes[k] = (before[k] - slopes[k]) / rule.probe
                    change = guided_change(errors, slopes, rule.damping)
                index = layer.weights + pin * layer.units + place
                state.direction[index] += change
                old = net.weights[index]
                if rule.by_pattern:
                    take_step(net.weights, rule, state, rate, index, index + 1)
                _perturb(net, depth, unit, value * (net.weights[index] - old - pushed))


# ---- Steps ----


@kernel
def take_step(
    weights: Array, rule: Settings, state: RuleState, rate: float, start: int, end: int
) -> None:
    """Move these weights along `state.direction`, with momentum, and clear that direction."""
    direction, last, exact = state.direction, state.last_step, state.exact
    for i in range(np.uint64(start), np.uint64(end)):
        # Steps that have died away would slow the processor down as denormal numbers.
        carried = rule.momentum * last[i] if abs(last[i]) > 1e-100 else 0.0
        last[i] = step = rate * direction[i] + carried
        direction[i] = 0
        weights[i] += step
    if rule.limit < np.inf:
        for i in range(np.uint64(start), np.uint64(end)):
            held = min(
                max(exact[i] + last[i] if rule.shadow else weights[i], -rule.limit), rule.limit
            )
            exact[i] = held
            weights[i] = np.rint(held / rule.grid) * rule.grid if rule.grid else held


@kernel
def _quickprop(net: PackedNetwork, rule: Settings, state: RuleState, rate: float) -> None:
    """Replace each direction by Fahlman's step towards the bottom of a parabola."""
    for layer in net.layers:
        for i in range(layer.weights, layer.weights + (layer.fan_in + 1) * layer.units):
            slope, last = state.direction[i] - rule.decay * net.weights[i], state.last_step[i]
            step = rate / (layer.fan_in + 1) * slope if slope * last >= 0 else 0.0
            if last * slope > last * state.spare[i] * rule.growth / (1 + rule.growth):
                step += rule.growth * last
            elif last != 0 and slope != state.spare[i]:
                step += last * slope / (state.spare[i] - slope)
            state.direction[i], state.spare[i] = step, slope


@kernel
def _offer_to_pocket(net: PackedNetwork, state: RuleState, x: Array, targets: Array) -> None:
    right = assess(net, x, targets, 0.5)[1]
    if right > state.streaks[2]:
        state.streaks[2] = right
        for i in range(len(net.weights)):
            state.pocket[i] = net.weights[i]


# ---- The loop ----


@kernel
def run_epochs(
    net: PackedNetwork,
    rule: Settings,
    state: RuleState,
    x: Array,
    targets: Array,
    orders: Array,
    rates: Array,
    losses: Array,
) -> tuple[int, int]:
    """Run an epoch for each of `losses`, and return how many ran and why they ended.

    Epoch n presents the rows `orders[n % len(orders)]`, at a rate that goes from `rates[n]` to
    `rates[n + 1]`. Its loss is the mean squared error as the rows came.
    """
    weights, errors, streaks = net.weights, state.per_output[0], state.streaks
    first_output = len(net.errors) - len(errors)
    stepwise = rule.direction < LOCALLY_GUIDED
    # With nothing to remember, changes go straight to the weights, and inputs of 0 cost nothing.
    direct = rule.direction == GRADIENT and rule.by_pattern
    direct &= rule.momentum == 0 and rule.limit == np.inf
    for epoch in range(len(losses)):
        order, total, worst = orders[epoch % len(orders)], 0.0, 0.0
        for turn in range(len(order)):
            row = order[turn]
            rate = rates[epoch] + (rates[epoch + 1] - rates[epoch]) * turn / len(order)
            largest = present(net, x[row], targets[row], errors)
            total, worst = total + squared(errors), max(worst, largest)
            if rule.pocket:
                # A record run of right answers has just ended, so these weights may be the best.
                if largest >= 0.5 and (streaks[0] > streaks[1] or len(x) <= _FEW_ROWS):
                    streaks[1] = max(streaks[0], streaks[1])
                    _offer_to_pocket(net, state, x, targets)
                    present(net, x[row], targets[row], errors)
                streaks[0] = streaks[0] + 1 if largest < 0.5 else 0
            if largest < rule.skip_below:
                continue
            if rule.direction == GRADIENT:
                for k in range(len(errors)):
                    error = errors[k]
                    if rule.stretch_error:
                        error = min(max(error, -1 + 1e-7), 1 - 1e-7)
                        error = np.log((1 + error) / (1 - error))
                    net.errors[first_output + k] = error
                into, factor = (weights, rate) if direct else (state.direction, 1.0)
                backward(net, rule.slopes, into, factor)
            elif rule.direction == GLOBALLY_GUIDED:
                _globally_guided(net, rule, state)
            else:
                _one_at_a_time(net, rule, state, targets[row], rate)
            if rule.by_pattern and stepwise and not direct:
                take_step(weights, rule, state, rate, 0, len(weights))
        losses[epoch] = total / (len(order) * len(errors))
        if rule.pocket:
            _offer_to_pocket(net, state, x, targets)
        if worst < rule.tolerance and assess(net, x, targets, rule.tolerance)[1] == len(x):
            return epoch + 1, CONVERGED
        if not rule.by_pattern:
            if rule.growth:
                _quickprop(net, rule, state, rates[epoch])
            take_step(weights, rule, state, 1.0 if rule.growth else rates[epoch], 0, len(weights))
        for weight in weights:
            if not abs(weight) < _LARGEST_WEIGHT:
                return epoch + 1, DIVERGED
    return len(losses), RUNNING
