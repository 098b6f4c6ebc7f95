"""Which budgets a sweep tries."""

import math
from collections.abc import Sequence

from fanin.models.lut.sweep.runs import Point, Sweep

_FIRST, _LAST = 25, 25_600
# A doubling helps if it removes this share of what is still wrong.
_HELPS = 0.05
# The smallest budget that reaches an accuracy is found to within this ratio.
_RESOLUTION = 1.1


def explore(sweep: Sweep, budgets: Sequence[int], wanted: float | None) -> Point | None:
    """Measure `budgets`, or choose some. Return the smallest design that reaches `wanted`.

    A budget reaches it if the mean over seeds does, so one lucky seed decides nothing.
    """
    if budgets:
        sweep.measure(budgets)
    else:
        _climb(sweep, wanted)
    if wanted is None or not any(sweep.score(budget) >= wanted for budget in sweep.points):
        return None
    enough = min(budget for budget in sweep.points if sweep.score(budget) >= wanted)
    short = max((budget for budget in sweep.points if budget < enough), default=sweep.least - 1)
    while not budgets and enough > max(short * _RESOLUTION, short + 1):
        middle = max(math.isqrt(short * enough), short + 1)
        sweep.measure([middle])
        short, enough = (short, middle) if sweep.score(middle) >= wanted else (middle, enough)
    reaching = (point for point in sweep.points[enough] if point.held_out >= wanted)
    return min(reaching, key=lambda point: point.luts)


def _climb(sweep: Sweep, wanted: float | None) -> None:
    """Double the budget until `wanted` is reached, or two doublings in a row do not help."""
    budget = _FIRST
    while budget < 1.5 * sweep.least:
        budget *= 2
    best_budget, least_wrong = budget, math.inf
    while budget <= min(4 * best_budget, max(_LAST, best_budget)):
        sweep.measure([budget])
        if wanted is not None and sweep.score(budget) >= wanted:
            return
        if 1 - sweep.score(budget) < (1 - _HELPS) * least_wrong:
            best_budget, least_wrong = budget, 1 - sweep.score(budget)
        budget *= 2
