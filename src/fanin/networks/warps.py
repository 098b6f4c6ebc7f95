"""Inputs that no linear scaling suits: those with wild values, and those over many decades."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin.arrays import Array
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
    """(2, inputs): the limits beyond which values of these rows are wild."""
    limits = np.tile([[-np.inf], [np.inf]], x.shape[1])
    if x.dtype != np.uint8:
        columns = np.vstack([x[:_SAMPLE_ROWS], np.fmin.reduce(x), np.fmax.reduce(x)]).T.copy()
        limits[:] = np.transpose([fences(column, _WILD) for column in columns])
    return limits


def choose_warps(x: Array, quantity: Array | None) -> tuple[Warp, ...]:
    """For rows in random order. A logarithm is used for a `quantity` only if it follows that."""
    if x.dtype == np.uint8:
        return ()
    warps, columns = [], np.ascontiguousarray(x[:_SAMPLE_ROWS].T, float)
    for index, (column, (low, high)) in enumerate(zip(columns, input_fences(x).T, strict=True)):
        tame = (low <= column) & (column <= high)
        column, goal = column[tame], None if quantity is None else quantity[:_SAMPLE_ROWS][tame]
        warp = _logarithm(index, column)
        if warp and (goal is None or _likeness(warp(column), goal) > _likeness(column, goal)):
            warps.append(warp)
        elif math.isfinite(low) or math.isfinite(high):
            least, most = float(column.min()), float(column.max())
            exponent = math.frexp(0.6 * most - 0.6 * least)[1]
            warps.append(Warp(index, least / 2 + most / 2, int(np.clip(exponent, -999, 999)), 1))
    return tuple(warps)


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
