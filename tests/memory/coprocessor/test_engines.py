"""The engines under the design's own testbench, which must also catch planted faults."""

import re

import numpy as np
import pytest
from support import lint, need

from fanin import DilutedMemory
from fanin.memory.coprocessor.core import Core
from fanin.memory.coprocessor.engines import why_not
from fanin.memory.coprocessor.testbench import as_registers, checking_probes, expected, make_bench
from fanin.memory.trials import Damage, damaged, share_right
from fanin.tools.simulators import simulate


def filled(groups, bits, count, **options):
    words = np.random.default_rng(0).integers(1 << bits, size=(count, groups))
    return DilutedMemory(groups, bits, **options).store(words), words


def probes_for(memory, count):
    return np.vstack(list(checking_probes(memory, count).values()))


def planted(core, sound, faulty):
    rtl = core.verilog()
    assert sum(text.count(sound) for text in rtl.values()) == 1
    return {name: text.replace(sound, faulty) for name, text in rtl.items()}


def outcome_of(core, memory, probes, rtl=None):
    need("iverilog")
    files = {name: text.encode() for name, text in (rtl or core.verilog()).items()}
    return simulate(files, make_bench(core, memory, probes), "icarus")


@pytest.mark.parametrize(
    ("engine", "groups", "bits", "check"),
    [
        ("threshold", 8, 4, True),
        ("threshold", 12, 5, True),
        ("threshold", 128, 3, True),
        ("winner", 2, 1, True),
        ("winner", 5, 3, False),
        ("winner", 16, 8, True),
        ("winner", 128, 5, True),
    ],
)
def test_lint_is_clean(engine, groups, bits, check, tmp_path):
    (tmp_path / "rtl").mkdir()
    core = Core.of(DilutedMemory(groups, bits, filter=check), engine, top="other_memory")
    for name, text in core.verilog().items():
        (tmp_path / "rtl" / name).write_text(text)
    lint(tmp_path)


@pytest.mark.parametrize(
    ("engine", "groups", "bits", "count", "check"),
    [
        ("winner", 2, 1, 1, True),
        ("winner", 5, 3, 12, False),
        ("winner", 3, 8, 900, 1 << 14),
        ("threshold", 12, 5, 40, True),
    ],
)
def test_odd_shapes_equal_python(engine, groups, bits, count, check):
    memory, _ = filled(groups, bits, count, filter=check)
    outcome = outcome_of(Core.of(memory, engine, 5), memory, probes_for(memory, 15))
    assert outcome.passed, outcome.details


def test_a_tie_keeps_the_symbol_held():
    """Ties that matter are rare but for probes that fit no word and have much erased."""
    (memory, _), rng = filled(8, 4, 60), np.random.default_rng(1)
    probes = as_registers(*damaged(rng.integers(16, size=(20, 8)), 4, Damage(erased=5), rng))
    core = Core.of(memory, "winner")
    faulty = planted(core, "holds && held ==", "0 && held ==")
    assert outcome_of(core, memory, probes).passed
    assert "wrong" in outcome_of(core, memory, probes, faulty).details


def test_the_winner_engine_gives_up_as_python_does():
    """Faulty RAM can make the matrix asymmetric, and then the state can cycle."""
    memory, _ = filled(8, 4, 30)
    core, probes = Core.of(memory, "winner"), probes_for(memory, 2000)
    memory._links &= np.random.default_rng(0).integers(1 << 16, size=(128, 8)).astype(np.uint64)
    results = expected(core, memory, probes)[1]
    chosen = np.concatenate([np.flatnonzero(results == result)[:3] for result in (1, 2, 3)])
    outcome = outcome_of(core, memory, probes[chosen])
    assert set(results) == {1, 2, 3} and outcome.passed, outcome.details


def test_the_threshold_engine_gives_up_as_python_does():
    """Each group leans on the next two, so a pair of neurons that are on walks round for ever."""
    memory = DilutedMemory(8, 4)
    for group in range(8):
        memory._links[16 * group + 5, [(group + 1) % 8, (group + 2) % 8]] = 1 << 5
    probes = as_registers(np.full((1, 8), 5), np.isin(np.arange(8), [[3, 4]]))
    core = Core.of(memory, "threshold", 1)
    outcome = outcome_of(core, memory, probes)
    assert expected(core, memory, probes)[1] == [3] and outcome.passed, outcome.details


def test_the_winner_engine_is_fast_and_right_at_8_by_128():
    memory, words = filled(8, 7, 2500)
    rng, damage = np.random.default_rng(1), Damage(erased=4)
    assert share_right(memory, np.tile(words, (4, 1)), damage, rng, "winner") >= 0.99
    probes = as_registers(*damaged(words[:30], 7, damage, rng))
    outcome = outcome_of(Core.of(memory, "winner"), memory, probes)
    clocks = list(map(int, re.findall(r"took (\d+) clocks", outcome.output)))
    assert outcome.passed and len(clocks) == 30 and 224 < np.mean(clocks) <= 400


@pytest.mark.parametrize(
    ("engine", "sound", "faulty", "complaint"),
    [
        ("threshold", "total > threshold", "total >= threshold", "wrong"),
        # The thesis' partial sum has four bits.
        ("threshold", "count <= ones(linked)", "count <= ones(linked) & 15", "wrong"),
        ("threshold", "stopped <= stop;", "stopped <= 0;", "timed out"),
        ("threshold", "tires || single", "tires", "did not pause"),
        ("winner", "biased <= erased == 0", "biased <= 0", "wrong"),
        ("winner", "passed && word[word_place]", "passed", "wrong"),
        ("winner", "got_erased <= !on[host]", "got_erased <= 1'bx", "unknown"),
        ("winner", "if (data[CONTROL_START]) clocks <= 0;", "error <= 1;", "error bit"),
    ],
)
def test_the_bench_fails_a_planted_fault(engine, sound, faulty, complaint):
    wide = "linked" in sound
    memory, _ = filled(32, 3, 4) if wide else filled(8, 4, 90)
    core = Core.of(memory, engine, 30 if wide else 4)
    probes = probes_for(memory, 5 if wide else 20)
    outcome = outcome_of(core, memory, probes, planted(core, sound, faulty))
    assert not outcome.passed and "FAIL" in outcome.details and complaint in outcome.details


@pytest.mark.parametrize(
    ("engine", "groups", "bits", "remedy"),
    [
        ("threshold", 8, 7, "Use --engine winner"),
        ("threshold", 5, 4, "Use --engine winner"),
        ("threshold", 36, 5, "Use --engine winner"),
        ("threshold", 4, 9, "Store the words"),
        ("winner", 4, 9, "in software"),
        ("winner", 17, 8, "in software"),
        ("winner", 129, 1, "in software"),
        ("exact", 8, 4, "must be one of"),
    ],
)
def test_a_shape_that_does_not_fit_has_a_remedy(engine, groups, bits, remedy):
    assert remedy in why_not(engine, groups, bits)
