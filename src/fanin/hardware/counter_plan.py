"""Planning how to add up a heap of bits in the fewest LUTs.

A heap is given by its heights: how many bits it has of weight 1, 2, 4 and so on. Each step takes
some bits from it and puts back their sum, until no column has more than one.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from fanin.hardware.families import Family
from fanin.hardware.netlist import Group, group_width

Heights: TypeAlias = tuple[int, ...]

# Taller columns are cut down by the family's best step before the search starts.
_TALL = 19
_BEAM = 6
# Yosys puts narrower sums in LUTs instead of on the carry chain.
_SHORTEST_CHAIN = 3


class Step(NamedTuple):
    # Its lowest column, and the bits it takes from that column up.
    column: int
    takes: Heights
    # One LUT for each of `width` outputs; the sum fills the lowest `gives` of them.
    width: int
    gives: int
    # The groups of a carry adder, or () for plain LUTs.
    groups: tuple[Group, ...]


@lru_cache(maxsize=4096)
def plan(heights: Heights, family: Family) -> tuple[Step, ...]:
    """Steps that sum the heap, modulo 2**len(heights)."""
    steps: list[Step] = []
    for column in range(len(heights)):
        while heights[column] > _TALL:
            steps.append(max(_steps_at(heights, column, family, 1), key=_bits_saved_per_lut))
            heights = _after(heights, steps[-1])
    return (*steps, *_search(heights, family))


def _bits_saved_per_lut(step: Step) -> float:
    return (sum(step.takes) - step.gives) / step.width


def _search(heights: Heights, family: Family) -> tuple[Step, ...]:
    """A beam search in order of area: of the heaps at one cost, the lowest few go on."""
    frontier: dict[int, dict[Heights, tuple[Step, ...]]] = defaultdict(dict)
    frontier[0][heights] = ()
    while True:
        area = min(frontier)
        heaps = frontier.pop(area)
        for heap in sorted(heaps, key=_work_left)[:_BEAM]:
            column = next((c for c, height in enumerate(heap) if height > 1), None)
            if column is None:
                return heaps[heap]
            for step in _steps_at(heap, column, family):
                frontier[area + step.width].setdefault(_after(heap, step), (*heaps[heap], step))


def _work_left(heights: Heights) -> float:
    """Roughly the LUTs still to spend: on surplus bits, and on carrying to the top."""
    unfinished = [column for column, height in enumerate(heights) if height > 1]
    if not unfinished:
        return 0.0
    return 0.7 * sum(heights[unfinished[0] :]) + 0.2 * (len(heights) - unfinished[0])


def _after(heights: Heights, step: Step) -> Heights:
    result = list(heights)
    for place, taken in enumerate(step.takes):
        result[step.column + place] += (place < step.gives) - taken
    return tuple(result)


def _steps_at(
    heights: Heights, column: int, family: Family, columns: int | None = None
) -> Iterator[Step]:
    """The useful steps that start at `column`, taking bits from at most `columns` columns."""
    room = len(heights) - column
    supply = (heights[column:][:columns] + (0,) * room)[:room]
    for groups, capacity, width in _shapes(family, room):
        # At the top of the sum an overflow is harmless, since it is dropped anyway.
        limit = (1 << width) - 1 if width < room else 1 << 62
        takes, total = [], 0
        for place in range(width):
            takes.append(min(capacity[place], supply[place], (limit - total) >> place))
            total += takes[-1] << place
        gives = min(total.bit_length(), width)
        # A step that saves nothing may still finish its lowest column.
        if sum(takes) > gives or (sum(takes) == gives and takes[0] == supply[0]):
            yield Step(column, tuple(takes), width if groups else gives, gives, groups)


def slots(groups: tuple[Group, ...], width: int) -> list[int]:
    """The column of each input of an adder, in the order of `Adder.inputs`."""
    columns, start = [0, *range(width - 1)], 0
    for group in groups:
        columns += [start + place for place, count in enumerate(group) for _ in range(count)]
        start += group_width(group)
    return columns


@cache
def _shapes(family: Family, room: int) -> list[tuple[tuple[Group, ...], Heights, int]]:
    """Each kind of step as (groups, the most bits it takes by column, its outputs)."""
    shapes: list[tuple[tuple[Group, ...], Heights, int]] = []
    for light in range(2, family.fan_in + 1):
        for middle in range(family.fan_in - light + 1):
            group = (light, middle, family.fan_in - light - middle)
            for used in dict.fromkeys([(light, middle, 0), group]):
                shapes.append(((), (*used, 0, 0, 0), min(group_width(used), room)))
    ripples = [((1,),) * width for width in range(_SHORTEST_CHAIN, room + 1)]
    for groups in dict.fromkeys([*family.adders, *ripples]):
        span = sum(map(group_width, groups))
        width = min(span, room)
        if width >= _SHORTEST_CHAIN and span - group_width(groups[-1]) < width:
            # The top position blocks a LUT site even if it needs no logic, so it takes more bits.
            groups = (*groups[:-1], max(groups[-1], (3,)))
            columns = slots(groups, width)
            shapes.append((groups, tuple(map(columns.count, range(width))), width))
    return shapes
