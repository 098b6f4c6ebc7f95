"""The model file: an .npz archive of two JSON texts. docs/reference.md gives the format."""

import io
import json
import types
import typing
import zipfile
from dataclasses import asdict, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fanin import limits
from fanin.circuit.graph import Circuit, Node
from fanin.circuit.model import Classes, Model, Quantity
from fanin.data.port import Port
from fanin.data.read import ARCHIVE_ERRORS
from fanin.errors import FaninError

FORMAT = "fanin-model"
VERSION = 1

_NODES = {kind.__name__: kind for kind in typing.get_args(Node)}
_OUTPUTS = {kind.__name__: kind for kind in (Classes, Quantity)}


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "label": model.label,
        "family": model.family,
        "port": asdict(model.port),
        "output": _tagged(model.output),
    }
    texts = {"header": header, "circuit": [_tagged(node) for node in model.circuit.nodes]}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in texts.items():
            member = io.BytesIO()
            np.save(member, np.frombuffer(json.dumps(value).encode(), np.uint8), allow_pickle=False)
            # A ZipInfo of our own carries no time stamp.
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED
            )
    return buffer.getvalue()


def load_model(path: Path) -> Model:
    """Open a model file, or the one in a design folder."""
    path = path / "model.npz" if path.is_dir() else path
    if not path.is_file():
        raise FaninError(f"There is no model file {path}. Make one with fanin build.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            limits.check("unpacked bytes", size, limits.MODEL_BYTES, "No model is that large")
            header = _read_json(archive, "header")
            if header["format"] != FORMAT:
                raise ValueError("it has another format")
            version = _checked(int, header["version"])
            if version <= VERSION:
                return _build_model(header, _read_json(archive, "circuit"))
    except (*ARCHIVE_ERRORS, KeyError, TypeError, OverflowError) as error:
        raise FaninError(
            f"{path} is damaged, or is not a fanin model ({error}). "
            "Restore it from a copy, or run fanin build again."
        ) from error
    raise FaninError(
        f"{path} was written by a newer fanin (format {version}; this one reads up to "
        f"{VERSION}). Upgrade fanin to open it."
    )


def _read_json(archive: zipfile.ZipFile, name: str) -> Any:
    # Reading the member whole makes zipfile check its CRC.
    array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
    return json.loads(array.tobytes())


def _build_model(header: dict[str, Any], nodes: list[dict[str, Any]]) -> Model:
    return Model(
        port=_checked(Port, header["port"]),
        circuit=Circuit(tuple(_checked(_NODES[node["kind"]], node) for node in nodes)),
        output=_checked(_OUTPUTS[header["output"]["kind"]], header["output"]),
        label=_checked(str, header["label"]),
        family=_checked(str, header["family"]),
    )


def _tagged(value: Any) -> dict[str, Any]:
    return {"kind": type(value).__name__} | {f.name: getattr(value, f.name) for f in fields(value)}


_field_types = cache(typing.get_type_hints)


def _checked(kind: Any, value: Any) -> Any:
    """Rebuild a value of type `kind` from JSON, refusing any part of another type."""
    if type(value) is kind:
        return value
    if is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _checked(t, value[name]) for name, t in _field_types(kind).items()})
    options = typing.get_args(kind)
    if typing.get_origin(kind) is tuple and type(value) is list:
        return tuple(_checked(options[0], item) for item in value)
    if isinstance(kind, types.UnionType):
        return value if type(value) in options else _checked(options[0], value)
    raise TypeError(f"{str(value)[:40]} is of the wrong type")
