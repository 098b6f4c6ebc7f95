"""From a port's fields to a network's inputs.

A number is one input, and NaN where it is missing. A category is one input for each of its values.
The port's missing flags come last.
"""

import numpy as np

from fanin._util.arrays import Array
from fanin.data.port import Port

_SAMPLE_ROWS = 4096
# No value is further than this many scales from its offset, however far out it lies.
_FURTHEST = 30


def feature_count(port: Port) -> int:
    return sum(1 if f.categories is None else len(f.categories) for f in port.fields) + len(
        port.flags
    )


def features(port: Port, values: Array) -> Array:
    """`values` are as `InputRows.values` gives them."""
    if not (port.flags or port.has_categories):
        return values
    columns = []
    for index, field in enumerate(port.fields):
        column = values[:, [index]].astype(float)
        if index in port.flags:
            column[values[:, port.flags[index]] == 1] = np.nan
        columns.append(
            column if field.categories is None else column == np.arange(len(field.categories))
        )
    return np.hstack([*columns, values[:, len(port.fields) :]], dtype=float)


def standard_scaling(x: Array) -> tuple[Array, Array]:
    """An offset and a scale for each column of rows in random order. A constant one gets scale 0.

    Columns that are mostly 0, like pixels, keep their 0: learning then skips it.
    """
    low, high = (np.nan_to_num(end.reduce(x).astype(float)) for end in (np.fmin, np.fmax))
    # Scaled first, so that squares of huge values stay finite.
    reach = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)
    sample = np.ma.masked_invalid(x[:_SAMPLE_ROWS] / reach, copy=False)
    mostly_zero = (sample == 0).mean(axis=0).filled(0) > 0.5
    offset = np.where(mostly_zero, 0, sample.mean(axis=0).filled(0) * reach)
    furthest = np.maximum(high - offset, offset - low)
    spread = np.maximum(sample.std(axis=0).filled(0) * reach, furthest / _FURTHEST)
    spread = np.where(mostly_zero, reach, spread)
    varies = (high > low) & (spread > 1e-300)
    return offset, np.divide(1, spread, np.zeros(len(spread)), where=varies)
