"""Opening whatever fanin has stored."""

from pathlib import Path
from typing import Any

from fanin._util.archive import FileKind, unpack
from fanin.chip.record import WEIGHTS_FILE
from fanin.circuit.graph import Dot
from fanin.circuit.model import Classes, Model
from fanin.circuit.model_file import MODEL_FILE, model_path
from fanin.memory.diluted import MEMORY_FILE
from fanin.memory.hopfield import HOPFIELD_FILE
from fanin.models.mlp.model import NETWORK_FILE, NetworkModel


def load(path: str | Path) -> Any:
    """Open a model or a design folder as a fitted estimator; or a memory, or a chip's weights."""
    kinds: list[FileKind[Any]] = [
        MODEL_FILE,
        NETWORK_FILE,
        WEIGHTS_FILE,
        MEMORY_FILE,
        HOPFIELD_FILE,
    ]
    stored = unpack(model_path(Path(path)), "model", *kinds)
    return _estimator(stored, Path(path)) if isinstance(stored, Model | NetworkModel) else stored


def _estimator(model: Model | NetworkModel, path: Path) -> Any:
    # scikit-learn takes a second to import, and only estimators need it.
    from fanin.design.publish import stored_facts
    from fanin.models.estimators import CircuitClassifier, CircuitRegressor
    from fanin.models.fitted import Fitted
    from fanin.models.lut.estimators import TableClassifier, TableRegressor
    from fanin.models.mlp.estimators import estimator_of

    if isinstance(model, NetworkModel):
        return estimator_of(model)
    classifies = isinstance(model.output, Classes)
    if any(isinstance(node, Dot) for node in model.circuit.nodes):
        estimator = CircuitClassifier() if classifies else CircuitRegressor()
    else:
        estimator = (TableClassifier if classifies else TableRegressor)(family=model.family)
    return estimator.adopt(Fitted(model, stored_facts(path)))
