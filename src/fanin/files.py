"""Writing files so that a crash or a full disk leaves the earlier ones whole."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

PARTIAL_SUFFIX = ".fanin-partial"


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place first, and only then rename them all, in order."""
    partial = {
        path: path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}") for path in contents
    }
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            partial[path].replace(path)
    finally:
        for leftover in partial.values():
            if leftover.exists():
                leftover.unlink()
