"""Batches of rows through a twin of the chip: to fit the twin, and to train weights through it.

Weights are flat, each layer (inputs + 1, units) with the bias last.
"""

from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel

# An activation is straight between its values at the whole numbers from -REACH to REACH.
REACH = 12
FITTING, CLASSIFYING, REGRESSING = range(3)
# How much the classes compete, beside each output's own cross-entropy, which keeps it in range.
_COMPETITION = 3.0


class Parts(NamedTuple):
    """effective weight = unit gain * (gain * weight + offset)"""

    shape: Array
    gain: Array
    offset: Array
    unit_gain: Array
    # (kinds, 2 * REACH + 1), and the kind of each unit.
    curves: Array
    curve_of: Array


@kernel
def _effective(twin: Parts, weights: Array) -> Array:
    result, at, first = np.empty(len(weights), np.float32), 0, 0
    for depth in range(1, len(twin.shape)):
        units = twin.shape[depth]
        for _ in range(twin.shape[depth - 1] + 1):
            for u in range(units):
                i = np.uint64(at + u)
                result[i] = twin.unit_gain[np.uint64(first + u)] * (
                    twin.gain[i] * weights[i] + twin.offset[i]
                )
            at += units
        first += units
    return result


@kernel
def _forward(
    twin: Parts, effective: Array, x: Array, doubt: Array, noise: Array
) -> tuple[list[Array], list[Array]]:
    """Each layer's values (the inputs first, each with a last column of 1) and sums.

    `doubt` holds the deviations of gains, offsets and unit offsets to inject, from `noise`.
    """
    values, sums, at, first, drawn = [x], [x], 0, 0, 0
    for depth in range(1, len(twin.shape)):
        inputs, units = values[-1], twin.shape[depth]
        matrix = effective[at : at + inputs.shape[1] * units].reshape(-1, units)
        totals, outputs = inputs @ matrix, np.ones((len(x), units + 1), np.float32)
        if doubt[0]:
            spread = np.full(units, np.float32(doubt[1] ** 2))
            for pin in range(len(matrix)):
                for u in range(units):
                    spread[u] += np.float32(doubt[0] ** 2 / len(matrix)) * matrix[pin, u] ** 2
            for row in range(len(x)):
                power = np.float32(0)
                for pin in range(len(matrix)):
                    power += inputs[row, pin] ** 2
                for u in range(units):
                    size = np.sqrt(spread[u] * power + np.float32(doubt[2] ** 2))
                    totals[row, u] += size * noise[np.uint64(drawn + u)]
                drawn += units
        for row in range(len(x)):
            for u in range(units):
                knot, part = _knot(totals[row, u])
                low = twin.curves[twin.curve_of[first + u], knot]
                outputs[row, u] = low + part * (
                    twin.curves[twin.curve_of[first + u], knot + 1] - low
                )
        values.append(outputs)
        sums.append(totals)
        at, first = at + matrix.size, first + units
    return values, sums


@kernel
def _knot(total: float) -> tuple[int, float]:
    place = min(max(total + REACH, 0.0), 2 * REACH - 1e-3) if total == total else 0.0
    return int(place), place - int(place)


@kernel
def _output_errors(goal: int, outputs: Array, sums: Array, targets: Array) -> Array:
    errors = np.empty(sums.shape, np.float32)
    for row in range(len(sums)):
        total = 1e-30
        for k in range(sums.shape[1]):
            errors[row, k] = odds = (
                np.exp(min(sums[row, k], np.float32(60))) if goal == CLASSIFYING else 0
            )
            total += odds
        for k in range(sums.shape[1]):
            target, odds = targets[row, k], errors[row, k]
            if goal != CLASSIFYING:
                errors[row, k] = target - outputs[row, k]
            else:
                rivalry = _COMPETITION * (target - odds / total) if sums.shape[1] > 1 else 0.0
                errors[row, k] = target - odds / (1 + odds) + rivalry
    return errors


