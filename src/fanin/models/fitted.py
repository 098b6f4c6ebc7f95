"""What comes out of training."""

from dataclasses import dataclass
from typing import Any

from fanin.circuit.model import Model


@dataclass(frozen=True)
class Fitted:
    model: Model
    # For report.json.
    facts: dict[str, Any]
    # Its area, where that is known already.
    luts: int | None = None
