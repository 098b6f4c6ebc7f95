"""How likely it is that a search turned up a word that was never stored."""

from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polypow

from fanin._util.arrays import Array

# Beyond this chance, a single match is `uncertain` instead of `unique`.
MOST_RISK = 1e-3


def risk_without_filter(
    density: float, groups: int, bits: int, erased: Array, distance: Array, by_symbols: bool
) -> Array:
    """The words within reach of each probe, times the chance that one is linked by accident.

    A word near a stored one needs at least the links of one symbol. Symbols that were erased need
    all of theirs. This takes links to be independent, which they are for random words only.
    """
    risks = np.empty(len(erased))
    for blanks, radius in set(zip(erased.tolist(), distance.tolist(), strict=True)):
        given = groups - blanks
        reach = _ball(given, bits, by_symbols)[max(radius, 0)] * 2.0 ** min(bits * blanks, 1000)
        chance_links = (groups * (groups - 1) - given * (given - 1)) // 2 or groups - 1
        risks[(erased == blanks) & (distance == radius)] = reach * density**chance_links
    return risks


@cache
def _ball(groups: int, bits: int, by_symbols: bool) -> Array:
    """For each distance, the words within it."""
    ring = [1.0, 2.0**bits - 1] if by_symbols else polypow([1.0, 1.0], bits)
    with np.errstate(over="ignore"):
        return np.asarray(np.minimum(polypow(ring, groups).cumsum(), 1e300))
