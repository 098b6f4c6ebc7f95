"""How good some predictions are, in the form that report.json stores."""

import sys
from typing import Any

import numpy as np

from fanin.arrays import Array
from fanin.circuit.model import Classes, Model

# Up to this many classes, `mistakes` is the whole confusion matrix but for its diagonal.
MATRIX_CLASSES = 32
_COMMONEST_MISTAKES = 100
# Odd, so that one bin is centred on no error.
_RESIDUAL_BINS = 41
_SCATTER_BINS = 36


def measure(model: Model, truth: Array, predicted: Array) -> dict[str, Any]:
    """Every row counts once. A class index of -1 in `truth` is a class that the model lacks."""
    if isinstance(model.output, Classes):
        classes = len(model.output.names)
        rows = np.bincount(truth[truth >= 0], minlength=classes).tolist()
        right = np.bincount(truth[truth == predicted], minlength=classes).tolist()
        return {
            "rows": len(truth),
            "accuracy": sum(right) / len(truth),
            "class_rows": rows,
            "recall": [r / n if n else None for r, n in zip(right, rows, strict=True)],
            "mistakes": _mistakes(truth, predicted, classes),
        }
    # Scaled first, so that squares of huge values stay finite.
    scale = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0
    errors = predicted / scale - truth / scale
    squared, variance = float(np.mean(errors**2)), float(np.var(truth / scale))
    return {
        "rows": len(truth),
        "r2": 1 - squared / variance if variance else float(squared == 0),
        "rmse": _unscaled(squared**0.5, scale),
        "mae": _unscaled(np.abs(errors).mean(), scale),
        "residuals": _residuals(errors, scale),
        "scatter": _scatter(truth / scale, predicted / scale, scale),
    }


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


def headline(metrics: dict[str, Any]) -> float:
    """Accuracy, or R squared."""
    return float(metrics["accuracy"] if "accuracy" in metrics else metrics["r2"])
