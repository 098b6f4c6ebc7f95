"""A co-processor's folder on disk, and its check against the memory kept there."""

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fanin._util import limits, progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.design.folder import DesignFolder, has_facts
from fanin.design.verify import MismatchError, Verification, check_passed
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.testbench import checking_probes, image_hex, make_bench, sweep_clocks
from fanin.memory.diluted import DilutedMemory, load_memory
from fanin.targets.families import Family
from fanin.tools.simulators import Outcome, choose_simulator, simulate

MEMORY_FILE, IMAGE_FILE = "memory.npz", "image.hex"
# A clock costs Icarus about as much as a row through this many LUTs.
_LUTS_A_CLOCK = 60


@dataclass(frozen=True)
class MemoryVerification(Verification):
    # For each kind of probe, the mean of the CLOCKS register.
    clocks: dict[str, float] | None = None

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.rows.items())
        return (
            f"no mismatch in {self.simulator}: over the bus, words and statuses equal Python's "
            f"on {sum(self.rows.values()):,} probes ({kinds})"
        )


class CoprocessorFolder(DesignFolder):
    mark = MEMORY_FILE

    def _is_sound(self, report: dict[str, Any]) -> bool:
        kinds = dict.fromkeys(("groups", "bits", "filter_bits", "threshold"), int)
        return has_facts(report, {"engine": str, **kinds}) and report.get("clock") == "aclk"

    def family(self) -> Family:
        return super().family().with_block_ram()

    def verify(self, probes: int, simulator: str | None) -> MemoryVerification:
        limits.check("Probes", probes, limits.VECTORS, "Ask for fewer.")
        core, memory = self._contents()
        kinds = checking_probes(memory, probes)
        outcome, clocks = self._simulate(core, memory, np.vstack(list(kinds.values())), simulator)
        means = clocks.reshape(len(kinds), -1).mean(axis=1).round(1).tolist()
        counts = {kind: len(rows) for kind, rows in kinds.items()}
        return MemoryVerification(
            outcome.simulator, counts, clocks=dict(zip(kinds, means, strict=True))
        )

    def clocks(self, probes: Array, simulator: str | None = None) -> Array:
        """How long each of these probes takes. The answers are checked too."""
        return self._simulate(*self._contents(), probes, simulator)[1]

    def _contents(self) -> tuple[Core, DilutedMemory]:
        report, memory = self.report(), load_memory(self.path / MEMORY_FILE)
        core = Core.of(memory, report["engine"], report["threshold"], report["top"])
        if any(report[field.name] != getattr(core, field.name) for field in fields(core)):
            raise MismatchError(
                f"In {self.path}, report.json and {MEMORY_FILE} differ in shape. Build it again."
            )
        return core, memory

    def _simulate(
        self, core: Core, memory: DilutedMemory, probes: Array, simulator: str | None
    ) -> tuple[Outcome, Array]:
        if not (path := self.path / IMAGE_FILE).is_file():
            raise FaninError(f"{path} is missing. Build the design again.")
        # Probes reach only some of the image's bits.
        if path.read_bytes().split() != image_hex(core, memory).split():
            raise MismatchError(f"{path} is not the image of {MEMORY_FILE}. Build it again.")
        bench = make_bench(core, memory, probes)
        clocks = 3 * core.image_words + len(probes) * sweep_clocks(core)
        simulator = choose_simulator(simulator, clocks * _LUTS_A_CLOCK)
        doing = f"Simulating the Verilog on {len(probes):,} probes in {simulator.title()}"
        with progress.step(doing):
            outcome = simulate(self.rtl(), bench, simulator)
        check_passed(outcome, "Verilog", self)
        return outcome, np.array(re.findall(r"took (\d+) clocks", outcome.output), int)
