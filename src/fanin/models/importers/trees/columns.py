"""The user's columns as the trees see them: in their order, with each category as its code."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, as_text, cell_text
from fanin.data.labels import Label, match_words
from fanin.data.numbers import is_missing, parse
from fanin.data.port import Port
from fanin.data.spelling import Spellings
from fanin.models.importers.trees.ensemble import Ensemble


def find_columns(trees: Ensemble, data: Dataset, ignored: Collection[int]) -> list[int]:
    """The place in `data` of each column of the trees: by name if both have names."""
    offered = [index for index in range(len(data.names)) if index not in ignored]
    names = [data.names[index] for index in offered]
    if not (trees.names and data.has_header):
        if len(offered) != trees.columns:
            raise FaninError(
                f"The trees take {trees.columns:,} columns, and {data.source} has {len(names):,} "
                f"({listing(names)}). Without names on both sides they are matched by position, "
                "so give just those; --ignore leaves one out."
            )
        return offered
    # LightGBM writes an underscore for a space.
    exact, loose = Spellings(names), Spellings([re.sub(r"\s", "_", name) for name in names])
    found = [loose.find(n) if exact.find(n) is None else exact.find(n) for n in trees.names]
    lacking = [n for n, at in zip(trees.names, found, strict=True) if at is None]
    if lacking or len(set(found)) < len(found):
        raise FaninError(
            f"The trees take the columns {listing(lacking or trees.names)}, and {data.source} "
            f"has the inputs {listing(names, 20)}. Give each, as the trees were trained on it."
        )
    return [offered[at] for at in found if at is not None]


@dataclass(frozen=True)
class Feature:
    """A column of the trees, and the field of the port that holds it."""

    field: int
    flag: int | None
    # Of a column of categories: the field's values in rising order, and the code of each.
    values: Array | None = None
    codes: Array | None = None
    # What the flag stands for: a gap, or the code of a category with a name such as "NA".
    flagged: float = np.nan

    def coded(self, values: Array) -> Array:
        """A category that the trees never saw counts as missing."""
        if self.values is None or self.codes is None:
            return values
        places = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        return np.where(self.values[places] == values, self.codes[places], np.nan)


def tree_rows(features: Sequence[Feature], values: Array) -> Array:
    """From rows of the port's values, with their flags, to rows for the trees."""
    rows = np.empty((len(values), len(features)))
    for column, feature in enumerate(features):
        rows[:, column] = feature.coded(values[:, feature.field])
        if feature.flag is not None:
            rows[values[:, feature.flag] != 0, column] = feature.flagged
    return rows


def features_of(trees: Ensemble, port: Port, data: Dataset, places: Sequence[int]) -> list[Feature]:
    """`places` are those that `find_columns` gave."""
    at = {position: index for index, position in enumerate(port.positions)}
    fields, features = [at[place] for place in places], []
    words = [port.fields[index].categories for index in fields]
    known, used = _categories(trees, words), set(trees.splits["column"].tolist())
    for column, index in enumerate(fields):
        name, own = port.fields[index].name, words[column]
        coding = _coding(name, own, known.get(column)) if column in used else ()
        values, codes = coding or (None, None)
        flagged = _gap_code(data, places[column], known.get(column, ())) if coding else np.nan
        features.append(Feature(index, port.flags.get(index), values, codes, flagged))
    return features


def _gap_code(data: Dataset, place: int, known: Sequence[Label]) -> float:
    """The port has one flag for every spelling of a gap, even those that the trees know by name."""
    codes = {cell_text(label).strip(): float(code) for code, label in enumerate(known)}
    gaps = list(filter(is_missing, as_text(data.column(place)).values))
    if len(gaps) > 1 and codes.keys() & set(gaps):
        raise FaninError(
            f"In column {data.names[place]!r} the trees tell {listing(gaps)} apart, but all are "
            "read as missing. Rename the category, and train them again."
        )
    return codes.get(gaps[0], np.nan) if gaps else np.nan


def _categories(
    trees: Ensemble, words: Sequence[Sequence[str] | None]
) -> dict[int, Sequence[Label]]:
    if not trees.unplaced:
        return dict(trees.categories)
    # An ordered category is split as a number, and a column of numbers may be split as sets.
    text = {column for column, own in enumerate(words) if own and _as_numbers(own) is None}
    for columns in (text | trees.categorical, text):
        if len(columns) == len(trees.unplaced):
            return dict(zip(sorted(columns), trees.unplaced, strict=True))
    raise FaninError(
        f"LightGBM lists the categories of {len(trees.unplaced)} columns, and neither it nor the "
        "data shows which those are. Give the categories by name, as in training; and train "
        "with ordered numbers as plain numbers."
    )


def _coding(
    name: str, words: Sequence[str] | None, known: Sequence[Label] | None
) -> tuple[Array, ...]:
    """`words` are the data's categories, and `known` are those of the trees."""
    spelt = [cell_text(label).strip() for label in known or ()]
    if not words:
        # Numbers in place of names are the codes themselves.
        if (numbers := _as_numbers(spelt)) is None or not len(numbers):
            return ()
        return np.sort(numbers), np.argsort(numbers).astype(float)
    codes = _as_numbers(words)
    if spelt:
        codes = np.where((found := match_words(words, spelt)) < 0, np.nan, found)
    if codes is None:
        raise FaninError(
            f"Column {name!r} holds words such as {listing(words, 3)}, and the model does not say "
            "which number each is. Give the numbers that the trees were trained on. XGBoost "
            "stores a data frame's categories from version 3.1, but 3.2 only in ASCII."
        )
    return np.arange(len(words), dtype=float), codes


def _as_numbers(words: Sequence[str]) -> Array | None:
    truths = {"false": 0.0, "true": 1.0}
    numbers = [truths.get(word.lower(), parse(word, ".")) for word in words]
    return None if None in numbers else np.array(numbers, float)
