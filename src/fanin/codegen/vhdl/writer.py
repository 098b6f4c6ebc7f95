"""Modules as VHDL-93, which VHDL-2008 tools read too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fanin.circuit.graph import Circuit
from fanin.codegen.hierarchy import modules
from fanin.codegen.interface import Interface
from fanin.codegen.library import library
from fanin.codegen.structure import joined
from fanin.codegen.text import render
from fanin.codegen.verilog.testbench import Testbench
from fanin.mapping.pipeline import Pipeline
from fanin.targets.wiring import Constant, Instance, Signal, Word


def write_vhdl(pipeline: Pipeline, core: Interface, description: Sequence[str]) -> dict[str, str]:
    """One file, in which each entity comes before its first use."""
    top, *parts = modules(pipeline, core, description)
    luts, adders, shifts = library(pipeline.netlist.cells, pipeline.family)
    # VHDL cannot tell one synthesiser from another, so only cells that all of them know will do.
    primitives = pipeline.family.primitives
    vendor = primitives is not None and primitives.macro == "SYNTHESIS"
    bodies = [lut.vendor for lut in luts] + [adder.vendor for adder in adders]
    bodies += [shift.vendor for shift in shifts]
    used = (cell for body in bodies if body for cell in body.instances)
    scalars = {module.name: {p.name for p in module.ports if p.scalar} for module in parts}
    scalars |= {f"{core.top}_{adder.name}": {"carry"} for adder in adders}
    scalars |= {f"{core.top}_{shift.name}": {"clk", "enable", "d"} for shift in shifts}
    text = render(
        "design.vhd.j2",
        __package__,
        top=top,
        parts=parts,
        luts=luts,
        adders=adders,
        shifts=shifts,
        vendor=vendor,
        components={cell.module: cell for cell in used if vendor},
        scalars=scalars,
        bit=_bit,
        vector=_vector,
        width=lambda word: sum(signal.width for signal in word),
        ports=_ports,
    )
    return {f"{core.top}.vhd": text}


def vhdl_testbench(circuit: Circuit, core: Interface, bench: Testbench) -> Testbench:
    """One that reads the vectors of the Verilog's testbench. It sees only the ports."""
    sums = len(circuit.sums) * circuit.sum_width
    text = render("testbench.vhd.j2", __package__, core=core, sums=sums, rows=bench.rows)
    return replace(bench, files=bench.files | {"testbench.vhd": text.encode()})


def _bit(signal: Signal) -> str:
    if isinstance(signal, Constant):
        return f"'{signal.value}'"
    return signal.bus.name + ("" if signal.bus.scalar else f"({signal.low})")


def _pieces(word: Word) -> Iterator[str]:
    """High bits first. A single bit is a std_logic, and any other piece a vector."""
    for piece in reversed(joined(word)):
        if piece.width == 1:
            yield _bit(piece)
        elif isinstance(piece, Constant):
            value, width = piece
            yield f'"{value:0{width}b}"' if width % 4 else f'x"{value:0{width // 4}x}"'
        else:
            whole = piece.width == piece.bus.width
            yield piece.bus.name + ("" if whole else _range(piece.low, piece.width))


def _vector(word: Word) -> str:
    text = " & ".join(_pieces(word))
    return f"(0 => {text})" if sum(signal.width for signal in word) == 1 else text


def _ports(instance: Instance, scalars: set[str] | None) -> list[str]:
    """A port map takes no concatenation, so pieces are wired one by one.

    With no `scalars` named, every port of one bit is one.
    """
    associations = []
    for name, word in (*instance.inputs.items(), *instance.outputs.items()):
        pieces, low = joined(word), 0
        if name in scalars if scalars is not None else len(word) == 1:
            associations.append(f"{name} => {_bit(word[0])}")
            continue
        for piece in pieces:
            part = f"({low})" if piece.width == 1 else _range(low, piece.width) * (len(pieces) > 1)
            associations.append(f"{name}{part} => {next(_pieces([piece]))}")
            low += piece.width
    return associations


def _range(low: int, width: int) -> str:
    return f"({low + width - 1} downto {low})"
