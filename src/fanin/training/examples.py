"""What goes into training, and what comes out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fanin import limits
from fanin.circuit.model import Model
from fanin.data.labels import Label
from fanin.data.port import Port
from fanin.errors import FaninError
from fanin.training.rows import Rows


@dataclass(frozen=True)
class Examples:
    port: Port
    rows: Rows
    # None for regression.
    classes: tuple[Label, ...] | None
    label: str
    image_shape: tuple[int, ...] | None = None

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


@dataclass(frozen=True)
class Fitted:
    model: Model
    # For report.json.
    facts: dict[str, Any]
    # Its area, where that is known already.
    luts: int | None = None
