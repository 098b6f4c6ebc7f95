"""The two ways to add a few bits: along a carry chain, or in plain LUTs."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from fanin.circuit import truth
from fanin.mapping.netlist import Net, Netlist
from fanin.targets.families import Group


class Digit(NamedTuple):
    """What one position of a chain adds: two truth tables, each on some of the adder's bits."""

    first: tuple[int, range]
    second: tuple[int, range]


def most_of(group: Group) -> int:
    return sum(count << place for place, count in enumerate(group))


@cache
def count_bit(group: Group, place: int) -> int:
    """The table for one bit of a group's weighted count. Its pins run from light to heavy."""
    weights = [1 << column for column, count in enumerate(group) for _ in range(count)]
    return truth.tabulate(
        lambda *bits: sum(w * b for w, b in zip(weights, bits, strict=True)) >> place & 1,
        len(weights),
    )


@cache
def chain_layout(groups: tuple[Group, ...], width: int) -> tuple[list[int], list[Digit]]:
    """The column of each bit that an adder of `width` outputs takes, and its positions.

    The groups lie side by side. Each position adds one bit of a group's count, and a plain bit.
    Five bits count to 4 at most in twos, so their top two bits fill one position between them.
    """
    columns: list[int] = []
    digits: list[Digit] = []
    for group in groups:
        pins = range(len(columns), len(columns) + sum(group))
        columns += [len(digits) + place for place, n in enumerate(group) for _ in range(n)]
        for place in range(min(span(group), width - len(digits))):
            count = count_bit(group, place), pins
            if group == (5,) and place:
                four = count_bit(group, 2)
                digits.append(Digit((count[0] | four, pins), (four, pins)))
            else:
                digits.append(Digit(count, (0b10, range(len(columns), len(columns) + 1))))
                columns.append(len(digits) - 1)
    return columns, digits


def span(group: Group) -> int:
    """The positions that a group takes."""
    return 2 if group == (5,) else most_of(group).bit_length()


def group_rows(groups: Sequence[Group], positions: int) -> Iterator[tuple[Group, ...]]:
    """Every way to lay groups side by side in at most so many positions."""
    for group in groups:
        if span(group) <= positions:
            yield (group,)
            yield from ((group, *rest) for rest in group_rows(groups, positions - span(group)))


def count_in_luts(netlist: Netlist, group: Group, nets: Sequence[Net], width: int) -> list[Net]:
    """The low `width` bits of the count of `nets`, which run from light to heavy."""
    if sum(group) == group[0] == 7:
        return _count_seven(netlist, *nets)[:width]
    return [netlist.table(nets, count_bit(group, place)) for place in range(width)]


def _count_seven(netlist: Netlist, *nets: Net) -> list[Net]:
    """Four full adders in seven four-input LUTs: the parity of four bits spares a sum."""
    a, b, c, d, e, f, g = nets
    odd = netlist.table([a, b, c, d], count_bit((4,), 0))
    carries = [
        netlist.table([a, b, c], count_bit((3,), 1)),
        netlist.gate(lambda odd, d, e: (odd ^ d) + d + e > 1, odd, d, e),
        netlist.gate(lambda odd, e, f, g: (odd ^ e) + f + g > 1, odd, e, f, g),
    ]
    ones = netlist.table([odd, e, f, g], count_bit((4,), 0))
    return [ones, *count_in_luts(netlist, (3,), carries, 2)]
