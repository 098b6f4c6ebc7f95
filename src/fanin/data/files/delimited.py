"""CSV, TSV and their relatives."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from fanin._util import limits
from fanin.data.dataset import DataFile
from fanin.data.files.header import SAMPLE_ROWS, Header
from fanin.data.files.layout import SPACES, TABS, find_layout, irregular, lines_of, split_lines
from fanin.data.frames import from_sheet
from fanin.data.numbers import marks_shown
from fanin.data.schema import Hints


def read_delimited(content: bytes, source: str, hints: Hints) -> DataFile:
    separator, _, header = find_layout(content, source, hints)
    return read_cells(content, source, hints, header, separator)


def read_cells(
    content: bytes, source: str, hints: Hints, header: Header, separator: str, **options: str
) -> DataFile:
    """The rows below `header`. `options` are those of `pandas.read_csv`."""
    limits.check(f"Lines in {source}", content.count(b"\n"), limits.ROWS, "Use fewer rows.")
    limits.check(f"Columns in {source}", len(header.names), limits.COLUMNS, "Use fewer.")
    if separator == TABS:
        content = re.sub(rb"(?m)^\t+|(?<=\t)\t+", b"", content)
    text, count = hints.text_columns(header.names, header.present), len(header.names)

    def rows() -> Iterator[list[str]]:
        return islice(split_lines(lines_of(content), separator), header.start, None)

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
        raise irregular(source, cause) from error
    _check_regular(frame, header, source, separator)
    blank = None
    if hints.keep_empty_rows and count > 1 and frame.isna().all(axis=1).any():
        # A row of gaps has separators, and a blank line has none.
        blank = np.array([len(row) < 2 for row in islice(rows(), len(frame))])
    return from_sheet(frame, header, source, hints, marks, separator, blank)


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
            sep=separator.replace(TABS, "\t"),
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
    if separator in (TABS, SPACES):
        # There, a gap would move the later cells into other columns.
        wrong["few"] = frame[0].notna() & frame[count - 1].isna()
    for how, rows in wrong.items():
        if rows.any():
            line = header.start + int(rows.to_numpy().argmax()) + 1
            raise irregular(source, f"line {line} has too {how} cells for {count} columns")
