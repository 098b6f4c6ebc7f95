"""Where the rows of each few sweeps come from. Memory holds one batch, however many are drawn."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from fanin.tables.rows import Rows

Supply: TypeAlias = Iterator[Rows]

_MOST_ROWS = 400_000
# Training keeps a few numbers for each row and class.
_MOST_CELLS = 2**25


def batch_rows(units: int) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // units)


def plain(rows: Rows, units: int) -> Supply:
    """All rows, or each part in turn if they are too many. `rows` are already shuffled."""
    parts = -(-len(rows) // batch_rows(units))
    while True:
        for part in range(parts):
            yield rows[np.s_[part::parts]]
