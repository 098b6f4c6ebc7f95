"""Planning how to add up a heap of bits in the fewest LUTs.

A heap is given by its heights: how many bits it has of weight 1, 2, 4 and so on. Each step takes
some bits from it and puts back their sum, until no column has more than one.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from fanin.mapping.netlist import FIRST_INPUT, Netlist, count_bit, group_width
from fanin.targets.families import CarryChain, Family, Group

Heights: TypeAlias = tuple[int, ...]

# Taller columns are cut down by the family's best step before the search starts.
_TALL = 19
# Heaps kept at each cost. On the wide heaps of products, the narrow beam loses next to nothing.
WIDE_BEAM, NARROW_BEAM = 6, 2


class Step(NamedTuple):
    # Its lowest column, and the bits it takes from that column up.
    column: int
    takes: Heights
    # Its LUTs, which for an adder are its positions; and the bits of the sum that it puts back.
    area: int
    gives: int
    # The groups of a carry adder, or () for plain LUTs.
    groups: tuple[Group, ...]


@lru_cache(maxsize=4096)
def plan(heights: Heights, family: Family, beam: int) -> tuple[Step, ...]:
    """Steps that sum the heap, modulo 2**len(heights)."""
    steps: list[Step] = []
    for column in range(len(heights)):
        while heights[column] > _TALL:
            steps.append(max(_steps_at(heights, column, family, 1), key=_bits_saved_per_lut))
            heights = _after(heights, steps[-1])
    return (*steps, *_search(heights, family, beam))


def _bits_saved_per_lut(step: Step) -> float:
    return (sum(step.takes) - step.gives) / step.area


def _search(heights: Heights, family: Family, beam: int) -> tuple[Step, ...]:
    """A beam search in order of area: of the heaps at one cost, the lowest few go on."""
    frontier: dict[int, dict[Heights, tuple[Step, ...]]] = defaultdict(dict)
    frontier[0][heights] = ()
    while True:
        area = min(frontier)
        heaps = frontier.pop(area)
        for heap in sorted(heaps, key=_work_left)[:beam]:
            column = next((c for c, height in enumerate(heap) if height > 1), None)
            if column is None:
                return heaps[heap]
            for step in _steps_at(heap, column, family):
                frontier[area + step.area].setdefault(_after(heap, step), (*heaps[heap], step))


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
        for place in range(min(width, room)):
            takes.append(min(capacity[place], supply[place], (limit - total) >> place))
            total += takes[-1] << place
        gives = min(total.bit_length(), width, room)
        # A step that saves nothing may still finish its lowest column.
        if sum(takes) > gives or (sum(takes) == gives and takes[0] == supply[0]):
            area = width if groups else _plain_area(tuple(takes), gives, family.fan_in)
            yield Step(column, tuple(takes), area, gives, groups)


@cache
def _plain_area(takes: Heights, gives: int, fan_in: int) -> int:
    if sum(takes) <= fan_in:
        return gives
    trial = Netlist(fan_in, sum(takes))
    for place in range(gives):
        trial.table(range(FIRST_INPUT, FIRST_INPUT + sum(takes)), count_bit(takes, place))
    return trial.area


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
    # With fewer than three bits a step, a heap would never shrink.
    pins = max(family.fan_in, 3)
    for light in range(2, pins + 1):
        for middle in range(pins - light + 1):
            group = (light, middle, pins - light - middle)
            for used in dict.fromkeys([(light, middle, 0), group]):
                shapes.append(((), (*used, 0, 0, 0), min(group_width(used), room)))
    for groups, width in adders(family.chain, room) if family.chain else ():
        shapes.append((groups, tuple(map(slots(groups, width).count, range(width))), width))
    return shapes


def adders(chain: CarryChain, room: int) -> Iterator[tuple[tuple[Group, ...], int]]:
    """The groups and the width of each adder that is of use on a sum of `room` columns."""
    room += -room % chain.block
    ripples = [((1,),) * width for width in range(chain.shortest, room + 1, chain.block)]
    for groups in dict.fromkeys([*chain.counting, *ripples]):
        span = sum(map(group_width, groups))
        width = min(span, room)
        if width >= chain.shortest and span - group_width(groups[-1]) < width:
            yield (*groups[:-1], max(groups[-1], chain.top)), width
