"""An output folder. fanin replaces only files that it wrote, and that are unchanged."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import ClassVar

from fanin._util.errors import FaninError, listing
from fanin._util.files import PARTIAL_SUFFIX, write_files

# Maps each file that fanin wrote to the digests that it may have.
_MANIFEST = ".fanin-files.json"
# The file that each kind of job always writes, and no other does.
_MARKS = {
    "model.npz": "a model's design",
    "memory.npz": "a co-processor",
    "run.json": "a chip's tuning",
    "sweep-id.json": "a sweep",
}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    # One of `_MARKS`, or None for the papers' experiments.
    mark: ClassVar[str | None] = None

    def check_replaceable(self) -> None:
        """Refuse, before any work is done, a folder that new output would harm."""
        nearest = next(p for p in (self.path, *self.path.absolute().parents) if p.exists())
        if not nearest.is_dir():
            raise FaninError(f"{nearest} is a file, not a folder. Choose another output folder.")
        if not os.access(nearest, os.W_OK):
            raise FaninError(f"{nearest} is not writable. Choose another output folder.")
        ours = self._manifest()
        if self.path.exists() and not ours:
            found = (p for p in self.path.rglob("[!.]*") if not p.is_dir())
            files = sorted(p.relative_to(self.path) for p in islice(found, 5))
            if files:
                raise FaninError(
                    f"{self.path} holds files that fanin did not write, such as {listing(files)}. "
                    "Choose a new or empty folder."
                )
        there = [name for name in ours if (self.path / name).exists()]
        found_mark = next((name for name in _MARKS if name in ours), None)
        if there and found_mark != self.mark:
            raise FaninError(
                f"{self.path} holds {_MARKS.get(found_mark or '', 'the results of experiments')}, "
                "which this would replace. Choose another folder."
            )
        self.check_ours(list(ours))

    def begin_or_resume(self, identity: object, what: str) -> None:
        """Mark the folder as a job's. Refuse one that a job of another `identity` has begun."""
        self.check_replaceable()
        mark, content = self.path / str(self.mark), json_bytes(identity)
        if any(self.path.glob("[!.]*")) and not (mark.is_file() and mark.read_bytes() == content):
            raise FaninError(
                f"{self.path} holds {what}. Choose a new folder, or repeat the command that "
                "began it."
            )
        self.add({mark.name: content})

    def replace(self, files: Mapping[str, bytes]) -> None:
        """Write `files`, and remove what else fanin wrote here before."""
        self.check_replaceable()
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()
        stale = self._manifest().keys() - files.keys()
        self.add(files)
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                (self.path / name).parent.rmdir()
        manifest = {name: [_digest(content)] for name, content in files.items()}
        write_files({self.path / _MANIFEST: json_bytes(manifest)})

    def add(self, files: Mapping[str, bytes]) -> None:
        self.check_ours(list(files))
        # Old and new digests both count, so that a run cut short can be repeated.
        manifest = self._manifest()
        for name, content in files.items():
            manifest[name] = sorted({*manifest.get(name, []), _digest(content)})
        contents = {_MANIFEST: json_bytes(manifest), **files}
        write_files({self.path / name: content for name, content in contents.items()})

    def _manifest(self) -> dict[str, list[str]]:
        """Without a sound manifest, no file counts as ours."""
        try:
            entries = json.loads((self.path / _MANIFEST).read_bytes()).items()
            inside = self.path.resolve()
            return {
                name: list(map(str, digests))
                for name, digests in entries
                if (self.path / name).parent.resolve().is_relative_to(inside)
            }
        except FileNotFoundError, ValueError, AttributeError, TypeError:
            return {}

    def has_changed(self, name: str) -> bool:
        """Whether fanin wrote a file of this name, and that is not what is there."""
        known = self._manifest().get(name)
        return known is not None and _digest((self.path / name).read_bytes()) not in known

    def foreign(self, names: list[str]) -> list[str]:
        """Those of these files that are there, and are not as fanin wrote them."""
        ours = self._manifest()
        return [
            name
            for name in sorted(set(names))
            if (path := self.path / name).exists()
            and not (path.is_file() and _digest(path.read_bytes()) in ours.get(name, []))
        ]

    def check_ours(self, names: list[str]) -> None:
        if foreign := self.foreign(names):
            raise FaninError(
                f"In {self.path}, {listing(foreign)} changed since fanin wrote there, or came "
                "from elsewhere. Move or delete that, or choose another folder."
            )
