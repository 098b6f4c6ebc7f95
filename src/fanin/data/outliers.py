"""Wild values, such as an instrument's 9.9e37 for an overload or 9999 for no reading."""

import numpy as np

from fanin._util.arrays import Array

# More different values than this at one end are a population of their own, and no markers.
FEW_WILD = 3


def tame_values(distinct: Array, factor: float, most: int, least_span: float = 0.0) -> Array:
    """Sorted `distinct` values, without up to `most` that lie beyond a wide gap at either end.

    A gap is wide if it is over `factor` times the span of the values inside it. A long tail with
    no such gap stays.
    """
    count = len(distinct)
    if count < 3:
        return distinct
    # Halves, so that no difference overflows.
    tail, halves = max(min(most, count // 4), 1), distinct / 2
    least = max(least_span / 2, float(np.diff(halves).min()))

    def kept(rising: Array) -> int:
        outer = rising[-1 - tail :]
        spans = np.maximum(outer[:-1] - rising[tail], least)
        wide = np.flatnonzero(np.diff(outer) / factor > spans)
        return count - tail + int(wide[0]) if len(wide) else count

    return distinct[count - kept(-halves[::-1]) : kept(halves)]


def fences(values: Array, factor: float, most: int = FEW_WILD) -> tuple[float, float]:
    """Limits a little outside the tame ones of `values`. They are infinite where none is wild."""
    distinct = np.unique(values[~np.isnan(values)]).astype(float)
    # A few levels may well lie far apart.
    tame = tame_values(distinct, factor * (1 if len(distinct) >= 16 else 10), most)
    if len(tame) in (1, len(distinct)):
        return -np.inf, np.inf
    margin = tame[-1] / 4 - tame[0] / 4
    return (
        float(tame[0] - margin) if tame[0] > distinct[0] else -np.inf,
        float(tame[-1] + margin) if tame[-1] < distinct[-1] else np.inf,
    )
