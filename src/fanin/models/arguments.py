"""Checking the X, y and weights that estimators are given."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset
from fanin.data.examples import Examples, Streaming
from fanin.data.frames import as_pandas, from_frame, read_frame
from fanin.data.infer import infer_port
from fanin.data.input_rows import InputRows, describe_saturation
from fanin.data.labels import Label
from fanin.data.port import Port
from fanin.data.rows import Rows, balanced
from fanin.data.streams.frame_rows import FrameRows
from fanin.data.streams.recordings import KINDS, Recordings
from fanin.data.streams.windows import check_frame
from fanin.data.task import Classification, Regression, Several, Task

# To words for tables, or to values for a network.
type Encode = Callable[[InputRows], Array]


@dataclass(frozen=True)
class Targets:
    """For each row, a class index or a value, and a weight."""

    name: str
    values: Array
    weight: Array
    task: Task | Several

    @classmethod
    def of_numbers(cls, y: Any, sample_weight: Any) -> Targets:
        values = _one_column(y, dtype=float)
        return cls(_name_of(y), values, _weights(sample_weight, len(values)), Regression())

    @classmethod
    def side_by_side(cls, each: Sequence[Targets], balance: bool = False) -> Targets:
        names = tuple(own.name for own in each)
        if len(set(names)) < len(names):
            raise FaninError(f"y has the columns {listing(names)}. Give each its own name.")
        tasks = tuple(own.task for own in each if not isinstance(own.task, Several))
        values = np.column_stack([own.values for own in each]).astype(float)
        return cls(", ".join(names), values, each[0].weight, Several(names, tasks, balance))

    @classmethod
    def of_classes(cls, y: Any, sample_weight: Any, class_weight: Any) -> tuple[Targets, Array]:
        """Also the distinct labels, in their own type."""
        column = _one_column(y, dtype=None)
        if pd.isna(column).any():
            raise FaninError("y has missing labels. Fill them in, or remove those rows.")
        check_classification_targets(column)
        labels, values = np.unique(column, return_inverse=True)
        weight = _weights(sample_weight, len(column))
        if class_weight == "balanced":
            weight = balanced(values, weight)
        elif class_weight is not None:
            weight = _weights(weight * compute_sample_weight(class_weight, column), len(column))
        return cls(_name_of(y), values, weight, Classification(plain_labels(labels))), labels


def columns_of(y: Any) -> list[pd.Series[Any]]:
    """The named columns of a y that has several. Otherwise none."""
    if (frame := as_pandas(y)) is None:
        frame = pd.DataFrame(cells if (cells := np.asarray(y)).ndim == 2 else None).infer_objects()
    named = [
        c.rename(n if isinstance(n, str) else f"y{i}") for i, (n, c) in enumerate(frame.items())
    ]
    return named if len(named) > 1 else []


def plain_labels(labels: Array) -> tuple[Label, ...]:
    """In types that JSON holds."""
    plain = (name.item() if isinstance(name, np.generic) else name for name in labels)
    return tuple(name if isinstance(name, Label) else str(name) for name in plain)


def training_data(
    X: Any, targets: Targets, formats: Mapping[str, str] | None, groups: Any, encode: Encode
) -> tuple[Examples, tuple[str, ...]]:
    """The rows that have any weight, and the names of all their columns."""
    data, target, weight = as_dataset(X, least_rows=1), targets.values, targets.weight
    codes = None if groups is None else _group_codes(groups)
    check_consistent_length(range(len(data)), target, codes)
    if not weight.all():
        kept = np.flatnonzero(weight)
        data, target, weight = data.take(kept), target[kept], weight[kept]
        codes = None if codes is None else codes[kept]
    reading = infer_port(data, formats)
    target, notices = targets.task.for_training(target, targets.name)
    warn(reading.notices + notices)
    rows = Rows(encode(InputRows(reading.port, data)), target, weight)
    shape = None if reading.ignored else data.image_shape
    return Examples(reading.port, rows, targets.task, targets.name, shape, codes), data.names


def training_frames(
    X: Any,
    targets: Targets,
    formats: Mapping[str, str] | None,
    groups: Any,
    kind: str,
    hop: int | None,
) -> Examples:
    if kind not in KINDS:
        raise FaninError(f"stream must be None or one of {listing(KINDS)}, not {kind!r}.")
    x, codes = _as_array(X), None if groups is None else _group_codes(groups)
    check_consistent_length(x, targets.values, codes)
    kept = np.s_[:] if targets.weight.all() else np.flatnonzero(targets.weight)
    given = Recordings.from_array(x[kept], kind, "X")
    check_frame(shape := given.picture or (int(given.lengths[0]),), hop)
    reading, stream = given.infer(formats or {}, {}), Streaming(shape, hop and int(hop))
    target, notices = targets.task.for_training(targets.values[kept], targets.name)
    frames = FrameRows(reading.port, stream, given)
    warn(notices + [describe_saturation(frames.saturated)] * bool(frames.saturated))
    rows = Rows(frames.words(), target, targets.weight[kept])
    codes = None if codes is None else codes[kept]
    return Examples(reading.port, rows, targets.task, targets.name, groups=codes, stream=stream)


def as_frames(X: Any, port: Port, stream: Streaming) -> FrameRows:
    """A data frame with the channels' names is one recording, with a sample on each line."""
    if port.named and (frame := as_pandas(X)) is not None:
        return FrameRows(port, stream, Recordings(from_frame(frame), np.array([len(frame)]), "X"))
    return FrameRows.from_array(port, stream, _as_array(X))


