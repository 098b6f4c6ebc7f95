"""Opening whatever fanin has stored."""

from pathlib import Path
from typing import Any

from fanin._util.archive import FileKind, unpack
from fanin.chip.record import WEIGHTS_FILE
from fanin.circuit.graph import Dot
from fanin.circuit.model import Model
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
    from fanin.design.fitted import Fitted
    from fanin.design.model_folder import stored_facts, stored_registers
    from fanin.models.estimators import CIRCUIT_ESTIMATORS
    from fanin.models.lut.estimators import TABLE_ESTIMATORS
    from fanin.models.mlp.estimators import estimator_of

    if isinstance(model, NetworkModel):
        return estimator_of(model)
    if stream := model.stream:
        kind = TABLE_ESTIMATORS[model.output.task.name]
        estimator = kind(stream=stream.kind, hop=stream.hop, family=model.family)
    elif any(isinstance(node, Dot) for node in model.circuit.nodes):
        estimator = CIRCUIT_ESTIMATORS[model.output.task.name]()
    else:
        estimator = TABLE_ESTIMATORS[model.output.task.name](family=model.family)
    return estimator.adopt(Fitted(model, stored_facts(path), stored_registers(path)))
