"""Table networks as scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fanin.arrays import Array
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import load_model, model_bytes
from fanin.data.dataset import Dataset
from fanin.data.frames import from_frame
from fanin.data.infer import infer_port
from fanin.data.labels import Label
from fanin.errors import FaninError
from fanin.files import write_files
from fanin.hardware.families import family_named
from fanin.hardware.folder import DesignFolder
from fanin.hardware.interface import Style
from fanin.hardware.lower import lower
from fanin.report.metrics import headline
from fanin.report.publish import export_c, write_design
from fanin.tables.fit import Examples, fit
from fanin.tables.material.rows import Rows, balanced
from fanin.tables.material.user_teacher import adapt_teacher
from fanin.tables.options import Options
from fanin.workers import start_workers


class _TableEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        luts: int | None = None,
        *,
        family: str | None = None,
        fan_in: int | None = None,
        effort: str = "normal",
        formats: Mapping[str, str] | None = None,
        augment: bool = False,
        teacher: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.luts = luts
        self.family = family
        self.fan_in = fan_in
        self.effort = effort
        self.formats = formats
        self.augment = augment
        self.teacher = teacher
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_clone__(self) -> Self:
        """A clone shares the teacher, which would otherwise lose its fit."""
        twin: Self = BaseEstimator.__sklearn_clone__(copy(self).set_params(teacher=None))
        twin.teacher = self.teacher
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def save(self, path: str | Path) -> None:
        """Write the model file that `fanin.load` and `fanin predict` read."""
        check_is_fitted(self)
        write_files({Path(path): model_bytes(self.model_)})

    def write_design(self, folder: str | Path, X: Any = None, **style: Any) -> dict[str, Any]:
        """Write what `fanin build` writes, and return the report. `fanin.verify` checks it.

        Some rows of `X`, if it is given, go into the testbench. The keywords are those of the
        command: `name`, `levels`, `scores`, `axi` and `axi_width`.
        """
        check_is_fitted(self)
        port = self.model_.port
        real = np.zeros((0, len(port.formats)), int) if X is None else port.encode(self._data(X))
        design = DesignFolder(Path(folder))
        return write_design(self.model_, design, real, self._facts, Style(**style))

    def write_c(self, path: str | Path, name: str = "fanin") -> None:
        """Write the model as one C99 file. `name` starts every symbol in it."""
        check_is_fitted(self)
        export_c(self.model_, Path(path), name)

    def _fit(
        self,
        X: Any,
        y: Any,
        target: Array,
        weight: Array,
        classes: tuple[Label, ...] | None,
        **wishes: Any,
    ) -> Self:
        seed = self.random_state
        if not isinstance(seed, Integral) or int(seed) < 0:
            seed = check_random_state(seed).randint(2**31)
        wishes |= {"seed": int(seed), "jobs": self.n_jobs, "fan_in": self.fan_in}
        options = Options(self.luts, self.family, self.effort, self.augment, **wishes)
        data = _dataset(X, least_rows=1)
        check_consistent_length(range(len(data)), target)
        if not weight.all():
            kept = np.flatnonzero(weight)
            data, target, weight = data.take(kept), target[kept], weight[kept]
        reading = infer_port(data, self.formats)
        for notice in reading.notices:
            warnings.warn(notice, stacklevel=3)
        with start_workers(options.jobs) as workers:
            rows = Rows(reading.port.encode(data, workers), target, weight)
        if self.teacher is not None:
            options = replace(
                options, teacher=adapt_teacher(self.teacher, X, reading.port, classes)
            )
        label = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else "y"
        fitted = fit(Examples(reading.port, rows, classes, label, data.image_shape), options)
        self._adopt(fitted.model, fitted.facts, fitted.luts, data.names)
        return self

    def _adopt(
        self, model: Model, facts: dict[str, Any], luts: int, names: tuple[str, ...]
    ) -> None:
        self.model_, self._facts, self.luts_ = model, facts, luts
        self.held_out_score_ = headline(facts["held_out"]) if facts.get("held_out") else None
        self.n_features_in_ = model.port.columns
        self.__dict__.pop("feature_names_in_", None)
        if model.port.named and len(names) == self.n_features_in_:
            self.feature_names_in_ = np.array(names, object)

    def _data(self, X: Any) -> Dataset:
        check_is_fitted(self)
        data = _dataset(X, least_rows=0)
        if not data.has_header and len(data.names) != self.n_features_in_:
            raise FaninError(
                f"X has {len(data.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return data


class TableClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    """Look-up tables that vote for classes, trained to fit a LUT budget.

    `predict` runs the integer circuit, so it equals the hardware bit for bit. X may be a data
    frame with numbers, text and gaps; an array of numbers; or (rows, height, width) images.

    Parameters
    ----------
    luts : the most LUTs for the whole design. With None, it grows while that helps.
    family : "xc7" (the default), "ecp5" or "ice40".
    fan_in : in place of a family, the inputs of a table, for any other target.
    effort : "quick", "normal" or "thorough".
    formats : column name to its word, such as "s16.4", or to "category".
    augment : whether to train on distorted copies of images too.
    teacher : a fitted model or a callable, to label changed copies of the rows for training.
    class_weight : None, "balanced", or a weight for each class.
    false_positive_rate : for two classes, the most negatives to call positive, as a share.
    positive : the label that counts as positive. By default, the second of `classes_`.
    random_state : the same seed gives the same model, at any `n_jobs`.
    n_jobs : threads; -1 is every core.

    Attributes
    ----------
    luts_ : the design's area.
    held_out_score_ : accuracy on training rows before they were used, or None with too few rows.
    """

    def __init__(
        self,
        luts: int | None = None,
        *,
        family: str | None = None,
        fan_in: int | None = None,
        effort: str = "normal",
        formats: Mapping[str, str] | None = None,
        augment: bool = False,
        teacher: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        false_positive_rate: float | None = None,
        positive: Label | None = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            luts,
            family=family,
            fan_in=fan_in,
            effort=effort,
            formats=formats,
            augment=augment,
            teacher=teacher,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight
        self.false_positive_rate = false_positive_rate
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = _one_column(y, dtype=None)
        if pd.isna(labels).any():
            raise FaninError("y has missing labels. Fill them in, or remove those rows.")
        check_classification_targets(labels)
        classes, target = np.unique(labels, return_inverse=True)
        weight = _weights(sample_weight, len(labels))
        if self.class_weight == "balanced":
            weight = balanced(target, weight)
        elif self.class_weight is not None:
            weight = _weights(
                weight * compute_sample_weight(self.class_weight, labels), len(labels)
            )
        plain = (name.item() if isinstance(name, np.generic) else name for name in classes)
        names = tuple(name if isinstance(name, Label) else str(name) for name in plain)
        rate = self.false_positive_rate
        self._fit(X, y, target, weight, names, false_positive_rate=rate, positive=self.positive)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> Array:
        """A tie goes to the first class in `classes_`."""
        data = self._data(X)
        return np.asarray(self.classes_[self.model_.predict(data, self.n_jobs)])

    def decision_function(self, X: Any) -> Array:
        """The hardware's (rows, classes) sums. With two classes, the second's lead."""
        sums = self._sums(X)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    def predict_proba(self, X: Any) -> Array:
        """A softmax of the sums, with its temperature set on held-out rows."""
        sums = self._sums(X)
        assert isinstance(self.model_.output, Classes)
        return np.asarray(softmax(self.model_.output.temperature * sums, axis=1))

    def _sums(self, X: Any) -> Array:
        data = self._data(X)
        return self.model_.sums(data, self.n_jobs).astype(float)


class TableRegressor(RegressorMixin, _TableEstimator):  # type: ignore[misc]
    """A sum of look-up tables with power-of-two weights, trained to fit a LUT budget.

    The parameters and attributes are those of `TableClassifier`, without those for classes.
    `held_out_score_` is R squared.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        target = _one_column(y, dtype=float)
        return self._fit(X, y, target, _weights(sample_weight, len(target)), None)

    def predict(self, X: Any) -> Array:
        data = self._data(X)
        return self.model_.predict(data, self.n_jobs)


