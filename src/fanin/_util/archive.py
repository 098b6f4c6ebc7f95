"""The form of every file that fanin stores: an .npz archive with a JSON header, and no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing

# From a member's name to its array.
type Members = Callable[[str], Array]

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


class Tagged(msgspec.Struct, frozen=True, tag_field="kind"):
    """One of several kinds that a stored file may hold in one place.

    Each subclass states its `tag`. That and its field names are the file format: to rename a field,
    keep the stored name with `msgspec.field(name=...)`. A new field needs a default.
    """


class _Preamble(msgspec.Struct):
    format: str
    version: int


@dataclass(frozen=True)
class FileKind[Content]:
    format: str
    # The newest version, which is the one that is written.
    version: int
    header: type[msgspec.Struct]
    # From the header and the members. It raises if they do not fit together.
    build: Callable[[Any, Members], Content]

    def pack(self, header: msgspec.Struct, members: Mapping[str, Array]) -> bytes:
        """The same contents always give the same bytes."""
        head = as_json(
            {"format": self.format, "version": self.version} | msgspec.to_builtins(header)
        )
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in {"header": head, **members}.items():
                member = io.BytesIO()
                np.save(member, array, allow_pickle=False)
                # A ZipInfo of our own carries no time stamp.
                info = zipfile.ZipInfo(f"{name}.npy")
                archive.writestr(info, member.getvalue(), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def unpack[Content](path: Path, what: str, *kinds: FileKind[Content]) -> Content:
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

            header = member("header")
            found = from_json(header, _Preamble)
            kind = next((kind for kind in kinds if kind.format == found.format), None)
            if not found.format.startswith("fanin-"):
                raise ValueError("it has another format")
            if kind and found.version <= kind.version:
                return kind.build(from_json(header, kind.header), member)
    except (*ARCHIVE_ERRORS, LookupError, TypeError, OverflowError) as error:
        raise FaninError(
            f"{path} is damaged, or is not a fanin {what} file ({error}). "
            "Restore it from a copy, or make it again."
        ) from error
    if kind is None:
        name = listing([found.format.removeprefix("fanin-")])
        raise FaninError(f"{path} is a {name} file, which this cannot use. Give a {what} file.")
    raise FaninError(
        f"{path} was written by a newer fanin (format {found.version}; this one reads up to "
        f"{kind.version}). Upgrade fanin to open it."
    )


def as_json(value: object) -> Array:
    return np.frombuffer(json.dumps(msgspec.to_builtins(value)).encode(), np.uint8)


def from_json(member: Array, kind: Any) -> Any:
    """A value of type `kind`, or a ValueError."""
    return msgspec.convert(json.loads(member.tobytes()), kind)
