"""A design folder on disk: what a model's and a co-processor's have in common."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from fanin._util import limits, progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.folder import OutputFolder, json_bytes
from fanin.codegen.text import render
from fanin.codegen.verilog.testbench import Testbench
from fanin.data.schema import Dialect
from fanin.design.report import Report, Verification
from fanin.targets.families import Family, family_named
from fanin.tools.simulators import Outcome, choose_simulator, simulate

REPORT_NAME = "report.json"


class MismatchError(FaninError):
    """The Verilog and the model disagree."""


@dataclass(frozen=True)
class Stimulus:
    """What to check a design with, and in which tools."""

    # How many rows or probes to make up.
    vectors: int | None = None
    simulator: str | None = None
    # Real rows: those of a file, or these words, or else any that the folder keeps.
    data: Path | None = None
    dialect: Dialect = Dialect()  # noqa: RUF009 (it is frozen)
    real: Array | None = None
    # The Yosys that reads the text for the proof.
    yosys: str | None = None

    def __post_init__(self) -> None:
        limits.check("Vectors", self.vectors or 0, limits.VECTORS, "Ask for fewer.")


class Synthesised(NamedTuple):
    """The netlist of a core: with models in place of its cells, and in its family's cells."""

    expanded: bytes
    # Standard cells are only simulated: their logic is too unlike the design's for the proof.
    cells: bytes | None = None


class DesignFolder[Kind: Report](OutputFolder, ABC):
    report_type: type[Kind]

    @abstractmethod
    def check(self, stimulus: Stimulus, netlist: Synthesised | None = None) -> Verification:
        """Check rtl/, or a `netlist` of its core, against Python. Raise on a mismatch."""

    def pages(self, report: Kind) -> dict[str, bytes]:
        """The files that are made from the report alone."""
        return {REPORT_NAME: json_bytes(report.to_json())}

    def family(self) -> Family:
        return family_named(self.report().family)

    def write(
        self, report: Kind, rtl: Mapping[str, str], bench: Testbench, others: Mapping[str, bytes]
    ) -> None:
        (top, clock), part = report.outermost, family_named(report.family).vivado_part
        self.replace(
            {
                **{f"rtl/{name}": text.encode() for name, text in rtl.items()},
                **{f"sim/{name}": content for name, content in bench.files.items()},
                "vivado.tcl": render(
                    "vivado.tcl.j2", __package__, top=top, clock=clock, part=part
                ).encode(),
                **others,
                **self.pages(report),
            }
        )

    def record(self, **changes: object) -> None:
        """Change the report. One that is read-only or was edited stays as it is."""
        if os.access(self.path, os.W_OK):
            with suppress(FaninError):
                self.check_ours([REPORT_NAME])
                pages = self.pages(structs.replace(self.report(), **changes))
                self.add(
                    {name: text for name, text in pages.items() if (self.path / name).exists()}
                )

    def report(self) -> Kind:
        path = self.path / REPORT_NAME
        if not path.is_file():
            raise FaninError(f"{self.path} has no report.json. Give a folder from fanin build.")
        try:
            return self.report_type.from_json(json.loads(path.read_bytes()))
        except FaninError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise FaninError(f"{path} is damaged ({error}). Restore it, or build again.") from error

    def rtl(self) -> dict[str, bytes]:
        files = {path.name: path.read_bytes() for path in sorted(self.path.glob("rtl/*.v"))}
        if not files:
            raise FaninError(f"{self.path / 'rtl'} holds no Verilog. Build the design again.")
        return files

    def check_replaceable(self) -> None:
        super().check_replaceable()
        # Anything in rtl/*.v would become part of the new design.
        self.check_ours([f"rtl/{path.name}" for path in self.path.glob("rtl/*.v")])

    def is_as_written(self) -> bool:
        """Whether rtl/ holds only what fanin put there."""
        return not self.foreign([f"rtl/{path.name}" for path in self.path.glob("rtl/*.v")])

    def mismatch(self, what: str, details: str) -> MismatchError:
        return MismatchError(
            f"The {what} in {self.path} does not match its model. Do not use it. If no file there "
            f"was changed, this is a fault in fanin.\n{details}"
        )

    def simulate(
        self,
        what: str,
        sources: Mapping[str, bytes],
        bench: Testbench,
        wanted: str | None,
        work: int,
    ) -> Outcome:
        """`work` is LUTs times clocks, which chooses the simulator unless one is `wanted`."""
        simulator = choose_simulator(wanted, work)
        with progress.step(f"Simulating the {what} on {bench.rows:,} rows in {simulator.title()}"):
            outcome = simulate(sources, bench, simulator)
        if not outcome.passed:
            raise self.mismatch(what, f"In {outcome.simulator}:\n{outcome.details}")
        return outcome
