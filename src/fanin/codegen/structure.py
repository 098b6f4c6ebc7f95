"""Modules, buses, instances and registers, in no particular hardware language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias


class Bus(NamedTuple):
    """A port if it has a direction. A scalar is one wire that takes no index."""

    name: str
    width: int
    direction: Literal["in", "out", ""] = ""
    meaning: str = ""
    scalar: bool = False

    @property
    def bits(self) -> list["Signal"]:
        return [Slice(self, index) for index in range(self.width)]


class Slice(NamedTuple):
    bus: Bus
    low: int
    width: int = 1


class Constant(NamedTuple):
    value: int
    width: int = 1


# A word is a sequence of signals, low bits first.
Signal: TypeAlias = Slice | Constant


class Instance(NamedTuple):
    module: str
    name: str
    inputs: Mapping[str, Sequence[Signal]]
    outputs: Mapping[str, Sequence[Signal]]
    parameters: Mapping[str, Sequence[Signal]] = {}
    note: str = ""


class Assignment(NamedTuple):
    """A register, if it has a clock. Its reset is synchronous, to zero, and beats its enable."""

    target: Bus
    source: Sequence[Signal]
    clock: Signal | None = None
    enable: Signal | None = None
    reset: Signal | None = None


@dataclass
class Section:
    """Statements under one heading, and the buses that they drive, other than ports."""

    wires: list[Bus] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)


@dataclass
class Module:
    name: str
    description: Sequence[str]
    ports: list[Bus] = field(default_factory=list)
    # By heading.
    sections: dict[str, Section] = field(default_factory=dict)
    # Whether synthesis must leave its boundary alone.
    kept: bool = False

    def section(self, heading: str) -> Section:
        return self.sections.setdefault(heading, Section())

    @property
    def read(self) -> set[Slice]:
        """The bits that its instances and assignments read."""
        signals: set[Signal | None] = set()
        for section in self.sections.values():
            for instance in section.instances:
                signals.update(*instance.inputs.values())
            for step in section.assignments:
                signals.update(step.source, (step.clock, step.enable, step.reset))
        return {signal for signal in signals if isinstance(signal, Slice)}

    @property
    def unread(self) -> list[Signal]:
        """The bits of its inputs and wires that nothing in it reads."""
        buses = [port for port in self.ports if port.direction == "in"]
        buses += [wire for section in self.sections.values() for wire in section.wires]
        read = {(bit.bus.name, bit.low) for bit in self.read}
        return joined(Slice(b, i) for b in buses for i in range(b.width) if (b.name, i) not in read)


def joined(word: Iterable[Signal]) -> list[Signal]:
    """The same word in the fewest pieces."""
    pieces: list[Signal] = []
    for signal in word:
        match pieces[-1:], signal:
            case [Slice(bus, low, width)], Slice(other, at) if (other, at) == (bus, low + width):
                pieces[-1] = Slice(bus, low, width + signal.width)
            case [Constant(value, width)], Constant(above):
                pieces[-1] = Constant(value | above << width, width + signal.width)
            case _:
                pieces.append(signal)
    return pieces
