"""What goes into training."""

from dataclasses import dataclass

from fanin._util.arrays import Array
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.data.task import Task


@dataclass(frozen=True)
class Examples:
    port: Port
    rows: Rows
    task: Task
    label: str
    # If the port's fields are the pixels of a whole image.
    image_shape: tuple[int, ...] | None = None
    # For each row, the number of its group. A group is held out whole or not at all.
    groups: Array | None = None
    # The user's own held-out rows. They never join training.
    validation: Rows | None = None
