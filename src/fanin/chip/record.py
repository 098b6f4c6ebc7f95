"""The folder of a run: its journal, log, plot and weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from fanin._util.archive import FileKind, Members, unpack
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.figures import new_figure, png_bytes
from fanin._util.folder import OutputFolder, json_bytes
from fanin.chip.driver import Driver, Entry
from fanin.chip.journal import Journal

_IDENTITY, _RESULT = "run.json", "result.json"


class _Header(Struct):
    layers: int


def _build(header: _Header, members: Members) -> list[Array]:
    layers = [members(f"layer{depth}") for depth in range(header.layers)]
    if not layers or any(own.ndim != 2 or own.dtype != float for own in layers):
        raise ValueError("a layer is not a matrix of numbers")
    return layers


WEIGHTS_FILE = FileKind("fanin-weights", 1, _Header, _build)


def load_weights(path: Path) -> list[Array]:
    return unpack(path / "weights.npz" if path.is_dir() else path, "weights", WEIGHTS_FILE)


class _TuningFolder(OutputFolder):
    mark = _IDENTITY


class Record:
    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self._folder = _TuningFolder(path)
        self._folder.begin_or_resume(identity, "a run with other data, options or device")
        if (path / _RESULT).exists() and identity["device"] is None:
            raise FaninError(
                f"{path} holds a finished run, and nothing shows that this is the same chip. To "
                "tune again, choose a new folder. To write its weights, start from its weights.npz."
            )
        self.journal = Journal(path / "journal.bin")

    def finish(self, facts: dict[str, Any]) -> None:
        self._folder.add({_RESULT: json_bytes(facts)})

    def save(self, driver: Driver, plot: bool = False) -> None:
        measure = "r2" if driver.task.classes is None else "accuracy"
        lines = [f"evaluations,writes,{measure},mean_squared_error"]
        lines += [f"{e.evaluations},{e.writes},{e.score:.5f},{e.loss:.6g}" for e in driver.log]
        files = {"log.csv": "".join(f"{line}\n" for line in lines).encode()}
        if driver.best is not None:
            layers = driver.layout.split(driver.layout.on_grid(driver.best))
            members = {f"layer{depth}": own.copy() for depth, own in enumerate(layers)}
            files["weights.npz"] = WEIGHTS_FILE.pack(_Header(len(layers)), members)
        if plot:
            files["log.png"] = _plot(driver.log, "R²" if measure == "r2" else "Accuracy")
        self._folder.add(files)


def _plot(log: Sequence[Entry], measure: str) -> bytes:
    figure, axes = new_figure("Evaluations", f"{measure} on the rows just measured", whole_x=True)
    axes.plot([entry.evaluations for entry in log], [entry.score for entry in log], "o-", ms=4)
    axes.set_xlim(left=0)
    return png_bytes(figure)
