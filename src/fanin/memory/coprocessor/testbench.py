"""The self-checking testbench: probes, and what the Python decoder makes of them."""

import numpy as np

from fanin._util.arrays import Array
from fanin.codegen.verilog.testbench import Testbench, to_hex
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.registers import ERASED, RESULTS
from fanin.memory.diluted import DilutedMemory
from fanin.memory.iterative import MOST_SWEEPS
from fanin.memory.trials import Damage, damaged, stored_words

DEFAULT_PROBES = 40
# Not 0, with which the random probes would be the very words of many a test memory.
_SEED = 1994


def as_registers(symbols: Array, known: Array) -> Array:
    """Probes as the SYMBOLS registers take them."""
    return np.where(known, symbols, ERASED.mask)


def checking_probes(memory: DilutedMemory, count: int) -> dict[str, Array]:
    """About `count` probes for the SYMBOLS registers, by kind."""
    rng, each = np.random.default_rng(_SEED), max(count // 5, 1)
    shape = (each, memory.groups)
    noise = rng.integers(1 << memory.bits, size=shape)
    words = stored_words(memory, each, rng)
    words = np.resize(words, shape) if len(words) else noise
    damages = {
        "whole": Damage(),
        "half erased": Damage(erased=memory.groups // 2),
        "with a flip": Damage(flips=1),
        "with many flips": Damage(flips=max(memory.groups * memory.bits // 8, 2)),
    }
    probes = {
        kind: as_registers(*damaged(words, memory.bits, damage, rng))
        for kind, damage in damages.items()
    }
    # From nothing known to everything known.
    known = rng.random(shape) < np.linspace(0, 1, each)[:, None]
    return probes | {"random": as_registers(noise, known)}


def expected(core: Core, memory: DilutedMemory, probes: Array) -> tuple[Array, Array]:
    """Each probe's word and RESULT. A group with no neuron on keeps the probe's VALUE."""
    symbols, known = probes % ERASED.mask, probes < ERASED.mask
    found = memory.recall(symbols, known, decoder=core.engine, threshold=core.threshold)
    return found.words, np.array([RESULTS.index(status) for status in found.status])


def image_hex(core: Core, memory: DilutedMemory) -> bytes:
    return core.image(memory).astype(">u4").tobytes().hex("\n", 4).encode() + b"\n"


def sweep_clocks(core: Core) -> int:
    """No sweep takes longer."""
    if core.engine == "threshold":
        return 10 * core.neurons
    return core.groups * (core.groups * -(-(1 << core.bits) // 32) + 20)


def make_bench(core: Core, memory: DilutedMemory, probes: Array) -> Testbench:
    words, results = expected(core, memory, probes)
    patience = MOST_SWEEPS * sweep_clocks(core) + 50 * core.groups + 1000
    files = {
        "testbench.v": core.render(
            "testbench.v.j2", probes=len(probes), patience=patience
        ).encode(),
        "image.hex": image_hex(core, memory),
        "probes.hex": to_hex(probes, [12] * core.groups),
        "expected.hex": to_hex(np.column_stack([words, results]), [8] * core.groups + [2]),
    }
    return Testbench(files, len(probes))
