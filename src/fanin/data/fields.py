"""How a column becomes a word on the input port."""

import math
import re
from dataclasses import dataclass

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.outliers import FEW_WILD, tame_values

# Numbers that are not whole get this many bits across the middle of their range.
_RESOLUTION_BITS, _CROWDED_BITS = 12, 3
# Whole numbers under this always fit their word.
SHORT_WHOLE = 2**16
# A value so many times as far out as the rest would make every comparator wider. That is
# worth it only for more than this share of the rows.
_WILD, _MOST_WILD = 256, 0.1
_MOST_FRAC_BITS = 1000


def word_range(width: int, signed: bool) -> tuple[int, int]:
    return (-(1 << (width - 1)), (1 << (width - 1)) - 1) if signed else (0, (1 << width) - 1)


def width_for(low: int, high: int) -> int:
    """The fewest bits that hold low..high, in two's complement if `low` is negative."""
    if low >= 0:
        return max(high.bit_length(), 1)
    return max(max(high, 0).bit_length(), (~low).bit_length()) + 1


@dataclass(frozen=True)
class Format:
    """A number's word is floor(value * 2**frac_bits), saturated to `width` bits."""

    width: int
    signed: bool = False
    frac_bits: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.width <= limits.WORD_BITS or abs(self.frac_bits) > _MOST_FRAC_BITS:
            raise FaninError(
                f"The word {self} cannot be used. Give 1 to {limits.WORD_BITS} bits, "
                f"with at most {_MOST_FRAC_BITS} fractional bits."
            )

    def __str__(self) -> str:
        fraction = f".{self.frac_bits}" if self.frac_bits else ""
        return f"{'s' if self.signed else 'u'}{self.width}{fraction}"

    @classmethod
    def parse(cls, text: str) -> Format:
        match = re.fullmatch(r"([su])(\d{1,4})(?:\.(-?\d{1,4}))?", text.strip().lower())
        if not match:
            raise FaninError(
                f"{text!r} is not a format. Write s16.4 for signed, 16 bits, 4 of them "
                "fractional; u8 for an unsigned byte; or category."
            )
        return cls(int(match[2]), match[1] == "s", int(match[3] or 0))

    @classmethod
    def covering(cls, low: float, high: float, frac_bits: int = 0) -> Format:
        """The narrowest word for low..high. Precision gives way if it would be too wide."""
        magnitude = math.frexp(max(-low, high))[1]
        frac_bits = min(frac_bits, limits.WORD_BITS - (low < 0) - magnitude, _MOST_FRAC_BITS)
        least, most = (math.floor(math.ldexp(end, frac_bits)) for end in (low, high))
        return cls(width_for(min(least, -(low < 0)), most), low < 0, frac_bits)

    @classmethod
    def infer(cls, values: Array) -> Format:
        """The word for finite `values`, from nothing but the values. Wild ones do not fit it."""
        if not values.size:
            return cls(1)
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < SHORT_WHOLE and _are_whole(values):
            return cls.covering(low, high)
        distinct = np.unique(values).astype(float)
        sizes = np.sort(np.abs(distinct[distinct != 0]))
        usual = sizes[(len(sizes) - 1) // 2]
        least_span = max(usual, SHORT_WHOLE / _WILD * (usual % 1 == 0))
        tame = tame_values(distinct, _WILD, max(len(distinct) // 10, FEW_WILD), least_span)
        frac_bits = 0 if _are_whole(tame) else _frac_bits(tame)
        everything = cls.covering(low, high, frac_bits)
        common = np.mean((values < tame[0]) | (values > tame[-1])) > _MOST_WILD
        if everything.frac_bits == frac_bits and (common or len(distinct) > len(tame) + FEW_WILD):
            return everything
        # Beside common values of an ordinary size, it is the tiny ones that are rounding errors.
        if common and max(-low, high) < SHORT_WHOLE:
            return everything
        # With room to spare, so that a wild value still stands apart from the rest.
        reach = 4 * float(np.abs(tame).max() or usual)
        return cls.covering(max(low, -reach), min(high, reach), frac_bits)

    @property
    def range(self) -> tuple[int, int]:
        return word_range(self.width, self.signed)


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.floor(values))


def _frac_bits(distinct: Array) -> int:
    """By distinct values, so that neither a flood of zeros nor an outlier sets the step."""
    halves, tail = distinct / 2, len(distinct) // 10
    half_spread = float(halves[-1 - tail] - halves[tail]) or abs(float(halves[-1]))
    bits = _RESOLUTION_BITS - math.frexp(half_spread)[1]
    # Values over many decades crowd at one end, and a 32nd of them must not share a word.
    edges = halves[np.linspace(0, len(halves) - 1, 33).astype(int)]
    widths = np.diff(edges)
    # Differences as small as rounding errors are not worth bits.
    real = widths > np.maximum(2.0**-20 * np.abs(edges[1:]), 2.0**-48 * np.abs(edges).max())
    crowded = _CROWDED_BITS - math.frexp(widths[real].min(initial=half_spread))[1]
    return max(0, crowded if crowded > bits + _CROWDED_BITS else bits)


@dataclass(frozen=True)
class Field:
    """One input column. A category's word is its index in `categories`."""

    name: str
    format: Format
    categories: tuple[str, ...] | None = None
    may_be_missing: bool = False
