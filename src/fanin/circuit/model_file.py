"""The model file. docs/reference.md gives the format."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fanin.archive import FileKind, Members, as_json, checked, from_json, tagged, unpack, untagged
from fanin.circuit.graph import Circuit, Node
from fanin.circuit.model import Classes, Model, Quantity
from fanin.data.port import Port


def _build(header: dict[str, Any], members: Members) -> Model:
    return Model(
        port=checked(Port, header["port"]),
        circuit=Circuit(tuple(untagged(Node, node) for node in from_json(members("circuit")))),
        output=untagged(Classes | Quantity, header["output"]),
        label=checked(str, header["label"]),
        family=checked(str, header["family"]),
    )


# Version 2 adds kinds of node, and changes nothing else.
MODEL_FILE = FileKind("fanin-model", 2, _build)


def model_bytes(model: Model) -> bytes:
    header = {
        "label": model.label,
        "family": model.family,
        "port": asdict(model.port),
        "output": tagged(model.output),
    }
    return MODEL_FILE.pack(header, {"circuit": as_json(list(map(tagged, model.circuit.nodes)))})


def model_path(path: Path) -> Path:
    """A design folder stands for the model in it."""
    return path / "model.npz" if path.is_dir() else path


def load_model(path: Path) -> Model:
    return unpack(model_path(path), "model", MODEL_FILE)
