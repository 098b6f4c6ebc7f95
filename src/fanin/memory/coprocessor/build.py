"""Writing a memory's co-processor, with the recall that its engine will have."""

from dataclasses import asdict, replace

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.codegen.interface import check_prefix
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.folder import IMAGE_FILE, MEMORY_FILE, CoprocessorFolder
from fanin.memory.coprocessor.report import CoprocessorReport, RecallRate, RecallRates
from fanin.memory.coprocessor.testbench import DEFAULT_PROBES, checking_probes, make_bench
from fanin.memory.diluted import DilutedMemory
from fanin.memory.trials import Damage, share_right, stored_words, threshold_for
from fanin.targets.families import FPGAS

_TRIALS = 500


def write_coprocessor(
    memory: DilutedMemory,
    folder: CoprocessorFolder,
    engine: str = "winner",
    family: str = "xc7",
    threshold: int | None = None,
    name: str = "fanin",
) -> CoprocessorReport:
    """Write the folder, and return its report. By default ThOFF suits half-erased probes."""
    check_prefix(name)
    if family.lower() not in FPGAS:
        raise FaninError(f"family must be one of {listing(FPGAS)}, not {family!r}.")
    if threshold is not None and engine != "threshold":
        raise FaninError("Only the threshold engine has a threshold. Add --engine threshold.")
    core = Core.of(memory, engine, threshold or 0, f"{name}_memory")
    folder.check_replaceable()
    with progress.step("Measuring recall"):
        words = stored_words(memory, _TRIALS, np.random.default_rng(0))
        if engine == "threshold" and threshold is None:
            core = replace(core, threshold=_suitable_threshold(memory, words))
        recall = _recall(core, memory, words)
    report = CoprocessorReport(
        **asdict(core),
        family=family.lower(),
        clock="aclk",
        words=memory.count,
        image_words=core.image_words,
        recall=recall,
    )
    probes = np.vstack(list(checking_probes(memory, DEFAULT_PROBES).values()))
    bench = make_bench(core, memory, probes)
    image = [f"0x{word:08x}" for word in core.image(memory).tolist()]
    files = {
        IMAGE_FILE: bench.files[IMAGE_FILE],
        f"{core.top}.h": core.header(),
        f"{core.top}_image.h": core.render("image.h.j2", words=image).encode(),
        MEMORY_FILE: memory.to_bytes(),
    }
    folder.write(report, core.verilog(), bench, files)
    return report


def _suitable_threshold(memory: DilutedMemory, words: Array) -> int:
    if not len(words):
        return (memory.groups - 1) // 2
    return threshold_for(memory, words, Damage(erased=memory.groups // 2))


def _recall(core: Core, memory: DilutedMemory, words: Array) -> RecallRates | None:
    """The shares of damaged words that the engine and exact search get right, on like probes."""
    if not len(words):
        return None

    def share(damage: Damage, decoder: str) -> float:
        rng = np.random.default_rng(0)
        return share_right(memory, words, damage, rng, decoder, core.threshold)

    damages = Damage(erased=memory.groups // 2), Damage(flips=1)
    rates = (RecallRate(share(damage, core.engine), share(damage, "exact")) for damage in damages)
    return RecallRates(len(words), *rates)