def load(path: str | Path) -> TableClassifier | TableRegressor:
    """Open a model file, or the one in a design folder, as a fitted estimator."""
    model = load_model(Path(path))
    estimator: TableClassifier | TableRegressor = TableRegressor(family=model.family)
    if isinstance(model.output, Classes):
        estimator = TableClassifier(family=model.family)
        estimator.classes_ = np.array(model.output.names)
    luts = lower(model.circuit, family_named(model.family)).area
    estimator._adopt(model, {}, luts, tuple(field.name for field in model.port.fields))
    return estimator


def _dataset(X: Any, least_rows: int) -> Dataset:
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU":
        X = pd.DataFrame(X) if any(isinstance(cell, str) for cell in X.flat) else X
    if isinstance(X, pd.DataFrame):
        if len(X) < least_rows:
            raise FaninError("X has no rows. Give at least one.")
        return from_frame(X)
    plain = type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim > 1 and X.size
    if not plain:
        X = check_array(X, ensure_all_finite=False, allow_nd=True, ensure_min_samples=least_rows)
    return Dataset.from_array(X)


def _one_column(y: Any, dtype: type | None) -> Array:
    if y is None:
        raise FaninError("fit requires y to be passed, but the target y is None.")
    checked = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return np.asarray(column_or_1d(checked, warn=True))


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
