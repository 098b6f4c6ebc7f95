"""The input port: which bits of `in_data` hold what, and rows as its words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from fanin.arrays import Array, kernel
from fanin.data.dataset import Dataset, as_text
from fanin.data.fields import Field, Format
from fanin.data.numbers import is_missing, numbers_in
from fanin.data.spelling import Spellings
from fanin.errors import FaninError, listing
from fanin.workers import ONE_THREAD, Workers


@dataclass(frozen=True)
class Port:
    """From bit 0 up: a word for each field, then a flag for each field that may be missing."""

    fields: tuple[Field, ...]
    # Where each field stood among the training table's input columns, and how many those were.
    positions: tuple[int, ...]
    columns: int
    # Whether the names are the user's own.
    named: bool
    # Where the label stood, for later files that have no header but do have labels.
    label_position: int | None = None

    def __post_init__(self) -> None:
        inside = all(0 <= position < self.columns for position in self.positions)
        fit = all(len(f.categories or ()) <= 1 << f.format.width for f in self.fields)
        if not (self.fields and inside and fit and len(self.positions) == len(self.fields)):
            raise FaninError("the fields do not match their columns")

    @cached_property
    def flags(self) -> dict[int, int]:
        """Field index to the index of the word that says it is missing."""
        flagged = [index for index, field in enumerate(self.fields) if field.may_be_missing]
        return {field: len(self.fields) + rank for rank, field in enumerate(flagged)}

    @cached_property
    def formats(self) -> tuple[Format, ...]:
        return tuple(field.format for field in self.fields) + (Format(1),) * len(self.flags)

    @cached_property
    def ranges(self) -> Array:
        """(2, words): the least and the greatest value of each word."""
        return np.array([word.range for word in self.formats], np.int64).T.copy()

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Bytes where they are enough, since images are large."""
        fits = self.ranges.min() >= 0 and self.ranges.max() < 256
        return np.dtype(np.uint8 if fits else np.int64)

    @property
    def category_names(self) -> list[str]:
        """The columns whose cells must be read as written."""
        return [field.name for field in self.fields if field.categories is not None]

    def describe(self) -> list[dict[str, Any]]:
        """The `inputs` of report.json."""
        lsbs = [0, *accumulate(word.width for word in self.formats)]
        return [
            {"name": field.name, "lsb": lsbs[index], **vars(field.format)}
            | ({} if field.categories is None else {"categories": list(field.categories)})
            | ({"missing_bit": lsbs[self.flags[index]]} if field.may_be_missing else {})
            for index, field in enumerate(self.fields)
        ]

    def encode(self, data: Dataset, workers: Workers = ONE_THREAD) -> Array:
        """(rows, words) of `dtype`. A missing value has the word 0 and its flag set."""
        words, words_at = np.empty((len(data), len(self.formats)), self.dtype), self.encoder(data)
        workers.over_rows(lambda rows: np.copyto(words[rows], words_at(rows)), len(data), 1024)
        return words

    def encoder(self, data: Dataset) -> Callable[[slice], Array]:
        """Like `encode`, for some rows at a time. A matrix is then never copied whole."""
        columns, matrix = self._locate(data), data.cells
        if not (isinstance(matrix, np.ndarray) and self._only_numbers):
            return self._encode_columns(data, columns).__getitem__
        chosen = np.s_[:] if columns == tuple(range(len(data.names))) else list(columns)

        def words_at(rows: slice) -> Array:
            words, finite = self._quantise(matrix[rows][:, chosen], np.s_[:])
            # The slow way finds the cell to blame.
            return words if finite else self._encode_columns(data, columns)[rows]

        return words_at

    def values(self, data: Dataset) -> Array:
        """Like `encode`, but numbers stay as they are instead of becoming words."""
        columns, matrix = self._locate(data), data.cells
        if isinstance(matrix, np.ndarray) and self._only_numbers:
            matrix = matrix if columns == tuple(range(len(data.names))) else matrix[:, columns]
            if matrix.dtype.kind != "f" or np.isfinite(matrix).all():
                return matrix
        return self._encode_columns(data, columns, as_words=False)

    def values_of(self, words: Array) -> Array:
        """The numbers that rows of words stand for."""
        return words if (self._scales == 1).all() else np.asarray(words / self._scales)

    def _encode_columns(
        self, data: Dataset, columns: tuple[int, ...], as_words: bool = True
    ) -> Array:
        words = np.zeros((len(self.formats), len(data)), self.dtype if as_words else float)
        for index, column in enumerate(columns):
            values, missing = self._read_column(data, column, index)
            word = self.formats[index]
            if as_words and values.dtype == np.int64 and not word.frac_bits:
                values = np.clip(values, *word.range)
            elif as_words:
                values = self._quantise(values[:, None], slice(index, index + 1))[0][:, 0]
            words[index] = values
            if index in self.flags:
                words[self.flags[index]] = missing
            elif missing.any():
                problem = (
                    "the value is missing, but none was in training, so the hardware has no "
                    "flag for that. Fill it in, or train on rows that have such gaps."
                )
                raise data.refuse(column, missing, problem)
        return words.T

    @cached_property
    def _only_numbers(self) -> bool:
        return not self.flags and all(field.categories is None for field in self.fields)

    @cached_property
    def _scales(self) -> Array:
        return np.asarray(np.ldexp(1.0, [word.frac_bits for word in self.formats]))

    def _locate(self, data: Dataset) -> tuple[int, ...]:
        if self.named and data.has_header:
            remedy = "The model needs it: add the column, or correct its name."
            columns = tuple(data.find(field.name, remedy) for field in self.fields)
            if len(set(columns)) == len(columns):
                return columns
            twins = [
                f.name for f, c in zip(self.fields, columns, strict=True) if columns.count(c) > 1
            ]
            raise FaninError(f"{data.source} has one column for {listing(twins)}. Give each.")
        if data.has_header and all(data.spellings.find(f.name) is not None for f in self.fields):
            return tuple(data.find(field.name, "") for field in self.fields)
        label = self.label_position
        if label is not None and not data.has_header and len(data.names) == self.columns + 1:
            return tuple(position + (position >= label) for position in self.positions)
        if len(data.names) != self.columns:
            raise FaninError(
                f"{data.source} has {len(data.names)} columns, but the model takes {self.columns}, "
                "and without names on both sides they are matched by position. Give just those, "
                f"or a header with the names {listing(field.name for field in self.fields)}."
            )
        return self.positions

    def _quantise(self, values: Array, which: slice) -> tuple[Array, bool]:
        """(rows, n) numbers as the n words `which`, and whether all of them were finite."""
        scale, (low, high) = self._scales[which], self.ranges[:, which].astype(float)
        if values.dtype == np.uint8 == self.dtype and (scale == 1).all():
            return np.minimum(values, high.astype(np.uint8)), True
        words, finite = np.empty(values.shape, self.dtype), True
        # In pieces, so that the copy as floats stays in cache.
        size = 1 + 2**16 // values.shape[1]
        for start in range(0, len(values), size):
            numbers = np.require(values[start : start + size], float, ["C", "W"])
            finite &= _floor_and_saturate(numbers, scale, low, high, words[start : start + size])
        return words, finite

    def _read_column(self, data: Dataset, column: int, index: int) -> tuple[Array, Array]:
        categories = self.fields[index].categories
        if categories is None:
            values = numbers_in(data, column)
            missing = np.isnan(values)
            return np.where(missing, 0, values) if missing.any() else values, missing
        text, spellings = as_text(data.column(column)), Spellings(categories)
        indices = np.full(len(text.values), -1)
        for code, value in enumerate(text.values):
            if (found := spellings.find(value)) is not None:
                indices[code] = found
            elif not is_missing(value):
                problem = (
                    f"the category {value[:60]!r} was not in the training data. "
                    f"Use one of {listing(categories)}, or train again with it."
                )
                raise data.refuse(column, text.codes == code, problem)
        words = indices[text.codes]
        return np.maximum(words, 0), words < 0


@kernel
def _floor_and_saturate(values: Array, scale: Array, low: Array, high: Array, words: Array) -> bool:
    unfit = 0
    for row in range(len(values)):
        numbers, out = values[row], words[row]
        for k in range(len(out)):
            unfit += not abs(numbers[k]) < np.inf
            out[k] = min(max(np.floor(numbers[k] * scale[k]), low[k]), high[k])
    return unfit == 0
