"""The two ends of the main job: examples from the user's files, and a design from the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fanin import progress
from fanin.data import labels
from fanin.data.infer import CATEGORY, Reading, infer_port
from fanin.data.read import read_file
from fanin.errors import FaninError
from fanin.hardware.folder import DesignFolder
from fanin.hardware.interface import Style
from fanin.report.metrics import measure
from fanin.report.publish import write_design
from fanin.training.examples import Examples, Fitted
from fanin.training.rows import Rows, balanced


@dataclass(frozen=True)
class Source:
    """The data files, and how to read them."""

    data: Path
    label: str | None = None
    test: Path | None = None
    task: str | None = None
    formats: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    balance: bool = False


@dataclass(frozen=True)
class Job:
    examples: Examples
    test: Rows | None
    reading: Reading
    description: str
    notices: list[str]

    def write(self, fitted: Fitted, folder: DesignFolder, style: Style) -> dict[str, Any]:
        """Score on the test rows, write the design, and return its report."""
        facts = fitted.facts | {"ignored": self.reading.ignored}
        if self.test is not None:
            predicted = fitted.model.predict_words(self.test.words)
            facts["test"] = measure(fitted.model, self.test.target, predicted)
        return write_design(fitted.model, folder, self.examples.rows.words, facts, style)


def read_job(source: Source) -> Job:
    """Both files are read in full here, so that a bad cell costs no training time."""
    with progress.step(f"Reading {source.data}"):
        as_written = [name for name, word in source.formats.items() if word.lower() == CATEGORY]
        train = _read_labelled(source.data, source.label, as_written, source.task)
        reading = infer_port(train.inputs, source.formats, source.ignore)
        port = replace(reading.port, label_position=train.position)
        name, notices, classes = train.labels.names[0], list(reading.notices), None
        if (source.task or labels.guess_task(train.labels)) == "classify":
            classes, target, doubts = labels.as_classes(train.labels)
            notices += doubts
        else:
            target = labels.as_targets(train.labels)
        weight = np.ones(len(target))
        if source.balance and classes is None:
            raise FaninError("--balance is for classes. Leave it out, or give --task classify.")
        if source.balance:
            weight = balanced(target, weight)
        rows = Rows(port.encode(train.inputs), target, weight)
        examples = Examples(port, rows, classes, name, train.inputs.image_shape)
        test = None if source.test is None else _read_test(source.test, examples, notices)
    what = "a number" if classes is None else f"one of {len(classes)} classes"
    description = f"{len(rows):,} rows; predicting {name!r} as {what}"
    return Job(examples, test, reading, description, notices)


def _read_labelled(
    path: Path, label: str | None, as_written: list[str], task: str | None
) -> labels.Labelled:
    if task != "regress":
        as_written = [*as_written, *([label] if label else [*labels.USUAL_NAMES, "y"])]
    return labels.split_label(read_file(path, as_written), label)


def _read_test(path: Path, examples: Examples, notices: list[str]) -> Rows:
    port = examples.port
    file = read_file(path, [*port.category_names, examples.label])
    label: str | None = examples.label
    if file.labels is not None:
        label = None
    elif not file.table.has_header and len(file.table.names) == port.columns + 1:
        label = None if port.label_position is None else file.table.names[port.label_position]
    test = labels.split_label(file, label)
    if examples.classes is None:
        target = labels.as_targets(test.labels)
    else:
        target = labels.match_classes(test.labels, examples.classes)
        if unknown := np.count_nonzero(target < 0):
            notices.append(
                f"{unknown:,} test rows have labels unseen in training, and count as wrong."
            )
    return Rows(port.encode(test.inputs), target, np.ones(len(target)))
