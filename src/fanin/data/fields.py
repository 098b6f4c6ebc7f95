"""How a column becomes a word on the input port."""

import math
import re
from dataclasses import dataclass

import numpy as np

from fanin import limits
from fanin.arrays import Array
from fanin.errors import FaninError

# Numbers that are not whole get this many bits across the middle of their range.
_RESOLUTION_BITS = 12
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
    def parse(cls, text: str) -> "Format":
        match = re.fullmatch(r"([su])(\d{1,4})(?:\.(-?\d{1,4}))?", text.strip().lower())
        if not match:
            raise FaninError(
                f"{text!r} is not a format. Write s16.4 for signed, 16 bits, 4 of them "
                "fractional; u8 for an unsigned byte; or category."
            )
        return cls(int(match[2]), match[1] == "s", int(match[3] or 0))

    @classmethod
    def covering(cls, low: float, high: float, frac_bits: int = 0) -> "Format":
        """The narrowest word for low..high. Precision gives way if it would be too wide."""
        magnitude = math.frexp(max(-low, high))[1]
        frac_bits = min(frac_bits, limits.WORD_BITS - (low < 0) - magnitude, _MOST_FRAC_BITS)
        least, most = (math.floor(math.ldexp(end, frac_bits)) for end in (low, high))
        return cls(width_for(min(least, -(low < 0)), most), low < 0, frac_bits)

    @classmethod
    def infer(cls, values: Array) -> "Format":
        """The word for finite `values`, from nothing but the values."""
        if not values.size:
            return cls(1)
        low, high = float(values.min()), float(values.max())
        if values.dtype.kind != "f" or np.array_equal(values, np.floor(values)):
            return cls.covering(low, high)
        # Distinct values, so that neither a flood of zeros nor an outlier sets the step.
        distinct = np.unique(values)
        tail = len(distinct) // 10
        half_spread = float(distinct[-1 - tail]) / 2 - float(distinct[tail]) / 2 or abs(high) / 2
        return cls.covering(low, high, max(0, _RESOLUTION_BITS - math.frexp(half_spread)[1]))

    @property
    def range(self) -> tuple[int, int]:
        return word_range(self.width, self.signed)


@dataclass(frozen=True)
class Field:
    """One input column. A category's word is its index in `categories`."""

    name: str
    format: Format
    categories: tuple[str, ...] | None = None
    may_be_missing: bool = False
