"""The learning rules and initialisers that the network estimators take, and the loop they share."""

from fanin.learning.initialisers import DeltaPretraining, Uniform
from fanin.learning.loop import DivergenceError, train
from fanin.learning.rules import (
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
from fanin.networks.network import Layer, Network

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
