"""An AXI4-Stream wrapper around a core: its shape, its ports and its Verilog."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from fanin._util.errors import FaninError
from fanin.codegen.interface import Interface, Pin, check_beat_width
from fanin.codegen.text import render


@dataclass(frozen=True)
class AxiStream:
    """Rows come in as beats, low bits first. Each gives one beat: the answer, then any scores."""

    core: Interface
    # None puts a whole row in one beat.
    beat_width: int | None = None
    template = "stream.v.j2"

    def __post_init__(self) -> None:
        check_beat_width(self.beat_width)

    @property
    def top(self) -> str:
        return f"{self.core.top}_axis"

    @property
    def in_width(self) -> int:
        return self.beat_width or -(-self.core.in_width // 8) * 8

    @property
    def beats(self) -> int:
        return -(-self.core.in_width // self.in_width)

    @property
    def latency(self) -> int:
        """Clocks from the last beat of a row to its answer, when nothing stalls."""
        return self.core.latency + 1

    @property
    def depth(self) -> int:
        """Answers owed at full rate, and one more so that the next row may start."""
        return -(-self.latency // self.beats) + 1

    @property
    def word_width(self) -> int:
        """The signed C integer that holds any answer or score, and `error_value` besides."""
        core = self.core
        score_width = core.score_width + (not core.signed_scores) if core.score_count else 0
        return 1 << (max(8, core.out_width + 1, score_width) - 1).bit_length()

    @property
    def out_width(self) -> int:
        return self.word_width * (1 + self.core.score_count)

    @property
    def error_value(self) -> int:
        """The answer to a row that TLAST cut short. No whole row can give it."""
        return -(1 << self.word_width - 1)

    @property
    def pins(self) -> list[Pin]:
        row = "One row" if self.beats == 1 else f"A row in {self.beats} beats, low bits first"
        answer = "The value" if self.core.signed_output else "The class index"
        if self.core.outputs > 1:
            answer = "The core's out_data"
        if self.core.score_count:
            answer += f", then {self.core.score_count} scores, each"
        return [
            Pin("aclk", "in", 1, "Everything happens on the rising edge"),
            Pin("aresetn", "in", 1, "Synchronous, active low; drops all rows and answers"),
            Pin("s_axis_tdata", "in", self.in_width, row),
            Pin("s_axis_tvalid", "in", 1, "A beat is on offer"),
            Pin("s_axis_tready", "out", 1, "There is room for it"),
            Pin("s_axis_tlast", "in", 1, "The last beat of a frame; tie it low without frames"),
            Pin("m_axis_tdata", "out", self.out_width, f"{answer} as int{self.word_width}"),
            Pin("m_axis_tvalid", "out", 1, "An answer is on offer"),
            Pin("m_axis_tready", "in", 1, "There is room for it"),
            Pin("m_axis_tlast", "out", 1, "This row ended a frame"),
            Pin("m_axis_tuser", "out", 1, "Error: the frame ended in mid-row"),
        ]

    def describe(self) -> dict[str, Any]:
        """The wrapper's part of report.json."""
        return {
            "top": self.top,
            "beat_width": self.in_width,
            "beats": self.beats,
            "latency": self.latency,
            "word_width": self.word_width,
            "words": 1 + self.core.score_count,
            "error_value": self.error_value,
            "ports": [asdict(pin) for pin in self.pins],
        }

    def verilog(self) -> dict[str, str]:
        """File name to text, without the core's own files."""
        return {
            f"{self.top}.v": render(self.template, __package__, stream=self, core=self.core),
            f"{self.top}_queue.v": render("stream_queue.v.j2", __package__, top=self.top),
        }


class SampleStream(AxiStream):
    """For a core that takes a stream: a sample a beat, with the start of a frame on TUSER."""

    template = "samples.v.j2"

    @property
    def depth(self) -> int:
        assert self.core.framing
        return 2 + -(-self.latency // (self.core.framing.hop or self.core.framing.samples))

    @property
    def pins(self) -> list[Pin]:
        assert self.core.framing
        item, last = self.core.item, "The last sample of a frame; tie it low with TUSER"
        if self.core.framing.hop or item == "pixel":
            last = "The last pixel of a line" if item == "pixel" else "Not used"
        meanings = {
            "aresetn": f"Synchronous, active low; drops all {item}s and answers",
            "s_axis_tdata": f"One {item}",
            "s_axis_tlast": last,
            "m_axis_tlast": "Always high: each answer is a packet",
            "m_axis_tuser": "Error: a line had the wrong length"
            if item == "pixel"
            else "Always low",
        }
        pins = [replace(pin, meaning=meanings.get(pin.name, pin.meaning)) for pin in super().pins]
        return [*pins[:6], Pin("s_axis_tuser", "in", 1, f"The first {item} of a frame"), *pins[6:]]


def axi_stream(core: Interface, beat_width: int | None) -> AxiStream:
    if core.framing and (beat_width or core.in_width) < core.in_width:
        raise FaninError(
            f"A beat holds a whole {core.item}, of {core.in_width} bits. Give a wider stream."
        )
    return (SampleStream if core.framing else AxiStream)(core, beat_width)
