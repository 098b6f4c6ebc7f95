"""Tuning simulated chips: accuracy for evaluations, by method, data and flaw."""

import time
from pathlib import Path
from statistics import median

import numpy as np
from networks import split
from threadpoolctl import threadpool_limits

from fanin import SimulatedChip, tune
from fanin.rules import Backprop, Layer, Network, Precision, train

# Settings were chosen on chips with seeds from 1,000 up.
CHIPS = range(21)
SMALL = (64, 16, 10)
GOAL = 0.95
CASES = [
    ("digits", SMALL, "harsh", 21, (200, 500, 1000)),
    ("digits", SMALL, "miswired", 21, (1000, 10_000)),
    ("digits", SMALL, "mild", 21, (1000,)),
    ("digits", SMALL, "ideal", 21, (1000,)),
    ("digits", (64, 24, 16, 10), "harsh", 21, (1000,)),
    ("satimage", (36, 16, 6), "harsh", 21, (1000,)),
    ("satimage", (36, 16, 6), "ideal", 5, (1000,)),
    ("mnist", (784, 64, 10), "harsh", 5, (1000, 5000)),
    ("mnist", (784, 64, 10), "ideal", 1, (1000,)),
]
BUDGETS = {
    "auto": (50, 70, 100, 140, 200, 280, 400, 560),
    "model-guided": (250, 500, 700, 1000, 1400, 2000, 2800, 4000),
    "bias": (1000, 2000, 4000, 8000, 16_000),
    "spsa": (8000, 16_000, 32_000, 64_000),
    "wp-lgbp": (32_000, 64_000, 128_000, 256_000),
    "wp": (32_000, 64_000, 128_000, 256_000),
}
FLAWS = {
    "none": {},
    "synapse gains, 0.3": {"synapse_gain": 0.3},
    "synapse offsets, 0.2": {"synapse_offset": 0.2},
    "neuron gains, 0.25": {"neuron_gain": 0.25},
    "neuron offsets, 1.0": {"neuron_offset": 1.0},
    "2% of weights stuck": {"stuck": 0.02},
    "lopsided activation": {"skew": 1.0},
    "half of the hidden units inverted": {"inverted": 0.5},
    "4-bit weights": {"weight_bits": 4},
    "3-bit converters": {"input_bits": 3, "output_bits": 3},
    "read noise, 0.1": {"read_noise": 0.1},
    "drift, 0.2": {"drift": 0.2},
    "writes fall 30% short": {"write_asymmetry": 0.3},
}


def measure(data: Path) -> dict:
    with threadpool_limits(1):
        digits = _scaled(data, "digits")
        start = _plain_weights(digits)
        return {
            "cases": [_case(data, *case) for case in CASES],
            "flaws": {name: _flaw(digits, start, flaws) for name, flaws in FLAWS.items()},
            "methods": {name: _method(digits, start, name) for name in BUDGETS},
        }


def _scaled(data: Path, name: str) -> tuple:
    X, X_test, y, y_test = split(data, name)
    low, high = (X.min(axis=0), X.max(axis=0)) if name == "satimage" else (0, X.max())
    return (X - low) / (high - low), (X_test - low) / (high - low), y, y_test


def _score(rows: tuple, chip: SimulatedChip, seed: int, **options) -> float:
    X, X_test, y, y_test = rows
    return float(np.mean(tune(chip, X, y, random_state=seed, **options).predict(X_test) == y_test))


def _case(data: Path, name: str, shape: tuple, preset: str, chips: int, budgets: tuple) -> dict:
    rows = _scaled(data, name)
    scores = {
        budget: median(
            _score(rows, SimulatedChip(shape, preset, seed=seed), seed, evaluations=budget)
            for seed in CHIPS[:chips]
        )
        for budget in (0, *budgets)
    }
    print(name, shape, preset, scores, flush=True)
    return {"data": name, "shape": shape, "preset": preset, "chips": chips, "scores": scores}


def _plain_weights(rows: tuple) -> list:
    rng = np.random.default_rng(0)
    sizes = zip(SMALL[1:], SMALL, strict=False)
    layers = [Layer.dense(rng.uniform(-0.5, 0.5, s), np.zeros(s[0]), "logistic") for s in sizes]
    rule, targets = Backprop(rate=0.2, output_slope=1, anneal=True), np.eye(10)[rows[2]]
    run = train(Network.of(64, *layers), rows[0], targets, rule, epochs=40, precision=Precision(4))
    return [np.column_stack([layer.weights, layer.bias]) for layer in run.network.layers]


def _flaw(rows: tuple, start: list, flaws: dict) -> list[float]:
    def score(seed: int, budget: int) -> float:
        chip = SimulatedChip(SMALL, "ideal", seed=seed, noise_seed=seed, **flaws)
        return _score(rows, chip, seed, start=start, evaluations=budget)

    return [median(score(seed, budget) for seed in CHIPS) for budget in (0, 1000)]


def _method(rows: tuple, start: list, method: str) -> dict:
    result = {"too_few": 0, "enough": None, "microseconds": _own_time(rows, start, method)}
    for budget in BUDGETS[method]:
        passes = []
        # The median is settled once most chips lie on one side of the goal.
        while max(passes.count(True), passes.count(False)) <= len(CHIPS) // 2:
            chip = SimulatedChip(SMALL, seed=len(passes))
            score = _score(rows, chip, len(passes), evaluations=budget, method=method)
            passes.append(score >= GOAL)
        print(method, budget, passes.count(True), "of", len(passes), flush=True)
        if passes[-1]:
            return result | {"enough": budget}
        result["too_few"] = budget
    return result


class _Timed(SimulatedChip):
    inside = 0.0

    def write(self, weights):
        self._timed(super().write, weights)

    def forward(self, x):
        return self._timed(super().forward, x)

    def read_hidden(self):
        return self._timed(super().read_hidden)

    def _timed(self, call, *arguments):
        start = time.perf_counter()
        result = call(*arguments)
        self.inside += time.perf_counter() - start
        return result


def _own_time(rows: tuple, weights: list, method: str) -> float:
    times = []
    for _ in range(5):
        chip, start = _Timed(SMALL), time.perf_counter()
        tune(chip, rows[0], rows[2], start=weights, evaluations=1000, method=method)
        times.append((time.perf_counter() - start - chip.inside) / chip.evaluations)
    return 1e6 * min(times)