@kernel
def _descent(
    twin: Parts,
    weights: Array,
    x: Array,
    targets: Array,
    goal: int,
    doubt: Array,
    noise: Array,
    means: Array,
    by_curve: Array,
) -> tuple[Array, Array]:
    """The way down for the effective weights, and those weights. It fills in inputs' `means`."""
    effective = _effective(twin, weights)
    values, sums = _forward(twin, effective, x, doubt, noise)
    errors = _output_errors(goal, values[-1], sums[-1], targets)
    result, at, first, pin = np.empty_like(effective), len(weights), len(twin.curve_of), len(means)
    for depth in range(len(twin.shape) - 1, 0, -1):
        inputs, units = values[depth - 1], twin.shape[depth]
        at, first, pin = at - inputs.shape[1] * units, first - units, pin - inputs.shape[1]
        if goal == FITTING or depth < len(twin.shape) - 1:
            totals = sums[depth]
            for row in range(len(x)):
                for u in range(units):
                    (knot, part), kind = _knot(totals[row, u]), twin.curve_of[first + u]
                    if goal == FITTING:
                        by_curve[kind, knot] += errors[row, u] * (1 - part)
                        by_curve[kind, knot + 1] += errors[row, u] * part
                    errors[row, u] *= twin.curves[kind, knot + 1] - twin.curves[kind, knot]
        np.dot(inputs.T, errors, result[at : at + inputs.shape[1] * units].reshape(-1, units))
        own = means[pin : pin + inputs.shape[1]]
        own[:] = 0
        for row in range(len(x)):
            for i in range(len(own)):
                own[i] += inputs[row, i] / np.float32(len(x))
        if depth > 1:
            errors = (
                errors @ effective[at : at + twin.shape[depth - 1] * units].reshape(-1, units).T
            )
    return result, effective


@kernel
def _centre(shape: Array, direction: Array, means: Array, free: Array, back: bool) -> None:
    """Work as if each layer's inputs were centred, which makes descent far quicker.

    It goes on the direction, and `back` on the step, for the units whose bias is `free` to move.
    """
    at = first = unit = 0
    for depth in range(1, len(shape)):
        units, pins = shape[depth], shape[depth - 1]
        moves = free[unit : unit + units]
        unit += units
        bias = direction[at + pins * units : at + (pins + 1) * units]
        for pin in range(pins):
            own, mean = direction[at + pin * units : at + (pin + 1) * units], means[first + pin]
            if back:
                for u in range(units):
                    bias[u] -= mean * moves[u] * own[u]
            else:
                for u in range(units):
                    own[u] -= mean * moves[u] * bias[u]
        at, first = at + (pins + 1) * units, first + pins + 1


@kernel
def _steady(direction: Array, velocity: Array, power: Array, slot: int, size: float) -> None:
    """Replace `direction` by its running mean, scaled so that typical noise moves by `size`."""
    total = np.float32(0)
    for i in range(len(direction)):
        total += direction[i] ** 2
    mean = total / len(direction)
    power[slot] = max(0.97 * power[slot] + 0.03 * mean, mean / 4) if power[slot] else mean
    factor = np.float32(size / (np.sqrt(power[slot]) + 1e-12))
    for i in range(len(direction)):
        # The tiny constant keeps idle entries from decaying into slow denormal numbers.
        velocity[i] += np.float32(0.15) * (direction[i] - velocity[i]) + np.float32(1e-20)
        direction[i] = factor * velocity[i]


@kernel
def _batch(source: Array, rows: Array, extra: int) -> Array:
    batch = np.ones((len(rows), source.shape[1] + extra), np.float32)
    for n in range(len(rows)):
        own = source[rows[n]]
        for i in range(len(own)):
            batch[n, i] = own[i]
    return batch


@kernel
def outputs(twin: Parts, weights: Array, x: Array, rows: Array) -> Array:
    none = np.zeros(3, np.float32)
    return _forward(twin, _effective(twin, weights), _batch(x, rows, 1), none, none)[0][-1][:, :-1]


