"""Deciding from the training rows what each column is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, Text, as_text
from fanin.data.fields import SHORT_WHOLE, Field, Format, width_for
from fanin.data.input_rows import InputRows
from fanin.data.not_inputs import ROWS_TO_SPOT_IDS, why_not_an_input
from fanin.data.numbers import holds_numbers, is_missing, numbers_in
from fanin.data.port import Port
from fanin.data.spelling import Spellings

CATEGORY = "category"
_CLOCK = "it only rises, as a clock does"


@dataclass
class Reading:
    """What was made of a training table."""

    port: Port
    # Column name to the reason for leaving it out.
    ignored: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def infer_port(
    data: Dataset,
    formats: Mapping[str, str] | None = None,
    ignore: Mapping[str, str] | None = None,
    categories: tuple[str, ...] = (),
    is_clock: Callable[[int], bool] = lambda _: False,
) -> Reading:
    """`formats` maps a column name, or "*" for all number columns, to "s16.4" or "category".

    `ignore` maps a name to the reason for leaving it out. `categories` are declared by the file.
    `is_clock` tells, by its index, a column of a stream that is no channel.
    """
    default, stated = _stated_formats(data, formats)
    stated = {i: CATEGORY for i, name in enumerate(data.names) if name in categories} | stated
    skipped = {
        data.find(n, "Name one of them to ignore."): why for n, why in (ignore or {}).items()
    }
    short = _short_formats(data, default)
    fields, ignored, notices = [], {}, []
    for index, name in enumerate(data.names):
        if index in skipped:
            ignored[name] = skipped[index]
        elif index not in stated and index in short:
            fields.append(Field(name, short[index]))
        elif index not in stated and (
            reason := why_not_an_input(data, index) or _CLOCK * is_clock(index)
        ):
            ignored[name] = reason
            notices.append(f"Column {name!r} is left out: {reason}. State its format to use it.")
        else:
            fields.append(_infer_field(data, index, stated.get(index), default, notices))
    if not fields:
        reasons = "".join(f" {n!r} is left out: {why}." for n, why in list(ignored.items())[:3])
        raise FaninError(f"{data.source} has no input columns.{reasons} Give at least one.")
    positions = tuple(i for i, name in enumerate(data.names) if name not in ignored)
    return Reading(
        Port(tuple(fields), positions, len(data.names), data.has_header), ignored, notices
    )


def formats_for(port: Port, data: Dataset, formats: Mapping[str, str] | None = None) -> Port:
    """`port`, with each number's word as stated in `formats`, or else inferred from `data`."""
    values = InputRows(port, data).values()
    numbers = [index for index, field in enumerate(port.fields) if field.categories is None]
    columns = [
        np.where(values[:, port.flags[i]], np.nan, values[:, i])
        if i in port.flags
        else values[:, i]
        for i in numbers
    ]
    names = tuple(port.fields[index].name for index in numbers)
    table, fields = Dataset(names, columns, data.source), list(port.fields)
    default, stated = _stated_formats(table, formats)
    for column, index in enumerate(numbers):
        word = _infer_field(table, column, stated.get(column), default, []).format
        fields[index] = replace(fields[index], format=word)
    return replace(port, fields=tuple(fields))


def _stated_formats(
    data: Dataset, formats: Mapping[str, str] | None
) -> tuple[Format | None, dict[int, str]]:
    """The format for "*", and those of single columns."""
    formats = dict(formats or {})
    default = Format.parse(formats.pop("*")) if "*" in formats else None
    stated: dict[int, str] = {}
    for name, word in formats.items():
        if stated.setdefault(data.find(name, "Name one of them in the format."), word) != word:
            raise FaninError(f"Column {name!r} has two formats. Give one.")
    return default, stated


def _short_formats(data: Dataset, default: Format | None) -> dict[int, Format]:
    """Formats for an array's columns, where its extremes settle them. Pixels all share one."""
    matrix = data.cells
    if not isinstance(matrix, np.ndarray) or data.has_header:
        return {}
    low, high = matrix.min(axis=0).astype(float), matrix.max(axis=0).astype(float)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        return {}
    if data.image_shape:
        return dict.fromkeys(range(len(low)), default or Format.infer(matrix))
    if matrix.dtype.kind == "f" and not np.array_equal(matrix, np.floor(matrix)):
        return {}
    # Others may hold wild values, or count the rows.
    plain = (np.maximum(-low, high) < SHORT_WHOLE) & (high / 2 - low / 2 < (len(matrix) - 1) / 2)
    ends = enumerate(zip(low.tolist(), high.tolist(), strict=True))
    return {index: default or Format.covering(*own) for index, own in ends if plain[index]}


def _infer_field(
    data: Dataset, index: int, stated: str | None, default: Format | None, notices: list[str]
) -> Field:
    name, column = data.names[index], data.column(index)
    is_words = isinstance(column, Text) and not holds_numbers(column)
    if (stated or "").lower() == CATEGORY or (is_words and stated is None):
        return _category_field(name, as_text(column), notices)
    remedy = f"Correct the cell or, if the column holds categories, state {name[:60]}={CATEGORY}."
    values = numbers_in(data, index, remedy)
    known = values[~np.isnan(values)]
    word = (Format.parse(stated) if stated else default) or Format.infer(known)
    notices += _saturation(name, word, known)
    counts = len(known) >= ROWS_TO_SPOT_IDS and (np.diff(known) == 1).all()
    if counts and not stated and len(data.names) > 1:
        notices.append(f"Column {name!r} counts up by one. If it is a row number, ignore it.")
    return Field(name, word, may_be_missing=len(known) < len(values))


def _saturation(name: str, word: Format, values: Array) -> list[str]:
    with np.errstate(over="ignore"):
        low, high = np.ldexp([word.range[0], word.range[1] + 1.0], -word.frac_bits)
    outside = values[(values < low) | (values >= high)]
    if not len(outside):
        return []
    count = f"{len(outside):,} value{'s' * (len(outside) > 1)}"
    return [f"Column {name!r} is {word}, which saturates {count} such as {outside[0]:g}."]


def _category_field(name: str, column: Text, notices: list[str]) -> Field:
    categories = tuple(sorted(value for value in column.values if not is_missing(value)))
    remedy = "Group the rare ones, or ignore the column."
    limits.check(f"Categories in column {name!r}", len(categories), limits.CATEGORIES, remedy)
    if alike := Spellings(categories).lookalikes():
        notices.append(f"In column {name!r}, {listing(alike)} are kept as different categories.")
    word = Format(width_for(0, max(len(categories) - 1, 0)))
    return Field(name, word, categories, may_be_missing=len(categories) < len(column.values))
