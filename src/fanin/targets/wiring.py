"""Buses and instances, in no particular hardware language."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple


class Bus(NamedTuple):
    """A port if it has a direction. A scalar is one wire that takes no index."""

    name: str
    width: int
    direction: Literal["in", "out", ""] = ""
    meaning: str = ""
    scalar: bool = False

    @property
    def bits(self) -> list[Signal]:
        return [Slice(self, index) for index in range(self.width)]


class Slice(NamedTuple):
    bus: Bus
    low: int
    width: int = 1


class Constant(NamedTuple):
    value: int
    width: int = 1


# A word is a sequence of signals, low bits first.
type Signal = Slice | Constant
type Word = Sequence[Signal]
LOW, HIGH = Constant(0), Constant(1)
# Among a vendor's cells: a 0 that synthesis does not see through until it has mapped the logic.
HIDDEN_LOW = Slice(Bus("hidden_low", 1), 0)


class Instance(NamedTuple):
    module: str
    name: str
    inputs: Mapping[str, Word]
    outputs: Mapping[str, Word]
    parameters: Mapping[str, Word | str] = {}
    note: str = ""


def padded(word: Word, width: int) -> list[Signal]:
    """With zeros on top."""
    return [*word, *[LOW] * (width - sum(signal.width for signal in word))]


def one_each(pins: Sequence[str], signals: Word) -> dict[str, Word]:
    """A bit on each pin, and 0 on any that are left."""
    return {pin: [bit] for pin, bit in zip(pins, padded(signals, len(pins)), strict=True)}
