"""Folders of recordings, with a subfolder for each class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, Text
from fanin.data.files.content import unpacked_name
from fanin.data.files.labelled import read_joined
from fanin.data.schema import Hints
from fanin.data.streams.media import PICTURES, SOUNDS, read_pictures, read_sounds
from fanin.data.streams.recordings import Recordings

_TABLES = (".csv", ".tsv")
_KINDS = {"signal": (SOUNDS, _TABLES), "image": (PICTURES,)}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def files_under(folder: Path, kind: str, notices: list[str]) -> list[Path]:
    """At any depth. Hidden files, and those of other kinds, are left out."""
    inside = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = [folder / path for path in inside if not any(p[0] == "." for p in path.parts)]
    suffixes = [suffix for own in _KINDS[kind] for suffix in own]
    files = [path for path in shown if _suffix(path) in suffixes]
    if not files:
        other = "image" if kind == "signal" else "signal"
        raise FaninError(
            f"{folder} holds no {', '.join(suffixes)} files. Put some there or, for "
            f"{'pictures' if kind == 'signal' else 'sounds and logs'}, give --stream {other}."
        )
    if skipped := sorted({*shown} - {*files}):
        names = listing((path.relative_to(folder).as_posix() for path in skipped), 3)
        notices.append(f"Only {', '.join(suffixes)} files are read. Skipped: {names}.")
    return files


def read_classes(
    folders: Sequence[Path], kind: str, hints: Hints, notices: list[str]
) -> tuple[Recordings, Dataset, Dataset | None]:
    """The recordings; the name of each one's subfolder; and that of the next, as its group."""
    files, places = list[Path](), list[tuple[str, ...]]()
    for folder in folders:
        found = files_under(folder, kind, notices)
        loose = [path for path in found if path.parent == folder]
        if loose == found:
            raise FaninError(f"{folder} has no subfolders. Move its files into one for each class.")
        if loose:
            notices.append(
                f"Skipped as in no class's subfolder: {listing((path.name for path in loose), 3)}."
            )
        files += (own := [path for path in found if path.parent != folder])
        places += [path.relative_to(folder).parts[:-1] for path in own]
    source, classes = str(folders[0]), Text.of(place[0] for place in places)
    if len(classes.values) > 1 and {name.lower() for name in classes.values} <= _SPLITS:
        raise FaninError(
            f"{source} holds {listing(classes.values)}, which are no classes. Give the folder of "
            "training data, and the others with --test or --validation."
        )
    groups = None
    if min(map(len, places)) > 1 and len({place[:2] for place in places}) > len(classes.values):
        groups = Dataset(("group",), [Text.of(place[1] for place in places)], source)
    recordings = read_recordings(files, kind, hints, source)
    return recordings, Dataset(("label",), [classes], source), groups


def read_recordings(files: Sequence[Path], kind: str, hints: Hints, source: str) -> Recordings:
    if kind == "image":
        return read_pictures(files, source, hints.schema.columns if hints.schema else None)
    sounds = [path for path in files if _suffix(path) in SOUNDS]
    if len(sounds) == len(files):
        return read_sounds(files, source)
    if sounds:
        other = next(path for path in files if path not in sounds)
        raise FaninError(f"{sounds[0]} is a sound, but {other} is a table. Give one kind of file.")
    table = read_joined(files, hints).table
    lengths = np.array([len(table)]) if table.files is None else np.bincount(table.files.codes)
    return Recordings(table, lengths, source)


def _suffix(path: Path) -> str:
    return unpacked_name(path).suffix.lower()
