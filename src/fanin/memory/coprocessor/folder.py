"""A co-processor's folder on disk, and its check against the memory kept there."""

import re
from dataclasses import fields

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.design.folder import DesignFolder, MismatchError, Stimulus, Synthesised
from fanin.design.report import Verification
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.report import CoprocessorReport
from fanin.memory.coprocessor.testbench import (
    DEFAULT_PROBES,
    checking_probes,
    image_hex,
    make_bench,
    sweep_clocks,
)
from fanin.memory.diluted import DilutedMemory, load_memory
from fanin.targets.families import Family
from fanin.tools.simulators import Outcome

MEMORY_FILE, IMAGE_FILE = "memory.npz", "image.hex"
# A clock costs Icarus about as much as a row through this many LUTs.
_LUTS_A_CLOCK = 60


class CoprocessorFolder(DesignFolder[CoprocessorReport]):
    mark, report_type = MEMORY_FILE, CoprocessorReport

    def family(self) -> Family:
        return super().family().with_block_ram()

    def check(self, stimulus: Stimulus, netlist: Synthesised | None = None) -> Verification:
        if stimulus.data is not None:
            raise FaninError("A co-processor is probed with the words that it holds. Give no data.")
        core, memory = self._contents()
        count = DEFAULT_PROBES if stimulus.vectors is None else stimulus.vectors
        kinds = checking_probes(memory, count)
        probes = np.vstack(list(kinds.values()))
        outcome, clocks = self._probe(core, memory, probes, stimulus.simulator)
        means = clocks.reshape(len(kinds), -1).mean(axis=1).round(1).tolist()
        counts = {kind: len(rows) for kind, rows in kinds.items()}
        return Verification(outcome.simulator, counts, clocks=dict(zip(kinds, means, strict=True)))

    def clocks(self, probes: Array, simulator: str | None = None) -> Array:
        """How long each of these probes takes. The answers are checked too."""
        return self._probe(*self._contents(), probes, simulator)[1]

    def _contents(self) -> tuple[Core, DilutedMemory]:
        report, memory = self.report(), load_memory(self.path / MEMORY_FILE)
        core = Core.of(memory, report.engine, report.threshold, report.top)
        if any(getattr(report, field.name) != getattr(core, field.name) for field in fields(core)):
            raise MismatchError(
                f"In {self.path}, report.json and {MEMORY_FILE} differ in shape. Build it again."
            )
        return core, memory

    def _probe(
        self, core: Core, memory: DilutedMemory, probes: Array, simulator: str | None
    ) -> tuple[Outcome, Array]:
        if not (path := self.path / IMAGE_FILE).is_file():
            raise FaninError(f"{path} is missing. Build the design again.")
        # Probes reach only some of the image's bits.
        if path.read_bytes().split() != image_hex(core, memory).split():
            raise MismatchError(f"{path} is not the image of {MEMORY_FILE}. Build it again.")
        bench = make_bench(core, memory, probes)
        work = _LUTS_A_CLOCK * (3 * core.image_words + len(probes) * sweep_clocks(core))
        outcome = self.simulate("Verilog", self.rtl(), bench, simulator, work)
        return outcome, np.array(re.findall(r"took (\d+) clocks", outcome.output), int)
