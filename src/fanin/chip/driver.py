"""The only code that touches the device. It counts, checks and records what passes."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.chip.device import Device
from fanin.chip.journal import Journal
from fanin.chip.layout import Layout
from fanin.chip.targets import TuningTargets

# The log has about so many lines, each over at least so many rows.
_LOG_LINES, _LOG_ROWS = 100, 20


class DeviceError(FaninError):
    """The device failed, or gave a reply that makes no sense."""


class Entry(NamedTuple):
    evaluations: int
    writes: int
    # Accuracy or R squared, and mean squared error, on the training rows since the last entry.
    score: float
    loss: float


@dataclass
class Driver:
    device: Device
    layout: Layout
    task: TuningTargets
    budget: int
    journal: Journal | None = None
    on_entry: Callable[[Entry], None] = lambda _: None
    evaluations: int = 0
    writes: int = 0
    log: list[Entry] = field(default_factory=list)
    # What to leave on the device if the run stops now.
    best: Array | None = None

    def __post_init__(self) -> None:
        self._wanted, self._written = np.zeros(0), True
        self._unlogged: list[tuple[Array, Array]] = []

    @property
    def left(self) -> int:
        return self.budget - self.evaluations

    def load(self, weights: Array) -> None:
        """These weights go to the device, if they are new, when it is next needed."""
        wanted = self.layout.on_grid(weights)
        if (content := wanted.tobytes()) != self._wanted.tobytes():
            self._wanted, self._written = wanted, False
            self._digest = zlib.crc32(content) if self.journal else 0
            self.writes += 1

    def flush(self) -> None:
        if not self._written:
            self._call("write", [own.copy() for own in self.layout.split(self._wanted)])
            self._written = True

    def measure(
        self, weights: Array, rows: Array, logged: bool = True, hidden: bool = False
    ) -> Array:
        """The chip's (rows, outputs) for these rows of the task, after any `hidden` units."""
        assert 0 < len(rows) <= self.left
        self.load(weights)
        outputs, question, reply = self.layout.shape[-1], 0, None
        width = sum(self.layout.shape[1:]) if hidden else outputs
        if self.journal:
            question = zlib.crc32(rows.tobytes(), self._digest)
            reply = self.journal.replay(question)
        if reply is None:
            self.flush()
            reply = self.read("forward", (len(rows), outputs), self.task.x[rows])
            if width > outputs:
                reply = np.hstack([self.read("read_hidden", (len(rows), width - outputs)), reply])
            if self.journal:
                self.journal.append(question, reply)
        reply = reply.reshape(len(rows), width)
        self.evaluations += len(rows)
        if logged:
            self._unlogged.append((rows, reply[:, -outputs:]))
            since = self.evaluations - (self.log[-1].evaluations if self.log else 0)
            if (
                since * _LOG_LINES >= self.budget
                and max(len(self._unlogged), len(rows)) >= _LOG_ROWS
            ):
                self.note()
        return reply

    def note(self) -> None:
        """Add a line to the log."""
        if self._unlogged:
            rows, outputs = map(np.concatenate, zip(*self._unlogged, strict=True))
            scores = self.task.score(outputs, rows), self.task.loss(outputs, rows)
            self._unlogged.clear()
            self.log.append(Entry(self.evaluations, self.writes, *scores))
            self.on_entry(self.log[-1])

    def read(self, method: str, shape: tuple[int, int], *arguments: Array) -> Array:
        reply = self._call(method, *arguments)
        try:
            layers = method == "read_hidden" and np.ndim(reply[0]) == 2
            values = np.array(np.hstack(reply) if layers else reply, float)
        except TypeError, ValueError, LookupError:
            values = np.zeros(0)
        if values.shape != shape:
            found = f"shape {values.shape}" if values.size > 1 else repr(reply)[:60]
            raise DeviceError(
                f"The device's {method} gave {found} for {shape[0]} row(s). "
                f"It must give numbers of shape {shape}."
            )
        if not np.abs(values).max() < 10:
            odd = values[~(np.abs(values) < 10)][0]
            raise DeviceError(
                f"The device's {method} gave {odd:g} after {self.evaluations:,} evaluations. "
                "Outputs must be finite, and nominally from 0 to 1."
            )
        return values

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self.device, method)(*arguments)
        except Exception as error:
            raise DeviceError(
                f"The device's {method} failed after {self.evaluations:,} evaluations: {error!r}."
            ) from error
