"""pandas frames to datasets."""

from collections.abc import Set
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fanin.arrays import Array
from fanin.data.dataset import Column, Dataset, Text, cell_text, numbered_names
from fanin.data.header import Header
from fanin.data.numbers import marks_shown
from fanin.errors import FaninError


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
    frame: pd.DataFrame, header: Header, source: str, lines: Array, marks: Set[str] = frozenset()
) -> Dataset:
    """Like `from_frame`, but drop the empty rows and margins that spreadsheets leave.

    `marks` are the decimal marks that the file is already known to use.
    """
    titles = header.names + ("",) * (frame.shape[1] - len(header.names))
    columns = [_column(column) for _, column in frame.items()]
    filled = np.zeros(len(frame), bool)
    kept: list[tuple[str, Column]] = []
    for index, (title, column) in enumerate(zip(titles, columns, strict=True)):
        cells = _filled(column)
        filled |= cells
        if title or cells.any():
            kept.append((title or f"unnamed{index}", column))
    names, cells_kept = zip(*kept, strict=True)
    texts = (column.values for column in columns if isinstance(column, Text))
    marks = marks or marks_shown(chain.from_iterable(texts))
    mark = min(marks) if len(marks) == 1 else None
    data = Dataset(names, cells_kept, source, header.present, lines, decimal_mark=mark)
    return data if filled.all() else data.take(np.flatnonzero(filled))


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _column(series: "pd.Series[Any]") -> Column:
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
