"""Finding the trees in a file or in a fitted model."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from fanin._util import limits
from fanin._util.errors import FaninError
from fanin.models.arguments import plain_labels
from fanin.models.importers import file_kinds
from fanin.models.importers.from_sklearn import check_fitted, steps_of
from fanin.models.importers.trees.ensemble import Ensemble, refusal
from fanin.models.importers.trees.from_lightgbm import read_lightgbm, read_lightgbm_object
from fanin.models.importers.trees.from_sklearn import SKLEARN_TREES, read_sklearn_trees
from fanin.models.importers.trees.from_xgboost import read_xgboost, read_xgboost_object

_FILES = {file_kinds.XGBOOST: read_xgboost, file_kinds.LIGHTGBM: read_lightgbm}
_OBJECTS = {"xgboost": read_xgboost_object, "lightgbm": read_lightgbm_object}
_MALFORMED = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError)


def read_trees(model: Any, task: str | None = None) -> Ensemble | None:
    """None if `model` is, or is the path of, something else."""
    trees = _in_file(Path(model)) if isinstance(model, str | PathLike) else _in_object(model)
    if trees and task not in (None, trees.task):
        raise FaninError(f"The trees {trees.task}, and cannot {task}. Leave out the task.")
    return trees


def _in_file(path: Path) -> Ensemble | None:
    if (kind := file_kinds.kind_of(path)) not in _FILES:
        return None
    limits.check(f"Bytes in {path}", path.stat().st_size, limits.MODEL_BYTES, "Use fewer trees.")
    return _guarded(_FILES[kind], path.read_bytes(), f"{path} is {kind}, but it")


def _in_object(model: Any) -> Ensemble | None:
    *before, last = steps_of(model) or [None]
    libraries = (kind.__module__.partition(".")[0] for kind in type(last).__mro__)
    read = next((_OBJECTS[name] for name in libraries if name in _OBJECTS), None)
    if not (read or isinstance(last, SKLEARN_TREES)):
        return None
    name = type(last).__name__
    if before:
        raise refusal(
            f"The step {type(before[0]).__name__} before the trees",
            "Trees need no scaling, so fit them on the columns as the hardware gets them. Or give "
            "the last step alone, with rows that have been through the others",
        )
    if isinstance(last, BaseEstimator):
        check_fitted(last)
    trees = _guarded(read or read_sklearn_trees, last, f"The {name}")
    if not isinstance(last, BaseEstimator):
        return trees
    if is_classifier(last) != bool(trees.classes):
        raise refusal(f"{name} with this objective", "Fit it with its usual one")
    return (
        replace(trees, classes=plain_labels(np.asarray(last.classes_))) if trees.classes else trees
    )


def _guarded(read: Callable[[Any], Ensemble], source: Any, subject: str) -> Ensemble:
    try:
        # What is not finite is refused where it matters.
        with np.errstate(all="ignore"):
            return read(source)
    except FaninError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FaninError(f"{subject} cannot be read ({cause[:200]}). Save it again.") from error
