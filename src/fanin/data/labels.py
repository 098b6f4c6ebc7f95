"""Reading the label column as classes or as numbers."""

import re
from collections.abc import Sequence

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import listing
from fanin.data.dataset import Dataset, Text, as_text
from fanin.data.numbers import holds_numbers, is_missing, is_missing_number, numbers_in, parse
from fanin.data.spelling import Spellings

Label = str | int | float | bool

FEW_CLASSES = 20
_NO_LABEL = "the label is missing. Fill it in, or remove the row."


def as_numbers(labels: Dataset) -> Array | None:
    """The labels' values, or None if they are names."""
    column = labels.column(0)
    if isinstance(column, Text):
        if not holds_numbers(column):
            return None
        known = [value for value in column.values if not is_missing_number(value)]
        numbers = {parse(value, labels.decimal_mark or ".") for value in known}
        # Versions 1.1 and 1.10 are two names for one number, and nobody pads a quantity like 007.
        spelt = len(numbers) < len(known) or any(re.match(r"0\d", value) for value in known)
        if len(column.values) <= FEW_CLASSES and (None in numbers or spelt):
            return None
    return as_targets(labels, "Correct it, or give --task classify.")


def may_be_classes(column: Dataset) -> bool:
    """Whether a column holds names, or a few whole numbers."""
    text = as_text(column.column(0))
    whole = all(value.lstrip("-").isdigit() for value in text.values)
    return not holds_numbers(text) or (whole and len(text.values) <= FEW_CLASSES)


def as_targets(labels: Dataset, remedy: str = "Regression needs numbers as labels.") -> Array:
    values = numbers_in(labels, 0, remedy).astype(float)
    if np.isnan(values).any():
        raise labels.refuse(0, np.isnan(values), _NO_LABEL)
    return values


def classes_in(labels: Dataset) -> tuple[tuple[Label, ...], list[str]]:
    """The classes in sorted order, and notices for the user."""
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
    return classes, notices


def match_classes(labels: Dataset, classes: Sequence[Label]) -> Array:
    """Each row's index among `classes`, or -1 where its label is none of them."""
    text = _label_text(labels)
    return np.asarray(match_words(text.values, classes, labels.decimal_mark)[text.codes])


def match_words(words: Sequence[str], known: Sequence[Label], mark: str | None = None) -> Array:
    """Each word's index among `known`, or -1. 3.0 is 3 and 1,5 is 1.5, but 1.10 is not 1.1."""
    names = [str(name) for name in known]
    spellings, plain = Spellings(names), Spellings([_plainly(name, mark) for name in names])

    def find(word: str) -> int:
        index = spellings.find(word)
        index = plain.find(_plainly(word, mark)) if index is None else index
        return -1 if index is None else index

    return np.array([find(word) for word in words], np.int64)


def _plainly(word: str, mark: str | None) -> str:
    """A number without what only the program that saved it chose."""
    number = parse(word, mark or ".")
    # Long identifiers that differ can round to one number.
    if number is None or abs(number) >= 2**53 or re.match(r"0\d", word):
        return word
    if number.is_integer():
        return str(int(number))
    return repr(number) if "e" in word.lower() else word.replace(mark or ".", ".")


def _label_text(labels: Dataset) -> Text:
    text = as_text(labels.column(0))
    among_numbers = holds_numbers(text)
    gaps = np.array([is_missing_number(v) if among_numbers else not v for v in text.values])
    if gaps.any():
        raise labels.refuse(0, gaps[text.codes], _NO_LABEL)
    return text
