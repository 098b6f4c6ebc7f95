"""Planning how to add up a heap of bits in the fewest LUTs.

A heap is given by its heights: how many bits it has of weight 1, 2, 4 and so on. Each step takes
some bits from it and puts back their sum, until no column has more than one.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from fanin.mapping.adders import chain_layout, count_in_luts, group_rows, most_of, span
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
                reached, after = frontier[area + step.area], _after(heap, step)
                # Fewer steps make a shallower tree.
                if after not in reached or len(reached[after]) > len(heaps[heap]) + 1:
                    reached[after] = (*heaps[heap], step)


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
) -> list[Step]:
    """The useful steps that start at `column`, taking bits from at most `columns` columns."""
    room = len(heights) - column
    supply = (heights[column:][:columns] + (0,) * room)[:room]
    # No step takes more than seven bits from a column.
    steps = _steps_for(tuple(min(height, 8) for height in supply), family)
    return [Step(column, *step[1:]) for step in steps]


@lru_cache(maxsize=65536)
def _steps_for(supply: Heights, family: Family) -> list[Step]:
    cheapest: dict[Heights, Step] = {}
    for capacity, groups in _shapes(family, len(supply)):
        takes = tuple(map(min, capacity, supply, strict=False))
        gives = min(most_of(takes).bit_length(), len(supply))
        takes = takes[:gives]
        # A step that saves nothing may still finish its lowest column.
        if sum(takes) < gives + (takes[0] < supply[0]):
            continue
        if not groups and (takes[0] == 7 or sum(takes) <= max(family.fan_in, 3)):
            area = _plain_area(takes, gives, family)
        elif groups and family.chain and gives > sum(map(span, groups[:-1])):
            positions = min(sum(map(span, groups)), gives)
            # Two chains do better, and the iCE40's packer breaks a chain at an empty position.
            if set(groups) == {(1,)} and 0 in takes[:positions]:
                continue
            area = family.chain.area(positions, gives > positions)
        else:
            continue
        if takes not in cheapest or area < cheapest[takes].area:
            cheapest[takes] = Step(0, takes, area, gives, groups)
    return list(cheapest.values())


@cache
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
