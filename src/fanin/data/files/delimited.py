"""CSV, TSV and their relatives."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from statistics import mode

import numpy as np
import pandas as pd

from fanin._util import limits
from fanin._util.errors import FaninError
from fanin.data.dataset import DataFile
from fanin.data.files.header import BODY_ROWS, SAMPLE_ROWS, Header, find_header
from fanin.data.frames import from_sheet
from fanin.data.numbers import is_number, marks_shown
from fanin.data.schema import Hints
from fanin.data.spelling import Spellings

# Runs of tabs, runs of spaces and tabs, and a character that no text holds.
_TABS, _SPACES, _ONE_COLUMN = "\t+", r"\s+", "\x1f"


def read_delimited(content: bytes, source: str, hints: Hints) -> DataFile:
    lines = list(islice(_lines(content), SAMPLE_ROWS))
    try:
        separator = _separator(lines, hints)
        sample = list(_split(lines, separator))
    except csv.Error as error:
        raise _irregular(source, str(error)) from error
    header = find_header(sample, source, hints)
    return read_cells(content, source, hints, header, separator)


def read_cells(
    content: bytes, source: str, hints: Hints, header: Header, separator: str, **options: str
) -> DataFile:
    """The rows below `header`. `options` are those of `pandas.read_csv`."""
    limits.check(f"Lines in {source}", content.count(b"\n"), limits.ROWS, "Use fewer rows.")
    limits.check(f"Columns in {source}", len(header.names), limits.COLUMNS, "Use fewer.")
    if separator == _TABS:
        content = re.sub(rb"(?m)^\t+|(?<=\t)\t+", b"", content)
    text, count = hints.text_columns(header.names, header.present), len(header.names)

    def rows() -> Iterator[list[str]]:
        return islice(_split(_lines(content), separator), header.start, None)

    try:
        sample = list(islice(rows(), SAMPLE_ROWS))
        stated = set(hints.dialect.decimal or ())
        marks = stated or marks_shown(cell.strip() for row in sample for cell in row)
        # Beside decimal commas, "1.250" is not the number that pandas would take it for.
        text = set(range(count)) if "," in marks else text
        shape = separator, header.start, max([count, *map(len, sample)])
        frame = _parse(content, *shape, text, options)
        # pandas reads TRUE and true alike, and a column that turns to words late as a mixture.
        unsure = [bool, object] + [float] * (separator != "," and not marks)
        if again := {i for i, kind in enumerate(frame.dtypes) if kind in unsure} - text:
            frame = _parse(content, *shape, text | again, options)
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise _irregular(source, cause) from error
    _check_regular(frame, header, source, separator)
    blank = None
    if hints.keep_empty_rows and count > 1 and frame.isna().all(axis=1).any():
        # A row of gaps has separators, and a blank line has none.
        blank = np.array([len(row) < 2 for row in islice(rows(), len(frame))])
    return from_sheet(frame, header, source, hints, marks, separator, blank)


def _lines(content: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == _TABS:
        lines, separator = (re.sub("\t+", "\t", line.strip()) for line in lines), "\t"
    elif separator == _SPACES:
        # NumPy writes a header behind "# ".
        lines, separator = (" ".join(line.split()).removeprefix("# ") for line in lines), " "
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str], hints: Hints) -> str:
    """The one that cuts the last of `lines` into equal numbers of cells, and most into numbers."""
    lines = [line for line in lines if line.strip()]
    body = "".join(lines[-BODY_ROWS:])
    if hints.schema and lines:
        names = Spellings(hints.schema.names)
        if names.find(lines[0].strip('"\n ')) is not None and not re.search("[\t;|]", body):
            return _ONE_COLUMN

    def merit(separator: str) -> tuple[int, int, int]:
        rows = list(_split(lines, separator))
        width = mode([len(row) for row in rows[::-1][:BODY_ROWS] if len(row) > 1] or [0])
        regular = [row for row in rows[-BODY_ROWS:] if len(row) == width]
        if separator == _SPACES:
            regular = [row for row in regular if not any(map(_holds_separator, row))]
        numbers = sum(is_number(cell.strip()) for row in regular[-3:] for cell in row)
        return len(regular), numbers, sum(len(row) == width for row in rows)

    # Commas come late: where another separator does as well, they are decimal marks.
    signs = {"\t": "\t", ";": ";", "|": "|", ",": ",", _TABS: "\t\t", _SPACES: " "}
    merits = {separator: merit(separator) for separator, sign in signs.items() if sign in body}
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best and 3 * merits[best][0] >= len(lines[-BODY_ROWS:]) else _ONE_COLUMN


def _holds_separator(cell: str) -> bool:
    return bool(re.search(r"[,;|]", cell)) and (cell.endswith(",") or not is_number(cell))


def _parse(
    content: bytes,
    separator: str,
    start: int,
    width: int,
    text: Collection[int],
    options: dict[str, str],
) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        frame: pd.DataFrame = pd.read_csv(  # type: ignore[call-overload]
            io.BytesIO(content),
            sep=separator.replace(_TABS, "\t"),
            skiprows=start,
            header=None,
            names=range(width),
            index_col=False,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            **options,
        )
    return frame


def _check_regular(frame: pd.DataFrame, header: Header, source: str, separator: str) -> None:
    count = len(header.names)
    wrong = {"many": frame.iloc[:, count:].notna().any(axis=1)}
    if separator in (_TABS, _SPACES):
        # There, a gap would move the later cells into other columns.
        wrong["few"] = frame[0].notna() & frame[count - 1].isna()
    for how, rows in wrong.items():
        if rows.any():
            line = header.start + int(rows.to_numpy().argmax()) + 1
            raise _irregular(source, f"line {line} has too {how} cells for {count} columns")


def _irregular(source: str, cause: str) -> FaninError:
    return FaninError(
        f"{source} is not a regular table: {cause}. Give every row a cell for each column, and "
        "put quotes around a cell that holds the separator."
    )
