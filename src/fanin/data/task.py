"""The two tasks. What differs between them in reading, splitting and scoring rows is here."""

from dataclasses import dataclass, replace

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, cell_text
from fanin.data.labels import Label, as_targets, match_classes
from fanin.data.metrics import ClassScores, QuantityScores
from fanin.data.outliers import fences
from fanin.data.rows import Rows, balanced

# One label so many times as far out as the rest would leave them no resolution.
_WILD_LABEL = 5


@dataclass(frozen=True)
class Classification:
    """A target is an index into `classes`, or -1 for a label that is none of them."""

    classes: tuple[Label, ...]
    name = "classify"
    scores = ClassScores
    # How many runs of each stratum are held out of a log.
    runs = 1

    def __str__(self) -> str:
        return f"one of {len(self.classes)} classes"

    def read(self, labels: Dataset) -> Array:
        return match_classes(labels, self.classes)

    def strata(self, target: Array) -> Array:
        return target

    def text(self, target: float) -> str:
        return str(self.classes[int(target)])

    def measure(self, truth: Array, predicted: Array) -> ClassScores:
        return ClassScores.of(len(self.classes), truth, predicted)

    def for_training(self, target: Array, label: str) -> tuple[Array, list[str]]:
        """The targets to learn, and notices."""
        if len(np.unique(target)) < 2:
            raise FaninError(
                f"Column {label!r} has only one class, {self.classes[target[0]]!r}. "
                "Give rows of at least two classes."
            )
        remedy = "If the labels are quantities, use regression (--task regress)."
        limits.check(f"Classes in column {label!r}", len(self.classes), limits.CLASSES, remedy)
        return target, []

    def for_validation(self, rows: Rows, training: Rows) -> Rows:
        """Each class weighs as it does in training."""
        if unknown := np.count_nonzero(rows.target < 0):
            raise FaninError(
                f"{unknown:,} validation rows have labels that training lacks. Remove them, or "
                f"give labels among {listing(self.classes)}."
            )
        total, count = (
            np.bincount(training.target, w, len(self.classes)) for w in (training.weight, None)
        )
        weight = total / np.maximum(count, 1)
        return replace(rows, weight=np.maximum(weight / weight.max(), 1e-6)[rows.target])

    def changes(self, ordered: Array) -> tuple[Array, float]:
        """How much the targets change down each column, and how much they would at random."""
        sizes = np.bincount(ordered[:, 0])
        needless = np.count_nonzero(np.diff(ordered, axis=0), axis=0) - np.count_nonzero(sizes) + 1
        return needless, len(ordered) - float(sizes @ sizes) / len(ordered)


@dataclass(frozen=True)
class Regression:
    """A target is a number. The members mean what they do in `Classification`."""

    classes: tuple[Label, ...] = ()
    name = "regress"
    scores = QuantityScores
    # One run of a drifting quantity would cover too little of its range.
    runs = 4

    def __str__(self) -> str:
        return "a number"

    def read(self, labels: Dataset) -> Array:
        return as_targets(labels)

    def strata(self, target: Array) -> Array:
        return np.zeros(len(target), int)

    def text(self, target: float) -> str:
        return cell_text(target)

    def measure(self, truth: Array, predicted: Array) -> QuantityScores:
        return QuantityScores.of(truth, predicted)

    def for_training(self, target: Array, label: str) -> tuple[Array, list[str]]:
        tame = np.clip(target, *fences(target, _WILD_LABEL))
        wild = np.flatnonzero(tame != target)
        if not 0 < len(wild) <= max(2, len(target) // 1000):
            return target, []
        return tame, [
            f"{len(wild):,} of the labels lie far from all others, such as {target[wild[0]]:g} in "
            f"row {wild[0] + 1:,}. Training and the held-out score take that as "
            f"{tame[wild[0]]:.4g}. If it is a fault, remove the row."
        ]

    def for_validation(self, rows: Rows, training: Rows) -> Rows:
        return rows

    def changes(self, ordered: Array) -> tuple[Array, float]:
        ranks = np.searchsorted(np.sort(ordered[:, 0]), ordered).astype(float)
        # A smooth function of one column changes far less than the edges of a few classes do.
        return (np.diff(ranks, axis=0) ** 2).sum(axis=0), float(ranks.var()) * len(ranks) / 8


type Task = Classification | Regression


@dataclass(frozen=True)
class Several:
    """A target is a line with a column for each output."""

    names: tuple[str, ...]
    tasks: tuple[Task, ...]
    # Whether each class of an output is to weigh the same.
    balance: bool = False
    classes = ()

    def __post_init__(self) -> None:
        limits.check("Labels", len(self.names), limits.OUTPUTS, "Build several designs.")

    @property
    def runs(self) -> int:
        return self.tasks[0].runs

    def read(self, labels: Dataset) -> Array:
        columns = [task.read(labels.select([index])) for index, task in enumerate(self.tasks)]
        return np.column_stack(columns).astype(float)

    def strata(self, target: Array) -> Array:
        return self.tasks[0].strata(self._column(target, 0))

    def for_training(self, target: Array, label: str) -> tuple[Array, list[str]]:
        if np.isin(target, (0, 1)).all() and (target.sum(axis=1) == 1).all():
            raise FaninError(
                f"In each row just one of the labels {listing(self.names)} is on, so they are one "
                "label, one-hot. Give one column that holds the class."
            )
        each = [
            task.for_training(self._column(target, index), name)
            for index, (name, task) in enumerate(zip(self.names, self.tasks, strict=True))
        ]
        notices = [notice for _, own in each for notice in own]
        return np.column_stack([own for own, _ in each]).astype(float), notices

    def for_validation(self, rows: Rows, training: Rows) -> Rows:
        for index, task in enumerate(self.tasks):
            try:
                task.for_validation(self.rows_of(rows, index), self.rows_of(training, index))
            except FaninError as error:
                raise FaninError(f"For {self.names[index]!r}: {error}") from error
        return rows

    def rows_of(self, rows: Rows, index: int) -> Rows:
        """With the targets of one output."""
        target, weight = self._column(rows.target, index), rows.weight
        if self.balance and self.tasks[index].classes and target.min() >= 0:
            weight = balanced(target, weight)
            weight = (weight / weight.mean()).astype(rows.weight.dtype)
        return Rows(rows.words, target, weight)

    def _column(self, target: Array, index: int) -> Array:
        return target[:, index].astype(int if self.tasks[index].classes else float)
