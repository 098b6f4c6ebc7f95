"""A file's bytes and its text, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, Any

import charset_normalizer

from fanin._util import limits
from fanin._util.archive import ARCHIVE_ERRORS
from fanin._util.errors import FaninError, listing

_STREAMS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked_name(path: Path) -> PurePath:
    return PurePath(path.stem if path.suffix.lower() in (*_STREAMS, ".zip") else path.name)


def open_file(path: Path) -> tuple[IO[bytes], str]:
    """The content, and the suffix that says what it is."""
    if not path.is_file():
        cause = f"{path} is a folder" if path.is_dir() else f"There is no file {path}"
        raise FaninError(f"{cause}. Give the path of a data file.")
    _check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    try:
        if suffix in _STREAMS:
            return _inflated(path, _STREAMS[suffix](path)), unpacked_name(path).suffix.lower()
        if suffix == ".zip":
            return _only_member(path)
    except FaninError:
        raise
    except (*ARCHIVE_ERRORS, lzma.LZMAError) as error:
        raise FaninError(f"{path} cannot be unpacked ({error}). Pack it again.") from error
    return path.open("rb"), suffix


def check_members(path: Path, archive: zipfile.ZipFile) -> None:
    _check_size(path, sum(member.file_size for member in archive.infolist()))


def as_utf8(content: IO[bytes], path: Path) -> bytes:
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content.read(), cp_isolation=encodings, threshold=10)
    # The library ranks by how much like prose a reading is. Data is no prose; valid UTF-8 is UTF-8.
    match = max(matches, key=lambda m: "utf_8" in m.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise FaninError(
            f"{path} is not text. Give a table as text in UTF-8, or a file named .xlsx, "
            ".parquet, .npz, .gz or .zip."
        )
    return str(match).encode()


def _check_size(path: Path, size: int) -> None:
    limits.check(f"Unpacked bytes in {path}", size, limits.DATA_BYTES, "Use fewer rows.")


def _inflated(path: Path, stream: IO[bytes]) -> IO[bytes]:
    content = io.BytesIO()
    with stream:
        while chunk := stream.read(1 << 24):
            content.write(chunk)
            _check_size(path, content.tell())
    content.seek(0)
    return content


def _only_member(path: Path) -> tuple[IO[bytes], str]:
    with zipfile.ZipFile(path) as archive:
        check_members(path, archive)
        # macOS adds a hidden twin of each file.
        names = [n for n in archive.namelist() if n[-1:] != "/" and PurePath(n).name[:1] != "."]
        if len(names) != 1:
            raise FaninError(
                f"{path} holds {listing(names, 4) or 'no file'}. Unpack it, and give the files "
                "that you mean."
            )
        return io.BytesIO(archive.read(names[0])), PurePath(names[0]).suffix.lower()
