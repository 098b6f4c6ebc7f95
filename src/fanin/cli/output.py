"""Results as CSV on stdout."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence

import numpy as np

from fanin._util.arrays import Array
from fanin.data.dataset import Text
from fanin.data.numbers import is_number
from fanin.data.task import Task

_DIGITS = re.compile(r"-?[0-9]+\.?[0-9]*")


def csv_lines(rows: Iterable[Iterable[str]], raw: bool) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows if raw else (map(_inert, r) for r in rows))
    return text.getvalue().encode()


def as_cells(answers: Array, task: Task) -> Text:
    distinct, codes = np.unique(answers, return_inverse=True)
    return Text(codes, tuple(map(task.text, distinct.tolist())))


def csv_columns(columns: Sequence[Text], blank: Array, raw: bool) -> bytes:
    """A line for each row. Those that are `blank` have empty cells."""
    cells = np.empty((len(blank), len(columns)), object)
    for index, column in enumerate(columns):
        end = b"," if index < len(columns) - 1 else b"\n"
        spelt = [_spelt(cell, raw) + end for cell in (*column.values, "")]
        cells[:, index] = np.array(spelt, object)[np.where(blank, -1, column.codes)]
    return b"".join(cells.ravel())


def print_bytes(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _spelt(cell: str, raw: bool) -> bytes:
    return cell.encode() if _DIGITS.fullmatch(cell) else csv_lines([[cell]], raw)[:-1]


def _inert(cell: str) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[-+]+", cell)
    return f"'{cell}" if runs and not is_number(cell) else cell
