"""Choosing the rows that a refit looks at."""

import numpy as np

from fanin._util.arrays import Array, kernel


@kernel
def needy_rows(need: Array) -> float:
    """The effective number of rows that share the need."""
    total, squares = np.float32(0), np.float32(1e-30)
    for row in range(len(need)):
        total += need[row]
        squares += need[row] * need[row]
    return float(total) ** 2 / float(squares)


@kernel
def draw_rows(need: Array, weight: Array, count: int, phase: float) -> tuple[Array, Array]:
    """About `count` distinct rows, in proportion to `need`, with weights that undo that bias."""
    total = np.float32(0)
    for row in range(len(need)):
        total += need[row]
    scale = np.float32(count / (total + 1e-20))
    # No row can be drawn twice, so what the neediest cannot take goes to the rest.
    for _ in range(3):
        total = np.float32(0)
        for row in range(len(need)):
            chance = scale * need[row]
            total += chance if chance < 1 else np.float32(1)
        scale = np.float32(min(float(scale * count / (total + 1e-20)), 1e30))
    rows, drawn = np.empty(len(need) + 1, np.int64), 0
    # In fixed point, so that the only chain from row to row is one integer addition.
    running = int(phase * 2**24)
    for row in range(len(need)):
        chance = scale * need[row]
        running += int(chance * 2**24) if chance < 1 and count < len(need) else 2**24
        rows[drawn] = row
        drawn = running >> 24
    weights = np.empty(drawn, np.float32)
    for k in range(drawn):
        chance = scale * need[rows[k]]
        weights[k] = weight[rows[k]] / (chance if chance < 1 and count < len(need) else 1)
    return rows[:drawn], weights
