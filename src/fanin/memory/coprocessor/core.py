"""One co-processor: its parameters, and the Verilog, C header and RAM image that follow."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.codegen.text import render
from fanin.memory import check, iterative
from fanin.memory.coprocessor.engines import MODULE_NEURONS, THRESHOLD_BITS, why_not
from fanin.memory.coprocessor.registers import REGISTERS, RESULTS
from fanin.memory.diluted import DilutedMemory

# The hand-written modules in rtl/ that each engine needs, and how their names start there.
_MODULES = {
    "threshold": ("bus", "ram", "neurons", "threshold"),
    "winner": ("bus", "ram", "best", "scorer", "winner"),
}
_PREFIX = "fanin_memory"
# The image's addresses have 24 bits.
_MOST_FILTER_BITS = 1 << 28
_MOST_THRESHOLD = 255


@dataclass(frozen=True)
class Core:
    top: str
    engine: str
    groups: int
    bits: int
    # The threshold engine has no filter, and the winner engine no threshold.
    filter_bits: int
    threshold: int

    def __post_init__(self) -> None:
        if reason := why_not(self.engine, self.groups, self.bits):
            raise FaninError(reason)
        limits.check("The filter's bits", self.filter_bits, _MOST_FILTER_BITS, "Use a smaller one.")
        if not 0 <= self.threshold <= _MOST_THRESHOLD:
            raise FaninError(f"The threshold must be 0 to {_MOST_THRESHOLD}, not {self.threshold}.")

    @classmethod
    def of(cls, memory: DilutedMemory, engine: str, threshold: int = 0, top: str = _PREFIX) -> Core:
        filter_bits = memory.check.size if memory.check and engine == "winner" else 0
        return cls(top, engine, memory.groups, memory.bits, filter_bits, threshold)

    @property
    def neurons(self) -> int:
        return self.groups << self.bits

    @property
    def image_words(self) -> int:
        return self.neurons * -(-self.neurons // 32) + self.filter_bits // 32

    def image(self, memory: DilutedMemory) -> Array:
        """The RAM's 32-bit words. A word's bit 0 is its lowest column, or filter bit."""
        matrix = np.pad(memory.matrix(), [(0, 0), (0, -self.neurons % 32)])
        if self.engine == "threshold":
            # Each module has a RAM of its own columns.
            matrix = matrix.reshape(self.neurons, -1, MODULE_NEURONS).transpose(1, 0, 2)
        bits = matrix.ravel()
        if self.filter_bits and memory.check:
            bits = np.concatenate([bits, memory.check.bits()])
        return np.packbits(bits, bitorder="little").view("<u4")

    def verilog(self) -> dict[str, str]:
        """Each file's name, and its text."""
        modules = _MODULES[self.engine] + ("check",) * bool(self.filter_bits)
        written = files("fanin.memory.coprocessor") / "rtl"
        texts = {
            f"{self.top}_{name}.v": (written / f"{name}.v").read_text().replace(_PREFIX, self.top)
            for name in modules
        }
        texts[f"{self.top}_registers.v"] = self.render("registers.v.j2")
        texts[f"{self.top}.v"] = self.render(
            "top.v.j2",
            register_parameters=self._register_parameters(),
            engine_parameters=self._engine_parameters(),
        )
        return texts

    def header(self) -> bytes:
        return self.render("driver.h.j2").encode()

    def render(self, template: str, **values: object) -> str:
        known = {"core": self, "top": self.top, "registers": REGISTERS, "results": RESULTS}
        return render(template, "fanin.memory.coprocessor", **known, **values)

    def _register_parameters(self) -> dict[str, int]:
        widths = THRESHOLD_BITS if self.engine == "threshold" else (self.bits,)
        return {
            "NEURONS": self.neurons,
            "WINNER": int(self.engine == "winner"),
            "LEAST_BITS": min(widths),
            "MOST_BITS": max(widths),
            "RESET_BITS": self.bits,
            "RESET_THRESHOLD": self.threshold,
            "IMAGE_WORDS": self.image_words,
        }

    def _engine_parameters(self) -> dict[str, int | str]:
        if self.engine == "threshold":
            return {"MODULES": self.neurons // MODULE_NEURONS, "MOST_SWEEPS": iterative.MOST_SWEEPS}
        return {
            "GROUPS": self.groups,
            "BITS": self.bits,
            "MOST_SWEEPS": iterative.MOST_SWEEPS,
            "LINK_SCORE": iterative.LINK_SCORE,
            "BIT_SCORE": iterative.FLIP_COST,
            "FILTER_BITS": self.filter_bits,
            "SEED_X": f"32'h{check.SEED_X:08x}",
            "SEED_Y": f"32'h{check.SEED_Y:08x}",
            "WARM_ROUNDS": check.WARM_ROUNDS,
            "HASHES": check.HASHES,
        }
