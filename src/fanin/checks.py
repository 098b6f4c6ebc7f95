"""`verify` and `synthesise`, for the folder of a model or of a co-processor."""

from pathlib import Path

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.schema import Dialect
from fanin.design import synthesis
from fanin.design.folder import DesignFolder
from fanin.design.publish import record_synthesis, record_verification
from fanin.design.vectors import DEFAULT_COUNT, some_rows
from fanin.design.verify import Verification, verify_on_file, verify_rtl
from fanin.memory.coprocessor.folder import MEMORY_FILE, CoprocessorFolder
from fanin.memory.coprocessor.testbench import DEFAULT_PROBES


def open_design(folder: str | Path) -> DesignFolder:
    path = Path(folder)
    is_memory = (path / MEMORY_FILE).exists() and not (path / "model.npz").exists()
    return CoprocessorFolder(path) if is_memory else DesignFolder(path)


def verify(
    folder: str | Path,
    *,
    data: str | Path | None = None,
    vectors: int | None = None,
    simulator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
) -> Verification:
    """Raise FaninError unless rtl/*.v equals the model or memory kept beside it.

    For a model, the real rows are those of the file `data`, or else any kept with the design.
    `header` and `decimal` ("." or ",") settle what that file leaves open.
    About `vectors` more rows, or probes, are made up. `simulator` is "icarus" or "verilator".
    """
    design = open_design(folder)
    if not isinstance(design, CoprocessorFolder):
        rows = DEFAULT_COUNT if vectors is None else vectors
        if data is None:
            return record_verification(design, lambda: verify_rtl(design, None, rows, simulator))
        file = Path(data), Dialect(header, decimal)
        return record_verification(design, lambda: verify_on_file(design, *file, rows, simulator))
    if data is not None:
        raise FaninError("A co-processor is probed with the words that it holds. Give no data.")
    probes = DEFAULT_PROBES if vectors is None else vectors
    return record_verification(design, lambda: design.verify(probes, simulator))


def synthesise(
    folder: str | Path,
    *,
    yosys: str | None = None,
    verify: bool = True,
    route: bool = False,
    device: str | None = None,
    nextpnr: str | None = None,
) -> synthesis.Synthesis:
    """Map rtl/*.v to FPGA cells, and keep the netlist, logs and counts in synth/.

    With `verify` and a simulator, a model's netlist is simulated too. With `route`, it is placed
    and routed on `device`. `yosys` and `nextpnr` name the programs. Raise FaninError if the result
    is over the design's budget or does not match the model.
    """
    design = open_design(folder)
    router = synthesis.router_for(design, device, nextpnr) if route or device or nextpnr else None
    # Yosys has no working model of most block RAMs.
    verify = verify and not isinstance(design, CoprocessorFolder)
    return record_synthesis(design, lambda: synthesis.synthesise(design, yosys, verify, router))


def verify_new(folder: Path, real: Array | None) -> Verification:
    """Like `verify`, with some `real` rows of words that need not be kept in the folder."""
    if real is None:
        return verify(folder)
    design = DesignFolder(folder)
    return record_verification(
        design, lambda: verify_rtl(design, some_rows(real), DEFAULT_COUNT, None)
    )
