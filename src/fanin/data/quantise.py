"""Numbers to words, in their own type and order in memory, so that nothing is copied first."""

from typing import Any, NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.data.port import Port


class _Rule(NamedTuple):
    """For each word. Whole numbers that stay as they are have no scale."""

    scale: Array | None
    low: Array
    high: Array


class Quantiser:
    def __init__(self, port: Port) -> None:
        self._port, self._rules = port, dict[np.dtype[Any], _Rule]()

    def of_matrix(
        self, matrix: Array, rows: slice, columns: slice | list[int], unfit: Array
    ) -> tuple[Array, bool]:
        """Words for some rows, and whether all were finite. Saturated values count in `unfit`."""
        start, end, _ = rows.indices(len(matrix))
        shape, dtype = (end - start, len(unfit)), self._port.dtype
        if matrix.flags.f_contiguous and not matrix.flags.c_contiguous and _is_native(matrix):
            words, places = np.empty(shape, dtype, "F"), np.arange(matrix.shape[1])[columns]
            rule = self._rule(matrix.dtype)
            return words, _by_column(_read_only(matrix.T), places, start, *rule, words.T, unfit)
        values, words = _read_only(matrix[rows][:, columns]), np.empty(shape, dtype)
        return words, _by_row(values, *self._rule(values.dtype), words, unfit)

    def of_column(self, values: Array, index: int, words: Array) -> tuple[int, bool]:
        """Fill `words`. Return how many saturated, and whether all were finite."""
        values = _read_only(values)
        scale, low, high = self._rule(values.dtype)
        factor = None if scale is None else scale[index]
        return _column(values, factor, low[index], high[index], words)

    def _rule(self, dtype: np.dtype[Any]) -> _Rule:
        if dtype not in self._rules:
            scales, ranges = self._port.scales, self._port.ranges
            if dtype.kind != "f" and dtype != np.uint64 and (scales == 1).all():
                ends = np.clip(ranges, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
                self._rules[dtype] = _Rule(None, *ends)
            else:
                short = np.abs(ranges).max() < 2**24 and 1 <= scales.min() <= scales.max() < 2**60
                kind = np.float32 if dtype == np.float32 and short else np.float64
                self._rules[dtype] = _Rule(scales.astype(kind), *ranges.astype(kind))
        return self._rules[dtype]


def _is_native(values: Array) -> bool:
    return values.dtype.isnative and values.dtype.char not in "eg?"


def _read_only(values: Array) -> Array:
    """In the one form for which the kernels are compiled."""
    view = np.ascontiguousarray(values, None if _is_native(values) else float).view()
    view.flags.writeable = False
    return view


@kernel
def _word(value: Any, scale: Any, low: Any, high: Any) -> tuple[Any, bool]:
    """Also whether it had to be changed to fit. A NaN had to."""
    word = value if scale is None else np.floor(value * scale)
    kept = word if word > low else low
    kept = kept if kept < high else high
    return kept, kept != word


@kernel
def _column(values: Array, scale: Any, low: Any, high: Any, words: Array) -> tuple[int, bool]:
    changed = False
    for k in range(len(words)):
        words[k], own = _word(values[k], scale, low, high)
        changed |= own
    unfit, finite = 0, True
    for k in range(len(words) * changed):
        unfit += _word(values[k], scale, low, high)[1]
        finite &= np.isfinite(values[k])
    return unfit, finite


@kernel
def _by_column(
    columns: Array,
    places: Array,
    start: int,
    scale: Array | None,
    low: Array,
    high: Array,
    words: Array,
    unfit: Array,
) -> bool:
    finite = True
    for k in range(len(words)):
        values, factor = columns[places[k], start:], None if scale is None else scale[k]
        unfit[k], own = _column(values, factor, low[k], high[k], words[k])
        finite &= own
    return finite


@kernel
def _by_row(
    values: Array, scale: Array | None, low: Array, high: Array, words: Array, unfit: Array
) -> bool:
    finite = True
    for row in range(len(values)):
        numbers, out, changed = values[row], words[row], False
        for k in range(len(out)):
            out[k], own = _word(numbers[k], None if scale is None else scale[k], low[k], high[k])
            changed |= own
        for k in range(len(out) * changed):
            unfit[k] += _word(numbers[k], None if scale is None else scale[k], low[k], high[k])[1]
            finite &= np.isfinite(numbers[k])
    return finite