def _as_array(X: Any) -> Array:
    try:
        return np.asarray(X)
    except ValueError as error:
        raise FaninError(
            "The frames of X differ in their shape. Pad or cut them to one."
        ) from error


def with_validation(examples: Examples, pair: Any) -> Examples:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise FaninError("validation must be a pair (X, y).")
    if examples.stream:
        words = as_frames(pair[0], examples.port, examples.stream).words()
    else:
        words = InputRows(examples.port, as_dataset(pair[0], least_rows=1)).words()
    columns = columns_of(pair[1]) or [pair[1]]
    if len(columns) != len(outputs := examples.outputs()):
        raise FaninError("The y of validation must have the same columns as that of training.")
    by_name = {getattr(column, "name", None): column for column in columns}
    labels = pd.DataFrame(
        {
            own.label: _one_column(by_name.get(own.label, column), dtype=None)
            for own, column in zip(outputs, columns, strict=True)
        }
    )
    check_consistent_length(words, labels)
    rows = Rows(words, examples.task.read(from_frame(labels, "y")), np.ones(len(words)))
    return replace(examples, validation=examples.task.for_validation(rows, examples.rows))


def warn(notices: Iterable[str]) -> None:
    """As from the user's own line, however deep the call."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("fanin."):
        level, frame = level + 1, frame.f_back
    for notice in notices:
        warnings.warn(notice, stacklevel=level)


def as_dataset(X: Any, least_rows: int) -> Dataset:
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU":
        X = pd.DataFrame(X) if any(isinstance(cell, str) for cell in X.flat) else X
    if (table := read_frame(X)) is not None:
        if len(table) < least_rows:
            raise FaninError("X has no rows. Give at least one.")
        return table
    plain = type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim > 1 and X.size
    if not plain:
        X = check_array(X, ensure_all_finite=False, allow_nd=True, ensure_min_samples=least_rows)
    return Dataset.from_array(X)


def _one_column(y: Any, dtype: type | None) -> Array:
    if y is None:
        raise FaninError("fit requires y to be passed, but the target y is None.")
    checked = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return np.asarray(column_or_1d(checked, warn=True))


def _group_codes(groups: Any) -> Array:
    cells = np.asarray(groups)
    if cells.ndim != 1 or pd.isna(cells).any():
        raise FaninError("groups must hold one value for each row, and none may be missing.")
    return np.asarray(pd.factorize(cells)[0])


def _weights(sample_weight: Any, rows: int) -> Array:
    weight = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    weight = weight if weight.ndim else np.full(rows, weight)
    if weight.shape != (rows,):
        raise FaninError(f"sample_weight must have shape ({rows},), not {weight.shape}.")
    if not (np.isfinite(weight).all() and weight.min() >= 0):
        raise FaninError("Weights must be finite, and none may be negative.")
    if not weight.any():
        raise FaninError("Every weight is zero. Give at least one row a weight above zero.")
    return weight


def _name_of(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if name and isinstance(name, str) else "y"
