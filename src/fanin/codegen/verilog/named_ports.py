"""A wrapper with a port for each column, which saturates readings of any width for the core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fanin.codegen.interface import Interface
from fanin.codegen.text import render
from fanin.codegen.verilog.port_names import MISSING_SUFFIX, port_names
from fanin.data.fields import Field
from fanin.data.port import Port


@dataclass(frozen=True)
class NamedInput:
    """The port of one column, or of all the pixels of an image."""

    port: str
    field: Field
    image_shape: tuple[int, ...] = ()

    @property
    def words(self) -> int:
        return math.prod(self.image_shape)

    @property
    def width_parameter(self) -> str:
        return f"{self._stem}_WIDTH"

    @property
    def signed_parameter(self) -> str | None:
        return f"{self._stem}_SIGNED" if self.field.categories is None else None

    @property
    def missing_port(self) -> str | None:
        return self.port + MISSING_SUFFIX if self.field.may_be_missing else None

    @property
    def word_wire(self) -> str:
        return f"{self.port}__word"

    @property
    def _stem(self) -> str:
        return "PIXEL" if self.image_shape else self.port.upper()

    def describe(self) -> dict[str, Any]:
        facts = {
            "column": None if self.image_shape else self.field.name,
            "port": self.port,
            "words": self.words,
            **vars(self.field.format),
            "width_parameter": self.width_parameter,
            "signed_parameter": self.signed_parameter,
            "missing_port": self.missing_port,
        }
        return {key: value for key, value in facts.items() if value is not None}


@dataclass(frozen=True)
class NamedPorts:
    core: Interface
    inputs: tuple[NamedInput, ...]

    @classmethod
    def of(cls, core: Interface, port: Port, image_shape: Sequence[int] | None) -> NamedPorts:
        fields = port.fields
        if image_shape and math.prod(image_shape) == len(fields) and _fit_one_bus(fields):
            return cls(core, (NamedInput("pixels", fields[0], tuple(image_shape)),))
        # out_scores is kept free even where there is none, so that --scores renames no port.
        in_use = [pin.name for pin in core.pins] + ["out_scores", "u_core"]
        in_use += [f"{core.top}{suffix}" for suffix in ("", "_ports", "_axis")]
        return cls(core, tuple(map(NamedInput, port_names(fields, in_use), fields, strict=True)))

    @property
    def top(self) -> str:
        return f"{self.core.top}_ports"

    @property
    def missing_ports(self) -> list[str]:
        return [named.missing_port for named in self.inputs if named.missing_port]

    def describe(self) -> dict[str, Any]:
        """The wrapper's part of report.json."""
        return {"top": self.top, "inputs": [named.describe() for named in self.inputs]}

    def verilog(self) -> dict[str, str]:
        """File name to text, without the core's own files."""
        wrapper, saturator = file_names(self.core.top)
        return {
            wrapper: render("named_ports.v.j2", __package__, wrapper=self, core=self.core),
            saturator: render("saturate.v.j2", __package__, top=self.top),
        }


def file_names(core_top: str) -> tuple[str, str]:
    """The files in rtl/ that hold the wrapper, and that no other module needs."""
    return f"{core_top}_ports.v", f"{core_top}_ports_saturate.v"


def _fit_one_bus(fields: Sequence[Field]) -> bool:
    kinds = {(field.format, field.categories, field.may_be_missing) for field in fields}
    return kinds == {(fields[0].format, None, False)}
