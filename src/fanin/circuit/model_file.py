"""The model file. docs/reference.md gives the format."""

from pathlib import Path

from msgspec import Struct

from fanin._util.archive import FileKind, Members, as_json, from_json, unpack
from fanin.circuit.graph import Circuit, Framing, Node, Output
from fanin.circuit.model import Classes, Model, Outputs, Quantity
from fanin.data.port import Port


class _Header(Struct):
    label: str
    family: str
    port: Port
    output: Classes | Quantity | Outputs
    outputs: tuple[Output, ...] = ()
    framing: Framing | None = None
    sample_rate: int | None = None


def _build(header: _Header, members: Members) -> Model:
    nodes = from_json(members("circuit"), tuple[Node, ...])
    circuit = Circuit(nodes, header.outputs, header.framing)
    return Model(
        header.port, circuit, header.output, header.label, header.family, header.sample_rate
    )


# Version 2 adds kinds of node. Version 3 adds `outputs`, and lets any node read any other.
# Version 4 adds `framing`, the nodes of streams, and a meaning for each output.
MODEL_FILE = FileKind("fanin-model", 4, _Header, _build)
# Its name in a design folder.
MODEL_NAME = "model.npz"


def model_bytes(model: Model) -> bytes:
    ends = model.circuit.outputs, model.circuit.framing, model.sample_rate
    header = _Header(model.label, model.family, model.port, model.output, *ends)
    return MODEL_FILE.pack(header, {"circuit": as_json(model.circuit.nodes)})


def model_path(path: Path) -> Path:
    """A design folder stands for the model in it."""
    return path / MODEL_NAME if path.is_dir() else path


def load_model(path: Path) -> Model:
    return unpack(model_path(path), "model", MODEL_FILE)
