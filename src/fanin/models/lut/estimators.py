"""Table networks as scikit-learn estimators."""

from collections.abc import Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.seeds import seed_from
from fanin._util.workers import start_workers
from fanin.data.input_rows import InputRows
from fanin.data.labels import Label
from fanin.models.arguments import (
    Targets,
    columns_of,
    training_data,
    training_frames,
    warn,
    with_validation,
)
from fanin.models.doubts import find_doubts
from fanin.models.estimators import CircuitClassifier, CircuitEstimator, CircuitRegressor
from fanin.models.lut.augmentation.user_teacher import adapt_teacher
from fanin.models.lut.fit import fit
from fanin.models.lut.options import TableOptions


# scikit-learn reads the parameters from the constructor, and has its own repr.
@dataclass(repr=False, eq=False)
class _TableEstimator(CircuitEstimator):
    luts: int | None = None
    _: KW_ONLY
    stream: str | None = None
    hop: int | None = None
    family: str | None = None
    fan_in: int | None = None
    effort: str = "normal"
    formats: Mapping[str, str] | None = None
    augment: bool = False
    teacher: Any = None
    levels: int = 2
    random_state: Any = None
    n_jobs: int | None = -1

    def __sklearn_clone__(self) -> Self:
        """A clone shares the teacher, which would otherwise lose its fit."""
        twin: Self = BaseEstimator.__sklearn_clone__(copy(self).set_params(teacher=None))
        twin.teacher = self.teacher
        return twin

    def _fit(self, X: Any, targets: Targets, groups: Any, validation: Any, **wishes: Any) -> Self:
        wishes |= {"seed": seed_from(self.random_state), "jobs": self.n_jobs, "fan_in": self.fan_in}
        wishes |= {"effort": self.effort, "augment": self.augment, "levels": self.levels}
        options = TableOptions(self.luts, self.family, **wishes)
        if self.stream is not None:
            examples = training_frames(X, targets, self.formats, groups, self.stream, self.hop)
            names: tuple[str, ...] = ()
        elif self.hop is not None:
            raise FaninError('A hop is for a stream. Give stream="signal" too, or leave it out.')
        else:
            with start_workers(options.jobs) as workers:
                encode = partial(InputRows.words, workers=workers)
                examples, names = training_data(X, targets, self.formats, groups, encode)
        if validation is not None:
            examples = with_validation(examples, validation)
        if self.teacher is not None:
            if self.stream or targets.values.ndim > 1:
                raise FaninError("A teacher is for rows with one output. Leave it out.")
            teacher = adapt_teacher(self.teacher, X, examples.port, targets.task.classes or None)
            options = replace(options, teacher=teacher)
        fitted = fit(examples, options)
        fitted.facts.doubts = find_doubts(examples, fitted.model.predict_words, fitted.facts)
        fitted.facts.image_shape = examples.image_shape
        warn(fitted.facts.doubts)
        return self.adopt(fitted, names)


@dataclass(repr=False, eq=False, kw_only=True)
class TableClassifier(_TableEstimator, CircuitClassifier):
    """Look-up tables that vote for classes, trained to fit a LUT budget.

    `predict` runs the integer circuit, so it equals the hardware bit for bit. X may be a data
    frame with numbers, text and gaps; an array of numbers; or (rows, height, width) images.
    A y with several columns gives a design with several outputs.

    Parameters
    ----------
    luts : the most LUTs for the whole design. With None, it grows while that helps.
    stream : "signal" or "image", for a design that takes one sample a clock. X is then
        (frames, samples[, channels]) or (frames, height, width[, channels]).
    hop : for a signal, run without frames, and answer every so many samples.
    family : "xc7" (the default), "xcup", "ecp5", "ice40" or "gowin".
    fan_in : in place of a family, the inputs of a table, for any other target.
    effort : "quick", "normal" or "thorough".
    formats : column name to its word, such as "s16.4", or to "category".
    augment : whether to train on distorted copies of images or signals too.
    teacher : a fitted model or a callable, to label changed copies of the rows for training.
    levels, scores : the defaults of `write_design`. On the iCE40 they count towards the area.
    class_weight : None, "balanced", or a weight for each class.
    false_positive_rate : for two classes, the most negatives to call positive, as a share.
    positive : the label that counts as positive. By default 1, True, or the rarer class.
    random_state : the same seed gives the same model, at any `n_jobs`.
    n_jobs : threads; -1 is every core.

    Attributes
    ----------
    luts_ : the design's area.
    held_out_score_ : accuracy on training rows before they were used, or None with too few rows.
        Of several outputs, it is the mean.
    doubts_ : any reasons not to believe the result. `fit` also gives them as warnings.
    """

    class_weight: Mapping[Any, float] | str | None = None
    false_positive_rate: float | None = None
    positive: Label | None = None
    scores: bool = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, validation: Any = None
    ) -> Self:
        """Rows are held out by `groups`, if given. Or `validation`, a pair (X, y), stands in."""
        labels: Array | list[Array]
        if columns := columns_of(y):
            if self.class_weight not in (None, "balanced"):
                raise FaninError('With several outputs, class_weight can only be "balanced".')
            each = [Targets.of_classes(column, sample_weight, None) for column in columns]
            targets = Targets.side_by_side([own for own, _ in each], bool(self.class_weight))
            labels = [own for _, own in each]
        else:
            targets, labels = Targets.of_classes(y, sample_weight, self.class_weight)
        wishes = {"false_positive_rate": self.false_positive_rate, "positive": self.positive}
        self._fit(X, targets, groups, validation, scores=self.scores, **wishes)
        self.classes_ = labels
        return self


class TableRegressor(_TableEstimator, CircuitRegressor):
    """A sum of look-up tables with power-of-two weights, trained to fit a LUT budget.

    The parameters and attributes are those of `TableClassifier`, without those for classes.
    `held_out_score_` is R squared.
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, validation: Any = None
    ) -> Self:
        each = [Targets.of_numbers(column, sample_weight) for column in columns_of(y)]
        targets = Targets.side_by_side(each) if each else Targets.of_numbers(y, sample_weight)
        return self._fit(X, targets, groups, validation)


TABLE_ESTIMATORS = {"classify": TableClassifier, "regress": TableRegressor}
