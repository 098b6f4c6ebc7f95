"""Results as CSV on stdout."""

import csv
import io
import re
import sys
from collections.abc import Iterable

from fanin.data.numbers import is_number


def csv_lines(rows: Iterable[Iterable[str]], raw: bool) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows if raw else (map(_inert, r) for r in rows))
    return text.getvalue().encode()


def print_bytes(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _inert(cell: str) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[-+]+", cell)
    return f"'{cell}" if runs and not is_number(cell) else cell
