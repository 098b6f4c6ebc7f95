"""How good some predictions are, in the form that report.json stores."""

import sys
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from fanin._util.arrays import Array

# Up to this many classes, `mistakes` is the whole confusion matrix but for its diagonal.
MATRIX_CLASSES = 32
_COMMONEST_MISTAKES = 100
# Odd, so that one bin is centred on no error.
_RESIDUAL_BINS = 41
_SCATTER_BINS = 36


def measure(names: Sized | None, truth: Array, predicted: Array) -> dict[str, Any]:
    """`names` are the classes, or None for a quantity. Every row counts once.

    A class index of -1 in `truth` is a class that the model lacks.
    """
    if names is not None:
        classes, hits = len(names), truth == predicted
        rows = np.bincount(truth[truth >= 0], minlength=classes)
        right = np.bincount(truth[hits], minlength=classes)
        recall = right / np.maximum(rows, 1)
        return {
            "rows": len(truth),
            "independent_rows": independent_rows(hits - recall[truth] * (truth >= 0)),
            "accuracy": float(hits.mean()),
            "class_rows": rows.tolist(),
            "recall": [r if n else None for r, n in zip(recall.tolist(), rows, strict=True)],
            "mistakes": _mistakes(truth, predicted, classes),
        }
    # Scaled first, so that squares of huge values stay finite.
    scale = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0
    errors = predicted / scale - truth / scale
    squared = float(np.mean(errors**2))
    return {
        "rows": len(truth),
        "independent_rows": independent_rows(np.abs(errors)),
        "r2": r_squared(squared, float(np.var(truth / scale))),
        "rmse": _unscaled(squared**0.5, scale),
        "mae": _unscaled(np.abs(errors).mean(), scale),
        "residuals": _residuals(errors, scale),
        "scatter": _scatter(truth / scale, predicted / scale, scale),
    }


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


def _mistakes(truth: Array, predicted: Array, classes: int) -> list[list[int]]:
    """[true class, predicted class, rows], the commonest first."""
    wrong = (truth >= 0) & (truth != predicted)
    cells = _count_pairs(truth[wrong], predicted[wrong], classes)
    cells.sort(key=lambda cell: -cell[2])
    return cells if classes <= MATRIX_CLASSES else cells[:_COMMONEST_MISTAKES]


def _residuals(errors: Array, scale: float) -> dict[str, Any]:
    """Equal bins from -reach to reach. The few rows beyond would squeeze the rest into one."""
    sizes = np.abs(errors)
    reach = float(np.quantile(sizes, 0.99, method="higher") or sizes.max())
    bins = _bins(errors[sizes <= reach], -reach, reach, _RESIDUAL_BINS)
    return {
        "reach": _unscaled(reach, scale),
        "counts": np.bincount(bins, minlength=_RESIDUAL_BINS).tolist(),
        "beyond": len(errors) - len(bins),
    }


def _scatter(truth: Array, predicted: Array, scale: float) -> dict[str, Any]:
    """Cells are [bin of the true value, bin of the predicted one, rows]. Both share the bins."""
    low, high = float(min(truth.min(), predicted.min())), float(max(truth.max(), predicted.max()))
    across, up = (_bins(values, low, high, _SCATTER_BINS) for values in (truth, predicted))
    cells = _count_pairs(across, up, _SCATTER_BINS)
    return {"low": low * scale, "high": high * scale, "bins": _SCATTER_BINS, "cells": cells}


def _bins(values: Array, low: float, high: float, count: int) -> Array:
    if low == high:
        return np.full(len(values), count // 2)
    return np.asarray(np.minimum((values - low) / (high - low) * count, count - 1).astype(int))


def _count_pairs(first: Array, second: Array, size: int) -> list[list[int]]:
    pairs, rows = np.unique(first.astype(np.int64) * size + second, return_counts=True)
    return list(np.column_stack([pairs // size, pairs % size, rows]).tolist())


def headline(metrics: Mapping[str, Any]) -> float:
    """Accuracy, or R squared."""
    return float(metrics["accuracy"] if "accuracy" in metrics else metrics["r2"])


def shown(metrics: Mapping[str, Any]) -> str:
    return f"{metrics['accuracy']:.1%}" if "accuracy" in metrics else f"R2 {metrics['r2']:.3f}"


def standard_error(metrics: Mapping[str, Any]) -> float:
    """Of the headline. For R squared it is rough, as it takes errors to be normal."""
    score = headline(metrics)
    variance = score * (1 - score) if "accuracy" in metrics else 4 * (1 - score) ** 2
    return float((variance / metrics["independent_rows"]) ** 0.5)


def operating_rates(metrics: Mapping[str, Any], positive: int) -> dict[str, Any]:
    """For two classes. A rate is None where there are no rows to measure it on."""
    rejected = metrics["recall"][1 - positive]
    return {
        "false_positive_rate": None if rejected is None else round(1 - rejected, 12),
        "recall": metrics["recall"][positive],
        "negatives": metrics["class_rows"][1 - positive],
    }
