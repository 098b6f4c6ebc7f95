"""The two ends of the main job: examples from the user's files, and a design from the result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.codegen.interface import Style
from fanin.data import labels
from fanin.data.dataset import Dataset, as_text
from fanin.data.dependence import likely_stream
from fanin.data.examples import Examples
from fanin.data.files.labelled import USUAL_NAMES, Labelled, read_labelled
from fanin.data.guess_task import guess_task
from fanin.data.infer import CATEGORY, Reading, infer_port
from fanin.data.input_rows import InputRows, describe_saturation
from fanin.data.metrics import ClassScores
from fanin.data.not_inputs import only_rises
from fanin.data.numbers import is_missing
from fanin.data.rows import Rows, balanced
from fanin.data.schema import Dialect, Hints
from fanin.data.task import Classification, Regression, Several, Task
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.design.report import Facts, ModelReport
from fanin.models.doubts import find_doubts, lagging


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
    stream: str | None = None
    window: int | None = None
    hop: int | None = None
    # The labels after the first, for a design with several outputs.
    more_labels: Sequence[str] = ()

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.header, self.decimal)


class LaterRows(NamedTuple):
    """Test or validation rows."""

    rows: Rows
    source: str
    saturated: dict[str, int]
    origins: list[Array]


@dataclass(frozen=True)
class Job:
    examples: Examples
    test: Rows | None
    # Column name to its values in the test rows that did not fit their word.
    saturated: dict[str, int]
    reading: Reading
    notices: list[str]
    # For the "data", "validation" and "test" rows: codes that change with the file or the group.
    origins: dict[str, list[Array]] = field(default_factory=dict)
    # With a hop: the windows of the test log, also those that span a change of class.
    every_window: Rows | None = None

    @property
    def description(self) -> str:
        examples = self.examples
        rows = f"frames of {examples.stream}" if examples.stream else "rows"
        what = ", ".join(f"{own.label!r} as {own.task}" for own in examples.outputs())
        return f"{len(examples.rows):,} {rows}; predicting {what}"

    def with_later_rows(self, source: Source, read: Callable[[Sequence[Path]], LaterRows]) -> Job:
        job, task = self, self.examples.task
        for role, paths in (("validation", source.validation), ("test", source.test)):
            if not paths:
                continue
            rows, name, saturated, self.origins[role] = read(paths)
            if saturated:
                self.notices.append(f"In {name}, {describe_saturation(saturated)}")
            if role == "validation":
                held = task.for_validation(rows, self.examples.rows)
                job = replace(job, examples=replace(self.examples, validation=held))
            else:
                job = replace(job, test=rows, saturated=saturated)
                if unseen := np.count_nonzero(task.strata(rows.target) < 0):
                    self.notices.append(
                        f"{unseen:,} test rows have unseen labels, and count as wrong."
                    )
        return job

    def write(self, fitted: Fitted, folder: ModelFolder, style: Style) -> ModelReport:
        """Score on the test rows, write the design, and return its report."""
        facts, predict = fitted.facts, partial(fitted.model.predict_words, jobs=-1)
        facts.ignored, facts.image_shape = self.reading.ignored, self.examples.image_shape
        if self.test is not None:
            self._score(facts, self.test, predict(self.test.words))
        facts.doubts = find_doubts(self.examples, predict, facts, self.test)
        if (every := self.every_window) and facts.test:
            overall = self.examples.only_task.measure(every.target, predict(every.words))
            facts.doubts += lagging(facts.test, overall)
        return folder.hand_over(fitted, style, self.examples.rows.words)

    def _score(self, facts: Facts, test: Rows, answers: Array) -> None:
        task = self.examples.task
        if isinstance(task, Several):
            for index, own in enumerate(facts.outputs or ()):
                truth = task.rows_of(test, index).target
                own.test = task.tasks[index].measure(truth, answers[:, index].astype(truth.dtype))
                own.test.saturated = self.saturated
            return
        facts.test = task.measure(test.target, answers)
        facts.test.saturated = self.saturated
        if (point := facts.operating_point) and isinstance(facts.test, ClassScores):
            point.test = facts.test.operating_rates(task.classes.index(point.positive))


def read_job(source: Source) -> Job:
    """All files are read in full here, so that a bad cell costs no training time."""
    with progress.step(f"Reading {source.data[0]}"):
        train = read_training(source)
        ignore = dict.fromkeys(source.ignore, "as asked")
        groups = _groups(train, source.group)
        if groups is not None and train.file.groups is None:
            ignore[groups.names[0]] = "it names the groups"
        reading = infer_port(
            train.inputs,
            source.formats,
            ignore,
            train.file.categories,
            lambda index: bool(source.stream) and only_rises(train.inputs, train.labels, index),
        )
        port = replace(reading.port, label_position=train.position, units=train.file.units)
        words, name = InputRows(port, train.inputs).words(), ", ".join(train.labels.names)
        notices = [*train.file.notices, *reading.notices]
        named = train.labels.names if train.by_file else train.file.categories
        task, target = read_targets(train.labels, words, source.task, notices, named)
        rows = weighted_rows(words, target, task, source.balance)
        task = replace(task, balance=source.balance) if isinstance(task, Several) else task
        shape = None if reading.ignored else train.inputs.image_shape
        codes = None if groups is None else group_codes(groups)
        examples = Examples(port, rows, task, name, shape, codes)
        job = Job(examples, None, {}, reading, notices, {"data": _origins(train, source.group)})
        job = job.with_later_rows(source, partial(_read_later, source, train, job))
    if not source.stream and (kind := likely_stream(words, train.inputs.image_shape)):
        notices.append(
            f"These rows look like {kind}s. With --stream {kind} the design takes a sample a "
            "clock, and finds a pattern wherever it comes."
        )
    return job


def weighted_rows(words: Array, target: Array, task: Task | Several, balance: bool) -> Rows:
    if balance and not any(own.classes for own in getattr(task, "tasks", [task])):
        raise FaninError("--balance is for classes. Leave it out, or give --task classify.")
    weight = np.ones(len(target))
    return Rows(words, target, balanced(target, weight) if balance and task.classes else weight)


def read_training(source: Source) -> Labelled:
    named = [name for name, word in source.formats.items() if word.lower() == CATEGORY]
    named += [source.label, *source.more_labels] if source.label else USUAL_NAMES
    hints = Hints(source.dialect, as_written=[*named, *filter(None, [source.group])])
    first = read_labelled(source.data, hints, source.label, source.label_by_file)
    return first.with_labels(source.more_labels)


def _groups(train: Labelled, name: str | None) -> Dataset | None:
    table = train.file.groups or train.inputs
    if name is None:
        return train.file.groups
    return table.select([table.find(name, "Give --group one of these, not the label.")])


def group_codes(groups: Dataset) -> Array:
    text = as_text(groups.column(0))
    gaps = np.array(list(map(is_missing, text.values)))[text.codes]
    if gaps.any():
        raise groups.refuse(0, gaps, "the group is missing. Fill it in, or remove the row.")
    return text.codes


def read_targets(
    columns: Dataset,
    words: Array,
    wanted: str | None,
    notices: list[str],
    named: Collection[str] = (),
) -> tuple[Task | Several, Array]:
    """The columns that are `named` are known to hold classes."""
    tasks = tuple(
        _task_of(columns.select([index]), words, wanted, notices, name in named)
        for index, name in enumerate(columns.names)
    )
    task = Several(columns.names, tasks) if len(tasks) > 1 else tasks[0]
    target, changed = task.for_training(task.read(columns), columns.names[0])
    notices += changed
    return task, target


def _task_of(
    column: Dataset, words: Array, wanted: str | None, notices: list[str], named: bool
) -> Task:
    if wanted is None and not named:
        wanted, guessed = guess_task(column, words)
        notices += guessed
    if wanted == Regression.name:
        return Regression()
    classes, odd = labels.classes_in(column)
    notices += odd
    return Classification(classes)


def _read_later(source: Source, train: Labelled, job: Job, paths: Sequence[Path]) -> LaterRows:
    port, task, (label, *more) = job.examples.port, job.examples.task, train.labels.names
    as_written = [own.label for own in job.examples.outputs() if own.task.classes]
    as_written += [f"x{port.label_position}"] * bool(task.classes)
    hints = Hints(source.dialect, port.schema, as_written)
    later = read_labelled(paths, hints, label, train.by_file, train.position).with_labels(more)
    if len(later.labels.names) != len(train.labels.names):
        raise FaninError(f"{later.labels.source} has other labels than training. Save them alike.")
    given, target = InputRows(port, later.inputs), task.read(later.labels)
    rows = Rows(given.words(), target, np.ones(len(target)))
    job.notices.extend(later.file.notices)
    return LaterRows(rows, later.inputs.source, given.saturated, _origins(later, source.group))


def _origins(read: Labelled, group: str | None) -> list[Array]:
    """Test rows need not name their groups."""
    table = read.file.groups or read.inputs
    index = 0 if read.file.groups else group and table.spellings.find(group)
    groups = as_text(table.column(index)) if isinstance(index, int) else None
    return [text.codes for text in (read.inputs.files, groups) if text is not None]