@kernel
def train(
    twin: Parts,
    weights: Array,
    limit: float,
    x: Array,
    targets: Array,
    goal: int,
    batches: Array,
    rates: Array,
    decay: float,
    doubt: Array,
    noise: Array,
) -> None:
    """Move `weights` for each row of `batches`, at each layer's rate, which falls evenly to 0."""
    shape = twin.shape
    velocity, power = np.zeros(len(weights), np.float32), np.zeros(len(shape))
    means = np.zeros(shape[:-1].sum() + len(shape) - 1, np.float32)
    free = np.ones(len(twin.curve_of), np.float32)
    room = len(noise) - batches.shape[1] * len(twin.curve_of)
    for turn in range(len(batches)):
        rows, drawn = batches[turn], noise[turn * 7919 % room :]
        step, _ = _descent(
            twin,
            weights,
            _batch(x, rows, 1),
            _batch(targets, rows, 0),
            goal,
            doubt,
            drawn,
            means,
            twin.curves,
        )
        _centre(shape, step, means, free, False)
        at = 0
        for depth in range(1, len(shape)):
            end, size = at + (shape[depth - 1] + 1) * shape[depth], rates[depth - 1]
            _steady(step[at:end], velocity[at:end], power, depth, size * (1 - turn / len(batches)))
            at = end
        _centre(shape, step, means, free, True)
        at = first = 0
        keep = np.float32(1 - decay * (1 - turn / len(batches)))
        for depth in range(1, len(shape)):
            for _pin in range(shape[depth - 1] + 1):
                for u in range(shape[depth]):
                    i = np.uint64(at + u)
                    change = (
                        step[i]
                        if twin.unit_gain[np.uint64(first + u)] * twin.gain[i] > 0
                        else -step[i]
                    )
                    weights[i] = min(max(keep * weights[i] + change, -limit), limit)
                at += shape[depth]
            for u in range(shape[depth]):
                free[first + u] = abs(weights[at - shape[depth] + u]) < 0.95 * limit
            first += shape[depth]


@kernel
def fit(
    twin: Parts,
    written: Array,
    x: Array,
    rows: Array,
    replies: Array,
    rounds: Array,
    batches: Array,
    rates: Array,
    shares: Array,
) -> None:
    """Move the twin towards the `replies` to `rows`.

    Batch n picks among those, all of which were measured with the weights `written[rounds[n]]`.
    `rates` are for each layer's offsets; `shares` of the last are for gains, unit gains and curves.
    """
    shape, size, none = twin.shape, len(twin.gain), np.zeros(3, np.float32)
    velocity, power = (
        np.zeros((4, size + twin.curves.size), np.float32),
        np.zeros(3 * len(shape) + 1),
    )
    means = np.zeros(shape[:-1].sum() + len(shape) - 1, np.float32)
    free = np.ones(len(twin.curve_of), np.float32)
    for turn in range(len(batches)):
        picks, weights, left = batches[turn], written[rounds[turn]], 1 - turn / len(batches)
        by_curve, by_unit = np.zeros_like(twin.curves), np.zeros_like(twin.unit_gain)
        step, effective = _descent(
            twin,
            weights,
            _batch(x, rows[picks], 1),
            _batch(replies, picks, 0),
            FITTING,
            none,
            none,
            means,
            by_curve,
        )
        at = first = 0
        for depth in range(1, len(shape)):
            for _ in range(shape[depth - 1] + 1):
                for u in range(shape[depth]):
                    i, unit = np.uint64(at + u), np.uint64(first + u)
                    by_unit[unit] += step[i] * effective[i]
                    step[i] *= twin.unit_gain[unit]
                at += shape[depth]
            first += shape[depth]
        _centre(shape, step, means, free, False)
        by_gain, at = step * weights, 0
        for depth in range(1, len(shape)):
            end = at + (shape[depth - 1] + 1) * shape[depth]
            _steady(step[at:end], velocity[0, at:end], power, 3 * depth, left * rates[depth - 1])
            _steady(by_gain[at:end], velocity[1, at:end], power, 3 * depth + 1, left * shares[0])
            at = end
        # A change of gain shifts a unit's mean too, which its offset takes back.
        shift = step + by_gain * weights
        _centre(shape, shift, means, free, True)
        for n in range(size):
            twin.gain[n] += by_gain[n]
            twin.offset[n] += shift[n] - by_gain[n] * weights[n]
        _steady(by_unit, velocity[2], power, 0, left * shares[1])
        for u in range(len(by_unit)):
            twin.unit_gain[u] *= np.exp(by_unit[u])
        _steady(by_curve.reshape(-1), velocity[3], power, 1, left * shares[2])
        for kind in range(len(by_curve)):
            least = -np.inf
            for knot in range(by_curve.shape[1]):
                twin.curves[kind, knot] = least = max(
                    twin.curves[kind, knot] + by_curve[kind, knot], least + 1e-5
                )
