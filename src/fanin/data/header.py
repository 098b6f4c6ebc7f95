"""Finding where a table starts, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fanin.data.dataset import numbered_names
from fanin.data.numbers import is_missing_number, is_number
from fanin.errors import FaninError

# How many rows from the top of a file decide its layout.
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    # The index of the first row of data.
    start: int
    present: bool


def find_header(rows: Sequence[Sequence[str]], source: str) -> Header:
    """Skip titles and empty rows. A column without a title gets the name ""."""
    cells = [[cell.strip() for cell in row] for row in rows]
    filled = [index for index, row in enumerate(cells) if any(row)]
    if not filled:
        raise FaninError(f"{source} is empty. Give a file with a header row and rows of data.")
    counts = {index: sum(map(bool, cells[index])) for index in filled}
    usual = max(Counter(counts.values()).items(), key=lambda item: item[::-1])[0]
    # A title fills fewer cells than the rows below. So may a header, by its first cell alone.
    top = next(
        index
        for index in filled
        if counts[index] >= usual
        or (counts[index] == usual - 1 and not cells[index][0])
        or (counts[index] > max(2, usual / 2) and len(cells[index]) >= usual - 1)
    )
    below = [cells[index] for index in filled if index > top]
    if _is_data(cells[top], below):
        return Header(numbered_names(len(cells[top])), top, present=False)
    return Header(tuple(cells[top]), top + 1, present=True)


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether each cell is a number, or a word that is no title because its column is words."""
    numbers = [cell for cell in row if is_number(cell)]
    # pandas titles the columns of a bare array 0, 1, 2 and so on.
    if not numbers or (len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))):
        return False
    for index, cell in enumerate(row):
        if not is_number(cell) and not is_missing_number(cell):
            column = [other[index] for other in below if index < len(other)]
            if below and cell not in column:
                return False
    return True
