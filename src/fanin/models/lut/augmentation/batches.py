"""Where each batch of rows comes from. Memory holds one batch, however many are drawn."""

from collections.abc import Callable

import numpy as np

from fanin.data.rows import Rows

# From the most rows wanted to the next batch.
type Batches = Callable[[int], Rows]


def in_turn(rows: Rows) -> Batches:
    """All of `rows` if they fit, and otherwise the next so many. They are already shuffled."""
    start = 0

    def batch(most: int) -> Rows:
        nonlocal start
        if len(rows) <= most:
            return rows
        start += most
        return rows[np.arange(start - most, start) % len(rows)]

    return batch
