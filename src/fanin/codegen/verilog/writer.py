"""Modules as Verilog-2005."""

from collections.abc import Mapping, Sequence

from fanin.codegen.hierarchy import modules
from fanin.codegen.interface import Interface
from fanin.codegen.library import library
from fanin.codegen.structure import Assignment, Module, joined
from fanin.codegen.text import render
from fanin.mapping.pipeline import Pipeline
from fanin.targets.wiring import Bus, Constant, Slice, Word

# Icarus passes on a whole assigned bus for each bit that changes, so a process drives wider ones.
_WIDEST_ASSIGN = 16


def write_verilog(
    pipeline: Pipeline, core: Interface, description: Sequence[str] = ()
) -> dict[str, str]:
    """File name to text. `description` becomes the comment that heads the top module."""
    files = {f"{module.name}.v": _module(module) for module in modules(pipeline, core, description)}
    if any(kinds := library(pipeline.netlist.cells, pipeline.family)):
        values = {"top": core.top, "macro": f"{core.top}_primitives", "family": pipeline.family}
        files[f"{core.top}_cells.v"] = _render("cells.v.j2", **kinds._asdict(), **values)
    return files


def _render(template: str, **values: object) -> str:
    return render(template, __package__, word=_word, pieces=_pieces, bindings=_bindings, **values)


def _module(module: Module) -> str:
    steps = [step for section in module.sections.values() for step in section.assignments]
    own = {wire for section in module.sections.values() for wire in section.wires}
    regs = {step.target.name for step in steps if _is_process(step, own)}
    return _render(
        "module.v.j2", module=module, regs=regs, kept=module.registers, zeros=module.zeros
    )


def _is_process(step: Assignment, own: set[Bus]) -> bool:
    # A process might never run if it read only constants, or ports that are set before time 0.
    wakes = any(isinstance(signal, Slice) and signal.bus in own for signal in step.source)
    return step.clock is not None or (wakes and step.target.width > _WIDEST_ASSIGN)


def _bindings(words: Mapping[str, Word | str]) -> list[str]:
    texts = (f'"{word}"' if isinstance(word, str) else _word(word) for word in words.values())
    return [f".{name}({text})" for name, text in zip(words, texts, strict=True)]


def _word(word: Word) -> str:
    texts = [text for text, _ in _pieces(word)]
    return texts[0] if len(texts) == 1 else f"{{{', '.join(texts)}}}"


def _pieces(word: Word) -> list[tuple[str, str]]:
    """High bits first, as Verilog concatenates: each piece, and its bits in the word."""
    pieces, low = [], 0
    for piece in joined(word):
        if isinstance(piece, Constant):
            text = f"{piece.width}'h{piece.value:0{-(-piece.width // 4)}x}"
        else:
            whole = piece.width == piece.bus.width
            text = piece.bus.name + ("" if whole else _range(piece.low, piece.width))
        pieces.append((text, _range(low, piece.width)))
        low += piece.width
    return pieces[::-1]


def _range(low: int, width: int) -> str:
    return f"[{low}]" if width == 1 else f"[{low + width - 1}:{low}]"
