"""Inputs that no linear scaling suits: those with wild values, and those over many decades."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.data.outliers import fences

# A value beyond a gap of so many times the span of the rest would flatten them.
_WILD = 3
# The ratio between large and small values of a column from which it is read as a logarithm.
_MANY_DECADES = 1000
_SAMPLE_ROWS, _MOST_TERMS = 4096, 24


@dataclass(frozen=True)
class Warp:
    """Input `index` becomes the sum of clip((x - centre) / knee, -1, 1) over `knees`.

    One knee is a clamp. Knees that grow fourfold give a logarithm in straight pieces. In hardware
    each term is a shift that saturates.
    """

    index: int
    centre: float
    # The first knee is 2**exponent.
    exponent: int
    terms: int

    def __post_init__(self) -> None:
        if not (0 < self.terms <= _MOST_TERMS and -1000 < self.exponent < 1023 - 2 * self.terms):
            raise ValueError("a warp is out of range")

    @property
    def exponents(self) -> range:
        return range(self.exponent, self.exponent + 2 * self.terms, 2)

    def __call__(self, x: Array) -> Array:
        knees = (2.0**exponent for exponent in self.exponents)
        return np.asarray(sum(np.clip(x - self.centre, -knee, knee) / knee for knee in knees))

    def inverse(self, value: float) -> float:
        knees = np.ldexp(1.0, self.exponents)
        corners = self.centre + np.concatenate([-knees[::-1], knees])
        return float(np.interp(value, self(corners), corners))


def warped(x: Array, warps: Sequence[Warp]) -> Array:
    x = x.astype(float) if warps else x
    for warp in warps:
        x[:, warp.index] = warp(x[:, warp.index])
    return x


def input_fences(x: Array) -> Array:
    """(2, inputs): the limits beyond which a few values of these rows are wild."""
    if x.dtype == np.uint8:
        return np.tile([[-np.inf], [np.inf]], x.shape[1])
    return np.transpose([fences(column, _WILD) for column in _columns(x)])


def choose_warps(x: Array, target: Array, is_quantity: bool) -> tuple[Warp, ...]:
    """For rows in random order. A column stays as it is if a quantity follows it better so."""
    warps, target = [], target[:_SAMPLE_ROWS]
    for index, column in enumerate(() if x.dtype == np.uint8 else _columns(x)):
        (low, high), column = fences(column, _WILD, most=len(column) // 5), column[:-2]
        tame, far = (low <= column) & (column <= high), (column < low) | (column > high)
        warp = _logarithm(index, column[tame])
        if warp is None and (math.isfinite(low) or math.isfinite(high)):
            # Far values are worth telling apart only if their labels follow them.
            telling = far.sum() >= 20 and _likeness(column[far], target[far]) > 4 / far.sum() ** 0.5
            warp = _around(index, column[tame], column[far & telling])
        if warp is None:
            continue
        # A lone marker would decide any correlation, but a common one is part of the function.
        rows = tame | (far & (far.mean() > 0.01))
        plain, bent = (_likeness(own, target[rows]) for own in (column[rows], warp(column[rows])))
        if not (is_quantity and plain > bent + 1e-6):
            warps.append(warp)
    return tuple(warps)


def _columns(x: Array) -> Array:
    """The first rows, and then each column's extremes, by column."""
    rows = np.vstack([x[:_SAMPLE_ROWS], np.fmin.reduce(x), np.fmax.reduce(x)])
    return np.ascontiguousarray(rows.T, float)


def _around(index: int, tame: Array, far: Array) -> Warp:
    """Straight across the `tame` values, and from there a logarithm out to any `far` ones."""
    least, most = float(tame.min()), float(tame.max())
    centre = least / 2 + most / 2
    exponent = int(np.clip(math.frexp(0.6 * most - 0.6 * least)[1], -999, 900))
    reach = math.frexp(np.abs(far / 2 - centre / 2).max())[1] + 1 if len(far) else exponent
    return Warp(index, centre, exponent, min((reach - exponent + 3) // 2, _MOST_TERMS))


def _logarithm(index: int, column: Array) -> Warp | None:
    sizes = np.unique(np.abs(column))
    # What is left of 0 after rounding is no decade.
    sizes = sizes[sizes > max(2.0**-44 * sizes.max(initial=0), 1e-290)]
    if len(sizes) < 4 or sizes[-1] > 1e290:
        return None
    least, small, large = sizes[[len(sizes) // 50, len(sizes) // 10, -1 - len(sizes) // 10]]
    if large < _MANY_DECADES * small:
        return None
    exponent = math.frexp(least)[1]
    return Warp(index, 0.0, exponent, (math.frexp(sizes[-1])[1] - exponent + 3) // 2)


def _likeness(first: Array, second: Array) -> float:
    with np.errstate(all="ignore"):
        return abs(float(np.corrcoef(first, second)[0, 1]))
