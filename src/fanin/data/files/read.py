"""One entry point for every kind of data file."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from fanin._util import limits
from fanin._util.archive import ARCHIVE_ERRORS
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing, missing_extra
from fanin.data.dataset import DataFile, Dataset, Text, cell_text, numbered_names
from fanin.data.files.content import as_utf8, check_members, open_file
from fanin.data.files.header import SAMPLE_ROWS, find_header
from fanin.data.schema import Hints

_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")
NOT_DELIMITED = (".npz", ".arff", *_PARQUET, *_WORKBOOKS)


def read_file(path: Path, hints: Hints) -> DataFile:
    """Read by the file's suffix. pandas is imported only for the kinds that need it."""
    content, suffix = open_file(path)
    with content:
        if suffix == ".npz":
            x, labels, groups = _read_npz(content, path)
            return DataFile(Dataset.from_array(x, str(path)), labels, groups)
        if suffix in _PARQUET:
            return DataFile(_read_parquet(content, path))
        if suffix in _WORKBOOKS:
            return _read_workbook(content, path, hints)
        text = as_utf8(content, path)
    from fanin.data.files.arff import read_arff
    from fanin.data.files.delimited import read_delimited

    return (read_arff if suffix == ".arff" else read_delimited)(text, str(path), hints)


def read_arrays(path: Path) -> tuple[Array, Dataset | None, Dataset | None]:
    """An .npz file's inputs as they are, and its labels and groups."""
    content, _ = open_file(path)
    with content:
        return _read_npz(content, path)


def _read_npz(content: IO[bytes], path: Path) -> tuple[Array, Dataset | None, Dataset | None]:
    try:
        check_members(path, zipfile.ZipFile(content))
        content.seek(0)
        with np.load(content, allow_pickle=False) as arrays:
            held = list(arrays)
            found = {key.lower(): arrays[key] for key in held if key.lower() in ("x", "y", "group")}
    except FaninError:
        raise
    except ARCHIVE_ERRORS as error:
        raise FaninError(
            f"{path} is not a readable .npz file ({error}). "
            "Save arrays of numbers or text with numpy.savez(path, x=inputs, y=labels)."
        ) from error
    x = found.pop("x", None)
    if x is None:
        raise FaninError(f"{path} holds {listing(held)} but no 'x'. Save the inputs as 'x'.")
    if x.dtype.kind not in "biuf" or not 1 <= x.ndim <= 4 or 0 in x.shape[1:]:
        raise FaninError(
            f"'x' in {path} is {x.dtype} of shape {x.shape}. Save numbers as (rows, columns), "
            "or images as (rows, height, width) or (rows, height, width, channels)."
        )
    beside = {name: _beside(array, name, len(x), path) for name, array in found.items()}
    return x, beside.get("y"), beside.get("group")


def _beside(array: Array, name: str, rows: int, path: Path) -> Dataset:
    several = name == "y" and array.ndim == 2 and array.shape[1] > 1
    if array.shape not in ((rows,), (rows, 1)) and not (several and len(array) == rows):
        raise FaninError(
            f"{name!r} in {path} has shape {array.shape}, but 'x' has {rows:,} rows. "
            "Save one value for each row."
        )
    columns = [
        cells if cells.dtype.kind in "iuf" else Text.of(cells.astype(str).tolist())
        for cells in np.c_[array].T
    ]
    names = tuple(f"{name}{index}" for index in range(len(columns))) if several else (name,)
    return Dataset(names, columns, str(path))


def _read_parquet(content: IO[bytes], path: Path) -> Dataset:
    from fanin.data.frames import from_frame

    try:
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("Reading Parquet", "parquet") from error
    try:
        file = pyarrow.parquet.ParquetFile(content)
        limits.check(f"Rows in {path}", file.metadata.num_rows, limits.ROWS, "Use fewer.")
        limits.check(f"Columns in {path}", file.metadata.num_columns, limits.COLUMNS, "Use fewer.")
        frame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise FaninError(f"{path} is not readable as Parquet ({error}). Save it again.") from error
    return from_frame(frame, str(path))


def _read_workbook(content: IO[bytes], path: Path, hints: Hints) -> DataFile:
    import pandas as pd
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    from fanin.data.frames import from_sheet

    try:
        if zipfile.is_zipfile(content):
            check_members(path, zipfile.ZipFile(content))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in visible}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise FaninError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    # A cover sheet or notes hold no table: they have a single column.
    tables = [name for name, rows in sheets.items() if rows and len(rows[0]) > 1]
    if len(tables) > 1:
        raise FaninError(
            f"{path} has tables on the sheets {listing(tables)}. "
            "Save the one that you mean as a file of its own."
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len, default=[])
    sample = [list(map(cell_text, row)) for row in rows[:SAMPLE_ROWS]]
    header = find_header(sample, str(path), hints)
    frame = pd.DataFrame(rows[header.start :], columns=range(len(sample[0]))).infer_objects()
    if frame.iloc[:, len(header.names) :].ne("").any(axis=None):
        # A last column that is empty at the top is a column all the same.
        header = replace(header, names=numbered_names(frame.shape[1]))
    return from_sheet(frame, header, str(path), hints, set(hints.dialect.decimal or ()))
