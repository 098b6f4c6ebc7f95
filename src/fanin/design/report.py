"""report.json: its one definition, and its text. docs/reference.md describes it for users."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
from msgspec import Struct

from fanin._util.errors import FaninError
from fanin.codegen.interface import Pin, item_name
from fanin.data.labels import Label
from fanin.data.metrics import OperatingRates, Scores
from fanin.tools.nextpnr import Routing
from fanin.tools.standard_cells import StandardCells

VERSION = 1


class _Part(Struct, kw_only=True, omit_defaults=True):
    """A field that is at its default stays out of the file. A new field needs a default."""


@dataclass(frozen=True)
class Proof:
    """These signals of this module equal the model's for all inputs, from any state."""

    module: str
    signals: list[str]
    # What read the text; and whether it was proved both with the vendor's cells and without.
    tool: str
    primitives: bool = False

    def __str__(self) -> str:
        *others, last = self.signals
        both = ", both as synthesised and as simulated" * self.primitives
        signals = f"{', '.join(others)} and {last} of {self.module}"
        return f"for all inputs, {signals} equal the model's{both}"


@dataclass(frozen=True)
class Verification:
    # None if there was none, and the proof stands alone.
    simulator: str | None
    # Rows checked, or a memory's probes, by kind.
    rows: dict[str, int]
    # Rows that also went through the stream wrapper, and readings through the named ports.
    stream_rows: int = 0
    named_port_rows: int = 0
    # Column name to its values in the user's file that did not fit their word.
    saturated: dict[str, int] = field(default_factory=dict)
    # For each kind of a memory's probes, the mean of the CLOCKS register.
    clocks: dict[str, float] | None = None
    # A model's design has either a proof, or the reason why not.
    proof: Proof | None = None
    unproved: str | None = None
    # The simulator in which the VHDL gave the same answers; or that there is VHDL but no GHDL.
    vhdl: str | None = None
    vhdl_unchecked: bool = False
    # Whether the rows were a stream's frames.
    frames: bool = False

    def __str__(self) -> str:
        if not self.simulator:
            vhdl = f"; the VHDL's answers equal Python's in {self.vhdl}" if self.vhdl else ""
            return f"not simulated, since no Verilog simulator is installed{vhdl}"
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.rows.items() if count)
        what, rows = "answers and sums", "frames" if self.frames else "rows"
        if self.clocks:
            what, rows = "over the bus, words and statuses", "probes"
        stream = f"; {self.stream_rows:,} also through the wrapper" if self.stream_rows else ""
        named = "; the named ports saturate as Python does" if self.named_port_rows else ""
        vhdl = f"; so do the VHDL's answers in {self.vhdl}" if self.vhdl else ""
        return (
            f"no mismatch in {self.simulator}: {what} equal Python's "
            f"on {sum(self.rows.values()):,} {rows} ({kinds}){vhdl}{stream}{named}"
        )


@dataclass(frozen=True)
class WrapperArea:
    luts: int
    flip_flops: int


@dataclass(frozen=True)
class Synthesis:
    tool: str
    luts: int
    flip_flops: int
    cells: dict[str, int]
    block_rams: int = 0
    # What the stream wrapper adds to the above.
    stream: WrapperArea | None = None
    netlist_check: Verification | None = None
    route: Routing | None = None
    # The nextpnr whose packer gave `luts`. Without it, they are counted in Yosys' netlist.
    packer: str | None = None
    # Of the core, if a Liberty file was given; and the simulation of that netlist.
    standard_cells: StandardCells | None = None
    standard_cells_check: Verification | None = None


class Training(Struct):
    rows: int
    seed: int
    # Of table networks only.
    effort: str | None = None
    augment: bool = False
    teacher: bool = False


class OperatingPoint(OperatingRates, kw_only=True):
    positive: Label
    wanted: float
    vouched: bool = True
    test: OperatingRates | None = None


class NetworkShape(_Part):
    layers: list[int]
    fan_in: int
    bits: int


class Conversion(_Part):
    """Headline scores in floats and in hardware, on the "test" or the "training" rows."""

    before: float
    after: float
    rows: str
    # What was converted: a "network" or "trees".
    source: str = "network"


class Agreement(_Part):
    """How the hardware's answers compare with those of the trees, on the unrounded rows."""

    rows: int
    differing: int
    # Of a regression: the largest difference.
    largest: float | None = None
    # The row, from 1; the trees' answer; and the hardware's. A class is given by its index.
    disagreements: list[tuple[int, int | float, int | float]] = msgspec.field(default_factory=list)


class ImportedTrees(_Part):
    library: str
    count: int
    splits: int
    # Of the widest leaf. None if the trees only taught a table network.
    leaf_bits: int | None = None
    # Of a regression: the difference up to which two answers count as the same.
    tolerance: float | None = None
    training: Agreement | None = None
    test: Agreement | None = None

    def agreements(self) -> list[tuple[str, Agreement]]:
        both = ("training", self.training), ("test", self.test)
        return [(kind, own) for kind, own in both if own]


class OutputFacts(_Part):
    name: str
    held_out: Scores | None = None
    test: Scores | None = None


