"""How a table as text is cut into cells, as its first lines show."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import mode

from fanin._util.errors import FaninError
from fanin.data.files.header import BODY_ROWS, SAMPLE_ROWS, Header, find_header
from fanin.data.numbers import is_number
from fanin.data.schema import Hints
from fanin.data.spelling import Spellings

# Runs of tabs, runs of spaces and tabs, and a character that no text holds.
TABS, SPACES, _ONE_COLUMN = "\t+", r"\s+", "\x1f"


def find_layout(content: bytes, source: str, hints: Hints) -> tuple[str, list[list[str]], Header]:
    """The separator, the first rows, and the header among them."""
    lines = list(islice(lines_of(content), SAMPLE_ROWS))
    try:
        separator = _separator(lines, hints)
        sample = list(split_lines(lines, separator))
    except csv.Error as error:
        raise irregular(source, str(error)) from error
    return separator, sample, find_header(sample, source, hints)


def lines_of(content: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == TABS:
        lines, separator = (re.sub("\t+", "\t", line.strip()) for line in lines), "\t"
    elif separator == SPACES:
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
        rows = list(split_lines(lines, separator))
        width = mode([len(row) for row in rows[::-1][:BODY_ROWS] if len(row) > 1] or [0])
        regular = [row for row in rows[-BODY_ROWS:] if len(row) == width]
        if separator == SPACES:
            regular = [row for row in regular if not any(map(_holds_separator, row))]
        numbers = sum(is_number(cell.strip()) for row in regular[-3:] for cell in row)
        return len(regular), numbers, sum(len(row) == width for row in rows)

    # Commas come late: where another separator does as well, they are decimal marks.
    signs = {"\t": "\t", ";": ";", "|": "|", ",": ",", TABS: "\t\t", SPACES: " "}
    merits = {separator: merit(separator) for separator, sign in signs.items() if sign in body}
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best and 3 * merits[best][0] >= len(lines[-BODY_ROWS:]) else _ONE_COLUMN


def _holds_separator(cell: str) -> bool:
    return bool(re.search(r"[,;|]", cell)) and (cell.endswith(",") or not is_number(cell))


def irregular(source: str, cause: str) -> FaninError:
    return FaninError(
        f"{source} is not a regular table: {cause}. Give every row a cell for each column, and "
        "put quotes around a cell that holds the separator."
    )
