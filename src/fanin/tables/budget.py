"""How many voting tables a LUT budget leaves room for."""

from collections.abc import Callable

import numpy as np

from fanin.arrays import Array
from fanin.hardware.argmax import argmax_area
from fanin.hardware.counter_plan import plan
from fanin.hardware.families import Family
from fanin.tables.network import Network


def voting_area(network: Network, family: Family) -> int:
    """LUTs for the voting tables, their counters and the argmax, if no table turns out trivial."""
    voting, area = network.voting, len(network.voting)
    widths: list[int] = []
    for unit, bias in enumerate(network.bias.tolist()):
        shifts = voting.shift[voting.unit == unit]
        most = int((1 << shifts).sum())
        widths.append(max(most + abs(bias), 1).bit_length() + (bias < 0))
        heights = np.bincount(shifts, minlength=widths[-1])
        heights += bias >> np.arange(widths[-1]) & 1
        area += sum(step.width for step in plan(tuple(heights.tolist()), family))
    if len(widths) == 2:
        # One sum against a constant.
        return area + -(-(max(widths) - 1) // (family.fan_in - 1))
    return area + (argmax_area(family.fan_in, len(widths), max(widths)) if len(widths) > 2 else 0)


def most_that_fit(area_of: Callable[[int], int], room: int, start: int, least: int) -> int:
    """The largest count, from `least` up, whose area is within `room`.

    Area is close to linear but costly to work out, so step by the slope and then bisect.
    """
    fits, too_many, count = least, room + 1, max(start, least)
    while too_many - fits > 1 + fits // 400:
        area = area_of(count)
        if area <= room:
            fits = count
        else:
            too_many = count
        guess = count + round((room - area) / 1.75) + (1 if area <= room else -1)
        count = guess if fits < guess < too_many else (fits + too_many) // 2
    return fits


def share_out(count: int, hardest_first: Array) -> dict[int, int]:
    """Tables for each unit: equal shares, with the remainder to the hardest."""
    each, spare = divmod(count, len(hardest_first))
    return {int(unit): each + (rank < spare) for rank, unit in enumerate(hardest_first)}
