"""The default method: measure, fit a twin of the chip, train through the twin, and repeat."""

import math
from statistics import fmean

import numpy as np

from fanin._util.arrays import Array
from fanin.chip.driver import Driver
from fanin.chip.methods import METHODS, Tuner
from fanin.chip.polarity import find_inverted, polarity_cost
from fanin.chip.targets import TuningTargets
from fanin.chip.twin import Measurement, Twin

_MOST_ROUNDS, _MOST_SCORED_ROWS = 60, 4000
_FEWEST_STEPS, _MOST_STEPS, _FITTING_SHARE = 700, 40_000, 0.6
# A twin must explain this share of the variance in replies that it has not seen.
_TRUSTED = 0.5
# New weights must be this much better on the twin to replace those that the user started with.
_WORTHWHILE = 0.003


def tune_by_twin(
    driver: Driver, twin: Twin, first: Measurement, evaluations: int
) -> tuple[Array, bool]:
    """New weights, and whether the twin predicts the chip well enough to be trusted.

    `first` holds the starting weights, and the chip's replies with them.
    """
    task, rng, end = driver.task, twin.rng, driver.evaluations + evaluations
    weights, explained = first.weights, [twin.r_squared(first)]
    if polarity_cost(driver.layout) <= evaluations * (0.5 if explained[0] < _TRUSTED else 0.05):
        weights = twin.invert(find_inverted(driver, rng), weights)
    twin.measurements.append(first)
    order = np.resize(rng.permutation(len(task.x)), end - driver.evaluations)
    rounds = min(round(math.sqrt(len(order)) / 2), _MOST_ROUNDS)
    steps, scale = _steps(driver) / (rounds + 3), 1.0
    scores = [task.score(first.replies, first.rows)]

    def improved(weights: Array, steps: float, scale: float) -> Array:
        twin.fit(int(steps * _FITTING_SHARE))
        return twin.train(weights, int(steps * (1 - _FITTING_SHARE)), scale, fmean(explained[-2:]))

    for turn, rows in enumerate(np.array_split(order, rounds)):
        # Later moves are shorter, so that the twin ends up exact where the weights are.
        trial = improved(weights, steps, scale * (1 - turn / rounds))
        twin.measurements.append(latest := Measurement(trial, rows, driver.measure(trial, rows)))
        explained.append(twin.r_squared(latest))
        score, lately = task.score(latest.replies, rows), fmean(scores[-3:])
        if turn and score < lately - _margin(task, lately, len(rows)):
            # The weights went further than the twin holds. It learns from that all the same.
            scale /= 2
        else:
            weights, scale = trial, min(1.2 * scale, 1.0)
            driver.best = weights if score >= scores[0] else driver.best
        scores.append(score)
        if turn == rounds // 3 and rounds >= 20 and fmean(explained[-4:]) < _TRUSTED / 2:
            method, rate = METHODS["spsa"]
            assert driver.best is not None
            # Units that are saturated the wrong way hardly answer a push, so they start softer.
            start = driver.best * (1.0 if max(scores) > 0.7 else 0.25)
            method(tuner := Tuner(driver, start, end - driver.evaluations, rng), rate)
            return tuner.weights, False
    weights = improved(weights, 3 * steps, scale * max(1.5 / rounds, 0.05))
    if fmean(explained[-2:]) < _TRUSTED:
        return weights, False
    rows = rng.permutation(len(task.x))[:_MOST_SCORED_ROWS]
    before, after = (task.score(twin.outputs(own, rows), rows) for own in (first.weights, weights))
    # The twin knows the start less well than the latest weights, so the chip must agree.
    agrees = scores[0] > before - _margin(task, before, len(first.rows))
    return first.weights if agrees and after < before + _WORTHWHILE else weights, True


def _steps(driver: Driver) -> float:
    """The arithmetic grows with the evaluations, and with the rows that there are to learn."""
    cheap = min(max(1200 / driver.layout.size, 1), 3)
    return min(max(1.5 * cheap * driver.budget, _FEWEST_STEPS, len(driver.task.x) / 8), _MOST_STEPS)


def _margin(task: TuningTargets, score: float, rows: int) -> float:
    """How far a score on so many rows can fall by chance."""
    if task.classes is None:
        return (1 - score) * 4 / math.sqrt(rows)
    return 2.5 * math.sqrt(max(score * (1 - score), 1 / rows) / rows)
