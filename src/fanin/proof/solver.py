"""Questions to a SAT solver, each about a few nodes and what they read."""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pysat.solvers import Cadical195

from fanin.circuit import truth
from fanin.proof.logic import Literal, Logic


class Answer(NamedTuple):
    # None if the solver gave up.
    possible: bool | None
    # If it is possible: the nodes that are then on.
    on: frozenset[int] = frozenset()


def can_be_on(
    logic: Logic,
    literals: Sequence[Literal],
    conflicts: int,
    cuts: Container[int] = (),
    facts: Mapping[int, Sequence[Literal]] = {},
) -> Answer:
    """Whether all `literals` can be on at once, if the `cuts` are variables.

    `facts` gives literals that are always on, each under the cuts that it constrains.
    """
    nodes = logic.cone((literal >> 1 for literal in literals), cuts)
    if known := {fact for node in nodes if node in cuts for fact in facts.get(node, ())}:
        literals = [*literals, *sorted(known)]
        nodes = logic.cone((literal >> 1 for literal in literals), cuts)
    numbers = {node: number for number, node in enumerate(nodes, 1)}
    with Cadical195() as solver:
        for node, number in numbers.items():
            if node == 0 or (logic.inputs[node] and node not in cuts):
                pins = [*(numbers[each] for each in logic.inputs[node]), number]
                for clause in _clauses(logic.tables[node], len(pins) - 1):
                    solver.add_clause([sign * pins[pin] for pin, sign in clause])
        for literal in literals:
            solver.add_clause([numbers[literal >> 1] * (-1 if literal & 1 else 1)])
        solver.conf_budget(conflicts)
        possible = solver.solve_limited()
        model = solver.get_model() if possible else ()
    return Answer(possible, frozenset(nodes[number - 1] for number in model if number > 0))


@lru_cache(maxsize=1 << 16)
def _clauses(entries: int, pins: int) -> list[list[tuple[int, int]]]:
    """Each is a list of (pin, sign). The output is the last pin."""
    sides = (entries, 1), (entries ^ truth.all_on(pins), -1)
    return [[*c, (pins, sign)] for table, sign in sides for c in _cover(table, table, pins)[0]]


def _cover(least: int, most: int, pins: int) -> tuple[list[list[tuple[int, int]]], int]:
    """Minato's irredundant cubes for a table between two others, negated; and that table."""
    if not least or most == truth.all_on(pins):
        return ([[]], most) if least else ([], 0)
    top, half = pins - 1, 1 << (1 << pins - 1)
    (least1, least0), (most1, most0) = divmod(least, half), divmod(most, half)
    low, table0 = _cover(least0 & ~most1, most0, top)
    high, table1 = _cover(least1 & ~most0, most1, top)
    both, table = _cover(least0 & ~table0 | least1 & ~table1, most0 & most1, top)
    cubes = [[*cube, (top, 1)] for cube in low] + [[*cube, (top, -1)] for cube in high] + both
    return cubes, (table0 | table) + (table1 | table) * half
