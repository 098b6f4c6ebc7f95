"""Planning how to add up a heap of bits in the fewest LUTs.

A heap is given by its heights: how many bits it has of weight 1, 2, 4 and so on. Each step takes
some bits from it and puts back their sum, until no column has more than one.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.mapping.adders import chain_layout, count_in_luts, group_rows, most_of, span
from fanin.mapping.counter_search import (
    AREA,
    COLUMN,
    GIVES,
    SHAPE,
    TAKES,
    Shapes,
    beam_search,
    steps_from,
)
from fanin.mapping.netlist import FIRST_INPUT, Netlist
from fanin.mapping.pairs import pair_luts
from fanin.targets.families import Family, Group

type Heights = tuple[int, ...]

# Taller columns are cut down by the family's best step before the search starts.
_TALL = 19
# Heaps kept at each cost. On the wide heaps of products, the narrow beam loses next to nothing.
WIDE_BEAM, NARROW_BEAM = 6, 2
# The longest chain that counts groups. A longer one saves nothing over two.
_COUNTING_POSITIONS = 4


class Step(NamedTuple):
    # Its lowest column, and the bits it takes from that column up.
    column: int
    takes: Heights
    # Its LUTs, and the bits of the sum that it puts back.
    area: int
    gives: int
    # The groups of a carry adder, or () for plain LUTs.
    groups: tuple[Group, ...]


class _Shape(NamedTuple):
    # The most bits that it takes from each column, up to the top of its sum.
    capacity: Heights
    groups: tuple[Group, ...] = ()


@lru_cache(maxsize=4096)
def plan(heights: Heights, family: Family, beam: int) -> tuple[Step, ...]:
    """Steps that sum the heap, modulo 2**len(heights)."""
    steps: list[Step] = []
    heap = np.array(heights, np.int32)
    for column in range(len(heap)):
        while heap[column] > _TALL:
            steps.append(
                step := _best_on_one_column(len(heap) - column, family)._replace(column=column)
            )
            heap[column : column + step.gives] += 1 - np.array(step.takes)
    path = beam_search(heap, _tabulated(family, len(heap)), beam)[::-1].tolist()
    return (*steps, *(_step(line, len(heap) - line[COLUMN], family) for line in path))


@cache
def _best_on_one_column(room: int, family: Family) -> Step:
    shapes, supply = _tabulated(family, room), np.zeros(room, np.int32)
    lines, supply[0] = np.zeros((shapes.capacity.shape[1] + 1, TAKES + room + 2), np.int32), _TALL
    count = steps_from(supply, shapes, lines)
    return max(
        (_step(line, room, family) for line in lines[:count].tolist()), key=_bits_saved_per_lut
    )


def _step(line: list[int], room: int, family: Family) -> Step:
    takes, groups = line[TAKES : TAKES + line[GIVES]], _shapes(family, room)[line[SHAPE]].groups
    return Step(line[COLUMN], tuple(takes), line[AREA], line[GIVES], groups)


def _bits_saved_per_lut(step: Step) -> float:
    return (sum(step.takes) - step.gives) / step.area


@cache
def _tabulated(family: Family, width: int) -> Shapes:
    each = [_shapes(family, room) for room in range(width + 1)]
    size = width + 1, max(map(len, each))
    capacity, kinds = np.zeros((*size, width), np.int32), np.zeros((3, *size), np.int32)
    for room, shapes in enumerate(each):
        for number, (most, groups) in enumerate(shapes):
            spans = list(map(span, groups))
            capacity[room, number, : min(len(most), room)] = most[:room]
            kinds[:, room, number] = sum(spans), sum(spans[:-1]), set(groups) == {(1,)}
    chain_area = np.zeros((width + 1, 2), np.int32)
    for positions, carry in product(range(1, width + 1), (False, True)):
        chain_area[positions, int(carry)] = (
            family.chain.area(positions, carry) if family.chain else 0
        )
    return Shapes(capacity, kinds[0], kinds[1], kinds[2], _plain_areas(family), chain_area)


@cache
def _plain_areas(family: Family) -> Array:
    areas = np.zeros((8, 8, 8, 6), np.int32)
    smaller = (product(*(range(n + 1) for n in group)) for group in _plain_groups(family))
    for group in {own for each in smaller for own in each if own[0] > 1}:
        takes = (*group, 0, 0, 0, 0)
        for gives in range(1, most_of(group).bit_length() + 1):
            if not any(takes[gives:]):
                areas[*takes[:3], gives] = _plain_area(takes[:gives], gives, family)
    return areas


def _plain_area(takes: Heights, gives: int, family: Family) -> int:
    trial = Netlist(family.fan_in, sum(takes))
    trial.answer = count_in_luts(trial, takes, range(FIRST_INPUT, FIRST_INPUT + sum(takes)), gives)
    return pair_luts(trial, family.pair_pins).area


@cache
def _shapes(family: Family, room: int) -> list[_Shape]:
    """Plain LUTs come first, so that they win a tie."""
    shapes = [_Shape((*group, 0, 0)) for group in _plain_groups(family)]
    if chain := family.chain:
        ripples = [((1,),) * positions for positions in range(2, room + 1)]
        for groups in dict.fromkeys(
            [*ripples, *group_rows([(1,), *chain.groups], _COUNTING_POSITIONS)]
        ):
            columns, digits = chain_layout(groups, room)
            if sum(map(span, groups[:-1])) < room:
                shapes.append(
                    _Shape(tuple(map([0, *columns].count, range(len(digits) + 1))), groups)
                )
    return shapes


def _plain_groups(family: Family) -> Iterator[Group]:
    # With fewer than three bits a step, a heap would never shrink.
    pins = max(family.fan_in, 3)
    for light in range(2, pins + 1):
        for middle in range(pins - light + 1):
            yield from dict.fromkeys([(light, middle, 0), (light, middle, pins - light - middle)])
    # This one reads its bits at uneven depths, which costs flip-flops.
    if family.fan_in == 4 and not family.flip_flops_take_cells:
        yield (7,)