class Facts(_Part):
    """What training found. It holds for every design of the model."""

    budget: int | None = None
    # The budget of a much larger design that did no better on held-out rows.
    as_good_as: int | None = None
    training: Training | None = None
    held_out: Scores | None = None
    test: Scores | None = None
    # With several outputs, the scores are here instead.
    outputs: list[OutputFacts] | None = None
    ignored: dict[str, str] | None = None
    image_shape: tuple[int, ...] | None = None
    operating_point: OperatingPoint | None = None
    network: NetworkShape | None = None
    conversion: Conversion | None = None
    trees: ImportedTrees | None = None
    doubts: list[str] | None = None
    # The goal of the sweep that chose this model.
    wanted: float | None = None


class InputField(_Part):
    name: str
    lsb: int
    width: int
    signed: bool
    frac_bits: int
    categories: list[str] | None = None
    missing_bit: int | None = None


class OutputWord(_Part):
    width: int
    frac_bits: int


class OutputField(_Part):
    """One of several in `out_data`: a signed number, or the index of one of its `classes`."""

    name: str
    lsb: int
    width: int
    signed: bool
    frac_bits: int
    classes: list[Label] | None = None


class ScoreWords(_Part):
    count: int
    width: int
    signed: bool


class Frames(_Part):
    shape: tuple[int, ...]
    hop: int | None = None
    sample_rate: int | None = None


class PlaneRead(_Part):
    test: str
    # For each tap: how long ago it reads, in samples or in blocks; and the pins on it.
    taps: list[tuple[int, int]]
    in_blocks: bool = False
    # Of an image: the pixels that are read of each line.
    line: int = 0


class StageArea(_Part):
    luts: dict[str, int]
    flip_flops: int


class NamedPort(_Part):
    port: str
    words: int
    width: int
    signed: bool
    frac_bits: int
    width_parameter: str
    column: str | None = None
    signed_parameter: str | None = None
    missing_port: str | None = None


class NamedPortsWrapper(_Part):
    top: str
    inputs: list[NamedPort]


class StreamWrapper(_Part):
    top: str
    beat_width: int
    beats: int
    latency: int
    word_width: int
    words: int
    error_value: int
    ports: list[Pin]


class Report(_Part, kw_only=True):
    """What every kind of design has."""

    top: str
    family: str
    clock: str = "clk"
    luts: int | None = None
    latency: int | None = None
    stream: StreamWrapper | None = None
    verification: Verification | None = None
    proof: Proof | None = None
    synthesis: Synthesis | None = None
    # In the file, its fields stand beside the others.
    facts: Facts = msgspec.field(default_factory=Facts)

    def __post_init__(self) -> None:
        # These go into scripts for other tools.
        if not all(
            re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in (self.top, self.clock)
        ):
            raise ValueError("a name is no identifier")

    @property
    def area_limit(self) -> int | None:
        """The area past which synthesis is a failure."""
        return self.facts.budget

    @property
    def outermost(self) -> tuple[str, str]:
        """The module that users instantiate, and its clock."""
        return (f"{self.top}_axis", "aclk") if self.stream else (self.top, self.clock)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        facts: dict[str, Any] = fields.pop("facts", {})
        return {"version": VERSION} | fields | facts

    @classmethod
    def from_json(cls, content: object) -> Self:
        """Raise a ValueError or a TypeError if `content` is no such report."""
        fields = msgspec.convert(content, dict[str, Any])
        if (version := msgspec.convert(fields.get("version", 0), int)) > VERSION:
            raise FaninError(f"report.json is of version {version}. Upgrade fanin to open it.")
        for scores in filter(None, map(fields.get, () if version else ("held_out", "test"))):
            scores["kind"] = "classes" if "accuracy" in scores else "quantity"
            scores["independent_rows"] = scores["rows"]
        return msgspec.convert(fields | {"facts": fields}, cls)


class ModelReport(Report, kw_only=True):
    luts: int
    latency: int
    luts_by_part: dict[str, int]
    flip_flops: int
    sums_stage: int
    label: str
    # One of these three says what `out_data` means.
    classes: list[Label] | None = None
    output: OutputWord | None = None
    outputs: list[OutputField] | None = None
    out_width: int
    in_width: int
    inputs: list[InputField]
    # What `luts` counts. A design from before 0.4.0 has none: it left out some of the sites.
    area_rule: str | None = None
    # Whether it is known to pass the budget, as when it has more registers than were planned for.
    over_budget: bool = False
    vhdl: bool = False
    levels: int | None = None
    ports: list[Pin] = msgspec.field(default_factory=list)
    scores: ScoreWords | None = None
    stages: list[StageArea] = msgspec.field(default_factory=list)
    input_reads: list[int] = msgspec.field(default_factory=list)
    named_ports: NamedPortsWrapper | None = None
    # Of a design that takes one sample a clock.
    frames: Frames | None = None
    planes: list[PlaneRead] = msgspec.field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.sums_stage <= self.latency < 10_000:
            raise ValueError("the stages are out of order")

    @property
    def example(self) -> str:
        """What gets one answer."""
        return "frame" if self.frames else "row"

    @property
    def item(self) -> str:
        return item_name(self.frames.shape if self.frames else ())

    @property
    def area_limit(self) -> int | None:
        return self.facts.budget if self.area_rule and not self.over_budget else None

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"version": VERSION, "budget": None, "held_out": None}
        fields |= super().to_json()
        if self.outputs:
            # In the file, an output's scores stand beside its bits.
            pairs = zip(msgspec.to_builtins(self.outputs), fields["outputs"], strict=True)
            fields["outputs"] = [bits | facts for bits, facts in pairs]
        return fields
