"""A design folder on disk. fanin replaces only files that it wrote, and that are unchanged."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fanin.errors import FaninError, listing
from fanin.files import write_files

# Maps each file that fanin wrote to the digests that it may have.
_MANIFEST = ".fanin-files.json"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


@dataclass(frozen=True)
class DesignFolder:
    path: Path

    def check_replaceable(self) -> None:
        """Refuse, before any work is done, a folder that a new design would harm."""
        nearest = next(p for p in (self.path, *self.path.absolute().parents) if p.exists())
        if not nearest.is_dir():
            raise FaninError(f"{nearest} is a file, not a folder. Choose another output folder.")
        ours = self._manifest()
        if self.path.exists() and not ours:
            files = sorted(p.name for p in self.path.iterdir() if not p.name.startswith("."))
            if files:
                raise FaninError(
                    f"{self.path} holds files that fanin did not write: {listing(files)}. "
                    "Choose a new or empty folder."
                )
        self._check_ours([*ours, *(f"rtl/{path.name}" for path in self.path.glob("rtl/*.v"))])

    def replace(self, files: Mapping[str, bytes]) -> None:
        """Write a new design, and remove what is left of the old one."""
        self.check_replaceable()
        stale = self._manifest().keys() - files.keys()
        self.add(files)
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                (self.path / name).parent.rmdir()
        manifest = {name: [_digest(content)] for name, content in files.items()}
        write_files({self.path / _MANIFEST: json_bytes(manifest)})

    def add(self, files: Mapping[str, bytes]) -> None:
        self._check_ours(list(files))
        # Old and new digests both count, so that a run cut short can be repeated.
        manifest = self._manifest()
        for name, content in files.items():
            manifest[name] = sorted({*manifest.get(name, []), _digest(content)})
        contents = {_MANIFEST: json_bytes(manifest), **files}
        write_files({self.path / name: content for name, content in contents.items()})

    def report(self) -> dict[str, Any]:
        path = self.path / "report.json"
        if not path.is_file():
            raise FaninError(f"{self.path} has no report.json. Give a folder from fanin build.")
        with suppress(ValueError):
            report = json.loads(path.read_bytes())
            kinds = {"top": str, "family": str, "latency": int, "sums_stage": int, "luts": int}
            if isinstance(report, dict) and all(type(report.get(k)) is t for k, t in kinds.items()):
                named = report["top"].isascii() and report["top"].isidentifier()
                if named and 0 <= report["sums_stage"] <= report["latency"] < 1000:
                    return report
        raise FaninError(f"{path} is damaged. Restore it, or build the design again.")

    def rtl(self) -> dict[str, bytes]:
        files = {path.name: path.read_bytes() for path in sorted(self.path.glob("rtl/*.v"))}
        if not files:
            raise FaninError(f"{self.path / 'rtl'} holds no Verilog. Build the design again.")
        return files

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
        except (FileNotFoundError, ValueError, AttributeError, TypeError):
            return {}

    def _check_ours(self, names: list[str]) -> None:
        ours = self._manifest()
        foreign = [
            name
            for name in sorted(set(names))
            if (path := self.path / name).exists()
            and not (path.is_file() and _digest(path.read_bytes()) in ours.get(name, []))
        ]
        if foreign:
            raise FaninError(
                f"In {self.path}, {listing(foreign)} changed since fanin wrote there, or came "
                "from elsewhere. Move or delete that, or choose another folder."
            )
