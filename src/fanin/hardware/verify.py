"""Simulating the Verilog in a design folder against the Python model beside it."""

from dataclasses import dataclass
from pathlib import Path

from fanin import limits, progress
from fanin.arrays import Array
from fanin.circuit.model import Model
from fanin.circuit.model_file import load_model
from fanin.data.read import read_file
from fanin.errors import FaninError
from fanin.hardware.design import REAL_ROWS_FILE, describe_ports
from fanin.hardware.folder import DesignFolder
from fanin.hardware.simulate import choose_simulator, simulate
from fanin.hardware.testbench import Interface, from_hex, make_testbench
from fanin.hardware.vectors import DEFAULT_COUNT, checking_rows, stack


class MismatchError(FaninError):
    """The Verilog and the model disagree."""


@dataclass(frozen=True)
class Verification:
    simulator: str
    # Rows checked, by kind.
    rows: dict[str, int]

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.rows.items())
        return (
            f"no mismatch in {self.simulator}: answers and sums equal Python's "
            f"on {sum(self.rows.values()):,} rows ({kinds})"
        )


def verify(
    folder: str | Path,
    *,
    data: str | Path | None = None,
    vectors: int = DEFAULT_COUNT,
    simulator: str | None = None,
) -> Verification:
    """Raise FaninError unless rtl/*.v equals model.npz on every clock.

    The real rows are those of the file `data`, or else those kept with the design. About
    `vectors` more are made up. `simulator` is "icarus" or "verilator".
    """
    limits.check("Vectors", vectors, limits.VECTORS, "Ask for fewer.")
    design = DesignFolder(Path(folder))
    report, model, rtl = design.report(), load_model(design.path), design.rtl()
    if any(report.get(key) != value for key, value in describe_ports(model).items()):
        raise MismatchError(
            f"In {folder}, report.json and model.npz describe different ports. Build it again."
        )
    rows = checking_rows(model.circuit, _real_rows(model, design, data), vectors)
    words = stack(rows)
    simulator = choose_simulator(simulator, len(words) * report["luts"])
    with progress.step(f"Simulating {len(words):,} rows in {simulator.title()}"):
        interface = Interface(report["top"], report["latency"], report["sums_stage"])
        outcome = simulate(rtl, make_testbench(model.circuit, interface, words), simulator)
    if not outcome.passed:
        raise MismatchError(
            f"The Verilog in {folder} does not match its model in {outcome.simulator}. Do not "
            f"use it. If no file there was changed, this is a fault in fanin.\n{outcome.details}"
        )
    return Verification(outcome.simulator, {kind: len(part) for kind, part in rows.items()})


def _real_rows(model: Model, design: DesignFolder, data: str | Path | None) -> Array:
    if data is not None:
        return model.port.encode(read_file(Path(data), model.port.category_names).table)
    path = design.path / REAL_ROWS_FILE
    try:
        return from_hex(path.read_bytes() if path.exists() else b"", model.circuit)
    except ValueError as error:
        raise FaninError(f"{path} is damaged. Delete it, or give rows with --data.") from error
