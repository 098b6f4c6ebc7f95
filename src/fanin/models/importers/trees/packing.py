"""Packing a tree into LUTs.

A tree's logic only works out a short code for the leaf. Each bit of the leaf's value is then one
table on that code, however many splits there are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.models.importers.trees.comparators import Comparators
from fanin.models.importers.trees.ensemble import LEAF, Tree
from fanin.models.importers.trees.gates import OFF, ON, Gates, SplitGate

# About what a counter spends on each bit that it adds.
_LUTS_A_BIT = 0.6
# So many of the latest terms are tried as partners.
_MOST_PARTNERS = 32


@dataclass(frozen=True)
class LeafTerm:
    """It adds row number `address` of `values` to the sums from `output` up. Pin 0 is lowest."""

    pins: tuple[int, ...]
    values: Array
    output: int

    def bits(self) -> Iterator[tuple[int, int, Array]]:
        """The sum, the weight and the entries of each bit that is ever on."""
        for output, own in enumerate(self.values.T, self.output):
            used = int(np.bitwise_or.reduce(own))
            places = (place for place in range(used.bit_length()) if used >> place & 1)
            yield from ((output, 1 << place, own >> place & 1) for place in places)

    def area(self, gates: Gates) -> float:
        bits = int(np.bitwise_count(np.bitwise_or.reduce(self.values)).sum())
        return bits * (gates.area_of_table(len(self.pins)) + _LUTS_A_BIT)

    def plus(self, other: LeafTerm) -> LeafTerm:
        pins = tuple(sorted({*self.pins, *other.pins}))
        return LeafTerm(pins, self._over(pins) + other._over(pins), self.output)

    def _over(self, pins: tuple[int, ...]) -> Array:
        addresses = np.arange(1 << len(pins))
        bits = ((addresses >> pins.index(pin) & 1) << place for place, pin in enumerate(self.pins))
        return self.values[sum(bits, 0 * addresses)]


class _Fork(NamedTuple):
    select: int
    off: _Fork | int
    on: _Fork | int
    leaves: int


def _size(branch: _Fork | int) -> int:
    return branch.leaves if isinstance(branch, _Fork) else 1


def pack(tree: Tree, comparators: Comparators, gates: Gates) -> LeafTerm:
    """The cheapest of a few codes. The tree's leaves must be whole numbers."""
    values, kinds = np.unique(tree.values.astype(np.int64), axis=0, return_inverse=True)
    # The leaves of `root` are the numbers of the distinct values that rows can reach.
    reached: dict[int, int] = {}

    def grow(node: int, known: dict[int | None, bool]) -> _Fork | int:
        sides = tree.nodes["left"][node], tree.nodes["right"][node]
        if sides[0] == LEAF:
            return reached.setdefault(int(kinds.flat[node]), len(reached))
        select, mirrored = comparators.of(tree, node)
        if select is None or select in known:
            return grow(sides[known.get(select, False) ^ mirrored], known)
        off, on = (grow(sides[bit ^ mirrored], known | {select: bit}) for bit in (False, True))
        return off if off == on else _Fork(select, off, on, _size(off) + _size(on))

    root = grow(0, {})
    first, values = len(gates.builder.nodes), values[list(reached)]
    codes = _codes(root, len(values), gates)
    terms = (LeafTerm(tuple(pins), values[kinds], tree.output) for pins, kinds in codes)
    return min(terms, key=lambda term: term.area(gates) + gates.area_below(term.pins, first))


def _codes(root: _Fork | int, kinds: int, gates: Gates) -> Iterator[tuple[list[int], Array]]:
    """Ways to tell the kinds of leaf apart: some bits, and the kind at each of their addresses."""
    width, fewest = (kinds - 1).bit_length(), (_size(root) - 1).bit_length()
    numbers = np.arange(1 << width).clip(max=kinds - 1)
    yield [gates.node(_bit_of_kind(root, place, gates)) for place in range(width)], numbers
    # With a bit to spare, more of the halvings fall on the tree's own splits.
    for bits in (fewest, fewest + 1):
        pins, found = _halving(root, bits, gates)
        yield pins, found
        if len(pins) > max(width, gates.family.fan_in):
            yield [gates.node(gates.look_up(pins, found >> p & 1)) for p in range(width)], numbers


