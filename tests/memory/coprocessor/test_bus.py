"""Both engines against their Python decoders, through a bus model that stalls at random.

A bus model is slow, so over 128 neurons the simulator fills the RAM, but for runs of words that it
spoils and the bus must then load. The design's own testbench loads every word over the bus.
"""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from cocotb_tools.runner import get_runner
from support import need

from fanin import DilutedMemory
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.registers import ERASED, REGISTERS
from fanin.memory.coprocessor.testbench import checking_probes, expected

# The engine; then groups, bits, words and ThOFF of each memory that it is loaded with; and probes.
CASES = {
    "threshold-128": ("threshold", [(8, 4, 12, 3), (16, 3, 8, 8), (4, 5, 20, 1)], 20),
    # Each of a module's 16 groups must count for a neuron to reach this threshold.
    "threshold-256": ("threshold", [(32, 3, 4, 30)], 10),
    "threshold-1024": ("threshold", [(32, 5, 100, 14)], 10),
    "winner-128": ("winner", [(8, 4, 40, 0), (8, 4, 90, 0)], 25),
    "winner-256": ("winner", [(4, 6, 300, 0)], 40),
    "winner-1024": ("winner", [(8, 7, 4000, 0)], 30),
}
RUN = 8


def threshold_steps(matrix, on, size, threshold):
    """After each visit: the group, and its SYMBOLS register."""
    neuron = quiet = 0
    while quiet < len(matrix):
        group, symbol = divmod(neuron, size)
        total = sum(matrix[neuron, g * size + v] for g, v in enumerate(on) if v != ERASED.mask)
        quiet += 1
        if on[group] == ERASED.mask and total > threshold:
            on[group], quiet = symbol, 0
        elif on[group] == symbol and total < threshold:
            on[group], quiet = ERASED.mask, 0
        yield group, on[group]
        neuron = (neuron + 1) % len(matrix)


def winner_steps(matrix, on, size, _):
    """The same after each update, for a probe with erased symbols."""
    free, quiet = [group for group, symbol in enumerate(on) if symbol == ERASED.mask], 0
    while quiet < len(free):
        group, free = free[0], free[1:] + free[:1]
        rows = [g * size + v for g, v in enumerate(on) if v != ERASED.mask]
        scores, quiet = matrix[rows, group * size : (group + 1) * size].sum(axis=0), quiet + 1
        if on[group] == ERASED.mask or scores.max() > scores[on[group]]:
            on[group], quiet = int(scores.argmax()), 0
        yield group, on[group]


def preloader(core, image, folder):
    """A module that fills each RAM."""
    rams = {"engine.matrix": core.image_words - core.filter_bits // 32}
    rams["engine.filtered.check.filter"] = core.filter_bits // 32
    if core.engine == "threshold":
        modules = range(core.neurons // 128)
        rams = {f"engine.cascade[{m}].present.matrix": 4 * core.neurons for m in modules}
    lines = []
    for index, (ram, size) in enumerate(rams.items()):
        np.savetxt(folder / f"{index}.hex", image[:size], "%08x")
        lines.append(f'initial $readmemh("{folder}/{index}.hex", {core.top}.{ram}.words);')
        image = image[size:]
    return "\n".join(["module preload;", *lines, "endmodule\n"])


def contents(engine, groups, bits, count, threshold, probe_count):
    words = np.random.default_rng(count).integers(1 << bits, size=(count, groups))
    memory = DilutedMemory(groups, bits).store(words)
    core = Core.of(memory, engine, threshold)
    image = core.image(memory)
    probes = np.vstack(list(checking_probes(memory, probe_count).values()))
    answers = zip(*(part.tolist() for part in expected(core, memory, probes)), strict=True)
    whole = core.neurons == 128
    starts = [0] if whole else np.linspace(0, len(image) - RUN, 9).astype(int).tolist()
    loads = [(at, image[at : None if whole else at + RUN].tolist()) for at in starts]
    described = {"bits": bits, "threshold": threshold, "loads": loads, "probes": probes.tolist()}
    return core, memory, described | {"answers": list(answers)}


@pytest.mark.parametrize(("engine", "shapes", "probes"), CASES.values(), ids=CASES)
def test_on_a_bus_model(engine, shapes, probes, tmp_path, monkeypatch):
    need("iverilog")
    built = [contents(engine, *shape, probes) for shape in shapes]
    core, memory, first = built[0]
    spoilt = core.image(memory)
    for at, words in first["loads"]:
        spoilt[at : at + len(words)] ^= 0xFFFFFFFF
    sources = core.verilog() | {"preload.v": preloader(core, spoilt, tmp_path)}
    for name, text in sources.items():
        (tmp_path / name).write_text(text)

    stepped = probes // 5
    stepper = threshold_steps if engine == "threshold" else winner_steps
    probe = list(first["probes"][stepped])
    steps = list(stepper(memory.matrix(), probe, 1 << core.bits, core.threshold))
    names = {register.name: register.offset for register in REGISTERS}
    names |= {f"{r.name}.{field.name}": field.mask for r in REGISTERS for field in r.fields}
    case = {
        "map": names,
        "shape": core.neurons + names["SHAPE.WINNER"] * (engine == "winner"),
        "image_words": core.image_words,
        "memories": [described for _, _, described in built],
        "stepped": stepped,
        "steps": steps if core.neurons == 128 else steps[:20],
        "all_steps": len(steps),
    }
    (tmp_path / "case.json").write_text(json.dumps(case))

    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    runner.build(
        sources=[tmp_path / name for name in sources],
        hdl_toplevel=core.top,
        build_args=["-s", "preload"],
        build_dir=tmp_path,
        timescale=("1ns", "1ns"),
    )
    environment = {
        "BUS_CASE": str(tmp_path / "case.json"),
        "COCOTB_LOG_LEVEL": "WARNING",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    results = runner.test("bus_cocotb", core.top, seed=1, extra_env=environment)
    tests = [{child.tag for child in test} for test in ElementTree.parse(results).iter("testcase")]
    assert len(tests) == 3 and not {"failure", "error", "skipped"} & set().union(*tests)
