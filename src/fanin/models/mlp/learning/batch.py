"""What the passes need to take many rows at once through dense layers, as a chip's twin does."""

from typing import Any, NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel

# A curve is an activation that is straight between its values at the whole numbers in ±REACH.
REACH = 12


class Batch(NamedTuple):
    rows: int
    # (curves, 2 * REACH + 1); the curve of each sum; and the curves' descent direction.
    curves: Array
    curve_of: Array
    curve_direction: Array
    fits_curves: bool
    # The deviations of gains, offsets and unit offsets to inject, and a normal draw for each sum.
    mismatch: Array
    noise: Array


@kernel
def span(layer: Any) -> slice:
    return slice(layer.weights, layer.weights + (layer.fan_in + 1) * layer.units)


@kernel
def matrix(flat: Array, layer: Any) -> Array:
    """A layer's part of one number for each weight: (fan-in + 1, units), bias last."""
    return flat[span(layer)].reshape(layer.fan_in + 1, layer.units)


@kernel
def at_inputs(flat: Array, layer: Any, rows: int) -> Array:
    return flat[layer.first_input * rows : layer.first * rows].reshape(rows, layer.fan_in)


@kernel
def at_units(flat: Array, layer: Any, rows: int) -> Array:
    return flat[layer.first * rows : (layer.first + layer.units) * rows].reshape(rows, layer.units)


@kernel
def total_of_rows(values: Array) -> Array:
    # Many times quicker than Numba's sum along an axis.
    return np.asarray(np.ones(len(values), values.dtype) @ values)


@kernel
def weigh(net: Any, layer: Any, batch: Batch) -> None:
    """Fill in a layer's sums, with the noise that mismatch would cause in them."""
    rows, units, mismatch = batch.rows, layer.units, batch.mismatch
    inputs, weights = at_inputs(net.values, layer, rows), matrix(net.weights, layer)
    sums, noise = at_units(net.sums, layer, rows), at_units(batch.noise, layer, rows)
    np.dot(inputs, weights[:-1], sums)
    for row in range(rows):
        for u in range(units):
            sums[row, u] += weights[-1, u]
    if mismatch[0]:
        variance, floor = np.full(units, mismatch[1] ** 2), mismatch[2] ** 2
        for pin in range(len(weights)):
            for u in range(units):
                variance[u] += np.float32(mismatch[0] ** 2 / len(weights)) * weights[pin, u] ** 2
        for row in range(rows):
            power = np.float32(1)
            for pin in range(inputs.shape[1]):
                power += inputs[row, pin] ** 2
            for u in range(units):
                sums[row, u] += np.sqrt(variance[u] * power + floor) * noise[row, u]


@kernel
def pass_back(net: Any, layer: Any, batch: Batch, into: Array) -> None:
    deltas, own = at_units(net.errors, layer, batch.rows), matrix(into, layer)
    if layer.first_input:
        np.dot(deltas, matrix(net.weights, layer)[:-1].T, at_inputs(net.errors, layer, batch.rows))
    np.dot(at_inputs(net.values, layer, batch.rows).T, deltas, own[:-1])
    own[-1] = total_of_rows(deltas)


@kernel
def _knot(total: float) -> tuple[Any, Any]:
    """The knot below `total`, and how far it is to the next. Narrow types keep this quick."""
    place = np.float32(total) + np.float32(REACH)
    place = min(place, np.float32(2 * REACH - 1e-3)) if place > 0 else np.float32(0)
    return np.uint32(place), place - np.floor(place)


@kernel
def curve_value(batch: Batch, at: int, total: float) -> Any:
    curve, (knot, part) = batch.curve_of[at], _knot(total)
    low = batch.curves[curve, knot]
    return low + part * (batch.curves[curve, knot + 1] - low)


@kernel
def curve_slope(batch: Batch, at: int, total: float, error: float) -> Any:
    """Any fitting shares `error` out between the two knots. Past an end, the last slope holds."""
    curve, (knot, part) = batch.curve_of[at], _knot(total)
    if batch.fits_curves:
        batch.curve_direction[curve, knot] += error - error * part
        batch.curve_direction[curve, knot + 1] += error * part
    return batch.curves[curve, knot + 1] - batch.curves[curve, knot]
