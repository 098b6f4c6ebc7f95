"""What a lab must write for fanin to train its chip."""

from collections.abc import Sequence
from typing import Protocol

from fanin._util.arrays import Array


class Device(Protocol):
    """A layered network whose units are nominally logistic. Weights cannot be read back.

    It may also have `read_hidden()`: the (rows, hidden units) outputs of the last `forward`, with
    the layers side by side or in a list. And it may have an `identity`, such as a serial number, so
    that a run is never resumed on another chip.
    """

    @property
    def shape(self) -> Sequence[int]:
        """Layer sizes, inputs first."""

    @property
    def weight_limit(self) -> float:
        """Weights lie in ±limit."""

    @property
    def weight_bits(self) -> int:
        """A symmetric grid, in steps of limit / (2**(bits - 1) - 1)."""

    def write(self, weights: list[Array]) -> None:
        """One (outputs, inputs + 1) array for each layer, bias last."""

    def forward(self, x: Array) -> Array:
        """(rows, inputs) to (rows, outputs), nominally in 0..1. Each row is one evaluation."""
