"""Opening whatever fanin has stored."""

from pathlib import Path
from typing import Any

from fanin.circuit.graph import Dot
from fanin.circuit.model import Classes
from fanin.hardware.families import family_named
from fanin.hardware.lower import lower
from fanin.learning.estimators import estimator_of
from fanin.networks.model import NetworkModel, load_either
from fanin.tables.estimators import TableClassifier, TableRegressor
from fanin.training.estimators import CircuitClassifier, CircuitRegressor
from fanin.training.examples import Fitted


def load(path: str | Path) -> Any:
    """Open a model file, or the one in a design folder, as a fitted estimator."""
    model = load_either(Path(path))
    if isinstance(model, NetworkModel):
        return estimator_of(model)
    classifies = isinstance(model.output, Classes)
    if any(isinstance(node, Dot) for node in model.circuit.nodes):
        estimator = CircuitClassifier() if classifies else CircuitRegressor()
    else:
        estimator = (TableClassifier if classifies else TableRegressor)(family=model.family)
    return estimator.adopt(Fitted(model, lower(model.circuit, family_named(model.family)).area, {}))
