"""What comes out of training, and goes into a design."""

from dataclasses import dataclass, field
from functools import cached_property

from fanin.circuit.model import Model
from fanin.design.report import Facts
from fanin.mapping.lower import lower
from fanin.mapping.netlist import Netlist
from fanin.targets.families import family_named


@dataclass(frozen=True)
class Fitted:
    model: Model
    facts: Facts = field(default_factory=Facts)

    @cached_property
    def netlist(self) -> Netlist:
        """Mapping takes a while, so it happens once, and only if something asks."""
        port = self.model.port
        names = [quoted(field.name) for field in port.fields] + ["a flag"] * len(port.flags)
        return lower(self.model.circuit, family_named(self.model.family), names)


def quoted(name: object) -> str:
    return f'"{str(name)[:60]}"'
