"""The learning rules and initialisers that the network estimators take, and the loop they share."""

from fanin.models.mlp.learning.initialisers import DeltaPretraining, Uniform
from fanin.models.mlp.learning.loop import DivergenceError, train
from fanin.models.mlp.learning.rules import (
    GGBP,
    LGBP,
    WPLGBP,
    Backprop,
    Delta,
    Perceptron,
    Pocket,
    Precision,
    QuickProp,
    WeightPerturbation,
)
from fanin.models.mlp.network import Layer, Network

__all__ = [
    "GGBP",
    "LGBP",
    "WPLGBP",
    "Backprop",
    "Delta",
    "DeltaPretraining",
    "DivergenceError",
    "Layer",
    "Network",
    "Perceptron",
    "Pocket",
    "Precision",
    "QuickProp",
    "Uniform",
    "WeightPerturbation",
    "train",
]
