"""Wild values, such as an instrument's 9.9e37 for an overload or 9999 for no reading."""

import numpy as np

from fanin.arrays import Array


def tame_values(distinct: Array, factor: float, least_span: float = 0.0) -> Array:
    """Sorted `distinct` values, without the few that lie beyond a wide gap at either end.

    A gap is wide if it is over `factor` times the span of the values inside it. A long tail with
    no such gap stays.
    """
    count = len(distinct)
    if count < 3:
        return distinct
    tail = max(count // 20, min(count // 4, 3), 1)

    def kept(rising: Array) -> int:
        # Halves, so that no difference overflows.
        outer = rising[-1 - tail :] / 2
        spans = np.maximum(outer[:-1] - rising[tail] / 2, least_span / 2)
        wide = np.flatnonzero((np.diff(outer) / factor > spans) & (spans > 0))
        return count - tail + int(wide[0]) if len(wide) else count

    return distinct[count - kept(-distinct[::-1]) : kept(distinct)]


def fences(values: Array, factor: float) -> tuple[float, float]:
    """Limits a little outside the tame ones of `values`. They are infinite where none is wild."""
    distinct = np.unique(values[~np.isnan(values)]).astype(float)
    # A few levels far apart are a column's nature.
    tame = tame_values(distinct, factor) if len(distinct) >= 16 else distinct
    if len(tame) == len(distinct):
        return -np.inf, np.inf
    margin = tame[-1] / 4 - tame[0] / 4
    return (
        float(tame[0] - margin) if tame[0] > distinct[0] else -np.inf,
        float(tame[-1] + margin) if tame[-1] < distinct[-1] else np.inf,
    )
