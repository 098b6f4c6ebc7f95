"""Which budgets a sweep tries."""

import math
from collections.abc import Sequence

from fanin.tradeoff.study import Point, Study

_FIRST, _LAST = 25, 25_600
# A doubling helps if it removes this share of what is still wrong.
_HELPS = 0.05
# The smallest budget that reaches an accuracy is found to within this ratio.
_RESOLUTION = 1.1


def explore(study: Study, budgets: Sequence[int], wanted: float | None) -> Point | None:
    """Measure `budgets`, or choose some. Return the smallest design that reaches `wanted`.

    A budget reaches it if the mean over seeds does, so one lucky seed decides nothing.
    """
    if budgets:
        study.measure(budgets)
    else:
        _climb(study, wanted)
    if wanted is None or not any(study.score(budget) >= wanted for budget in study.points):
        return None
    enough = min(budget for budget in study.points if study.score(budget) >= wanted)
    short = max((budget for budget in study.points if budget < enough), default=study.least - 1)
    while not budgets and enough > max(short * _RESOLUTION, short + 1):
        middle = max(math.isqrt(short * enough), short + 1)
        study.measure([middle])
        short, enough = (short, middle) if study.score(middle) >= wanted else (middle, enough)
    reaching = (point for point in study.points[enough] if point.held_out >= wanted)
    return min(reaching, key=lambda point: point.luts)


def _climb(study: Study, wanted: float | None) -> None:
    """Double the budget until `wanted` is reached, or two doublings in a row do not help."""
    budget = _FIRST
    while budget < 1.5 * study.least:
        budget *= 2
    best_budget, least_wrong = budget, math.inf
    while budget <= min(4 * best_budget, max(_LAST, best_budget)):
        study.measure([budget])
        if wanted is not None and study.score(budget) >= wanted:
            return
        if 1 - study.score(budget) < (1 - _HELPS) * least_wrong:
            best_budget, least_wrong = budget, 1 - study.score(budget)
        budget *= 2
