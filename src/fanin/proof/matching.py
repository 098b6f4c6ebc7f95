"""Finding the hardware's twin of a bit of the reference, so that every later question is small.

Simulation only suggests twins. One is taken when a solver has shown it to be equal.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import islice, product
from operator import or_, xor

import numpy as np

from fanin._util.arrays import Array
from fanin.proof.logic import EVERY_ROW, ROWS, Literal, Logic, Simulation, packed, unpacked
from fanin.proof.reference import Bits, Weights
from fanin.proof.solver import can_be_on

_MOST_TRIES, _CONFLICTS = 8, 2000


class Matcher:
    """The hardware is all that `logic` holds when this is made."""

    def __init__(self, logic: Logic, simulation: Simulation, inputs: Sequence[Bits]) -> None:
        self._logic, self._size, self._inputs = logic, len(logic), inputs
        # The bits of proved sums, which later questions take for variables, and what is known
        # of each. Other nodes with a twin are tried as variables first.
        self.sums: dict[int, list[Literal]] = {}
        self.twins: set[int] = set()
        self._sum_words: list[Bits] = []
        self._real = simulation
        self._index(simulation)

    def is_hardware(self, node: int) -> bool:
        return node < self._size

    def settle(self, literal: Literal) -> Literal:
        """The hardware's twin of a literal, or else the literal itself."""
        if not self.is_hardware(literal >> 1):
            offers = islice(self.look_alikes(literal), _MOST_TRIES)
            equal = (o for o in offers if self.never_on(self._logic.gate(xor, literal, o)))
            literal = next(equal, literal)
        if self.is_hardware(literal >> 1):
            self.twins.add(literal >> 1)
        return literal

    def never_on(self, literal: Literal, conflicts: int = _CONFLICTS) -> bool:
        return any(
            can_be_on(self._logic, [literal], conflicts, cuts, self.sums).possible is False
            for cuts in (self.twins, self.sums)
        )

    def look_alikes(self, literal: Literal) -> Iterator[Literal]:
        return self._alike(self.simulation[literal], self._support(literal >> 1))

    def add_sums(self, words: Sequence[tuple[Bits, Literal]]) -> None:
        """Each is a proved word, and the literal that says it is within its range."""
        for word, in_range in words:
            self._sum_words.append(word)
            for node in {bit >> 1 for bit in word if self._logic.inputs[bit >> 1]}:
                self.sums.setdefault(node, []).append(in_range)
                self.twins.add(node)
        self._reset_supports()

    def exercise(self, sums: Sequence[Weights]) -> None:
        """Simulate afresh, with the terms of these sums set so that each sweeps its whole range."""
        rng, readers = np.random.default_rng(0), defaultdict(list)
        for number, weights in enumerate(sums):
            for node, weight in weights.items():
                if node and weight and self.is_hardware(node):
                    readers[node].append(number)
        height, rank = 1.2 * rng.random((len(sums), ROWS)) - 0.1, rng.random((len(sums), ROWS))

        @cache
        def leader(numbers: tuple[int, ...]) -> Array:
            """On each row, a term that several sums share follows one of them."""
            return np.asarray(rank[list(numbers)].argmax(axis=0))

        given = {}
        for node, numbers in readers.items():
            chosen = leader(tuple(numbers))
            lowers = np.array([sums[number][node] < 0 for number in numbers])[chosen]
            raised = rng.random(ROWS) < height[np.take(numbers, chosen), np.arange(ROWS)]
            given[node] = packed(raised ^ lowers)
        self._index(Simulation(self._logic, given, self._real))

    def rows_of_sum(self, weights: Weights, width: int) -> list[int]:
        """For each bit of a sum, the simulated rows on which it is on."""
        total = np.zeros(ROWS, np.uint64)
        for node, weight in weights.items():
            total += np.uint64(weight % (1 << width)) * unpacked(self.simulation[2 * node or 1])
        return [packed(total >> np.uint64(place) & np.uint64(1)) for place in range(width)]

    def guess_sum(self, weights: Weights, width: int) -> list[Literal]:
        """The low bits of a sum that has no name, as far up as they can be found. Unproved."""
        support = reduce(or_, map(self._support, weights))
        wanted = self.rows_of_sum(weights, width)
        found = [next(self._alike(rows, support), None) for rows in wanted]
        near = set(self._logic.cone((bit >> 1 for bit in found if bit), {*weights, *self.sums}))
        gates = [n for n in range(self._size) if not near.isdisjoint(self._logic.inputs[n])]
        word = []
        for bit, rows in zip(found, wanted, strict=True):
            if (bit := self._beside(gates, rows) if bit is None else bit) is None:
                break
            word.append(bit)
        return word

    def _beside(self, gates: Sequence[int], rows: int) -> Literal | None:
        """A bit that nothing reads is not built, but the carry beside it has the same inputs."""
        for node in gates:
            inputs = self._logic.inputs[node]
            # Most fail on their first address.
            first = EVERY_ROW ^ reduce(or_, (self.simulation[2 * each] for each in inputs))
            if first & rows in (0, first):
                cells = self.simulation.by_address(node)
                if all(cell & rows in (0, cell) for cell in cells):
                    seen = sum(bool(cell) << address for address, cell in enumerate(cells))
                    on = sum(bool(cell & rows) << address for address, cell in enumerate(cells))
                    # Rows do not reach every address, so the table is taken from the likely ones.
                    likely = _sum_bits(len(inputs), self._logic.tables[node])
                    entries = next((table for table in likely if table & seen == on), on)
                    return self._logic.table(entries, [2 * each for each in inputs])
        return None

    def _alike(self, rows: int, support: int) -> Iterator[Literal]:
        for node, inverted in self._classes.get(rows ^ EVERY_ROW * (rows & 1), ()):
            if not self._support(node) & ~support:
                yield 2 * node + (inverted ^ rows & 1)

    def _index(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._classes: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for node in range(self._size):
            rows = simulation[2 * node]
            self._classes[rows ^ EVERY_ROW * (rows & 1)].append((node, rows & 1))
        self._reset_supports()

    def _reset_supports(self) -> None:
        words = enumerate([*self._inputs, *self._sum_words], 1)
        self._roots: Mapping[int, int] = {bit >> 1: 1 << n for n, word in words for bit in word}
        self._supports = [0]

    def _support(self, node: int) -> int:
        """The inputs and proved sums that a node reads, as bits. Bit 0 is for anything else."""
        supports = self._supports
        for new in range(len(supports), node + 1):
            read = [supports[each] for each in self._logic.inputs[new]]
            supports.append(self._roots.get(new) or reduce(or_, read or [1]))
        return supports[node]


@cache
def _sum_bits(pins: int, carry: int) -> list[int]:
    """The lower bits of each small weighted count that has `carry` for a bit; then any parity."""
    bits = np.arange(1 << pins) >> np.arange(pins)[:, None] & 1
    weights = np.array(list(product((1, -1, 2, -2, 4, -4)[: 6 if pins < 5 else 4], repeat=pins)))
    counts = weights @ bits - np.minimum(weights, 0).sum(axis=1, keepdims=True)
    counts = np.vstack([counts + bias for bias in range(4)])
    own = np.array([carry >> address & 1 for address in range(1 << pins)])
    found = []
    for place in (1, 2, 3):
        unlike = (counts >> place & 1) ^ own
        fitting = counts[unlike.min(axis=1) == unlike.max(axis=1)]
        found += [count >> lower & 1 for count in fitting for lower in range(place)]
    found += [(bits[:, subset] @ bits + odd) % 2 for subset in range(1 << pins) for odd in (0, 1)]
    return list(dict.fromkeys(map(packed, found)))
