"""The input port: which bits of `in_data` hold what."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset
from fanin.data.fields import Field, Format
from fanin.data.schema import Schema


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
    # The cells of the training file's units row, so that later files may have it too.
    units: tuple[str, ...] = ()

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
    def scales(self) -> Array:
        """What each word's value is multiplied by."""
        return np.asarray(np.ldexp(1.0, [word.frac_bits for word in self.formats]))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Bytes where they are enough, since images are large."""
        fits = self.ranges.min() >= 0 and self.ranges.max() < 256
        return np.dtype(np.uint8 if fits else np.int64)

    @cached_property
    def has_categories(self) -> bool:
        return any(field.categories is not None for field in self.fields)

    @property
    def takes_empty_rows(self) -> bool:
        return len(self.flags) == len(self.fields)

    @cached_property
    def schema(self) -> Schema:
        """Without names, a file has just the fields, or all input columns, or the label too."""
        count, label = len(self.fields), self.label_position
        positions = {count: tuple(range(count)), self.columns: self.positions}
        if label is not None:
            positions[self.columns + 1] = tuple(p + (p >= label) for p in self.positions)
        names, values = zip(*((f.name, f.categories) for f in self.fields), strict=True)
        return Schema(names, values, self.named, self.columns, positions, self.units)

    def describe(self) -> list[dict[str, Any]]:
        """The `inputs` of report.json."""
        lsbs = [0, *accumulate(word.width for word in self.formats)]
        return [
            {"name": field.name, "lsb": lsbs[index], **vars(field.format)}
            | ({} if field.categories is None else {"categories": list(field.categories)})
            | ({"missing_bit": lsbs[self.flags[index]]} if field.may_be_missing else {})
            for index, field in enumerate(self.fields)
        ]

    def values_of(self, words: Array) -> Array:
        """The numbers that rows of words stand for."""
        return words if (self.scales == 1).all() else np.asarray(words / self.scales)

    def locate(self, data: Dataset) -> tuple[int, ...]:
        """Each field's column in `data`."""
        if not data.has_header and len(data.names) == self.columns:
            return self.positions
        names, places = self.schema.names, self.schema.places(data.names, data.has_header)
        if None not in places and len(set(places)) == len(places):
            return tuple(places)  # type: ignore[arg-type]
        if not (self.named and data.has_header):
            raise FaninError(
                f"{data.source} has {len(data.names)} columns, but the model takes {self.columns}, "
                "and without names on both sides they are matched by position. Give just those, "
                f"or a header with the names {listing(names)}."
            )
        for name in names:
            data.find(name, "The model needs it: add the column, or correct its name.")
        twins = [name for name, p in zip(names, places, strict=True) if places.count(p) > 1]
        raise FaninError(f"{data.source} has one column for {listing(twins)}. Give each.")
