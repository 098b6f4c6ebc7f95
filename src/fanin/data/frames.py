"""Data frames to datasets."""

from collections.abc import Set
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.dataset import Column, DataFile, Dataset, Text, cell_text, numbered_names
from fanin.data.files.header import Header
from fanin.data.numbers import marks_shown
from fanin.data.schema import Hints


def as_pandas(X: Any) -> pd.DataFrame | None:
    """X, if it is a data frame of any library."""
    if isinstance(X, pd.DataFrame):
        return X
    return None if (columns := _columns_of(X)) is None else pd.DataFrame(columns)


def read_frame(X: Any) -> Dataset | None:
    """X, if it is a data frame of any library. Columns of numbers are not copied."""
    if isinstance(X, pd.DataFrame):
        return from_frame(X)
    if (columns := _columns_of(X)) is None:
        return None
    if not columns:
        return from_frame(pd.DataFrame())
    cells = [
        own if _is_plain_number(own.dtype) else _column(pd.Series(own, name=name))
        for name, own in columns.items()
    ]
    return Dataset(tuple(name.strip() for name in columns), cells)


def _columns_of(X: Any) -> dict[str, Array] | None:
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if not isinstance(frame, nw.DataFrame):
        return None
    return {column.name: column.to_numpy() for column in frame.iter_columns()}


def frame_like(X: Any, frame: pd.DataFrame) -> Any:
    """`frame` in the library of the data frame X."""
    if isinstance(X, pd.DataFrame):
        return frame
    columns = {str(n): c.astype(object).where(c.notna(), None).tolist() for n, c in frame.items()}
    return nw.from_dict(columns, backend=nw.from_native(X).implementation).to_native()


def from_frame(frame: pd.DataFrame, source: str = "X") -> Dataset:
    if not frame.shape[1]:
        raise FaninError(f"{source} has no columns. Give at least one.")
    named = any(isinstance(name, str) for name in frame.columns)
    names = tuple(str(n).strip() for n in frame) if named else numbered_names(frame.shape[1])
    kinds = set(frame.dtypes)
    if len(kinds) == 1 and _is_plain_number(kinds.pop()):
        return Dataset(names, frame.to_numpy(), source, named)
    return Dataset(names, [_column(column) for _, column in frame.items()], source, named)


def from_sheet(
    frame: pd.DataFrame,
    header: Header,
    source: str,
    hints: Hints,
    marks: Set[str],
    separator: str = ",",
    blank: Array | None = None,
) -> DataFile:
    """Like `from_frame` for the rows below `header`, without empty rows and margins.

    `marks` are the decimal marks that the file is known to use. Rows that are `blank` go even if
    `hints` keeps empty ones.
    """
    columns = [_column(column) for _, column in frame.iloc[:, : len(header.names)].items()]
    filled = np.zeros(len(frame), bool)
    kept: list[tuple[str, Column]] = []
    for index, (title, column) in enumerate(zip(header.names, columns, strict=True)):
        cells = _filled(column)
        filled |= cells
        if title or cells.any():
            kept.append((title or f"unnamed{index}", column))
    names, cells_kept = zip(*kept, strict=True)
    texts = (column.values for column in columns if isinstance(column, Text))
    marks = marks or marks_shown(chain.from_iterable(texts))
    mark = min(marks) if len(marks) == 1 else None
    lines, notices = np.arange(len(frame)) + header.start + 1, list(header.notices)
    data = Dataset(names, cells_kept, source, header.present, lines, None, mark, separator)
    inner = np.arange(len(frame)) < np.flatnonzero(filled).max(initial=-1)
    if hints.keep_empty_rows:
        # Below the last probe of a memory, they are only what a spreadsheet leaves.
        filled |= inner if blank is None else ~blank & (inner | (not hints.records))
    elif hints.schema and len(empty := lines[inner & ~filled]):
        others = f" and {len(empty) - 1:,} more" * (len(empty) > 1)
        notices.append(f"Skipped as empty in {source}: line {empty[0]}{others}.")
    data = data if filled.all() else data.take(np.flatnonzero(filled))
    return DataFile(data, units=header.units, notices=tuple(notices))


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _column(series: pd.Series[Any]) -> Column:
    if _is_plain_number(series.dtype):
        return series.to_numpy()
    if series.dtype.kind in "iuf":
        return series.to_numpy(float, na_value=np.nan)
    try:
        codes, values = pd.factorize(series, use_na_sentinel=False)
    except TypeError as error:
        raise FaninError(
            f"Column {series.name!r} holds lists or other nested values. "
            "Give each number or word a column of its own."
        ) from error
    return Text.of(("" if pd.isna(value) else cell_text(value) for value in values), codes)


def _filled(column: Column) -> Array:
    if isinstance(column, Text):
        return np.array([bool(value) for value in column.values], bool)[column.codes]
    return np.asarray(~np.isnan(column))
