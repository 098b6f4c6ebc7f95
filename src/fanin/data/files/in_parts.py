"""A regular table of any size, a few megabytes at a time, for a model whose columns are known.

The table libraries all take two to ten times as long over plain numbers. Whatever is not plain is
left to `read_file`, so the two never disagree.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice
from pathlib import Path
from typing import IO

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin._util.workers import Workers
from fanin.data.dataset import Dataset, Text
from fanin.data.files.content import as_utf8, open_file
from fanin.data.files.header import SAMPLE_ROWS
from fanin.data.files.layout import find_layout
from fanin.data.files.read import NOT_DELIMITED
from fanin.data.numbers import is_missing_number, marks_shown
from fanin.data.schema import Hints, Schema

_PART_BYTES = 1 << 22
_NEWLINE, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n\r "+-0e'
_DIGITS = np.arange(256) - _ZERO
_POWERS = 10.0 ** np.arange(23)


class NotPlainError(Exception):
    """The file needs the general reader. Parts that came before are void."""


@dataclass(frozen=True)
class _Plan:
    schema: Schema
    source: str
    separator: str
    # None if the file has not shown it yet.
    mark: str | None
    # For each column of the file, its place among the model's, or -1.
    places: Array
    first_line: int


def read_in_parts(
    path: Path, hints: Hints, workers: Workers, notices: list[str]
) -> Iterator[Dataset]:
    """Each part has just the model's columns."""
    content, suffix = open_file(path)
    with content:
        if suffix in NOT_DELIMITED:
            raise NotPlainError
        plan, done = _read_top(content, path, hints, notices), 0
        for some in batched(_texts(content), workers.count, strict=False):
            for part in workers.map(lambda text: _read_part(text, plan), some):
                lines = np.arange(len(part)) + plan.first_line + done
                yield replace(part, lines=lines, rows_before=done)
                done += len(part)


def _texts(content: IO[bytes]) -> Iterator[bytes]:
    """Whole lines, without the blank ones at the end of the file."""
    text = b""
    while later := content.read(_PART_BYTES) + content.readline():
        if text and not later.isspace():
            yield text
            text = b""
        text += later
    yield text.rstrip(b"\r\n") + b"\n"


def _read_top(content: IO[bytes], path: Path, hints: Hints, notices: list[str]) -> _Plan:
    """This leaves `content` at the first row of data."""
    schema = hints.schema
    assert schema
    top = list(islice(iter(lambda: content.readline(_PART_BYTES), b""), SAMPLE_ROWS))
    if not top or b"\0" in top[0] or len(top[0]) == _PART_BYTES:
        raise NotPlainError
    separator, sample, header = find_layout(
        as_utf8(io.BytesIO(b"".join(top)), path), str(path), hints
    )
    columns = schema.places(header.names, header.present)
    titled = all(header.names) or (schema.named and header.present)
    distinct = len(set(header.names)) == len(header.names) and len(set(columns)) == len(columns)
    if (
        None in columns
        or len(separator) > 1
        or len(sample) != len(top)
        or not (titled and distinct)
    ):
        raise NotPlainError
    cells = (cell.strip() for row in sample[header.start :] for cell in row)
    marks = set(hints.dialect.decimal or ()) or marks_shown(cells) or {*"." * (separator == ",")}
    places = np.full(len(header.names), -1)
    places[np.array(columns)] = np.arange(len(columns))
    content.seek(sum(map(len, top[: header.start])) or 3 * top[0].startswith(b"\xef\xbb\xbf"))
    notices += header.notices
    mark = marks.pop() if len(marks) == 1 else None
    return _Plan(schema, str(path), separator, mark, places, header.start + 1)


