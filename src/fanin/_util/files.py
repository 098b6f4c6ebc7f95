"""Writing files so that a crash or a full disk leaves the earlier ones whole."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".fanin-partial"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is reading `path` in order to change it."""
    from filelock import FileLock

    path = path.resolve()
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place first, and only then rename them all, in order.

    A file that is replaced keeps its mode, and a link to it stays a link.
    """
    contents = {path.resolve(): content for path, content in contents.items()}
    partial = {
        path: path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}") for path in contents
    }
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial[path].open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, partial[path])
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            partial[path].replace(path)
    finally:
        for leftover in partial.values():
            if leftover.exists():
                leftover.unlink()
