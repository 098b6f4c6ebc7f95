"""Chapter 3 and appendix A of the thesis: associative memories, and the co-processor's speed.

The figures' curves and most of their conditions are lost from the text, so each states its own.
A diluted memory with no ThOFF given takes the one that does best at 10 flips.
"""

from collections.abc import Callable, Mapping

import numpy as np

from fanin._util.arrays import Array
from fanin._util.figures import new_figure
from fanin.memory.diluted import DilutedMemory
from fanin.memory.hopfield import Hopfield
from fanin.memory.trials import Damage, damaged, threshold_for
from fanin.papers.results import Comparison, Result, Setup

_NEURONS, _PATTERNS, _FURTHEST, _PROBES = 60, 10, 15, 200
# For each distance from 0 up, the share of probes that end on a stored word nearest to them.
type Curve = Callable[[np.random.Generator], list[float]]


def _curve(
    words: Array,
    bits: int,
    recall: Callable[[Array], tuple[Array, Array]],
    rng: np.random.Generator,
) -> list[float]:
    shares = []
    for flips in range(_FURTHEST + 1):
        probes, _ = damaged(
            np.resize(words, (_PROBES, words.shape[1])), bits, Damage(flips=flips), rng
        )
        answers, status = recall(probes)
        apart = np.bitwise_count(probes[:, None] ^ words).sum(axis=2)
        hits = (answers[:, None] == words).all(axis=2) & (apart == apart.min(axis=1, keepdims=True))
        shares.append(float(np.mean(hits.any(axis=1) & (status == "settled"))))
    return shares


def _hopfield(rule: str) -> Curve:
    def trial(rng: np.random.Generator) -> list[float]:
        words = rng.integers(2, size=(_PATTERNS, _NEURONS))
        network = Hopfield(_NEURONS, rule).store(words)
        return _curve(words, 1, lambda probes: ((r := network.recall(probes)).words, r.status), rng)

    return trial


def _diluted(groups: int, bits: int, rule: str, threshold: int | None = None) -> Curve:
    def trial(rng: np.random.Generator) -> list[float]:
        words = rng.integers(1 << bits, size=(_PATTERNS, groups))
        memory = DilutedMemory(groups, bits, rule=rule, filter=False).store(words)
        level = threshold
        if level is None:
            level = threshold_for(memory, np.resize(words, (_PROBES, groups)), Damage(flips=10))

        def recall(probes: Array) -> tuple[Array, Array]:
            found = memory.recall(probes, decoder="threshold", threshold=level)
            return found.words, found.status

        return _curve(words, bits, recall, rng)

    return trial


def _compare(
    setup: Setup,
    title: str,
    trials: Mapping[str, Curve],
    memories: int,
    shown: tuple[int, ...],
    claims: Callable[[Mapping[str, Array]], dict[str, bool]],
) -> Result:
    curves = {
        name: np.mean(setup.trials(memories, trial), axis=0) for name, trial in trials.items()
    }
    figure, axes = new_figure("Bits flipped", "Share recalled", whole_x=True)
    for name, curve in curves.items():
        axes.plot(curve, "o-", markersize=3, label=name)
    axes.legend()
    rows = [
        Comparison(f"{name}, {n} flipped", None, float(c[n]))
        for name, c in curves.items()
        for n in shown
    ]
    return Result(title, "share recalled", rows, claims(curves), figure)


def figure_3_1(setup: Setup) -> Result:
    rules = ("simplex", "projection", "truncated-projection", "hebb", "mpf")
    return _compare(
        setup,
        "Li, Figure 3.1: 10 patterns in 60 neurons",
        {rule: _hopfield(rule) for rule in rules},
        12,
        (10, 15),
        lambda c: {
            "projection and simplex beat Hebb": min(c["projection"][15], c["simplex"][15])
            > c["hebb"][15],
            "simplex beats projection": c["simplex"][15] > c["projection"][15],
        },
    )


def figure_3_2(setup: Setup) -> Result:
    trials = {"unipolar simplex": _hopfield("unipolar-simplex"), "hebb": _hopfield("hebb")}
    trials |= {f"dilution {rule}": _diluted(20, 3, rule) for rule in ("projection", "hebb")}
    return _compare(
        setup,
        "Li, Figure 3.2: two-valued rules, 10 words of 60 bits, or 20 x 8",
        trials,
        12,
        (5, 10),
        lambda c: {"dilution improves on Hebb's rule": c["dilution hebb"].sum() > c["hebb"].sum()},
    )


def figure_3_3(setup: Setup) -> Result:
    trials = {rule: _hopfield(rule) for rule in ("simplex", "projection")}
    return _compare(
        setup,
        "Li, Figure 3.3: 10 words of 60 bits, or 20 x 8",
        trials | {"dilution projection": _diluted(20, 3, "projection")},
        12,
        (5, 10),
        lambda c: {
            "dilution projection leads": c["dilution projection"].sum() > c["projection"].sum()
        },
    )


def figure_a_7(setup: Setup) -> Result:
    shapes = (16, 3, 8), (8, 4, 3), (4, 5, 2)
    return _compare(
        setup,
        "Li, Figure A.7: 10 words in 128 neurons, dilution Hebb",
        {f"{g} groups, ThOFF {t}": _diluted(g, bits, "hebb", t) for g, bits, t in shapes},
        100,
        (0, 1),
        lambda c: {
            "every word is recalled at distance 0": all(curve[0] == 1 for curve in c.values()),
            "over 95% are at distance 1": all(curve[1] > 0.95 for curve in c.values()),
        },
    )


def estimates(setup: Setup) -> Result:
    """Three sweeps of 115 ns a neuron. A skipped neuron's 15 ns follows from the first example."""
    rows = []
    for neurons, groups, faults, printed in (
        (256, 32, 16, (None, None, 28.08)),
        (1024, 128, 64, (13_310, None, 1150)),
    ):
        updates = 3 * (groups + faults) * 0.115
        times = 3 * neurons * 0.115, updates, updates + 3 * neurons * 0.015
        for number, (paper, time) in enumerate(zip(printed, times, strict=True), 1):
            wrong = paper is not None and not np.isclose(paper, time)
            rows.append(
                Comparison(f"A.{number}, {neurons:,} neurons", paper, time, "erratum" * wrong)
            )
    claims = {
        "the first example follows from its equation": not any(row.note for row in rows[:3]),
        "the second does": not any(row.note for row in rows[3:]),
    }
    return Result("Li, estimates A.1 to A.3: time to converge", "microseconds", rows, claims)


EXPERIMENTS: dict[str, Callable[[Setup], Result]] = {
    "figure-3.1": figure_3_1,
    "figure-3.2": figure_3_2,
    "figure-3.3": figure_3_3,
    "figure-a.7": figure_a_7,
    "estimates": estimates,
}
