"""Collection units in hardware: a tree of counters and carry adders."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import count

from fanin.mapping.adders import chain_layout, count_in_luts
from fanin.mapping.counter_plan import WIDE_BEAM, Step, plan
from fanin.mapping.netlist import ONE, ZERO, Net, Netlist
from fanin.targets.families import Family


def weighted_sum(
    netlist: Netlist,
    terms: Iterable[tuple[Net, int]],
    bias: int,
    width: int,
    family: Family,
    beam: int = WIDE_BEAM,
) -> list[Net]:
    """`bias` plus the weight of each net that is on, in `width` bits of two's complement."""
    # Identical tables are one net, which votes once with their joint weight.
    weights: Counter[Net] = Counter()
    for net, weight in terms:
        weights[net] += weight
    bias += weights[ONE]
    terms = [(net, weight) for net, weight in weights.items() if net > ONE]
    # Each column queues (how many steps deep, turn, net). Taking the shallowest keeps a tree.
    turn = count()
    heap = [[(0, next(turn), net) for net in column] for column in heap_of(terms, bias, width)]
    for step in plan(tuple(map(len, heap)), family, beam):
        columns_taken = zip(heap[step.column :], step.takes, strict=False)
        taken = [[heappop(column) for _ in range(bits)] for column, bits in columns_taken]
        depth = 1 + max(bit[0] for bits in taken for bit in bits)
        outputs = _add(netlist, step, [[net for *_, net in bits] for bits in taken])
        for column, net in zip(heap[step.column :], outputs, strict=False):
            heappush(column, (depth, next(turn), net))
    return [column[0][2] if column else ZERO for column in heap] + [ZERO] * (width - len(heap))


def heap_of(terms: Sequence[tuple[Net, int]], bias: int, width: int) -> list[list[Net]]:
    """The nets to add in each column, as far up as the sum can reach."""
    most = bias + sum(weight for _, weight in terms)
    places = range(width if bias < 0 else min(width, most.bit_length()))
    return [[net for net, weight in [*terms, (ONE, bias)] if weight >> p & 1] for p in places]


def _add(netlist: Netlist, step: Step, taken: list[list[Net]]) -> Sequence[Net]:
    if not step.groups:
        return count_in_luts(netlist, step.takes, [n for bits in taken for n in bits], step.gives)
    columns, _ = chain_layout(step.groups, step.gives)
    bits = [taken[c].pop() if c < len(taken) and taken[c] else ZERO for c in (0, *columns)]
    return netlist.adder(step.groups, bits, step.gives, step.area)