def _bit_of_kind(branch: _Fork | int, place: int, gates: Gates) -> SplitGate:
    if not isinstance(branch, _Fork):
        return ON if branch >> place & 1 else OFF
    sides = (_bit_of_kind(side, place, gates) for side in (branch.off, branch.on))
    return gates.choose(branch.select, *sides)


def _halving(root: _Fork | int, bits: int, gates: Gates) -> tuple[list[int], Array]:
    """A binary search among the leaves, from left to right, in at most `bits` steps.

    Each step is a multiplexer: the earlier bits choose which question is asked. In a balanced
    tree each question is a single comparator, and the code is the path.
    """
    kinds, depths = _in_order(root)
    spans: list[range] = [range(len(kinds))]
    pins: list[int] = []
    while any(len(span) > 1 for span in spans):
        most = 1 << bits - len(pins) - 1
        questions: list[SplitGate | None] = []
        halves: list[range] = []
        for span in spans:
            cuts = span[max(len(span) - most, 1) : most + 1]
            # The nearer the root two neighbours part, the fewer splits tell their sides apart.
            cut = min(cuts, key=lambda c: depths[c - 1], default=None)
            questions.append(None if cut is None else _is_past(root, 0, span, cut, gates))
            halves += [span] * 2 if cut is None else [span[: cut - span[0]], span[cut - span[0] :]]
        for pin in pins:
            pairs = zip(questions[::2], questions[1::2], strict=True)
            questions = [_either(pin, off, on, gates) for off, on in pairs]
        spans, pins = halves, [gates.node(questions[0] or OFF), *pins]
    return pins, np.array([kinds[span[0]] for span in spans])


def _in_order(branch: _Fork | int, depth: int = 0) -> tuple[list[int], list[int]]:
    """The kind of each leaf, and the depth at which it parts from the next."""
    if not isinstance(branch, _Fork):
        return [branch], []
    off, on = (_in_order(side, depth + 1) for side in (branch.off, branch.on))
    return off[0] + on[0], [*off[1], depth, *on[1]]


def _is_past(
    branch: _Fork | int, first: int, span: range, cut: int, gates: Gates
) -> SplitGate | None:
    """Whether a leaf of `span` is number `cut` or later. The branch's leaves start at `first`."""
    low, high = max(first, span.start), min(first + _size(branch), span.stop)
    if not low < cut < high:
        return None if low >= high else ON if low >= cut else OFF
    assert isinstance(branch, _Fork)
    off = _is_past(branch.off, first, span, cut, gates)
    on = _is_past(branch.on, first + _size(branch.off), span, cut, gates)
    return _either(branch.select, off, on, gates)


def _either(
    select: int, off: SplitGate | None, on: SplitGate | None, gates: Gates
) -> SplitGate | None:
    """None stands for a side that cannot happen, or does not matter."""
    return gates.choose(select, off, on) if off and on else off or on


def joined(terms: Sequence[LeafTerm], gates: Gates) -> list[LeafTerm]:
    """Small trees are added up beforehand, as far as their codes fit one LUT together."""
    groups: dict[int, list[LeafTerm]] = {}
    for term in sorted(terms, key=lambda term: -int(term.values.max())):
        own = groups.setdefault(term.output, [])
        for place in range(max(len(own) - _MOST_PARTNERS, 0), len(own)):
            if len({*term.pins, *own[place].pins}) > gates.family.fan_in:
                continue
            both = term.plus(own[place])
            # While the pins are few it pays to go on, even if this step saves nothing.
            if len(both.pins) < gates.family.fan_in or both.area(gates) < sum(
                each.area(gates) for each in (term, own[place])
            ):
                own[place] = both
                break
        else:
            own.append(term)
    return [term for own in groups.values() for term in own]
