"""Truth tables as integers: bit `address` is the output, and pin 0 is the lowest address bit."""

from collections.abc import Callable, Sequence
from functools import cache


def all_on(pins: int) -> int:
    return (1 << (1 << pins)) - 1


def tabulate(function: Callable[..., object], pins: int) -> int:
    """The table of `function`, which takes one 0 or 1 for each pin."""
    return sum(
        bool(function(*(address >> pin & 1 for pin in range(pins)))) << address
        for address in range(1 << pins)
    )


@cache
def variables(pins: int) -> tuple[int, ...]:
    """For each pin, the table that just copies it."""
    return tuple(sum((a >> pin & 1) << a for a in range(1 << pins)) for pin in range(pins))


def compose(entries: int, inputs: Sequence[int], pins: int) -> int:
    """The table that results when each pin of `entries` is driven by a table on `pins` pins."""
    on = all_on(pins)
    values = [on if entries >> address & 1 else 0 for address in range(1 << len(inputs))]
    for select in inputs:
        values = [a ^ (select & (a ^ b)) for a, b in zip(values[::2], values[1::2], strict=True)]
    return values[0]


def depends_on(entries: int, pin: int, pins: int) -> bool:
    return bool((entries >> (1 << pin) ^ entries) & ~variables(pins)[pin] & all_on(pins))
