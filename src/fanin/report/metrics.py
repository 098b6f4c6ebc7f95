"""How good some predictions are, in the form that report.json stores."""

from typing import Any

import numpy as np

from fanin.arrays import Array
from fanin.circuit.model import Classes, Model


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
        }
    # Scaled first, so that squares of huge values stay finite.
    scale = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0
    errors = predicted / scale - truth / scale
    squared, variance = float(np.mean(errors**2)), float(np.var(truth / scale))
    return {
        "rows": len(truth),
        "r2": 1 - squared / variance if variance else float(squared == 0),
        "rmse": scale * squared**0.5,
        "mae": scale * float(np.abs(errors).mean()),
    }


def headline(metrics: dict[str, Any]) -> float:
    """Accuracy, or R squared."""
    return float(metrics["accuracy"] if "accuracy" in metrics else metrics["r2"])