def _read_part(text: bytes, plan: _Plan) -> Dataset:
    schema = plan.schema
    are_words = np.array([values is not None for values in schema.values])
    values = np.empty((text.count(b"\n"), len(are_words)))
    signs = ord(plan.separator), ord(plan.mark or "\0")
    if values.size > len(text):
        raise NotPlainError
    others = np.empty((values.size, 4), np.int64)
    count = _scan(np.frombuffer(text, np.uint8), *signs, plan.places, are_words, values, others)
    if count < 0:
        raise NotPlainError
    place, digest, start, end = others[:count].T
    _, first, codes = np.unique(digest, return_index=True, return_inverse=True)
    words = [_cell(text[start[k] : end[k]], plan.separator) for k in first]
    if not all(is_missing_number(words[code]) for code in np.unique(codes[~are_words[place]])):
        raise NotPlainError
    cells: Sequence[Array | Text] | Array = values
    if are_words.any():
        known = Text.of(words, codes)
        cells = [known[place == k] if own else values[:, k] for k, own in enumerate(are_words)]
    return Dataset(tuple(schema.names), cells, plan.source)


def _cell(raw: bytes, separator: str) -> str:
    try:
        return "".join(next(csv.reader([raw.decode()], delimiter=separator))).strip()
    except (UnicodeDecodeError, csv.Error) as error:
        raise NotPlainError from error


@kernel
def _scan(
    text: Array,
    separator: int,
    mark: int,
    places: Array,
    are_words: Array,
    values: Array,
    others: Array,
) -> int:
    """Fill `values` with plain numbers, and list the wanted cells that are anything else.

    Each of those gets a NaN, and a line of `others`: its place, a digest, its start and its end.
    Return how many they are, or -1 for a row that is empty or has the wrong number of cells.
    """
    at, count, one = np.uint64(0), 0, np.uint64(1)
    for row in range(len(values)):
        filled = False
        for column in range(len(places)):
            while text[at] == _SPACE:
                at += one
            start, place = at, places[column]
            value, at = _number(text, at, mark)
            while text[at] == _SPACE or (text[at] == _RETURN and text[at + one] == _NEWLINE):
                at += one
            ended = text[at] == separator or text[at] == _NEWLINE
            if not ended or np.isnan(value) or (place >= 0 and are_words[place]):
                at, value, digest, quoted = start, np.nan, 0, False
                while text[at] != _NEWLINE and (quoted or text[at] != separator):
                    quoted ^= text[at] == _QUOTE and text[start] == _QUOTE
                    if text[at] == 0 or (text[at] == _RETURN and text[at + one] != _NEWLINE):
                        return -1
                    digest, at = (digest ^ digest >> 29 ^ text[at]) * 0x100000001B3 + 1, at + one
                if quoted:
                    return -1
                if place >= 0:
                    others[count] = place, digest, np.int64(start), np.int64(at)
                    count += 1
            # Two quotes and a carriage return are no content.
            filled |= not np.isnan(value) or int(at - start) > 2 * (text[start] == _QUOTE) + (
                text[at - one] == _RETURN
            )
            if (text[at] == _NEWLINE) != (column == len(places) - 1):
                return -1
            if place >= 0:
                values[row, place] = value
            at += one
        if not filled:
            return -1
    return count


@kernel
def _number(text: Array, at: np.uint64, mark: int) -> tuple[float, np.uint64]:
    """Its value, or NaN; and where it ends. Digits after the first 18 only count as places."""
    one, sign = np.uint64(1), text[at]
    at += np.uint64(sign in (_MINUS, _PLUS))
    whole = power = digits = fraction = 0
    while True:
        digit = _DIGITS[text[at]]
        if 0 <= digit <= 9:
            fits = whole < 10**17
            whole, power = (
                (10 * whole + digit, power - fraction) if fits else (whole, power + 1 - fraction)
            )
            digits += 1
        elif text[at] == mark != 0 and not fraction:
            fraction = 1
        else:
            break
        at += one
    if digits and text[at] | 32 == _E:
        way, exponent = text[at + one], 0
        at += one + np.uint64(way in (_MINUS, _PLUS))
        digits = 0
        while 0 <= _DIGITS[text[at]] <= 9 and digits < 3:
            exponent, digits, at = 10 * exponent + _DIGITS[text[at]], digits + 1, at + one
        power += -exponent if way == _MINUS else exponent
    value = float(whole)
    if power:
        scale = _POWERS[abs(power)] if abs(power) < len(_POWERS) else 10.0 ** float(abs(power))
        value = value / scale if power < 0 else value * scale
    plain = digits > 0 and abs(power) < 280
    return (-value if sign == _MINUS else value) if plain else np.nan, at
