"""Trees tied to a port: which columns go in, in which words, and what the trees make of those."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.dataset import Dataset, Text
from fanin.data.fields import Field, Format
from fanin.data.infer import CATEGORY, infer_port
from fanin.data.input_rows import InputRows
from fanin.data.not_inputs import why_not_an_input
from fanin.data.numbers import holds_numbers, numbers_in
from fanin.data.port import Port
from fanin.models.importers.trees.agreement import ALLOWED, Judge
from fanin.models.importers.trees.columns import Feature, features_of, find_columns, tree_rows
from fanin.models.importers.trees.ensemble import Ensemble
from fanin.models.importers.trees.probes import make_probes
from fanin.models.importers.trees.words import Landmarks, Runs, format_for, landmarks_of, words_of

_CHUNK_ROWS, _MOST_JUDGED_ROWS = 8192, 60_000
# The fractional bits that may be added to words. With the last, they are finer than a float32.
_FINER = range(0, 21, 2)


@dataclass(frozen=True)
class Binding:
    trees: Ensemble
    port: Port
    features: list[Feature]
    landmarks: list[Landmarks]
    # The user's rows, as the port's values with their flags.
    values: Array

    @cached_property
    def runs(self) -> list[Runs]:
        return [
            Runs.of(self.port.fields[own.field], marks, self.seen(own))
            for own, marks in zip(self.features, self.landmarks, strict=True)
        ]

    def answers(self, values: Array) -> Array:
        """Those of the trees themselves, with nothing rounded."""
        parts = (
            values[start : start + _CHUNK_ROWS] for start in range(0, len(values), _CHUNK_ROWS)
        )
        sums = [self.trees.sums(tree_rows(self.features, part)) for part in parts]
        return self.trees.answers(np.vstack(sums))

    def rows_of_words(self, words: Array) -> Array:
        """Rows for the trees, which go at every split as these words do in the hardware."""
        values = words.astype(float)
        for feature, runs in zip(self.features, self.runs, strict=True):
            values[:, feature.field] = runs.values_of(words[:, feature.field])
        return tree_rows(self.features, values)

    def rounded(self, values: Array) -> Array:
        """The same, for rows of values."""
        words = [words_of(own, word) for own, word in zip(values.T, self.port.formats, strict=True)]
        return self.rows_of_words(np.array(words).T)

    def seen(self, feature: Feature) -> Array:
        """The user's values that are not missing, in rising order."""
        known = np.s_[:] if feature.flag is None else self.values[:, feature.flag] == 0
        return np.sort(self.values[known, feature.field])


@dataclass(frozen=True)
class Exam:
    """Some of the user's rows, then probes; and the trees' own answers for them."""

    values: Array
    real: int
    answers: Array
    judge: Judge

    @classmethod
    def of(cls, binding: Binding) -> Exam:
        real = binding.values[:: 1 + len(binding.values) // _MOST_JUDGED_ROWS]
        values = np.vstack([real, make_probes(binding.port, real)])
        answers = binding.answers(values)
        judge = Judge.of(answers[: len(real)], bool(binding.trees.classes))
        return cls(values, len(real), answers, judge)

    def missed(self, found: Array) -> Array:
        """The share of answers that differ, among the real rows and among the probes."""
        differ = self.judge.differ(self.answers, found)
        return np.array([differ[: self.real].mean(), differ[self.real :].mean()])


@dataclass(frozen=True)
class Plan:
    binding: Binding
    exam: Exam
    # What `infer_port` must be told to arrive at the binding's port: all formats, and the further
    # columns to leave out.
    formats: dict[str, str]
    left_out: dict[str, str]


def bind(
    trees: Ensemble,
    data: Dataset,
    formats: Mapping[str, str],
    ignore: Mapping[str, str],
    categories: tuple[str, ...] = (),
    exact: bool = True,
) -> Plan:
    """The arguments are those of `infer_port`. With `exact`, unstated formats suit the trees."""
    left_out = {data.find(name, "Name one of them to ignore.") for name in ignore}
    places = find_columns(trees, data, left_out)
    unknown = sorted(set(range(len(data.names))) - left_out - set(places))
    others = {data.names[index]: "the trees do not take it" for index in unknown}
    stated = {data.find(n, "Name one of them in the format.") for n in formats if n != "*"}
    kept = {
        data.names[index]: formats.get("*") or _plain_format(data, index)
        for index in places
        if index not in stated and why_not_an_input(data, index)
    }
    port = infer_port(data, {**kept, **formats}, {**ignore, **others}, categories).port
    features = features_of(trees, port, data, places)
    marks, values = landmarks_of(trees, features), InputRows(port, data).values()
    free = [
        column
        for column, feature in enumerate(features)
        if places[column] not in stated and port.fields[feature.field].categories is None
    ]
    free = free if exact and "*" not in formats else []
    binding = Binding(trees, port, features, marks, values)
    _check_codes(binding)
    exam = Exam.of(binding)
    binding = _fine_enough(binding, free, exam)
    fields = (binding.port.fields[features[column].field] for column in free)
    chosen = {field.name: str(field.format) for field in fields}
    return Plan(binding, exam, {**kept, **chosen, **formats}, others)


def _plain_format(data: Dataset, index: int) -> str:
    """For a column that looks like a row number or a date, but that the trees were given."""
    if isinstance(column := data.column(index), Text) and not holds_numbers(column):
        return CATEGORY
    values = numbers_in(data, index)
    return str(Format.infer(values[~np.isnan(values)]))


def _check_codes(binding: Binding) -> None:
    splits = binding.trees.splits
    by_sets = set(splits["column"][splits["first"] >= 0].tolist())
    for column, feature in enumerate(binding.features):
        if feature.codes is None and column not in by_sets:
            continue
        codes = feature.coded(binding.seen(feature))
        if len(codes) and (np.isnan(codes).all() or (codes % 1 > 0).any()):
            raise FaninError(
                f"Column {binding.port.fields[feature.field].name!r} does not hold the categories "
                "that the trees know. Give the columns as they were trained on them."
            )


def _fine_enough(binding: Binding, free: list[int], exam: Exam) -> Binding:
    """Give the `free` columns that hold fractions more bits, until the answers stay the same."""
    trees, port = binding.trees, binding.port
    own = [(binding.features[column].field, binding.landmarks[column]) for column in free]
    fractional = {i for i, marks in own if len(marks.bounds) and (binding.values[:, i] % 1).any()}
    for finer in _FINER:
        fields: list[Field] = list(port.fields)
        for index, marks in own:
            word = format_for(fields[index].format, marks, finer * (index in fractional))
            fields[index] = replace(fields[index], format=word)
        binding = replace(binding, port=replace(port, fields=tuple(fields)))
        if not fractional:
            break
        found = trees.answers(trees.sums(binding.rounded(exam.values)))
        if exam.missed(found).max() <= ALLOWED:
            break
    return binding
