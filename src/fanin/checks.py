"""`verify` and `synthesise`, for the folder of a model or of a co-processor."""

from pathlib import Path
from typing import Any

from fanin.circuit.model_file import MODEL_NAME
from fanin.data.schema import Dialect
from fanin.design import checks
from fanin.design.folder import DesignFolder, Stimulus
from fanin.design.model_folder import ModelFolder
from fanin.design.report import Synthesis, Verification
from fanin.memory.coprocessor.folder import MEMORY_FILE, CoprocessorFolder
from fanin.tools.nextpnr import Router


def open_design(folder: str | Path) -> DesignFolder[Any]:
    path = Path(folder)
    is_memory = (path / MEMORY_FILE).exists() and not (path / MODEL_NAME).exists()
    return CoprocessorFolder(path) if is_memory else ModelFolder(path)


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

    A model's design is proved, if Yosys is installed, and simulated; the result says which.
    The real rows are those of the file `data`, or else any kept with the design.
    `header` and `decimal` ("." or ",") settle what that file leaves open.
    About `vectors` more rows, or probes, are made up. `simulator` is "icarus" or "verilator".
    """
    file = None if data is None else Path(data)
    stimulus = Stimulus(vectors, simulator, file, Dialect(header, decimal))
    return checks.verify(open_design(folder), stimulus)


def synthesise(
    folder: str | Path,
    *,
    yosys: str | None = None,
    verify: bool = True,
    route: bool = False,
    device: str | None = None,
    nextpnr: str | None = None,
    liberty: str | Path | None = None,
) -> Synthesis:
    """Map rtl/*.v to FPGA cells, and keep the netlist, logs and counts in synth/.

    With `verify`, a model's netlist is proved and simulated too. With `route`, it is placed and
    routed on `device`. With a `liberty` file, it is also mapped to those standard cells. `yosys`
    and `nextpnr` name the programs. Raise FaninError if the result is over the design's budget or
    does not match the model.
    """
    design = open_design(folder)
    router = Router.find(design.family(), device, nextpnr) if route or device or nextpnr else None
    return checks.synthesise(
        design, checks.Flow(yosys, verify, router, Path(liberty) if liberty else None)
    )
