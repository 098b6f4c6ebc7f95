"""Columns that would let a model memorise its rows, and that never come back in use."""

import re

import numpy as np

from fanin._util.arrays import Array
from fanin.data.dataset import Column, Dataset, Text, as_text
from fanin.data.numbers import holds_numbers, is_missing, numbers_in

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
_TIME_NAME = re.compile(r"(?:.*[ _.-])?(?:date|datetime|timestamp)|time(?:[ _(\[].*)?", re.I)
# What dates look like as numbers: a spreadsheet's days, YYYYMMDD, and Unix time in s, ms, us or ns.
_DATE_RANGES = [(30_000, 60_000), (19_000_101, 21_000_101)]
_DATE_RANGES += [(9e8 * 1000**power, 3e9 * 1000**power) for power in range(4)]
# With fewer rows than this, a column whose cells all differ proves nothing.
ROWS_TO_SPOT_IDS = 20

_DATES, _IDS = "it holds dates or times", "it looks like a row number or an identifier"


def why_not_an_input(data: Dataset, index: int) -> str | None:
    """The values always decide. A name only says what to look for in them."""
    column = data.column(index)
    reason = _reason(data, index, column)
    if reason is None and data.files is not None:
        # Counts and clocks start again in each file.
        parts = (np.flatnonzero(data.files.codes == code) for code in data.files.codes[[0, -1]])
        first, last = (_reason(data, index, column[rows]) for rows in parts)
        return first if first == last else None
    return reason


def only_rises(data: Dataset, labels: Dataset | None, index: int) -> bool:
    """Whether a stream's column is a clock. Each file or label may start it anew."""
    column = data.column(index)
    if len(data.names) == 1 or (isinstance(column, Text) and not holds_numbers(column)):
        return False
    steps = np.diff(numbers_in(data, index).astype(float))
    for marks in (data.files, labels and as_text(labels.column(0))):
        if marks and 4 * len(marks.values) < len(data):
            steps[np.diff(marks.codes) != 0] = 0
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return rises > max(100 * falls, len(steps) // 20, ROWS_TO_SPOT_IDS)


def _reason(data: Dataset, index: int, column: Column) -> str | None:
    name = data.names[index]
    enough = len(column) >= ROWS_TO_SPOT_IDS or name == "unnamed0"
    if isinstance(column, Text):
        words = [value for value in column.values if not is_missing(value)]
        if words and all(map(_DATE.fullmatch, words)):
            return _DATES
        if not holds_numbers(column):
            return _IDS if enough and len(words) > 0.9 * len(column) else None
        # Numbers with a decimal comma are still text here.
        plain = [value.replace(",", ".", 1) for value in column.values]
        if not all(re.fullmatch(r"[0-9]+\.?[0-9]*", value) for value in plain):
            return None
        column = np.array(plain, float)[column.codes]
    if not enough or len(data.names) == 1:
        return None
    if _TIME_NAME.fullmatch(name) and _is_clock(column):
        return _DATES
    if data.has_header and _ID_NAME.fullmatch(name):
        return _IDS if _is_identifier(column, name) else None
    return _IDS if _is_row_number(column, first=index == 0) else None


def _is_clock(values: Array) -> bool:
    steps, least, most = np.diff(values.astype(float)), values.min(), values.max()
    rises = np.mean(steps >= 0) > 0.99 and len(np.unique(values)) > 0.5 * len(values)
    return bool(rises or any(low <= least < most <= high for low, high in _DATE_RANGES))


def _is_identifier(values: Array, name: str) -> bool:
    """Readings come again by chance, and numbers that were handed out do not."""
    if not np.array_equal(values, np.floor(values)):
        return False
    distinct = np.unique(values)
    if len(distinct) <= 0.9 * len(values):
        return False
    # "air_index" may be a reading that is too fine to repeat. Its values then lie far apart.
    surely = re.search(r"(?i:^(?:index|idx|row|no\.?|#)$|id$|^unnamed|^row)", name)
    return bool(surely or np.median(np.diff(distinct)) <= 2)


def _is_row_number(values: Array, first: bool) -> bool:
    """A count from 0 or 1. In the first column it may start anywhere, skip, or be shuffled."""
    low, high, rows = float(values.min()), float(values.max()), len(values)
    if not high - low >= rows - 1 or not np.array_equal(values, np.floor(values)):
        return False
    steps, full = np.diff(values.astype(float)), low in (0, 1) and high - low == rows - 1
    counts_up = bool(steps.min(initial=1) > 0 and 2 * np.count_nonzero(steps == 1) > rows)
    if not first:
        return full and counts_up
    return counts_up or (full and len(np.unique(values)) == rows)
