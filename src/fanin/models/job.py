"""The two ends of the main job: examples from the user's files, and a design from the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.codegen.interface import Style
from fanin.data import labels
from fanin.data.dataset import Dataset, as_text
from fanin.data.examples import Examples, tame_targets
from fanin.data.files.labelled import USUAL_NAMES, Labelled, read_labelled
from fanin.data.infer import CATEGORY, Reading, infer_port
from fanin.data.input_rows import InputRows, describe_saturation
from fanin.data.metrics import measure, operating_rates
from fanin.data.numbers import is_missing
from fanin.data.rows import Rows, balanced
from fanin.data.schema import Dialect, Hints
from fanin.data.task import guess_task
from fanin.design.folder import DesignFolder
from fanin.design.publish import write_design
from fanin.models.doubts import find_doubts
from fanin.models.fitted import Fitted


@dataclass(frozen=True)
class Source:
    """The data files, and how to read them."""

    data: Sequence[Path]
    label: str | None = None
    test: Sequence[Path] = ()
    task: str | None = None
    formats: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    balance: bool = False
    group: str | None = None
    validation: Sequence[Path] = ()
    label_by_file: bool = False
    header: bool | None = None
    decimal: str | None = None

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.header, self.decimal)


@dataclass(frozen=True)
class Job:
    examples: Examples
    test: Rows | None
    # Column name to its values in the test rows that did not fit their word.
    saturated: dict[str, int]
    reading: Reading
    description: str
    notices: list[str]

    def write(self, fitted: Fitted, folder: DesignFolder, style: Style) -> dict[str, Any]:
        """Score on the test rows, write the design, and return its report."""
        facts, predict = (
            fitted.facts | {"ignored": self.reading.ignored},
            fitted.model.predict_words,
        )
        if self.test is not None:
            scores = measure(self.examples.classes, self.test.target, predict(self.test.words))
            facts["test"] = scores | {"saturated": self.saturated}
            if point := facts.get("operating_point"):
                positive = (self.examples.classes or ()).index(point["positive"])
                facts["operating_point"] = point | {"test": operating_rates(scores, positive)}
        facts["doubts"] = find_doubts(self.examples, predict, facts, self.test)
        return write_design(fitted.model, folder, self.examples.rows.words, facts, style)


def read_job(source: Source) -> Job:
    """All files are read in full here, so that a bad cell costs no training time."""
    with progress.step(f"Reading {source.data[0]}"):
        train = _read_training(source)
        ignore = dict.fromkeys(source.ignore, "as asked")
        groups = _groups(train, source.group)
        if groups is not None and train.file.groups is None:
            ignore[groups.names[0]] = "it names the groups"
        reading = infer_port(train.inputs, source.formats, ignore, train.file.categories)
        port = replace(reading.port, label_position=train.position, units=train.file.units)
        words, notices = (
            InputRows(port, train.inputs).words(),
            [*train.file.notices, *reading.notices],
        )
        classes, target = _targets(train, words, source.task, notices)
        if source.balance and classes is None:
            raise FaninError("--balance is for classes. Leave it out, or give --task classify.")
        weight = np.ones(len(target))
        rows = Rows(words, target, balanced(target, weight) if source.balance else weight)
        name, shape = train.labels.names[0], train.inputs.image_shape
        codes = None if groups is None else _group_codes(groups)
        examples, test = Examples(port, rows, classes, name, shape, codes), None
        saturated: dict[str, int] = {}
        if source.validation:
            held, _ = _read_later(source.validation, source, train, examples, notices)
            examples = examples.validated_by(held)
        if source.test:
            test, saturated = _read_later(source.test, source, train, examples, notices)
            if classes and (unknown := np.count_nonzero(test.target < 0)):
                unseen = (
                    f"{unknown:,} test rows have labels unseen in training, and count as wrong."
                )
                notices.append(unseen)
    what = "a number" if classes is None else f"one of {len(classes)} classes"
    description = f"{len(rows):,} rows; predicting {name!r} as {what}"
    return Job(examples, test, saturated, reading, description, notices)


def _read_training(source: Source) -> Labelled:
    named = [name for name, word in source.formats.items() if word.lower() == CATEGORY]
    named += [source.label] if source.label else USUAL_NAMES
    hints = Hints(source.dialect, as_written=[*named, *filter(None, [source.group])])
    return read_labelled(source.data, hints, source.label, source.label_by_file)


def _groups(train: Labelled, name: str | None) -> Dataset | None:
    table = train.file.groups or train.inputs
    if name is None:
        return train.file.groups
    return table.select([table.find(name, "Give --group one of these, not the label.")])


def _group_codes(groups: Dataset) -> Array:
    text = as_text(groups.column(0))
    gaps = np.array(list(map(is_missing, text.values)))[text.codes]
    if gaps.any():
        raise groups.refuse(0, gaps, "the group is missing. Fill it in, or remove the row.")
    return text.codes


def _targets(
    train: Labelled, words: Array, task: str | None, notices: list[str]
) -> tuple[tuple[labels.Label, ...] | None, Array]:
    if task is None and (train.by_file or train.labels.names[0] in train.file.categories):
        task = "classify"
    elif task is None:
        task, guessed = guess_task(train.labels, words)
        notices += guessed
    if task == "regress":
        target, wild = tame_targets(labels.as_targets(train.labels))
        notices += wild
        return None, target
    classes, target, odd = labels.as_classes(train.labels)
    notices += odd
    return classes, target


def _read_later(
    paths: Sequence[Path], source: Source, train: Labelled, examples: Examples, notices: list[str]
) -> tuple[Rows, dict[str, int]]:
    """Test or validation rows, and their values that did not fit."""
    port, label = examples.port, examples.label
    as_written = [label, f"x{port.label_position}"] if examples.classes else []
    later = read_labelled(
        paths, Hints(source.dialect, port.schema, as_written), label, train.by_file, train.position
    )
    if examples.classes is None:
        target = labels.as_targets(later.labels)
    else:
        target = labels.match_classes(later.labels, examples.classes)
    encoder = InputRows(port, later.inputs)
    rows = Rows(encoder.words(), target, np.ones(len(target)))
    notices += later.file.notices
    if encoder.saturated:
        notices.append(f"In {later.inputs.source}, {describe_saturation(encoder.saturated)}")
    return rows, encoder.saturated
