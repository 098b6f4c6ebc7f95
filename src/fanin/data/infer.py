"""Deciding from the training rows what each column is."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fanin import limits
from fanin.arrays import Array
from fanin.data.dataset import Column, Dataset, Text, as_text
from fanin.data.fields import Field, Format, width_for
from fanin.data.numbers import holds_numbers, is_missing, numbers_in
from fanin.data.port import Port
from fanin.data.spelling import Spellings
from fanin.errors import FaninError, listing

CATEGORY = "category"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{{2,4}}|\d\d?:\d\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[T :].*)?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|idx|index|row|no\.?|#)|row.?(?:num|number|id)"
    r"|unnamed.*)|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(r"(?:.*[ _.-])?(?:date|datetime|timestamp)", re.IGNORECASE)
# With fewer rows than this, a column whose cells all differ proves nothing.
_ROWS_TO_SPOT_IDS = 20


@dataclass
class Reading:
    """What was made of a training table."""

    port: Port
    # Column name to the reason for leaving it out.
    ignored: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def infer_port(
    data: Dataset, formats: Mapping[str, str] | None = None, ignore: Collection[str] = ()
) -> Reading:
    """`formats` maps a column name, or "*" for all number columns, to "s16.4" or "category"."""
    default, stated = _stated_formats(data, formats)
    skipped = {data.find(name, "Name one of them to ignore.") for name in ignore}
    shared = _matrix_formats(data, default)
    fields, ignored, notices = [], {}, []
    for index, name in enumerate(data.names):
        if index in skipped:
            ignored[name] = "as asked"
        elif index not in stated and shared:
            fields.append(Field(name, shared[index]))
        elif index not in stated and (reason := _why_not_an_input(name, data.column(index))):
            ignored[name] = reason
            notices.append(f"Column {name!r} is left out: {reason}. State its format to use it.")
        else:
            fields.append(_infer_field(data, index, stated.get(index), default, notices))
    if not fields:
        reasons = "".join(f" {name!r} is left out: {why}." for name, why in ignored.items())
        raise FaninError(f"{data.source} has no input columns.{reasons} Give at least one.")
    positions = tuple(i for i, name in enumerate(data.names) if name not in ignored)
    return Reading(
        Port(tuple(fields), positions, len(data.names), data.has_header), ignored, notices
    )


def formats_for(port: Port, data: Dataset, formats: Mapping[str, str] | None = None) -> Port:
    """`port`, with each number's word as stated in `formats`, or else inferred from `data`."""
    values = port.values(data)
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
    remedy = "Name one of them in the format."
    return default, {data.find(name, remedy): word for name, word in formats.items()}


def _matrix_formats(data: Dataset, default: Format | None) -> list[Format] | None:
    """Formats for a whole array at once. The pixels of an image all share one."""
    matrix = data.cells
    if not isinstance(matrix, np.ndarray) or data.has_header:
        return None
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        return None
    if default:
        return [default] * len(low)
    if data.image_shape:
        return [Format.infer(matrix)] * len(low)
    if matrix.dtype.kind == "f" and not np.array_equal(matrix, np.floor(matrix)):
        return None
    return [Format.covering(*ends) for ends in zip(low.tolist(), high.tolist(), strict=True)]


def _why_not_an_input(name: str, column: Column) -> str | None:
    """Dates and identifiers let a model memorise its rows, and never come back in use."""
    if _DATE_NAME.fullmatch(name) and len(set(as_text(column).values)) > 2:
        return "it holds dates or times"
    if isinstance(column, Text):
        words = [value for value in column.values if not is_missing(value)]
        if words and all(map(_DATE.fullmatch, words)):
            return "it holds dates or times"
        if holds_numbers(column):
            unique = _ID_NAME.fullmatch(name) and all(map(str.isdigit, words))
            distinct = len(words) if unique else 0
        else:
            distinct = len(words)
    else:
        unique = _ID_NAME.fullmatch(name) and np.array_equal(column, np.floor(column))
        distinct = len(np.unique(column)) if unique else 0
    if len(column) >= _ROWS_TO_SPOT_IDS and distinct > 0.9 * len(column):
        return "it looks like a row number or an identifier"
    return None


def _infer_field(
    data: Dataset, index: int, stated: str | None, default: Format | None, notices: list[str]
) -> Field:
    name, column = data.names[index], data.column(index)
    is_words = isinstance(column, Text) and not holds_numbers(column)
    if (stated or "").lower() == CATEGORY or (is_words and stated is None):
        return _category_field(name, as_text(column), notices)
    remedy = f"Correct the cell or, if the column holds categories, state {name}={CATEGORY}."
    values = numbers_in(data, index, remedy)
    known = values[~np.isnan(values)]
    word = Format.parse(stated) if stated else default
    if word:
        notices += _saturation(name, word, known)
    elif len(known) >= _ROWS_TO_SPOT_IDS and data.has_header and (np.diff(known) == 1).all():
        notices.append(f"Column {name!r} counts up by one. If it is a row number, ignore it.")
    return Field(name, word or Format.infer(known), may_be_missing=len(known) < len(values))


def _saturation(name: str, word: Format, values: Array) -> list[str]:
    low, high = np.ldexp([word.range[0], word.range[1] + 1.0], -word.frac_bits)
    outside = np.count_nonzero((values < low) | (values >= high))
    return [f"{outside:,} values of {name!r} do not fit {word}, and saturate."] if outside else []


def _category_field(name: str, column: Text, notices: list[str]) -> Field:
    categories = tuple(sorted(value for value in column.values if not is_missing(value)))
    remedy = "Group the rare ones, or ignore the column."
    limits.check(f"Categories in column {name!r}", len(categories), limits.CATEGORIES, remedy)
    if alike := Spellings(categories).lookalikes():
        notices.append(f"In column {name!r}, {listing(alike)} are kept as different categories.")
    word = Format(width_for(0, max(len(categories) - 1, 0)))
    return Field(name, word, categories, may_be_missing=len(categories) < len(column.values))
