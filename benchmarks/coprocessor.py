"""The memory co-processor: recall of half-erased words, clocks, area and clock rate on ECP5."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fanin import DilutedMemory, synthesise
from fanin.memory.coprocessor.build import write_coprocessor
from fanin.memory.coprocessor.folder import CoprocessorFolder
from fanin.memory.coprocessor.testbench import as_registers
from fanin.memory.trials import Damage, damaged, share_right

# Engine, groups, bits, words stored, probes simulated in RTL, and whether to route.
CASES = (
    ("threshold", 8, 4, 10, 100, True),
    ("winner", 8, 4, 10, 100, True),
    ("threshold", 32, 5, 200, 30, True),
    ("winner", 8, 7, 2500, 300, True),
    # No ECP5 has the block RAM for this one.
    ("winner", 8, 8, 8000, 50, False),
)
RECALLS = 10_000


def measure(data: Path) -> dict:
    return {"family": "ecp5", "recalls": RECALLS, "designs": [_measure(*case) for case in CASES]}


def _measure(engine: str, groups: int, bits: int, count: int, probes: int, route: bool) -> dict:
    rng, damage = np.random.default_rng(0), Damage(erased=groups // 2)
    words = rng.integers(1 << bits, size=(count, groups))
    memory, words = DilutedMemory(groups, bits).store(words), np.resize(words, (RECALLS, groups))
    with TemporaryDirectory() as scratch:
        folder = CoprocessorFolder(Path(scratch))
        threshold = write_coprocessor(memory, folder, engine, "ecp5").threshold
        # The simulation also shows that the RTL gives the Python decoder's answers.
        clocks = folder.clocks(as_registers(*damaged(words[:probes], bits, damage, rng)))
        area = synthesise(folder.path, route=route)
    row = {
        "engine": engine,
        "groups": groups,
        "bits": bits,
        "words": count,
        "threshold": threshold if engine == "threshold" else None,
        "recall": share_right(memory, words, damage, rng, engine, threshold),
        "probes": probes,
        "mean_clocks": round(float(clocks.mean()), 1),
        "luts": area.luts,
        "flip_flops": area.flip_flops,
        "block_rams": area.block_rams,
        "mhz": area.route and area.route.mhz,
        "device": area.route and area.route.device,
        "tools": [area.tool, *([area.route.tool] if area.route else [])],
    }
    print(row, flush=True)
    return row
