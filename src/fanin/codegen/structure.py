"""Modules and registers, in no particular hardware language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fanin.targets.wiring import Bus, Constant, Instance, Signal, Slice


class Assignment(NamedTuple):
    """A register, if it has a clock. Its reset is synchronous."""

    target: Bus
    source: Sequence[Signal]
    clock: Signal | None = None
    enable: Signal | None = None
    reset: Signal | None = None
    reset_to: int = 0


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
    # Whether its registers start at zero, so that a simulator has no unknowns to spread.
    zeroed: bool = False
    # The two orders mean the same here, and only the family's own takes no LUT.
    reset_needs_enable: bool = False

    def section(self, heading: str) -> Section:
        return self.sections.setdefault(heading, Section())

    @property
    def registers(self) -> set[str]:
        """Those that synthesis must keep, or it would merge them or put runs of them into LUTs."""
        return {s.target.name for s in self._clocked if self.zeroed or not s.reset}

    @property
    def zeros(self) -> set[str]:
        """A flip-flop can start only at the value that it is reset to."""
        return {s.target.name for s in self._clocked if self.zeroed and not s.reset_to}

    @property
    def _clocked(self) -> list[Assignment]:
        return [s for section in self.sections.values() for s in section.assignments if s.clock]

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
