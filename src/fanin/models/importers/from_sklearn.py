"""Reading scikit-learn's MLPs, alone or behind scalers."""

from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fanin._util.errors import FaninError
from fanin.models.importers.layer_builder import LayerBuilder
from fanin.models.mlp.network import Network

_ACTIVATIONS = {"identity": "linear", "softmax": "linear"}


def steps_of(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [
            s
            for _, step in model.steps
            if step not in (None, "passthrough")
            for s in steps_of(step)
        ]
    # A search stands for the model that it found.
    return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def check_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise FaninError(f"The {type(model).__name__} is not fitted. Fit it first.") from error


def read_sklearn(model: Any) -> Network:
    *scalers, mlp = steps_of(model)
    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise FaninError(
            f"{type(mlp).__name__} cannot be converted. Give an MLPClassifier or MLPRegressor, "
            "alone or behind scalers; a decision tree, a random forest, extra trees or a gradient "
            "booster; or an ONNX file."
        )
    check_fitted(mlp)
    if mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1:
        raise FaninError("A multi-label classifier cannot be converted. Fit one for each label.")
    builder = LayerBuilder(len(mlp.coefs_[0]))
    for scaler in scalers:
        _add_scaler(builder, scaler)
    activations = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    for weights, bias, activation in zip(mlp.coefs_, mlp.intercepts_, activations, strict=True):
        builder.multiply(weights)
        builder.rescale(shift=bias)
        builder.activate(_ACTIVATIONS.get(activation, activation))
    return builder.network()


def _add_scaler(builder: LayerBuilder, scaler: Any) -> None:
    kind = type(scaler)
    if kind is preprocessing.StandardScaler:
        centre, spread = scaler.mean_ if scaler.with_mean else None, scaler.scale_
    elif kind is preprocessing.RobustScaler:
        centre, spread = scaler.center_, scaler.scale_
    elif kind is preprocessing.MaxAbsScaler and not getattr(scaler, "clip", False):
        centre, spread = None, scaler.scale_
    elif kind is preprocessing.MinMaxScaler and not scaler.clip:
        builder.rescale(scaler.scale_, scaler.min_)
        return
    else:
        raise FaninError(
            f"The step {scaler!r} cannot be converted. Use StandardScaler, RobustScaler, or "
            "MinMaxScaler or MaxAbsScaler without clip."
        )
    builder.rescale(shift=0.0 if centre is None else -centre)
    builder.rescale(scale=1.0 if spread is None else 1 / np.asarray(spread, float))
