"""What all estimators share, and the estimators that run a Circuit."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.files import write_files
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import model_bytes
from fanin.codegen.interface import Style
from fanin.data.dataset import Dataset
from fanin.data.input_rows import InputRows, describe_saturation
from fanin.data.streams.frame_rows import FrameRows
from fanin.design.c_file import export_c
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.design.summary import describe_excess
from fanin.models.arguments import as_dataset, as_frames, warn


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Takes data frames with numbers, text and gaps; arrays of numbers; and images."""

    model_: Any
    classes_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def _take(self, model: Any, names: Sequence[str]) -> Self:
        port, self.model_ = model.port, model
        names = names or [field.name for field in port.fields]
        self.n_features_in_ = port.columns
        self.__dict__.pop("feature_names_in_", None)
        if port.named and len(names) == port.columns:
            self.feature_names_in_ = np.array(names, object)
        if classes := model.output.task.classes:
            self.classes_ = np.array(classes)
        return self

    def _data(self, X: Any, least_rows: int = 0) -> Dataset:
        check_is_fitted(self)
        data = as_dataset(X, least_rows)
        if not data.has_header and len(data.names) != self.n_features_in_:
            raise FaninError(
                f"X has {len(data.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return data

    def _rows(self, X: Any, keep_going: bool) -> InputRows | FrameRows:
        data, advice = self._data(X), "To answer the other rows, use predict(keep_going=True)."
        return InputRows(self.model_.port, data, keep_going, advice)

    def _run(self, X: Any, compute: Callable[[Any], Array], keep_going: bool = False) -> Array:
        """What `compute` gives for X. With `keep_going`, rows that have no answer are masked."""
        result = compute(rows := self._rows(X, keep_going))
        if rows.saturated:
            warn([describe_saturation(rows.saturated)])
        if keep_going:
            result = np.ma.masked_array(result)
            result[rows.unanswerable] = np.ma.masked
        return result


class CircuitEstimator(Estimator):
    """An integer circuit, which equals its hardware bit for bit."""

    model_: Model
    n_jobs: int | None = -1

    def fit(self, X: Any, y: Any) -> Self:
        raise FaninError("A circuit does not learn. Fit the network that it came from.")

    def _rows(self, X: Any, keep_going: bool) -> InputRows | FrameRows:
        check_is_fitted(self)
        if stream := self.model_.stream:
            return as_frames(X, self.model_.port, stream)
        return super()._rows(X, keep_going)

    def save(self, path: str | Path) -> None:
        """Write the model file that `fanin.load` and `fanin predict` read."""
        check_is_fitted(self)
        write_files({Path(path): model_bytes(self.model_)})

    def write_design(self, folder: str | Path, X: Any = None, **style: Any) -> dict[str, Any]:
        """Write what `fanin build` writes, and return the report. `fanin.verify` checks it.

        Give `X` only if some of its rows may go into the testbench. The keywords are those of the
        command: `name`, `levels`, `scores`, `axi`, `axi_width` and `vhdl`.
        """
        check_is_fitted(self)
        planned = {
            k: v for k, v in self.get_params(deep=False).items() if k in ("levels", "scores")
        }
        style = {"keep_rows": True, **planned, **style}
        real = None if X is None else self._run(X, lambda rows: rows.words())
        report = ModelFolder(Path(folder)).hand_over(self._fitted, Style(**style), real)
        if report.over_budget and report.facts.budget:
            warn([describe_excess(report.luts, report.facts.budget)])
        return dict(json.loads(json.dumps(report.to_json())))

    def write_c(self, path: str | Path, name: str = "fanin") -> None:
        """Write the model as one C99 file. `name` starts every symbol in it."""
        check_is_fitted(self)
        export_c(self.model_, Path(path), name)

    @property
    def luts_(self) -> int:
        check_is_fitted(self)
        return self._fitted.pipeline.area

    def adopt(self, fitted: Fitted, names: Sequence[str] = ()) -> Self:
        """Become `fitted`. `names` are those of all columns, even any that it leaves out."""
        self._fitted, self.doubts_ = fitted, list(fitted.facts.doubts or ())
        each = [fitted.facts.held_out, *(own.held_out for own in fitted.facts.outputs or ())]
        scores = [own.headline for own in each if own]
        self.held_out_score_ = fmean(scores) if scores else None
        classes = [np.array(part.task.classes) for part in fitted.model.output.parts]
        if len(classes) > 1 and any(map(len, classes)):
            self.classes_ = classes
        return self._take(fitted.model, names)

    def _answers(self, rows: InputRows | FrameRows) -> Array:
        """Values, and the labels of classes."""
        answers, output = self.model_.predict(rows, self.n_jobs), self.model_.output
        if not any(part.task.classes for part in output.parts):
            return answers
        if answers.ndim == 1:
            return np.asarray(self.classes_[answers])
        columns = [
            labels[own.astype(int)] if len(labels) else own
            for labels, own in zip(self.classes_, answers.T, strict=True)
        ]
        alike = len({column.dtype.kind for column in columns}) == 1
        return np.column_stack(columns if alike else [own.astype(object) for own in columns])


class CircuitClassifier(ClassifierMixin, CircuitEstimator):  # type: ignore[misc]
    def predict(self, X: Any, keep_going: bool = False) -> Array:
        """A tie goes to the first class in `classes_`.

        With `keep_going`, a row with an unseen category or gap is masked instead of refused.
        """
        return self._run(X, self._answers, keep_going)

    def decision_function(self, X: Any) -> Array | list[Array]:
        """The hardware's (rows, classes) sums; with two classes, the second's lead.

        Like `predict_proba`, it gives a list if there are several outputs.
        """
        each = [s[:, 1] - s[:, 0] if s.shape[1] == 2 else s for _, s in self._sums(X)]
        return each if len(each) > 1 else each[0]

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """A softmax of the sums, at the temperature that the model holds."""
        each = [softmax(part.temperature * sums, axis=1) for part, sums in self._sums(X)]
        return each if len(each) > 1 else np.asarray(each[0])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows in which every output is right."""
        if (answers := self.predict(X)).ndim == 1:
            return float(accuracy_score(y, answers, sample_weight=sample_weight))
        if np.shape(y) != answers.shape:
            raise FaninError(f"y must have a column for each output: the shape {answers.shape}.")
        return float(np.average((answers == np.asarray(y)).all(axis=1), weights=sample_weight))

    def _sums(self, X: Any) -> list[tuple[Classes, Array]]:
        sums = self._run(X, lambda rows: self.model_.sums(rows, self.n_jobs)).astype(float)
        parts = [part for part in self.model_.output.parts if isinstance(part, Classes)]
        ends = np.cumsum([len(part.names) for part in parts])
        return list(zip(parts, np.split(sums, ends[:-1], axis=1), strict=True))


class CircuitRegressor(RegressorMixin, CircuitEstimator):  # type: ignore[misc]
    def predict(self, X: Any, keep_going: bool = False) -> Array:
        return self._run(X, self._answers, keep_going)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared; of several outputs, the mean."""
        if hasattr(self, "classes_"):
            raise FaninError("Its outputs are numbers and classes. Score each column of predict.")
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))


CIRCUIT_ESTIMATORS = {"classify": CircuitClassifier, "regress": CircuitRegressor}
