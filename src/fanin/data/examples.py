"""What goes into training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.labels import Label
from fanin.data.outliers import fences
from fanin.data.port import Port
from fanin.data.rows import Rows

# One label so many times as far out as the rest would leave them no resolution.
_WILD_LABEL = 5


@dataclass(frozen=True)
class Examples:
    port: Port
    rows: Rows
    # None for regression.
    classes: tuple[Label, ...] | None
    label: str
    image_shape: tuple[int, ...] | None = None
    # For each row, the number of its group. A group is held out whole or not at all.
    groups: Array | None = None
    # The user's own held-out rows. They never join training.
    validation: Rows | None = None

    def validated_by(self, rows: Rows) -> "Examples":
        if self.classes is None:
            return replace(self, validation=rows)
        if unknown := np.count_nonzero(rows.target < 0):
            raise FaninError(
                f"{unknown:,} validation rows have labels that training lacks. Remove them, or "
                f"give labels among {listing(self.classes)}."
            )
        # Each class weighs as it does in training.
        own = self.rows
        weight = np.bincount(own.target, own.weight) / np.maximum(np.bincount(own.target), 1)
        weight = np.resize(np.maximum(weight / weight.max(), 1e-6), len(self.classes))
        return replace(self, validation=replace(rows, weight=weight[rows.target]))

    def check_learnable(self) -> None:
        if self.classes is None:
            return
        if len(np.unique(self.rows.target)) < 2:
            raise FaninError(
                f"Column {self.label!r} has only one class, "
                f"{self.classes[self.rows.target[0]]!r}. Give rows of at least two classes."
            )
        remedy = "If the labels are quantities, use regression (--task regress)."
        limits.check(f"Classes in column {self.label!r}", len(self.classes), limits.CLASSES, remedy)

    @property
    def facts(self) -> dict[str, Any]:
        """For report.json."""
        pixels = self.image_shape and len(self.port.fields) == self.port.columns
        return {"image_shape": list(self.image_shape or ())} if pixels else {}


def tame_targets(values: Array) -> tuple[Array, list[str]]:
    """A regression's labels with a wild one or two brought in, and a notice if there are any."""
    tame = np.clip(values, *fences(values, _WILD_LABEL))
    wild = np.flatnonzero(tame != values)
    if not 0 < len(wild) <= max(2, len(values) // 1000):
        return values, []
    return tame, [
        f"{len(wild):,} of the labels lie far from all others, such as {values[wild[0]]:g} in row "
        f"{wild[0] + 1:,}. Training and the held-out score take that as "
        f"{tame[wild[0]]:.4g}. If it is a fault, remove the row."
    ]
