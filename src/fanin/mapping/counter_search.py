"""The kernels that search for a cheap way to add up a heap of bits."""

from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array, kernel

# The columns of a line that describes a step.
COLUMN, SHAPE, GIVES, AREA, TAKES = range(5)


class Shapes(NamedTuple):
    """The adders that a family has. The first axis is the room: the columns up to the top."""

    # [room, shape, column]: the most bits that it takes. Past the last shape all are 0.
    capacity: Array
    # [room, shape]: its positions on a chain, or 0; those before its last group; whether it only
    # adds two words.
    positions: Array
    before_last: Array
    ripples: Array
    # [ones, twos, fours, gives] in plain LUTs, or 0; and [positions, whether the carry is read].
    plain_area: Array
    chain_area: Array


@kernel
def steps_from(supply: Array, shapes: Shapes, steps: Array) -> int:
    """Fill lines of `steps` with the cheapest way to take each set of bits, and count them."""
    room, count = len(supply), 0
    for shape in range(shapes.capacity.shape[1]):
        step = steps[count]
        takes, gives, carry, taken = step[TAKES:], 0, 0, 0
        takes[:] = 0
        for place in range(room):
            takes[place] = min(shapes.capacity[room, shape, place], supply[place])
            carry, taken = carry // 2 + takes[place], taken + takes[place]
            gives = place + 1 if carry else gives
        # A step that saves nothing may still finish its lowest column.
        if not taken or taken < gives + (takes[0] < supply[0]):
            continue
        positions = min(shapes.positions[room, shape], gives)
        if not positions:
            area = shapes.plain_area[takes[0], takes[1], takes[2], gives]
        # Two chains do better, and the iCE40's packer breaks a chain at an empty position.
        elif shapes.ripples[room, shape] and not takes[:positions].all():
            continue
        else:
            needed = gives > shapes.before_last[room, shape]
            area = shapes.chain_area[positions, int(gives > positions)] * needed
        step[SHAPE], step[GIVES], step[AREA], twin = shape, gives, area, 0
        while twin < count and not _take_alike(steps[twin], step):
            twin += 1
        if area and twin == count:
            count += 1
        elif 0 < area < steps[twin, AREA]:
            steps[twin, SHAPE], steps[twin, AREA] = shape, area
    return count


@kernel
def _take_alike(one: Array, other: Array) -> bool:
    place = TAKES
    while place < TAKES + one[GIVES] and one[place] == other[place]:
        place += 1
    return bool(one[GIVES] == other[GIVES] == place - TAKES)


@kernel
def beam_search(heights: Array, shapes: Shapes, beam: int) -> Array:
    """A line for each step, the last first. Of the heaps at one area, the lowest few go on."""
    width, most = len(heights), shapes.capacity.shape[1]
    # A heap that goes on has a slot here, with all the steps from it. A move is one of those.
    heaps, steps, came_by, depth = [heights], [np.empty((0, 0), np.int32)], [-1], [0]
    # For each area, the moves that reach it.
    reaching, area, first = [[0][:0]], 0, 0
    while True:
        for slot in range(first, len(heaps)):
            column = _first_unfinished(heaps[slot])
            if column == width:
                path = np.empty((depth[slot], TAKES + width + 2), np.int32)
                for line in range(len(path)):
                    slot, number = divmod(came_by[slot], most)
                    for place in range(path.shape[1]):
                        path[line, place] = steps[slot][number, place]
                return path
            own = steps[slot] = np.empty((most + 1, TAKES + width + 2), np.int32)
            for number in range(steps_from(heaps[slot][column:], shapes, own)):
                own[number, COLUMN] = column
                while len(reaching) <= area + own[number, AREA]:
                    reaching.append([0][:0])
                reaching[area + own[number, AREA]].append(slot * most + number)
        area, first = area + 1, len(heaps)
        moves = reaching[area]
        after, work = np.empty((len(moves), width), np.int32), np.empty(len(moves))
        for k, move in enumerate(moves):
            work[k] = _take_step(heaps[move // most], steps[move // most][move % most], after[k])
        while len(heaps) < first + beam and len(moves) and work.min() < np.inf:
            best = lowest = int(work.argmin())
            least = work[lowest]
            for k in range(lowest, len(moves)):
                if work[k] == least and (after[k] == after[lowest]).all():
                    # Fewer steps make a shallower tree.
                    best = k if depth[moves[k] // most] < depth[moves[best] // most] else best
                    work[k] = np.inf
            heaps.append(after[lowest].copy())
            steps.append(steps[0])
            came_by.append(moves[best])
            depth.append(depth[moves[best] // most] + 1)


@kernel
def _first_unfinished(heights: Array) -> int:
    column = 0
    while column < len(heights) and heights[column] <= 1:
        column += 1
    return column


@kernel
def _take_step(heights: Array, step: Array, after: Array) -> float:
    """Return roughly the LUTs still to spend: on surplus bits, and on carrying to the top."""
    for column in range(len(heights)):
        place = column - step[COLUMN]
        after[column] = heights[column] + (
            1 - step[TAKES + place] if 0 <= place < step[GIVES] else 0
        )
    start = _first_unfinished(after)
    return float(7 * after[start:].sum() + 2 * (len(after) - start))
