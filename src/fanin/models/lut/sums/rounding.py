"""From real weights to a few powers of two, each bought if it saves more than it costs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel

_MOST_DIGITS = 4


class Rounded(NamedTuple):
    # (column, sign, power)
    terms: list[tuple[int, int, int]]
    luts: float
    # What the rounding adds to the loss, plus the price of the LUTs.
    cost: float


@dataclass(frozen=True)
class RealSum:
    """With other weights w, the loss rises by (w - weights) @ gram @ (w - weights) / 2."""

    weights: Array
    gram: Array
    # The same for noise in the sum.
    curvature: float
    # For each column: its word's bits, and the LUTs that adding one of them takes.
    widths: Array
    bit_luts: Array

    def finest(self, price: float) -> float:
        """The size of the last bit that is worth its price in a term."""
        return math.sqrt(16 * price * float(self.bit_luts.min()) / self.curvature)

    def rounded(self, step: float, price: float) -> Rounded:
        """The sum in whole `step`s, where a LUT must save `price`."""
        weights, gram = self.weights / step, self.gram * step**2
        scale = np.sqrt(gram.diagonal()) + 1e-150
        inverse = np.linalg.inv(gram / np.outer(scale, scale) + 1e-6 * np.eye(len(gram)))
        inverse /= np.outer(scale, scale)
        noise = self.curvature * step**2 / 24
        digits = _digits(weights, inverse, self.widths, price * self.bit_luts, noise)
        columns, places = np.nonzero(digits)
        chosen = digits[columns, places]
        powers = np.frexp(chosen)[1] - 1
        luts = float((self.widths[columns] + np.minimum(powers, 0)) @ self.bit_luts[columns])
        error = digits.sum(axis=1) - weights
        cost = error @ gram @ error / 2 + noise * np.count_nonzero(powers < 0) + price * luts
        signs = np.sign(chosen).astype(int).tolist()
        return Rounded(list(zip(columns.tolist(), signs, powers.tolist(), strict=True)), luts, cost)


@kernel
def _best_digits(
    weight: float, stiffness: float, width: int, bit_price: float, noise: float, digits: Array
) -> None:
    """The powers of two that stand for one weight at the least cost."""
    least, spent, kept = stiffness * weight**2 / 2, 0.0, 0
    digits[:] = 0
    for place in range(len(digits)):
        power = int(np.floor(np.log2(abs(weight) / 0.75 + 1e-300)))
        if power <= -width:
            break
        digits[place] = np.sign(weight) * 2.0**power
        weight -= digits[place]
        spent += bit_price * (width + min(power, 0)) + noise * (power < 0)
        if spent + stiffness * weight**2 / 2 < least:
            least, kept = spent + stiffness * weight**2 / 2, place + 1
    digits[kept:] = 0


@kernel
def _digits(real: Array, inverse: Array, widths: Array, bit_prices: Array, noise: float) -> Array:
    """(columns, digits). Columns are fixed in turn, and the others make up for each one's error.

    Those that are not worth a term go first, and then the one that matters most.
    """
    weights, count = real.copy(), len(real)
    digits, free = np.zeros((count, _MOST_DIGITS)), np.ones(count, np.bool_)
    for _ in range(count):
        column, first = 0, -np.inf
        for k in range(count):
            if free[k]:
                stiffness = 1 / max(inverse[k, k], 1e-300)
                _best_digits(weights[k], stiffness, widths[k], bit_prices[k], noise, digits[k])
                saves = np.log(stiffness * weights[k] ** 2 + 1e-300)
                urgency = saves if digits[k, 0] else 1e4 - saves
                if urgency > first:
                    column, first = k, urgency
        free[column] = False
        for k in range(count):
            if free[k]:
                share = inverse[k, column] / max(inverse[column, column], 1e-300)
                weights[k] -= share * (weights[column] - digits[column].sum())
                for other in range(count):
                    inverse[k, other] -= share * inverse[column, other]
    return digits
