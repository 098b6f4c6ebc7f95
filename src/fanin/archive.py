"""The form of every file that fanin stores: an .npz archive with a JSON header, and no pickle."""

import io
import json
import types
import typing
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from fanin import limits
from fanin.arrays import Array
from fanin.errors import FaninError, listing

Content = TypeVar("Content", covariant=True)
# From a member's name to its array.
Members: TypeAlias = Callable[[str], Array]

# What a damaged zip archive, or a damaged array inside one, can raise.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    MemoryError,
)


@dataclass(frozen=True)
class FileKind(Generic[Content]):
    format: str
    # The newest version, which is the one that is written.
    version: int
    # From the header and the members. It raises if they do not fit together.
    build: Callable[[dict[str, Any], Members], Content]

    def pack(self, header: Mapping[str, Any], members: Mapping[str, Array]) -> bytes:
        """The same contents always give the same bytes."""
        head = as_json({"format": self.format, "version": self.version, **header})
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in {"header": head, **members}.items():
                member = io.BytesIO()
                np.save(member, array, allow_pickle=False)
                # A ZipInfo of our own carries no time stamp.
                info = zipfile.ZipInfo(f"{name}.npy")
                archive.writestr(info, member.getvalue(), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def unpack(path: Path, what: str, *kinds: FileKind[Content]) -> Content:
    """Open a file of one of `kinds`. `what` names them for the user."""
    if not path.is_file():
        raise FaninError(f"There is no {what} file {path}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            limits.check("unpacked bytes", size, limits.MODEL_BYTES, "None is that large")

            def member(name: str) -> Array:
                # Reading the member whole makes zipfile check its CRC.
                content = io.BytesIO(archive.read(f"{name}.npy"))
                return np.asarray(np.load(content, allow_pickle=False))

            header = from_json(member("header"))
            kind = next((kind for kind in kinds if kind.format == header["format"]), None)
            version = checked(int, header["version"])
            if not checked(str, header["format"]).startswith("fanin-"):
                raise ValueError("it has another format")
            if kind and version <= kind.version:
                return kind.build(header, member)
    except (*ARCHIVE_ERRORS, LookupError, TypeError, OverflowError) as error:
        raise FaninError(
            f"{path} is damaged, or is not a fanin {what} file ({error}). "
            "Restore it from a copy, or make it again."
        ) from error
    if kind is None:
        found = listing([header["format"].removeprefix("fanin-")])
        raise FaninError(f"{path} is a {found} file, which this cannot use. Give a {what} file.")
    raise FaninError(
        f"{path} was written by a newer fanin (format {version}; this one reads up to "
        f"{kind.version}). Upgrade fanin to open it."
    )


def as_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json(member: Array) -> Any:
    return json.loads(member.tobytes())


def tagged(value: Any) -> dict[str, Any]:
    """A dataclass for JSON, with the name of its type."""
    return {"kind": type(value).__name__} | {f.name: getattr(value, f.name) for f in fields(value)}


def untagged(union: Any, value: Mapping[str, Any]) -> Any:
    """The reverse of `tagged`, for one of the types in `union`."""
    return checked(_by_name(union)[value["kind"]], value)


@cache
def _by_name(union: Any) -> dict[str, type]:
    return {kind.__name__: kind for kind in typing.get_args(union)}


_field_types = cache(typing.get_type_hints)


def checked(kind: Any, value: Any) -> Any:
    """Rebuild a value of type `kind` from JSON, refusing any part of another type."""
    if type(value) is kind:
        return value
    if is_dataclass(kind) and isinstance(kind, type):
        # A field with a default may be newer than the file.
        given = (name for name in _field_types(kind) if name in value)
        return kind(**{name: checked(_field_types(kind)[name], value[name]) for name in given})
    options = typing.get_args(kind)
    if typing.get_origin(kind) is tuple and type(value) is list:
        return tuple(checked(options[0], item) for item in value)
    if isinstance(kind, types.UnionType):
        return value if type(value) in options else checked(options[0], value)
    raise TypeError(f"{str(value)[:40]} is of the wrong type")
