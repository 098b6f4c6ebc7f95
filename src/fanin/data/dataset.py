"""Rows of named columns, whichever file, frame or array they came from."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.spelling import Spellings


@dataclass(frozen=True)
class Text:
    """A column of words: row i holds `values[codes[i]]`, and an empty cell is ""."""

    codes: Array
    values: tuple[str, ...]

    @classmethod
    def of(cls, cells: Iterable[str], codes: Array | None = None) -> Text:
        """Trim and number `cells`: one for each row or, with `codes`, one for each code."""
        index: dict[str, int] = {}
        numbered = np.array([index.setdefault(c.strip(), len(index)) for c in cells], np.int32)
        return cls(numbered if codes is None else numbered[codes], tuple(index))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> Text:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Text(codes, tuple(self.values[code] for code in used))


# Numbers, with NaN where one is missing, or text.
type Column = Array | Text


def as_text(column: Column) -> Text:
    if isinstance(column, Text):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Text.of(map(cell_text, values.tolist()), codes)


def cell_text(cell: object) -> str:
    """A cell as a spreadsheet shows it: 3.0 is "3", and NaN is empty."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)


@lru_cache(maxsize=8)
def numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


@dataclass(frozen=True)
class Dataset:
    """`cells` is one column for each name, or a (rows, columns) matrix of numbers."""

    names: tuple[str, ...]
    cells: Sequence[Column] | Array
    source: str = "X"
    # Without a header the names are made up, and columns are matched by position.
    has_header: bool = True
    # The line of the file that each row stood on.
    lines: Array | None = None
    # (height, width) or (height, width, channels), if the columns are pixels in that order.
    image_shape: tuple[int, ...] | None = None
    # "." or ",", where the file as a whole shows which one it uses.
    decimal_mark: str | None = None
    # What stood between the cells. It says how likely a point is to group thousands.
    separator: str = ","
    # The file of each row, if there are several.
    files: Text | None = None
    # If these rows are a later part of their file.
    rows_before: int = 0

    def __post_init__(self) -> None:
        limits.check(f"Columns in {self.source}", len(self.names), limits.COLUMNS, "Use fewer.")
        limits.check(
            f"Rows in {self.source}", len(self) if self.names else 0, limits.ROWS, "Use fewer."
        )
        if self.has_header and len(set(self.names)) < len(self.names):
            twice = [name for name, count in Counter(self.names).items() if count > 1]
            raise FaninError(
                f"{self.source} has more than one column called {listing(twice)}. "
                "Give each column its own name."
            )

    @classmethod
    def from_array(cls, array: Array, source: str = "X") -> Dataset:
        """Take (rows, columns), or images as (rows, height, width[, channels])."""
        matrix = array.reshape(len(array), math.prod(array.shape[1:]))
        remedy = "Use fewer or, for signals and images, a stream."
        limits.check(f"Columns in {source}", matrix.shape[1], limits.COLUMNS, remedy)
        return cls(
            numbered_names(matrix.shape[1]),
            matrix.view(np.uint8) if matrix.dtype == bool else matrix,
            source,
            has_header=False,
            image_shape=array.shape[1:] if array.ndim > 2 else None,
        )

    def __len__(self) -> int:
        return len(self.cells if isinstance(self.cells, np.ndarray) else self.cells[0])

    def column(self, index: int) -> Column:
        return self.cells[:, index] if isinstance(self.cells, np.ndarray) else self.cells[index]

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.names)

    def find(self, name: str, remedy: str) -> int:
        index = self.spellings.find(name)
        if index is None:
            raise FaninError(
                f"{self.source} has no column {name!r}. Its columns are {listing(self.names, 20)}"
                f"{'' if self.has_header else ' (it has no header row)'}. {remedy}"
            )
        return index

    def select(self, columns: Sequence[int]) -> Dataset:
        if list(columns) == list(range(len(self.names))):
            return self
        return replace(
            self,
            names=tuple(self.names[index] for index in columns),
            cells=[self.column(index) for index in columns],
            image_shape=None,
        )

    def take(self, rows: Array) -> Dataset:
        cells = self.cells
        return replace(
            self,
            cells=cells[rows] if isinstance(cells, np.ndarray) else [c[rows] for c in cells],
            lines=None if self.lines is None else self.lines[rows],
            files=None if self.files is None else self.files[rows],
        )

    def refuse(self, column: int, bad_rows: Array, problem: str) -> FaninError:
        """An error that points at the first row marked in `bad_rows`."""
        row = int(np.argmax(bad_rows))
        source, earlier = self.source, self.rows_before + row
        if (files := self.files) is not None:
            source = files.values[files.codes[row]]
            earlier = int(np.count_nonzero(files.codes[:row] == files.codes[row]))
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return FaninError(
            f"{source}, row {earlier + 1}{line}, column {self.names[column][:60]!r}: {problem}"
        )


@dataclass(frozen=True)
class DataFile:
    table: Dataset
    # An .npz file keeps these apart from its inputs, each as a table of one column.
    labels: Dataset | None = None
    groups: Dataset | None = None
    # The columns that the file declares to be categories, and the one that is by custom its label.
    categories: tuple[str, ...] = ()
    usual_label: str | None = None
    # The cells of its units row.
    units: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
