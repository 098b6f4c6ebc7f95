"""A user's own model as a teacher. It sees made-up rows in the form of the training data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin._util.workers import ONE_THREAD
from fanin.data.dataset import cell_text
from fanin.data.frames import as_pandas, frame_like
from fanin.data.labels import Label
from fanin.data.port import Port
from fanin.models.lut.augmentation.teachers import Teacher, in_chunks

_CHUNK_ROWS = 20_000


def adapt_teacher(model: Any, X: Any, port: Port, classes: Sequence[Label] | None) -> Teacher:
    """Use `predict_proba` if the model has it, else `predict`, else call the model itself."""
    gives_chances = classes is not None and hasattr(model, "predict_proba")
    ask = model.predict_proba if gives_chances else getattr(model, "predict", model)
    if not callable(ask):
        raise FaninError(f"teacher must be a fitted model or a callable, not {model!r}.")
    order = getattr(model, "classes_", classes) if gives_chances else classes

    frame = as_pandas(X)

    def label(words: Array) -> Array:
        rows = _like(X if frame is None else frame, port, words)
        answers = np.asarray(ask(rows if frame is None else frame_like(X, rows)))
        if answers.ndim == 2 and answers.shape[1] == 1:
            answers = answers[:, 0]
        shapes = [(len(words),), *([] if order is None else [(len(words), len(order))])]
        if answers.shape not in shapes:
            wanted = " or ".join(map(str, shapes))
            raise FaninError(f"The teacher gave shape {answers.shape}. It must give {wanted}.")
        if classes is None or order is None:
            return _finite(answers)
        if answers.ndim == 1:
            return np.asarray(np.eye(len(classes), dtype=np.float32)[_indices(answers, classes)])
        return _chances(_finite(answers), _indices(order, classes), len(classes))

    # Nothing says that a user's model can be called from two threads.
    return in_chunks(label, _CHUNK_ROWS, ONE_THREAD)


def _like(X: Any, port: Port, words: Array) -> Any:
    """Rows of words as a frame or array like X. A word stands for the middle of its values."""
    frac_bits = np.array([field.format.frac_bits for field in port.fields])
    values = np.ldexp(words[:, : len(frac_bits)] + 0.5 * (frac_bits != 0), -frac_bits)
    for index, flag in port.flags.items():
        values[words[:, flag] == 1, index] = np.nan
    if (
        not isinstance(X, pd.DataFrame)
        and not port.has_categories
        and values.shape[1] == port.columns
    ):
        X = np.asarray(X)
        return values.reshape(-1, *X.shape[1:]).astype(X.dtype)
    original = pd.DataFrame(X)
    # Columns that were left out keep the first row's value.
    frame = original.iloc[np.zeros(len(words), int)].reset_index(drop=True)
    for field, position, column in zip(port.fields, port.positions, values.T, strict=True):
        source, cells = original.iloc[:, position], pd.Series(column)
        if field.categories is not None:
            spelled = {cell_text(value).strip(): value for value in source.dropna().unique()}
            cells = cells.map({index: spelled[name] for index, name in enumerate(field.categories)})
        keeps_type = field.categories is not None or not field.format.frac_bits
        frame.isetitem(position, cells.astype(source.dtype).array if keeps_type else column)
    return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()


def _finite(answers: Array) -> Array:
    if answers.dtype.kind not in "biuf" or not np.isfinite(answers).all():
        raise FaninError("The teacher gave values that are not finite numbers. Check the teacher.")
    return answers.astype(float)


def _indices(labels: Any, classes: Sequence[Label]) -> Array:
    indices = pd.Index(classes).get_indexer(pd.Index(labels))
    if (indices < 0).any():
        raise FaninError(
            f"The teacher knows the label {listing(np.asarray(labels)[indices < 0][:1])}, "
            f"which y lacks. Its labels must be among {listing(classes)}."
        )
    return np.asarray(indices)


def _chances(answers: Array, columns: Array, classes: int) -> Array:
    if answers.min() < 0 or not np.allclose(answers.sum(axis=1), 1, atol=0.01):
        raise FaninError(
            "The teacher's rows do not add up to 1. Return probabilities (apply a softmax to "
            "logits), or one label for each row."
        )
    chances = np.zeros((len(answers), classes), np.float32)
    chances[:, columns] = answers
    return chances
