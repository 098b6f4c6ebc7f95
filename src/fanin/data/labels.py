"""Separating the label column from a file, and reading it as classes or as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fanin.arrays import Array
from fanin.data.dataset import Dataset, Text, as_text
from fanin.data.numbers import holds_numbers, is_missing, is_missing_number, numbers_in, parse
from fanin.data.read import DataFile
from fanin.data.spelling import Spellings
from fanin.errors import FaninError, listing

Label: TypeAlias = str | int | float | bool

USUAL_NAMES = ("label", "class", "target")
# Whole numbers with more distinct values are quantities, unless they number classes from 0 or 1.
_FEW_CLASSES = 20
_NO_LABEL = "the label is missing. Fill it in, or remove the row."


@dataclass(frozen=True)
class Labelled:
    inputs: Dataset
    # A table of one column.
    labels: Dataset
    # Where that column stood among the others.
    position: int | None = None


def split_label(file: DataFile, name: str | None) -> Labelled:
    table = file.table
    if not len(table):
        raise FaninError(f"{table.source} has no rows of data. Add rows below the header.")
    if file.labels is not None:
        if name is not None:
            file.labels.find(name, "An .npz file keeps its labels in 'y': leave --label out.")
        return Labelled(table, file.labels)
    if isinstance(table.cells, np.ndarray) and not table.has_header:
        raise FaninError(f"{table.source} has no labels. Save them beside 'x' as 'y'.")
    if len(table.names) == 1:
        raise FaninError(
            f"{table.source} has only the column {table.names[0]!r}. Add input columns, "
            "separated by commas, semicolons or tabs."
        )
    index = _default_label(table) if name is None else table.find(name, "Name one with --label.")
    others = [column for column in range(len(table.names)) if column != index]
    return Labelled(table.select(others), table.select([index]), index)


def _default_label(table: Dataset) -> int:
    found = {table.spellings.find(name) for name in USUAL_NAMES} - {None}
    if len(found) == 1:
        return found.pop() or 0
    if not found and (not table.has_header or table.names[-1].lower() == "y"):
        return len(table.names) - 1
    raise FaninError(
        f"Say with --label which column of {table.source} to predict: {listing(table.names, 20)}."
    )


def guess_task(labels: Dataset) -> str:
    column = labels.column(0)
    if isinstance(column, Text) and not holds_numbers(column):
        return "classify"
    if isinstance(column, Text) and len(column.values) <= _FEW_CLASSES:
        numbers = [parse(value, labels.decimal_mark or ".") for value in column.values]
        if None in numbers:
            return "classify"
    values = np.unique(as_targets(labels, "Correct it, or give --task classify."))
    if len(values) > 2 and not np.array_equal(values, np.floor(values)):
        return "regress"
    numbered = values[0] in (0, 1) and values[-1] - values[0] + 1 == len(values)
    repeats = len(labels) >= 2 * len(values) or len(values) <= 2
    return "classify" if (len(values) <= _FEW_CLASSES or numbered) and repeats else "regress"


def as_targets(labels: Dataset, remedy: str = "Regression needs numbers as labels.") -> Array:
    values = numbers_in(labels, 0, remedy).astype(float)
    if np.isnan(values).any():
        raise labels.refuse(0, np.isnan(values), _NO_LABEL)
    return values


def as_classes(labels: Dataset) -> tuple[tuple[Label, ...], Array, list[str]]:
    """The classes in sorted order, each row's index among them, and notices for the user."""
    text = _label_text(labels)
    numbers = {value: parse(value, ".") for value in text.values}
    by_value = None not in numbers.values()
    ordered = sorted(text.values, key=lambda value: (numbers[value] if by_value else 0, value))
    notices = []
    if alike := Spellings(ordered).lookalikes():
        notices.append(f"The labels {listing(alike)} are kept as different classes.")
    if doubtful := list(filter(is_missing, ordered)):
        notices.append(f"The label {listing(doubtful)} is taken as a class, not as a gap.")
    plain = all(
        v.removeprefix("-").isdecimal() and len(v) < 19 and str(int(v)) == v for v in ordered
    )
    classes = tuple(map(int, ordered)) if plain else tuple(ordered)
    return classes, match_classes(labels, ordered), notices


def match_classes(labels: Dataset, classes: Sequence[Label]) -> Array:
    """Each row's index among `classes`, or -1 where its label is none of them."""
    text = _label_text(labels)
    return np.asarray(match_words(text.values, classes, labels.decimal_mark)[text.codes])


def match_words(words: Sequence[str], known: Sequence[Label], mark: str | None = None) -> Array:
    """Each word's index among `known`, by its spelling or else as a number; or -1."""
    names = [str(name) for name in known]
    spellings = Spellings(names)
    numbers = {parse(name, "."): index for index, name in enumerate(names)}
    # Long identifiers that differ can round to one number.
    numbers = {n: index for n, index in numbers.items() if n is not None and abs(n) < 2**53}

    def find(word: str) -> int:
        index = spellings.find(word)
        if index is None and (number := parse(word, mark or ".")) is not None:
            index = numbers.get(number)
        return -1 if index is None else index

    return np.array([find(word) for word in words], np.int64)


def _label_text(labels: Dataset) -> Text:
    text = as_text(labels.column(0))
    among_numbers = holds_numbers(text)
    gaps = np.array([is_missing_number(v) if among_numbers else not v for v in text.values])
    if gaps.any():
        raise labels.refuse(0, gaps[text.codes], _NO_LABEL)
    return text
