"""Labelled rows from one file, from several parts, or from one file for each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Column, DataFile, Dataset, Text, as_text
from fanin.data.files.content import unpacked_name
from fanin.data.files.read import read_file
from fanin.data.labels import may_be_classes
from fanin.data.schema import Hints

USUAL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True)
class Labelled:
    inputs: Dataset
    # A column for each output.
    labels: Dataset
    # If there is one, where it stood among the others.
    position: int | None
    # All that was read, for what else it says.
    file: DataFile
    # Whether each row's class is the name of its file.
    by_file: bool = False

    def with_labels(self, names: Sequence[str]) -> Labelled:
        """These inputs become further labels."""
        if not names or self.file.labels is not None:
            return self
        table = self.file.table
        found = [
            table.find(name, "Name one with --label.") for name in (*self.labels.names, *names)
        ]
        if len(set(found)) < len(found):
            raise FaninError(
                f"A column comes twice among the labels {listing(names)}. Give it once."
            )
        others = [column for column in range(len(table.names)) if column not in found]
        return Labelled(table.select(others), table.select(found), None, self.file)


def read_labelled(
    paths: Sequence[Path],
    hints: Hints,
    label: str | None,
    by_file: bool = False,
    position: int | None = None,
) -> Labelled:
    """Several files without a label column hold one class each, and `by_file` says that they do.

    A folder stands for the files in it. `position` is the label's, if its name is not found.
    """
    files = [file for path in paths for file in _files_in(path)]
    if len({file.resolve() for file in files}) < len(files):
        raise FaninError(f"A file comes twice among {listing(files, 4)}. Give each once.")
    file = read_joined(files, hints)
    table = file.table
    if by_file or (len(files) > 1 and label is None and _lacks_labels(file)):
        codes = np.zeros(len(table), int) if table.files is None else table.files.codes
        labels = Dataset((label or "file",), [Text.of(_class_names(files), codes)], table.source)
        return Labelled(table, labels, None, file, by_file=True)
    if len(files) > len(paths):
        if label is not None and file.labels is None:
            table.find(label, "Leave --label out if each file holds one class.")
        raise FaninError(
            f"{listing(files, 4)} have labels of their own, and some may be meant for testing. "
            "Give the files that you mean, not their folder."
        )
    if file.labels is not None:
        if label is not None and hints.schema is None:
            file.labels.find(label, "An .npz file keeps its labels in 'y': leave --label out.")
        return Labelled(table, file.labels, None, file)
    index = _label_column(file, label, position, hints)
    others = [column for column in range(len(table.names)) if column != index]
    return Labelled(table.select(others), table.select([index]), index, file)


def read_joined(files: Sequence[Path], hints: Hints) -> DataFile:
    parts = [read_file(path, hints) for path in files]
    for part in parts:
        if not len(part.table):
            raise FaninError(f"{part.table.source} has no rows of data. Add rows below the header.")
    return _joined(parts)


def _files_in(path: Path) -> list[Path]:
    files = sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]
    if not files:
        raise FaninError(
            f"{path} holds no files. Put one there for each class. For subfolders of sounds or "
            "pictures, give --stream."
        )
    return files


def _class_names(files: Sequence[Path]) -> list[str]:
    for names in (
        [unpacked_name(path).stem for path in files],
        [path.absolute().parent.name for path in files],
    ):
        if len(set(names)) == len(names):
            return names
    raise FaninError(f"{listing(files, 4)} do not have a name each. Name each after its class.")


def _usual_label(file: DataFile) -> int | None:
    table = file.table
    found = {table.spellings.find(name) for name in USUAL_NAMES[:-1]} - {None}
    last = not table.has_header or table.names[-1].lower() == "y" or file.usual_label
    return found.pop() if len(found) == 1 else len(table.names) - 1 if last and not found else None


def _lacks_labels(file: DataFile) -> bool:
    """Whether several files hold a class each. Columns x and y are not a label and its input."""
    table, index = file.table, _usual_label(file)
    name = table.names[-1 if index is None else index]
    if file.labels is not None or file.usual_label or name.lower() in USUAL_NAMES[:-1]:
        return False
    last = table.select([table.names.index(name)])
    if isinstance(table.cells, np.ndarray) or not may_be_classes(last):
        return True
    raise FaninError(
        f"The classes of {table.source} could be the files, or column {name!r}. "
        f"Give --label-by-file or --label {name}."
    )


def _label_column(file: DataFile, label: str | None, position: int | None, hints: Hints) -> int:
    table, schema = file.table, hints.schema
    if isinstance(table.cells, np.ndarray) and not table.has_header:
        raise FaninError(f"{table.source} has no labels. Save them beside 'x' as 'y'.")
    if len(table.names) == 1:
        raise FaninError(
            f"{table.source} has only the column {table.names[0][:60]!r}. Add input columns, "
            "separated by commas, semicolons, tabs or spaces."
        )
    if schema and not (schema.named and table.has_header):
        named = table.spellings.find(label or "") if table.has_header else None
        if named is None and len(table.names) == schema.columns + 1:
            return schema.columns if position is None else position
    if label is not None:
        return table.find(label, "The labels are needed." if schema else "Name one with --label.")
    if (index := _usual_label(file)) is None:
        raise FaninError(
            f"Say with --label which column of {table.source} to predict: "
            f"{listing(table.names, 20)}. If those are data, give --no-header."
        )
    return index


def _joined(parts: Sequence[DataFile]) -> DataFile:
    if len(parts) == 1:
        return parts[0]

    def beside(name: str) -> Dataset | None:
        tables = [getattr(part, name) for part in parts]
        if 0 < tables.count(None) < len(tables):
            sources = listing((part.table.source for part in parts), 4)
            raise FaninError(f"Only some of {sources} have {name}. Give all of them the same.")
        return None if tables[0] is None else stacked(tables)

    return replace(
        parts[0],
        table=stacked([part.table for part in parts]),
        labels=beside("labels"),
        groups=beside("groups"),
        units=tuple(dict.fromkeys(unit for part in parts for unit in part.units)),
        notices=tuple(notice for part in parts for notice in part.notices)[:4],
    )


def stacked(tables: Sequence[Dataset]) -> Dataset:
    if len(tables) == 1:
        return tables[0]
    first, marks = tables[0], {table.decimal_mark for table in tables} - {None}
    for table in tables:
        shapes = [(len(t.names), t.has_header, t.image_shape) for t in (first, table)]
        if shapes[0] != shapes[1] or len(marks) > 1:
            raise FaninError(
                f"{table.source} and {first.source} differ in their columns, header or decimal "
                "mark. Save all the files alike."
            )
    cells: list[Column] | np.ndarray
    if not first.has_header and all(isinstance(table.cells, np.ndarray) for table in tables):
        cells = np.concatenate([np.asarray(table.cells) for table in tables])
    else:
        remedy = f"{first.source} has it: give all the files the same columns."
        cells = [_end_to_end([t.column(t.find(n, remedy)) for t in tables]) for n in first.names]
    lines = [table.lines for table in tables if table.lines is not None]
    codes = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    return replace(
        first,
        cells=cells,
        source=f"{first.source} and {len(tables) - 1} more",
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        decimal_mark=marks.pop() if marks else None,
        files=Text(codes, tuple(table.source for table in tables)),
    )


def _end_to_end(columns: Sequence[Column]) -> Column:
    arrays = [column for column in columns if not isinstance(column, Text)]
    if len(arrays) == len(columns):
        return np.concatenate(arrays)
    texts = list(map(as_text, columns))
    starts = np.cumsum([0, *(len(text.values) for text in texts)])
    codes = np.concatenate([text.codes + start for text, start in zip(texts, starts, strict=False)])
    return Text.of((value for text in texts for value in text.values), codes)
