"""CSV, TSV and their relatives."""

import csv
import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from fanin import limits
from fanin.data.dataset import Dataset
from fanin.data.frames import from_sheet
from fanin.data.header import SAMPLE_ROWS, Header, find_header
from fanin.data.numbers import marks_shown
from fanin.errors import FaninError

_SEPARATORS = "\t;|,"


def read_delimited(path: Path, keep_text: Callable[[Header], list[int]]) -> Dataset:
    """`keep_text` picks the columns whose cells must stay as written, such as "007"."""
    content = as_utf8(path)
    limits.check(f"Lines in {path}", content.count(b"\n"), limits.ROWS, "Use fewer rows.")
    lines = list(islice(io.TextIOWrapper(io.BytesIO(content), "utf-8"), SAMPLE_ROWS))
    separator = _separator(lines)
    try:
        sample = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        header = find_header(sample, str(path))
        limits.check(f"Columns in {path}", len(header.names), limits.COLUMNS, "Use fewer.")
        marks = marks_shown(cell.strip() for row in sample[header.start :] for cell in row)
        # Beside decimal commas, "1.250" is not the number that pandas would take it for.
        text = list(range(len(header.names))) if "," in marks else keep_text(header)
        width = max(map(len, sample[max(header.start - 1, 0) :]))
        frame = _parse(content, separator, header.start, width, text)
        surplus = frame.iloc[:, len(header.names) :].notna().any(axis=1).to_numpy()
        if surplus.any():
            raise csv.Error(f"line {header.start + surplus.argmax() + 1} has too many cells")
        # pandas reads TRUE and true alike, and a column that turns to words late as a mixture.
        mixed = [
            index
            for index, (_, column) in enumerate(frame.items())
            if index not in text and column.dtype in (bool, object)
        ]
        if mixed:
            frame = _parse(content, separator, header.start, width, text + mixed)
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise FaninError(
            f"{path} is not a regular table: {cause}. Give every row as many cells as the "
            f"header, and put quotes around any cell that holds a {separator!r}."
        ) from error
    return from_sheet(frame, header, str(path), np.arange(len(frame)) + header.start + 1, marks)


def as_utf8(path: Path) -> bytes:
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10)
    # The library ranks by how much like prose a reading is. Data is no prose; valid UTF-8 is UTF-8.
    match = max(matches, key=lambda m: "utf_8" in m.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise FaninError(
            f"{path} is not text. Give a CSV or TSV file in UTF-8, or a file named .xlsx, "
            ".parquet or .npz."
        )
    return str(match).encode()


def _separator(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    # Commas go last: where another separator fits as well, they are decimal marks.
    sniffer.preferred = list(_SEPARATORS)
    bare = [re.sub(r"\"[^\"]*\"|[^\t;|,\"\n]+", "x", line) for line in lines if line.strip()]
    # Titles above the table spoil the count, so drop lines from the top until one fits.
    for top in range(min(len(bare), 12)):
        with suppress(csv.Error):
            return sniffer.sniff("".join(bare[top : top + 20]), _SEPARATORS).delimiter
    return max(_SEPARATORS[::-1], key="".join(bare).count)


def _parse(content: bytes, separator: str, start: int, width: int, text: list[int]) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        return pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            skiprows=start,
            header=None,
            names=range(width),
            index_col=False,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
