"""What goes into training."""

from dataclasses import dataclass, replace
from math import prod

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.data.task import Several, Task


@dataclass(frozen=True)
class Streaming:
    """Each row is a frame: its samples in order, each with a word for every field of the port."""

    # (samples,) or (height, width).
    shape: tuple[int, ...]
    hop: int | None = None
    # Samples a second, if the files say.
    rate: int | None = None

    @property
    def samples(self) -> int:
        return prod(self.shape)

    @property
    def kind(self) -> str:
        return "image" if len(self.shape) > 1 else "signal"

    def __str__(self) -> str:
        size = " x ".join(f"{side:,}" for side in reversed(self.shape))
        rate = f" at {self.rate:,} Hz" if self.rate else ""
        return f"{size} {'pixels' if self.kind == 'image' else 'samples'}{rate}"


@dataclass(frozen=True)
class Examples:
    port: Port
    rows: Rows
    task: Task | Several
    label: str
    # If the port's fields are the pixels of a whole image.
    image_shape: tuple[int, ...] | None = None
    # For each row, the number of its group. A group is held out whole or not at all.
    groups: Array | None = None
    # The user's own held-out rows. They never join training.
    validation: Rows | None = None
    stream: Streaming | None = None

    def outputs(self) -> list[Examples]:
        """These examples, once for each output."""
        if not isinstance(task := self.task, Several):
            return [self]
        return [
            replace(
                self,
                rows=task.rows_of(self.rows, index),
                task=own,
                label=name,
                validation=self.validation and task.rows_of(self.validation, index),
            )
            for index, (name, own) in enumerate(zip(task.names, task.tasks, strict=True))
        ]

    @property
    def only_task(self) -> Task:
        """For what can have but one output."""
        if isinstance(self.task, Several):
            raise FaninError("Only a table network on rows has several outputs. Give one label.")
        return self.task
