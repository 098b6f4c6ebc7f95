"""How good some predictions are, in the form that report.json stores."""

import math
import sys
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct

from fanin._util.arrays import Array

# Up to this many classes, `mistakes` is the whole confusion matrix but for its diagonal.
MATRIX_CLASSES = 32
_COMMONEST_MISTAKES = 100
# Odd, so that one bin is centred on no error.
_RESIDUAL_BINS = 41
_SCATTER_BINS = 36


class _Scores(Struct, kw_only=True, omit_defaults=True, tag_field="kind"):
    """Every row counts once."""

    rows: int
    independent_rows: int
    # For held-out rows: how they were chosen, and the share of all rows that are copies.
    method: str | None = None
    copies: float | None = None
    # For test rows: each column's values that did not fit its word.
    saturated: dict[str, int] | None = None


class OperatingRates(Struct, kw_only=True):
    """A rate is None where there are no rows to measure it on."""

    false_positive_rate: float | None
    recall: float | None
    negatives: int


class ClassScores(_Scores, kw_only=True, tag="classes"):
    # The headline's name in files and for people, and how it is written.
    key: ClassVar[str] = "accuracy"
    title: ClassVar[str] = "Accuracy"
    style: ClassVar[str] = ".2%"

    accuracy: float
    class_rows: list[int]
    recall: list[float | None]
    # [true class, predicted class, rows], the commonest first.
    mistakes: list[list[int]] | None = None

    @classmethod
    def of(cls, classes: int, truth: Array, predicted: Array) -> Self:
        """A class index of -1 in `truth` is a class that the model lacks."""
        hits, known = truth == predicted, truth >= 0
        rows = np.bincount(truth[known], minlength=classes)
        recall = np.bincount(truth[hits], minlength=classes) / np.maximum(rows, 1)
        cells = _count_pairs(truth[known & ~hits], predicted[known & ~hits], classes)
        cells.sort(key=lambda cell: -cell[2])
        return cls(
            rows=len(truth),
            independent_rows=independent_rows(hits - recall[truth] * known),
            accuracy=float(hits.mean()),
            class_rows=rows.tolist(),
            recall=[r if n else None for r, n in zip(recall.tolist(), rows, strict=True)],
            mistakes=cells if classes <= MATRIX_CLASSES else cells[:_COMMONEST_MISTAKES],
        )

    def __str__(self) -> str:
        return f"{self.accuracy:.2%} accuracy"

    @property
    def headline(self) -> float:
        return self.accuracy

    @property
    def guess(self) -> float:
        """The headline of the best constant answer."""
        return max(self.class_rows) / self.rows

    def standard_error(self, headline: float) -> float:
        """Of a score on these rows, if it is truly `headline`."""
        return math.sqrt(headline * (1 - headline) / self.independent_rows)

    def beats_guessing(self) -> bool:
        """In accuracy or in mean recall: a rare class is worth the accuracy that it costs."""
        found = [(r, n) for r, n in zip(self.recall, self.class_rows, strict=True) if n]
        if len(found) < 2:
            return self.accuracy > 0.5
        recall, sizes = np.array(found).T
        sizes *= self.independent_rows / self.rows
        likely = (recall * sizes + 1) / (sizes + 2)
        error = math.sqrt((likely * (1 - likely) / sizes).sum()) / len(sizes)
        in_recall = _clearly_above(recall.mean(), 1 / len(sizes), error)
        return in_recall or _clearly_above(
            self.accuracy, self.guess, self.standard_error(self.accuracy)
        )

    def operating_rates(self, positive: int) -> OperatingRates:
        """For two classes."""
        rejected = self.recall[1 - positive]
        return OperatingRates(
            false_positive_rate=None if rejected is None else round(1 - rejected, 12),
            recall=self.recall[positive],
            negatives=self.class_rows[1 - positive],
        )


class Residuals(Struct):
    """Equal bins from -reach to reach. The few rows beyond would squeeze the rest into one."""

    reach: float
    counts: list[int]
    beyond: int


class Scatter(Struct):
    """Cells are [bin of the true value, bin of the predicted one, rows]. Both share the bins."""

    low: float
    high: float
    bins: int
    cells: list[list[int]]


