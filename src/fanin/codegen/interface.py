"""The top module as seen from outside, and the choices that shape it."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from fanin._util import limits
from fanin._util.errors import FaninError
from fanin.circuit.graph import Circuit, Framing
from fanin.mapping.pipeline import Registers


@dataclass(frozen=True)
class Style:
    """How a model is handed over. None of this changes its answers."""

    # The prefix of every module.
    name: str = "fanin"
    # Levels of logic between registers; 0 means no registers at all.
    levels: int = 2
    scores: bool = False
    # An AXI4-Stream wrapper that takes a row a beat, or beats of `axi_width` bits.
    axi: bool = False
    axi_width: int | None = None
    # Whether the testbench may hold real rows, which may be private.
    keep_rows: bool = False
    # The core in VHDL too.
    vhdl: bool = False

    def __post_init__(self) -> None:
        check_prefix(self.name)
        check_beat_width(self.axi_width)
        _ = self.registers
        if self.vhdl and re.search("__|_$", self.name):
            raise FaninError(
                f"In VHDL, the name {self.name!r} cannot start an identifier. Give one that "
                "neither ends in an underscore nor has two in a row."
            )

    @property
    def registers(self) -> Registers:
        return Registers(self.levels, self.scores)

    def check_suits(self, classifies: bool) -> None:
        if self.scores and not classifies:
            raise FaninError(
                "Scores are for classes, and this predicts a number, or has several outputs. "
                "Leave them out."
            )


def check_beat_width(width: int | None) -> None:
    if width is not None and (not isinstance(width, Integral) or width < 8 or width % 8):
        raise FaninError(f"The stream's width must be a multiple of 8 bits, not {width!r}.")
    limits.check("The stream's width", width or 0, limits.BEAT_BITS, "Give a narrower one.")


def check_prefix(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name)):
        raise FaninError(
            f"The name {name!r} cannot start an identifier. Give up to 40 of the letters A to Z, "
            "digits and underscores, with a letter first."
        )


def item_name(frame_shape: tuple[int, ...]) -> str:
    """What in_data holds. Rows have no frame."""
    return "pixel" if len(frame_shape) > 1 else "sample" if frame_shape else "row"


@dataclass(frozen=True)
class Pin:
    name: str
    direction: Literal["in", "out"]
    width: int
    meaning: str


@dataclass(frozen=True)
class Interface:
    top: str
    in_width: int
    out_width: int
    latency: int
    # The stage in which a testbench can see the sums.
    sums_stage: int
    # `out_scores` holds so many words, class 0 lowest. With none, there is no such port.
    score_count: int
    score_width: int
    signed_scores: bool
    signed_output: bool
    framing: Framing | None = None
    outputs: int = 1

    @classmethod
    def of(
        cls, circuit: Circuit, top: str, latency: int, sums_stage: int, scores: bool = False
    ) -> Interface:
        return cls(
            top,
            circuit.input_width,
            circuit.output_width,
            latency,
            sums_stage,
            score_count=len(circuit.sums) if scores else 0,
            score_width=circuit.sum_width,
            signed_scores=circuit.sum_range[0] < 0,
            signed_output=not circuit.classifies,
            framing=circuit.framing,
            outputs=len(circuit.outputs),
        )

    @property
    def item(self) -> str:
        return item_name(self.framing.shape if self.framing else ())

    @property
    def controls(self) -> list[str]:
        """The inputs other than in_data."""
        return [pin.name for pin in self.pins if pin.direction == "in" and pin.name != "in_data"]

    @property
    def pins(self) -> list[Pin]:
        answer = "The value, in two's complement" if self.signed_output else "The class index"
        if self.outputs > 1:
            answer = f"The {self.outputs} answers, the first lowest"
        item, clocks = self.item, f"{self.latency} clock{'s' * (self.latency > 1)}"
        clock, reset = "Rising edge", f"Synchronous, active high. Drops the {item}s in flight"
        valid, first = f"in_valid, {clocks} later", []
        if not self.latency:
            clock = reset = "Not used: the design is combinational"
            valid = "in_valid, at once"
        if self.framing:
            whole = "window" if self.framing.hop else "frame"
            valid = f"High for one clock, {clocks} after a {whole}'s last {item}"
            starts = "starts afresh. Tie it low to run on" if self.framing.hop else "starts a frame"
            first = [Pin("in_first", "in", 1, f"With in_valid: this {item} {starts}")]
        words = f"The input words, the first {'channel' if first else 'column'} lowest"
        pins = [
            Pin("clk", "in", 1, clock),
            Pin("rst", "in", 1, reset),
            Pin("in_valid", "in", 1, f"in_data holds a {item}. One may come on every clock"),
            *first,
            Pin("in_data", "in", self.in_width, words),
            Pin("out_valid", "out", 1, valid),
            Pin("out_data", "out", self.out_width, answer),
        ]
        if self.score_count:
            kind = "signed" if self.signed_scores else "unsigned"
            meaning = f"Each class's sum in {self.score_width} {kind} bits, class 0 lowest"
            pins.append(Pin("out_scores", "out", self.score_count * self.score_width, meaning))
        return pins
