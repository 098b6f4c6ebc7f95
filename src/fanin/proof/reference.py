"""What each node of a Circuit means, bit by bit, in the plainest logic that says it.

A word is a list of literals, low bit first, in two's complement.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from operator import and_, or_, xor
from typing import TypeGuard

from fanin.circuit import graph
from fanin.data.fields import width_for, word_range
from fanin.proof.logic import FALSE, TRUE, Literal, Logic

type Bits = Sequence[Literal]
# A weight for each node. That of node 0 stands for a constant.
type Weights = Mapping[int, int]


def _mux(select: int, off: int, on: int) -> int:
    return on if select else off


def _majority(a: int, b: int, c: int) -> bool:
    return a + b + c > 1


def _parity(a: int, b: int, c: int) -> int:
    return a ^ b ^ c


def constant(value: int, width: int) -> list[Literal]:
    return [value >> place & 1 for place in range(width)]


def resized(word: Bits, span: graph.Range, width: int) -> list[Literal]:
    return [*word, *[word[-1] if span[0] < 0 else FALSE] * width][:width]


def adds_up(node: graph.Node) -> TypeGuard[graph.Sum | graph.Dot]:
    """A Dot may also be a mere copy."""
    copies = isinstance(node, graph.Dot) and (node.weights, node.bias) == ((1,), 0)
    return isinstance(node, graph.Sum | graph.Dot) and not copies


def weights_of(terms: Sequence[tuple[Literal, int]]) -> Counter[int]:
    weights: Counter[int] = Counter()
    for literal, weight in terms:
        weights[0] += weight * (literal & 1)
        weights[literal >> 1] += (-weight if literal & 1 else weight) * (literal > TRUE)
    return weights


class Reference:
    def __init__(self, logic: Logic, circuit: graph.Circuit) -> None:
        self._logic, self._nodes, self._ranges = logic, circuit.nodes, circuit.ranges
        # Those of the nodes so far. The prover swaps in hardware that it has shown to be equal.
        self.words: dict[int, Bits] = {}

    def width(self, index: int) -> int:
        return width_for(*self._ranges[index])

    def weights(self, node: graph.Sum | graph.Dot) -> Counter[int]:
        terms = [(TRUE, node.bias)]
        for source, weight in zip(node.sources, node.weights, strict=True):
            word, signed = self.words[source], self._ranges[source][0] < 0
            for place, bit in enumerate(word):
                terms.append(
                    (bit, (-weight if signed and place == len(word) - 1 else weight) << place)
                )
        return weights_of(terms)

    def define(self, index: int, settle: Callable[[Literal], Literal], players: int = 2) -> Bits:
        """Any node but an input. `settle` gives an equal literal for each partial result."""
        node, words, width = self._nodes[index], self.words, self.width(index)
        match node:
            case graph.Bit(source, place):
                return [words[source][place]]
            case graph.AtLeast(source, least):
                return [self._at_least(source, least)]
            case graph.OneOf(source, values):
                return self._look_up(source, dict.fromkeys(values, 1), 1)
            case graph.Table(sources, entries):
                return [self._logic.table(entries, [words[source][0] for source in sources])]
            case graph.Unless(source, flag, fill):
                own = resized(words[source], self._ranges[source], width)
                return self._choose(words[flag][0], own, constant(fill, width))
            case graph.Rescale(source, shift, bits, signed):
                least, most = word_range(bits, signed)
                word = resized(words[source], self._ranges[source], shift + width)[shift:]
                over = self._at_least(source, most + 1 << shift)
                word = self._choose(over, word, constant(most, width))
                inside = self._at_least(source, least << shift)
                return self._choose(inside, constant(least, width), word)
            case graph.Lookup(source, table):
                # No value outside the range occurs, but simulations may be given some.
                (low, high), (least, most) = (
                    self._ranges[source],
                    graph.word_limits(self._ranges[source]),
                )
                nearest = {n: table[min(max(n, low), high) - low] for n in range(least, most + 1)}
                return self._look_up(source, nearest, width)
            case graph.Magnitude(source):
                *word, sign = resized(words[source], self._ranges[source], width + 1)
                return [self._logic.gate(xor, bit, sign) for bit in word]
            case graph.Dot((source,), (1,), 0):
                return words[source]
            case graph.Argmax(sources):
                return self._argmax(sources, width, settle, players)
        assert isinstance(node, graph.Sum | graph.Dot)
        return self.add_up(self.weights(node), width)

    def stepped(self, index: int, held: Bits) -> Bits:
        """What a Count, a Total or a Peak holds after a step."""
        node, width = self._nodes[index], len(held)
        terms = [(bit, 1 << place) for place, bit in enumerate(held)]
        if isinstance(node, graph.Count):
            goes_on = self._above(constant(node.period - 1, width + 1), [*held, FALSE])
            return self._choose(
                goes_on, constant(0, width), self.add_up(weights_of([*terms, (TRUE, 1)]), width)
            )
        assert isinstance(node, graph.Total | graph.Peak)
        source = resized(self.words[node.source], self._ranges[node.source], width)
        if isinstance(node, graph.Peak):
            return self._choose(self._above([*source, FALSE], [*held, FALSE]), held, source)
        terms += [(bit, 1 << place) for place, bit in enumerate(source)]
        return self.add_up(weights_of(terms), width)

    def kept(self, node: graph.Sequential, valid: Literal, held: Bits, stepped: Bits) -> Bits:
        """What a register holds after any clock, if a step would leave `stepped` there."""
        start = constant(node.start if isinstance(node, graph.Total) else 0, len(held))
        word = (
            stepped if node.when is None else self._choose(self.words[node.when][0], held, stepped)
        )
        word = word if node.clear is None else self._choose(self.words[node.clear][0], word, start)
        return self._choose(valid, held, word)

    def add_up(self, weights: Weights, width: int) -> list[Literal]:
        columns: dict[int, deque[Literal]] = defaultdict(deque)
        for node, weight in weights.items():
            for place in range(width):
                columns[place] += [2 * node or TRUE] * (weight >> place & 1)
        for place in range(width):
            column = columns[place]
            while len(column) > 1:
                three = [column.popleft() if column else FALSE for _ in range(3)]
                column.append(self._logic.gate(_parity, *three))
                columns[place + 1].append(self._logic.gate(_majority, *three))
        return [columns[place][0] if columns[place] else FALSE for place in range(width)]

    def in_range(self, index: int) -> Literal:
        """This is always on, but it is news to a solver that takes the word for a variable."""
        low, high = self._ranges[index]
        return self._logic.gate(
            and_, self._at_least(index, low), self._at_least(index, high + 1) ^ 1
        )

    def any_of(self, literals: Bits) -> Literal:
        found = FALSE
        for literal in literals:
            found = self._logic.gate(or_, found, literal)
        return found

    def _choose(self, select: Literal, off: Bits, on: Bits) -> list[Literal]:
        return [self._logic.gate(_mux, select, *pair) for pair in zip(off, on, strict=True)]

    def _above(self, left: Bits, right: Bits) -> Literal:
        """Of two words of one width that both have a sign bit."""
        result = FALSE
        for a, b in zip([*left[:-1], left[-1] ^ 1], [*right[:-1], right[-1] ^ 1], strict=True):
            result = self._logic.gate(_majority, a, b ^ 1, result)
        return result

    def _at_least(self, source: int, least: int) -> Literal:
        width = max(self.width(source), least.bit_length()) + 1
        word = resized(self.words[source], self._ranges[source], width)
        return self._above(constant(least, width), word) ^ 1

    def _look_up(self, source: int, table: Mapping[int, int], width: int) -> Bits:
        address = self.words[source]
        values = {number % (1 << len(address)): value for number, value in table.items()}
        words: list[Bits] = [constant(values.get(a, 0), width) for a in range(1 << len(address))]
        for bit in address:
            words = [self._choose(bit, *pair) for pair in zip(words[::2], words[1::2], strict=True)]
        return words[0]

    def _argmax(
        self, sources: Sequence[int], width: int, settle: Callable[[Literal], Literal], players: int
    ) -> Bits:
        """Any bracket finds the first of the largest. One like the hardware's is quick to prove."""
        span = graph.signed_width(graph.hull(self._ranges[source] for source in sources))
        # Each player's score, and above it the player's number.
        field = [
            resized(self.words[source], self._ranges[source], span) + constant(number, width)
            for number, source in enumerate(sources)
        ]
        while len(field) > 1:
            matches, field = [field[i : i + players] for i in range(0, len(field), players)], []
            for best, *others in matches:
                for other in others:
                    best = self._choose(settle(self._above(other[:span], best[:span])), best, other)
                field.append(list(map(settle, best)))
        return field[0][span:]