class QuantityScores(_Scores, kw_only=True, tag="quantity"):
    key: ClassVar[str] = "r2"
    title: ClassVar[str] = "R²"
    style: ClassVar[str] = ".4f"
    guess: ClassVar[float] = 0.0
    class_rows: ClassVar[list[int]] = []
    recall: ClassVar[list[float | None]] = []

    r2: float
    rmse: float
    mae: float
    residuals: Residuals | None = None
    scatter: Scatter | None = None

    @classmethod
    def of(cls, truth: Array, predicted: Array) -> Self:
        # Scaled first, so that squares of huge values stay finite.
        scale = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0
        errors = predicted / scale - truth / scale
        squared = float(np.mean(errors**2))
        return cls(
            rows=len(truth),
            independent_rows=independent_rows(np.abs(errors)),
            # Shifted, so that rounding gives a constant no variance.
            r2=r_squared(squared, float(np.var(truth / scale - truth[0] / scale))),
            rmse=_unscaled(squared**0.5, scale),
            mae=_unscaled(np.abs(errors).mean(), scale),
            residuals=_residuals(errors, scale),
            scatter=_scatter(truth / scale, predicted / scale, scale),
        )

    def __str__(self) -> str:
        return f"R2 {self.r2:.4f} (RMS error {self.rmse:.4g}, mean error {self.mae:.4g})"

    @property
    def headline(self) -> float:
        return self.r2

    def standard_error(self, headline: float) -> float:
        """Rough, as it takes errors to be normal."""
        return 2 * (1 - headline) / math.sqrt(self.independent_rows)

    def beats_guessing(self) -> bool:
        return _clearly_above(self.r2, 0, 2 / self.independent_rows)


type Scores = ClassScores | QuantityScores


def _clearly_above(score: float, guess: float, error: float) -> bool:
    """By three standard errors and enough to matter, or by half of what is left."""
    room = 1 - guess
    return bool(score - guess > min(max(3 * error, 0.02 * room), 0.5 * room))


def r_squared(squared_error: float, variance: float) -> float:
    return 1 - squared_error / variance if variance else float(squared_error == 0)


def independent_rows(values: Array) -> int:
    """How many independent rows say as much as these, of which neighbours may be alike."""
    start = values[:100_000] - values[:100_000].mean()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(start, 2 * len(start))) ** 2)[: len(start)]
    if covariance[0] <= 1e-20:
        return len(values)
    likeness = covariance[1:] / covariance[0]
    # Only up to the first lag at which chance could explain it.
    clear = np.logical_and.accumulate(likeness > 2 / len(start) ** 0.5)
    return max(round(len(values) / (1 + 2 * float(likeness[clear].sum()))), 1)


def _unscaled(value: float, scale: float) -> float:
    """The difference of two floats can be too large for a float, and JSON has no infinity."""
    return min(float(value) * scale, sys.float_info.max)


def _residuals(errors: Array, scale: float) -> Residuals:
    sizes = np.abs(errors)
    reach = float(np.quantile(sizes, 0.99, method="higher") or sizes.max())
    bins = _bins(errors[sizes <= reach], -reach, reach, _RESIDUAL_BINS)
    counts = np.bincount(bins, minlength=_RESIDUAL_BINS).tolist()
    return Residuals(_unscaled(reach, scale), counts, len(errors) - len(bins))


def _scatter(truth: Array, predicted: Array, scale: float) -> Scatter:
    low, high = float(min(truth.min(), predicted.min())), float(max(truth.max(), predicted.max()))
    across, up = (_bins(values, low, high, _SCATTER_BINS) for values in (truth, predicted))
    return Scatter(
        low * scale, high * scale, _SCATTER_BINS, _count_pairs(across, up, _SCATTER_BINS)
    )


def _bins(values: Array, low: float, high: float, count: int) -> Array:
    if low == high:
        return np.full(len(values), count // 2)
    return np.asarray(np.minimum((values - low) / (high - low) * count, count - 1).astype(int))


def _count_pairs(first: Array, second: Array, size: int) -> list[list[int]]:
    pairs, rows = np.unique(first.astype(np.int64) * size + second, return_counts=True)
    return list(np.column_stack([pairs // size, pairs % size, rows]).tolist())
