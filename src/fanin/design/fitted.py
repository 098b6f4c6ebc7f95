"""What comes out of training, and goes into a design."""

from dataclasses import dataclass, field
from functools import cached_property

from fanin.circuit.model import Model
from fanin.design.report import Facts
from fanin.mapping.lower import lower
from fanin.mapping.netlist import Netlist
from fanin.mapping.pipeline import Pipeline, Registers, place_registers
from fanin.targets.families import Family, family_named


@dataclass(frozen=True)
class Fitted:
    model: Model
    facts: Facts = field(default_factory=Facts)
    # Those that its area was planned for.
    registers: Registers = Registers()  # noqa: RUF009 (it is frozen)

    @cached_property
    def netlist(self) -> Netlist:
        """Mapping takes a while, so it happens once, and only if something asks."""
        port = self.model.port
        names = [quoted(field.name) for field in port.fields] + ["a flag"] * len(port.flags)
        return lower(self.model.circuit, self.family, names)

    @cached_property
    def pipeline(self) -> Pipeline:
        return place_registers(self.netlist, self.family, self.registers)

    @property
    def family(self) -> Family:
        return family_named(self.model.family)

    def pipelined(self, registers: Registers) -> Pipeline:
        if registers == self.registers:
            return self.pipeline
        return place_registers(self.netlist, self.family, registers)


def quoted(name: object) -> str:
    return f'"{str(name)[:60]}"'
