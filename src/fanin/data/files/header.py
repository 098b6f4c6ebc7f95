"""Finding where a table starts, and what its columns are called.

A row is judged by whether its cells could be values of their columns. A later file's columns are
known from the model. A first file's are known from the rows below.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import mode

from fanin._util.errors import FaninError, listing
from fanin.data.dataset import numbered_names
from fanin.data.numbers import is_missing_number, is_number, is_unit
from fanin.data.schema import Hints
from fanin.data.spelling import Spellings

# How many rows from the top of a file decide its layout, and how many of those are surely data.
SAMPLE_ROWS, BODY_ROWS = 200, 20
# From so many columns on, a row of 0, 1, 2, ... is no accident.
_LONG_COUNT = 6


@dataclass(frozen=True)
class Header:
    # A column without a title has the name "".
    names: tuple[str, ...]
    # The index of the first row of data.
    start: int
    present: bool
    units: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Values:
    """What one column holds, or None for any number."""

    cells: Sequence[str] | None
    # Whether they are all that it can hold.
    complete: bool = False

    @cached_property
    def are_numbers(self) -> bool:
        known = [cell for cell in (self.cells or ())[-BODY_ROWS:] if not is_missing_number(cell)]
        return self.cells is None or 2 * sum(map(is_number, known)) > len(known)

    def judge(self, cell: str) -> str:
        cells = self.cells or ()
        if is_missing_number(cell):
            return "empty"
        if cell in cells:
            return "seen"
        if self.are_numbers:
            # "3o" is a mistyped number, and "1st" is a name.
            return "number" if is_number(cell) else "unsure" if cell[0].isdigit() else "word"
        if Spellings(cells).find(cell) is not None or _code(cell) in set(map(_code, cells)) - {""}:
            return "seen"
        lone = sum(count == 1 for count in Counter(cells).values())
        return "unseen" if self.complete or 20 * (lone + 1) < len(cells) else "unsure"


def _code(cell: str) -> str:
    """R100 and R215 have the same code. A word without digits has none."""
    return re.sub(r"\d", "0", cell) if re.search(r"\d", cell) else ""


def find_header(rows: Sequence[Sequence[str]], source: str, hints: Hints) -> Header:
    """Skip titles, empty rows and a units row. Refuse a first row that could be either."""
    return _Sample(rows, source, hints).header()


class _Sample:
    def __init__(self, rows: Sequence[Sequence[str]], source: str, hints: Hints) -> None:
        self.source, self.hints, self.schema = source, hints, hints.schema
        self.rows = [[cell.strip() for cell in row] for row in rows]
        self.filled = [index for index, row in enumerate(self.rows) if any(row)]
        if not self.filled:
            raise FaninError(f"{source} is empty. Give a file with rows of data.")
        body = [self.rows[index] for index in self.filled[::-1][:BODY_ROWS]]
        self.width = mode(map(len, body))
        # Separators at the end of each line add no column.
        self.used = max(
            max(place for place, cell in enumerate(row, 1) if cell)
            for row in body
            if len(row) == self.width
        )
        self.usual = mode(sum(map(bool, row)) for row in body)
        self.verdicts = cache(self._verdicts)

    def header(self) -> Header:
        stated, notices = self.hints.dialect.header, []
        top = None if stated is False else self._row_of_names()
        if top is None:
            top = next((i for i in self.filled if not self._is_title(i)), self.filled[0])
            if not (self._is_header(top) if stated is None else stated):
                return self._without_header(top)
            found = Counter(self.verdicts(top))
            if not stated and (self.schema or not (found["word"] or found["unseen"])):
                notices.append(self._note(top, "the header") + " If it is data, give --no-header.")
        below = [index for index in self.filled if index > top]
        names = ("",) * self._has_row_names(top, below) + tuple(self.rows[top])
        if len(names) > len(self.rows[top]):
            notices.append(f"The first cell of each row of {self.source} is taken as its name.")
        if below and self._is_units(below[0], names):
            notices.append(self._note(below[0], "units"))
            units = tuple(dict.fromkeys(filter(None, self.rows[below[0]])))
            return Header(names, below[0] + 1, True, units, tuple(notices))
        return Header(names, top + 1, True, notices=tuple(notices))

    def _verdicts(self, index: int, names: tuple[str, ...] = ()) -> list[str]:
        """For each cell of a row, how it fits its column."""
        row = self.rows[index]
        if self.schema is None:
            below = [other for other in self.rows[index + 1 :] if other != row]
            columns = {
                place: _Values([other[place] for other in below if any(other[place : place + 1])])
                for place in range(len(row))
            }
        else:
            places = self.schema.places(names or self._numbered, bool(names))
            columns = {
                place: _Values(values, complete=True)
                for place, values in zip(places, self.schema.values, strict=True)
                if place is not None
            }
        return [columns.get(place, _Values(())).judge(cell) for place, cell in enumerate(row)]

    @cached_property
    def _numbered(self) -> tuple[str, ...]:
        whole = self.schema is not None and self.width in self.schema.positions
        return numbered_names(self.width if whole else self.used)

    def _fits(self, index: int) -> bool:
        found = self.verdicts(index)
        return "word" not in found and ("number" in found or "seen" in found)

    def _row_of_names(self) -> int | None:
        """The row above the data that holds the most of the expected names."""
        names = [*self.hints.as_written, *(self.schema.names if self.schema else ())]
        words = [name for name in names if not is_number(name)]
        numbers = [name for name in names if is_number(name)]
        best, most = None, (1, 0)
        for index in self.filled if names else ():
            row, spellings = self.rows[index], Spellings(self.rows[index])
            places = [place for place in map(spellings.find, words) if place is not None]
            # A row of data may hold a name or two, but hardly all those that are numbers in turn.
            if numbers and [cell for cell in row if cell in numbers] == numbers:
                places += map(row.index, numbers)
            if self.schema and len(places) >= max(len(self.schema.names), 2):
                return index
            matches = sum(self.verdicts(index)[place] != "seen" for place in places)
            if (matches, sum(map(bool, row))) > most:
                best, most = index, (matches, sum(map(bool, row)))
            if self._fits(index) and sum(map(bool, row)) >= self.usual:
                break
        return best

    def _is_title(self, index: int) -> bool:
        row, below = self.rows[index], [other for other in self.filled if other > index]
        misshapen = len(row) < self.used or any(row[self.width :])
        sparse = 2 * sum(map(bool, row)) <= self.usual
        if not (misshapen or sparse) or self._fits(index):
            return False
        return not (self._has_row_names(index, below) and self._fits(below[0]))

    def _is_header(self, index: int) -> bool:
        row, found = self.rows[index], Counter(self.verdicts(index))
        fitting, numbers = found["number"] + found["seen"], list(filter(is_number, row))
        # pandas titles the columns of a bare array 0, 1, 2 and so on.
        if len(numbers) > 2 and numbers == list(map(str, range(len(numbers)))):
            header = len(numbers) >= _LONG_COUNT or not (self.schema or found["seen"] == len(row))
            sure = header
        elif self.schema:
            header = bool(found["word"] and not fitting)
            sure = bool(header or fitting or not found["unseen"])
        elif found["word"]:
            header, sure = True, found["word"] > found["seen"]
        else:
            header, sure = not fitting, not fitting or found["unseen"] <= found["seen"]
        if sure:
            return header
        expected = f" The columns are {listing(self.schema.names)}." if self.schema else ""
        raise FaninError(
            f"{self.source}, line {index + 1}: {listing(row, 4)} could be names or data. "
            f"Give --header or --no-header.{expected}"
        )

    def _without_header(self, top: int) -> Header:
        """Rows with gaps look like titles. Only those that cannot be data are."""

        def is_title(index: int) -> bool:
            row, found = self.rows[index], self.verdicts(index)
            # In a later file, one word just above the rows may be a failed reading.
            if self.schema and index + 1 in self.filled and " " not in "".join(row):
                return False
            return len(row) != self.width or "word" in found

        titles = [index for index in self.filled if index < top and is_title(index)]
        notices = tuple(self._note(index, "a title") for index in titles[-1:])
        return Header(self._numbered, titles[-1] + 1 if titles else 0, False, notices=notices)

    def _has_row_names(self, top: int, below: Sequence[int]) -> bool:
        """R writes a name before each row, and no title above those."""
        row, schema = self.rows[top], self.schema
        if not 1 < len(row) == self.used - 1 or row[0].lower() in ("id", "index", "no"):
            return False
        firsts = [self.rows[index][0] for index in below if len(self.rows[index]) >= self.used]
        if self.hints.records or (schema and 0 in schema.positions[schema.columns]):
            return len(below) > 2 and firsts == [str(n + 1) for n in range(len(below))]
        plain = all(cell.isdigit() or not is_number(cell) for cell in firsts)
        return plain and len(set(firsts)) == len(below) > 0

    def _is_units(self, index: int, names: tuple[str, ...]) -> bool:
        row = self.rows[index]
        if self.hints.records or any(map(is_number, row)):
            return False
        # Dashes stand for no unit, but also for gaps.
        if not "".join(row).strip("-"):
            return self.schema is None or set(filter(None, row)) <= set(self.schema.units)
        found = self.verdicts(index, names)
        words = [cell for cell, verdict in zip(row, found, strict=True) if verdict == "word"]
        if not words or "seen" in found:
            return False
        # In a later file, any other words may be a failed reading, which is owed an answer.
        return self.schema is None or all(w in self.schema.units or is_unit(w) for w in words)

    def _note(self, index: int, what: str) -> str:
        cells = listing(filter(None, self.rows[index]), 4)
        return f"Line {index + 1} of {self.source} is taken as {what}: {cells}."
