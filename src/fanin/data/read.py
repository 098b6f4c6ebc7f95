"""One entry point for every kind of data file."""

import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fanin import limits
from fanin.archive import ARCHIVE_ERRORS
from fanin.data.dataset import Dataset, Text, cell_text
from fanin.data.header import SAMPLE_ROWS, Header, find_header
from fanin.data.spelling import Spellings
from fanin.errors import FaninError, listing, missing_extra


@dataclass(frozen=True)
class DataFile:
    table: Dataset
    # An .npz file keeps its labels apart from its inputs.
    labels: Dataset | None = None


def read_file(path: Path, text_columns: Collection[str] | None = ()) -> DataFile:
    """Read by the file's suffix. Cells of `text_columns`, or with None all, stay as written."""
    check_file(path)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return _read_npz(path)
    if suffix in (".parquet", ".pq"):
        return DataFile(_read_parquet(path))
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return DataFile(_read_workbook(path))
    from fanin.data.delimited import read_delimited

    return DataFile(read_delimited(path, _columns_named(text_columns)))


def check_file(path: Path) -> None:
    if not path.is_file():
        raise FaninError(f"There is no file {path}. Check the path.")
    limits.check(f"Bytes in {path}", path.stat().st_size, limits.DATA_BYTES, "Use fewer rows.")


def _columns_named(names: Collection[str] | None) -> Callable[[Header], list[int]]:
    def pick(header: Header) -> list[int]:
        if names is None:
            return list(range(len(header.names)))
        found = map(Spellings(header.names).find, names)
        return [index for index in found if index is not None]

    return pick


def _check_unpacked(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check(f"Unpacked bytes in {path}", size, limits.DATA_BYTES, "Use fewer rows.")


def _read_npz(path: Path) -> DataFile:
    try:
        _check_unpacked(path)
        with np.load(path, allow_pickle=False) as arrays:
            held = list(arrays)
            found = {key.lower(): arrays[key] for key in held if key.lower() in ("x", "y")}
    except FaninError:
        raise
    except ARCHIVE_ERRORS as error:
        raise FaninError(
            f"{path} is not a readable .npz file ({error}). "
            "Save arrays of numbers or text with numpy.savez(path, x=inputs, y=labels)."
        ) from error
    x, y = found.get("x"), found.get("y")
    if x is None:
        raise FaninError(f"{path} holds {listing(held)} but no 'x'. Save the inputs as 'x'.")
    if x.dtype.kind not in "biuf" or not 1 <= x.ndim <= 4 or 0 in x.shape[1:]:
        raise FaninError(
            f"'x' in {path} is {x.dtype} of shape {x.shape}. Save numbers as (rows, columns), "
            "or images as (rows, height, width) or (rows, height, width, channels)."
        )
    table = Dataset.from_array(x, str(path))
    if y is None:
        return DataFile(table)
    if y.shape not in ((len(x),), (len(x), 1)):
        raise FaninError(
            f"'y' in {path} has shape {y.shape}, but 'x' has {len(x):,} rows. "
            "Save one label for each row."
        )
    labels = y.ravel() if y.dtype.kind in "iuf" else Text.of(y.ravel().astype(str).tolist())
    return DataFile(table, Dataset(("y",), [labels], str(path)))


def _read_parquet(path: Path) -> Dataset:
    from fanin.data.frames import from_frame

    try:
        import pyarrow.parquet
    except ImportError as error:
        raise missing_extra("Reading Parquet", "parquet") from error
    try:
        shape = pyarrow.parquet.read_metadata(path)
        limits.check(f"Rows in {path}", shape.num_rows, limits.ROWS, "Use fewer.")
        limits.check(f"Columns in {path}", shape.num_columns, limits.COLUMNS, "Use fewer.")
        frame = pyarrow.parquet.read_table(path).to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise FaninError(f"{path} is not readable as Parquet ({error}). Save it again.") from error
    return from_frame(frame, str(path))


def _read_workbook(path: Path) -> Dataset:
    import pandas as pd
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    from fanin.data.frames import from_sheet

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked(path)
        book = CalamineWorkbook.from_path(path)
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
    header = find_header([list(map(cell_text, row)) for row in rows[:SAMPLE_ROWS]], str(path))
    frame = pd.DataFrame(rows[header.start :], columns=range(len(header.names))).infer_objects()
    return from_sheet(frame, header, str(path), np.arange(header.start, len(rows)) + 1)
