"""The rows to tune on, and the outputs that the chip should give for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.frames import as_pandas, from_frame
from fanin.data.metrics import r_squared

# Values outside 0..1 are brought into this part of it, where a logistic unit still responds.
_LOW, _HIGH = 0.1, 0.9


@dataclass(frozen=True)
class TuningTargets:
    x: Array
    # (rows, outputs).
    targets: Array
    # In sorted order; or None for regression, where a value is offset + scale * output.
    classes: Array | None
    offset: Array
    scale: Array
    # Of the columns, if they came with names.
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Any, y: Any, shape: tuple[int, ...], kind: str | None) -> TuningTargets:
        x, y, outputs = checked_rows(X, shape[0]), np.asarray(y), shape[-1]
        table = None if (frame := as_pandas(X)) is None else from_frame(frame)
        names = table.names if table is not None and table.has_header else ()
        if kind not in (None, "classify", "regress"):
            raise FaninError(f"task must be 'classify' or 'regress', not {kind!r}.")
        if y.ndim not in (1, 2) or len(y) != len(x) or not len(x):
            raise FaninError(
                f"X has {len(x):,} rows and y has shape {y.shape}. Give a label a row."
            )
        y = y.reshape(len(x), -1)
        numbers = y.dtype.kind in "biuf"
        if not (np.isfinite(y).all() if numbers else all(v == v and v is not None for v in y.flat)):
            raise FaninError(
                "y has missing or infinite labels. Correct them, or remove those rows."
            )
        classes = np.unique(y)
        if kind is None:
            many = len(classes) > 2 and outputs == 1
            kind = "regress" if numbers and (y.shape[1] > 1 or many) else "classify"
        if kind == "regress":
            if not numbers or y.shape[1] != outputs:
                raise FaninError(f"The device has {outputs} outputs. Give so many numbers a row.")
            low, high = y.min(axis=0).astype(float), y.max(axis=0).astype(float)
            inside = (low >= 0) & (high <= 1)
            scale = np.where(inside | (high == low), 1.0, (high - low) / (_HIGH - _LOW))
            offset = np.where(inside, 0.0, low - _LOW * scale)
            return cls(x, (y - offset) / scale, None, offset, scale, names)
        if y.shape[1] > 1 or len(classes) != max(outputs, 2):
            raise FaninError(
                f"The labels have {len(classes):,} classes and the device has {outputs} outputs. "
                "Give one output for each class, or one in all for two classes or a number."
            )
        targets = (y == classes)[:, -outputs:].astype(float)
        return cls(x, targets, classes, np.zeros(outputs), np.ones(outputs), names)

    @cached_property
    def variance(self) -> float:
        return float(self.targets.var(axis=0).mean())

    def answers(self, outputs: Array) -> Array:
        """The labels or values that (rows, outputs) stand for."""
        if self.classes is not None:
            return np.asarray(self.classes[_picked(outputs)])
        values = self.offset + self.scale * outputs
        return np.asarray(values[:, 0] if values.shape[1] == 1 else values)

    def score(self, outputs: Array, rows: Array | slice) -> float:
        """Accuracy, or R squared, of outputs for these rows."""
        if self.classes is not None:
            return float(np.mean(_picked(outputs) == _picked(self.targets[rows])))
        return r_squared(self.loss(outputs, rows), self.variance)

    def loss(self, outputs: Array, rows: Array | slice) -> float:
        return float(np.mean((outputs - self.targets[rows]) ** 2))


def checked_rows(X: Any, inputs: int, names: Sequence[str] = ()) -> Array:
    """With `names`, those columns of a data frame."""
    if (frame := as_pandas(X)) is not None:
        table = from_frame(frame)
        remedy = "The chip was tuned with it: add the column, or correct its name."
        by_name = names and table.has_header
        X = frame.iloc[:, [table.find(name, remedy) for name in names]] if by_name else frame
    try:
        x = np.ascontiguousarray(X, float)
    except (TypeError, ValueError) as error:
        raise FaninError(f"X must hold only numbers ({error}). Encode the others.") from error
    if x.ndim < 2 or np.prod(x.shape[1:]) != inputs:
        raise FaninError(f"The device has {inputs} inputs, and X has shape {x.shape}. Match them.")
    if not np.isfinite(x).all():
        raise FaninError(
            "X has missing or infinite values, which a chip cannot take. Fill them in."
        )
    return x.reshape(len(x), inputs)


def _picked(outputs: Array) -> Array:
    return np.asarray(outputs.argmax(axis=1) if outputs.shape[1] > 1 else 1 * (outputs[:, 0] > 0.5))
