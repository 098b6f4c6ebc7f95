"""What an image's tables may read: levels, edges and colours near each pixel, and its place."""

from collections.abc import Sequence
from itertools import product
from operator import and_, xor

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.graph import AtLeast, Bit, Count, Delay, Framing, Input
from fanin.models.lut.streams.menu import Counting, Menu
from fanin.targets.families import Family

# The shares of its values at which a level, or an edge, is offered with a threshold.
_LEVELS, _EDGES = (0.1, 0.3, 0.5, 0.7, 0.9), (0.04, 0.12, 0.3, 0.5, 0.7, 0.88, 0.96)
# An edge is a pixel less the one so far up and so far to the left.
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
# How far up and to the left the taps go. Grey has fewer planes, so their lines may be longer.
_COLOUR_REACH, _GREY_REACH = 4, 9


def image_menu(
    inputs: Sequence[Input], shape: tuple[int, ...], frames: Array, family: Family
) -> Menu:
    """`frames` are some images, as (images, pixels, channels) words."""
    menu, (height, width) = Menu(inputs, family), shape
    row, column = frame_places(menu, shape)
    reach = min(_COLOUR_REACH if len(inputs) > 1 else _GREY_REACH, min(shape) // 3)
    menu.timing = Counting(menu.below(row, reach), menu.add(AtLeast(column, reach)))
    # Bits far below the usual step from pixel to pixel are not worth their LUTs.
    steps = np.abs(np.diff(frames.astype(float), axis=1)).mean(axis=(0, 1))
    channels = [
        menu.coarse(channel, int(np.log2(step / 4 + 1))) for channel, step in enumerate(steps)
    ]
    main = channels[len(channels) // 2]
    colours = [menu.difference(channel, main) for channel in channels if channel != main]
    colours += [menu.difference(channels[0], channels[2])] if len(channels) == 3 else []
    signals = [(word, 0, 0) for word in (*channels, *colours)]
    signals += [
        (menu.difference(main, menu.add(Delay(main, y * width + x))), y, x) for y, x in _NEIGHBOURS
    ]
    for (word, up, left), values in zip(
        signals, menu.values([s[0] for s in signals], frames), strict=True
    ):
        window = list(
            product(range(reach + 1 - up), range(max(-left, 0), reach + 1 - max(left, 0)))
        )
        for bit in menu.thresholds(word, _lively(values), _EDGES if up or left else _LEVELS):
            menu.offer_delayed(bit, [y * width + x for y, x in window])
    for place, size in ((row, height), (column, width)):
        marks = [menu.add(AtLeast(place, reach + (size - reach) * k // 6)) for k in range(1, 6)]
        middles = [menu.gate(xor, marks[k], marks[-1 - k]) for k in (0, 1)]
        stripes = [menu.add(Bit(place, k)) for k in range((size - 1).bit_length())][-3:]
        for bit in (*marks, *middles, *stripes):
            menu.offer_delayed(bit, [0])
    return menu


def frame_places(menu: Menu, shape: tuple[int, ...]) -> tuple[int, int]:
    """Set the menu's framing, and give the counts of the row and the column."""
    height, width = shape
    column = menu.add(Count(width, clear=menu.start))
    row = menu.add(Count(height, when=menu.below(column, 1), clear=menu.start))
    last = menu.gate(and_, menu.add(AtLeast(column, width - 1)), menu.add(AtLeast(row, height - 1)))
    menu.framing = Framing(shape, menu.first_time(last))
    return row, column


def _lively(values: Array) -> Array:
    """With less of a background that would take all the thresholds."""
    usual = values == np.median(values)
    return np.concatenate([values[~usual], values[usual][: 1 + np.count_nonzero(~usual) // 4]])
