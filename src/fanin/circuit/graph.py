"""The Circuit: what a trained model computes, in integers, with nothing left to round."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, get_args

from fanin._util.archive import Tagged
from fanin._util.errors import FaninError
from fanin.data.fields import width_for, word_range

MOST_TABLE_INPUTS = 6
MOST_SUM_BITS = 62
MOST_ONE_OF_BITS = 10
MOST_LOOKUP_BITS = 12
# The entries of a Table on (test, missing flag) that is on where the test is and the flag is not.
UNLESS_MISSING = 0b0010


class Input(Tagged, frozen=True, tag="Input"):
    """A word of `in_data`. Inputs come first in a circuit, and fill the port from bit 0 up."""

    width: int
    signed: bool = False


class Bit(Tagged, frozen=True, tag="Bit"):
    """One bit of an input, in two's complement; 0 is the least significant."""

    source: int
    index: int


class AtLeast(Tagged, frozen=True, tag="AtLeast"):
    """On where the input is greater than or equal to `constant`."""

    source: int
    constant: int


class OneOf(Tagged, frozen=True, tag="OneOf"):
    """On where an unsigned input is among `values`."""

    source: int
    values: tuple[int, ...]


class Table(Tagged, frozen=True, tag="Table"):
    """Bit number `address` of `entries`, where `sources[0]` is the lowest address bit."""

    sources: tuple[int, ...]
    entries: int


class Sum(Tagged, frozen=True, tag="Sum"):
    """A collection unit: `bias` plus the positive weight of each source bit that is on."""

    sources: tuple[int, ...]
    weights: tuple[int, ...]
    bias: int = 0


class Dot(Tagged, frozen=True, tag="Dot"):
    """`bias` plus each source, a word or a bit, times its weight of either sign."""

    sources: tuple[int, ...]
    weights: tuple[int, ...]
    bias: int = 0


class Rescale(Tagged, frozen=True, tag="Rescale"):
    """floor(source / 2**shift), saturated to a word of this width and sign."""

    source: int
    shift: int
    width: int
    signed: bool = False


class Lookup(Tagged, frozen=True, tag="Lookup"):
    """A table of words. `values[0]` is for the least value that the source can take."""

    source: int
    values: tuple[int, ...]


class Unless(Tagged, frozen=True, tag="Unless"):
    """The word `source`, or `fill` where the one-bit word `flag` is 1."""

    source: int
    flag: int
    fill: int


class Argmax(Tagged, frozen=True, tag="Argmax"):
    """The position among `sources` of the largest sum. A tie goes to the lowest."""

    sources: tuple[int, ...]

    @property
    def width(self) -> int:
        return width_for(0, len(self.sources) - 1)


Test: TypeAlias = Bit | AtLeast | OneOf
# Arithmetic on words, as quantised networks do it.
Word: TypeAlias = Dot | Rescale | Lookup | Unless
Node: TypeAlias = Input | Test | Table | Sum | Word | Argmax
Range: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Circuit:
    """Nodes that name earlier nodes by index. The last one, a sum or an Argmax, is the answer."""

    nodes: tuple[Node, ...]
    # The least and the greatest value of each node, whatever the inputs are.
    ranges: list[Range] = field(default_factory=list, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing malformed may get past this point.
        if len(self.nodes) < 2 or not isinstance(self.nodes[-1], Sum | Dot | Argmax):
            raise FaninError("a circuit must run from an input to a sum or an argmax")
        for index, node in enumerate(self.nodes):
            if not (self._is_sound(index, node) and reach(node, self.ranges) < 2**MOST_SUM_BITS):
                raise FaninError(f"node {index} of the circuit is malformed: {str(node)[:200]}")
            self.ranges.append(range_of(node, self.ranges))

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Input))

    @property
    def sums(self) -> tuple[int, ...]:
        """The nodes that the answer is made from, in class order."""
        answer = self.nodes[-1]
        return answer.sources if isinstance(answer, Argmax) else (len(self.nodes) - 1,)

    @cached_property
    def sum_range(self) -> Range:
        lows, highs = zip(*(self.ranges[index] for index in self.sums), strict=True)
        return min(lows), max(highs)

    @property
    def sum_width(self) -> int:
        """The width of every sum in hardware. All are signed if any can be negative."""
        return width_for(*self.sum_range) if self.classifies else self.output_width

    @property
    def classifies(self) -> bool:
        return isinstance(self.nodes[-1], Argmax)

    @property
    def input_width(self) -> int:
        return sum(word.width for word in self.inputs)

    @property
    def output_width(self) -> int:
        answer = self.nodes[-1]
        if isinstance(answer, Argmax):
            return answer.width
        # A regression value always has a sign bit.
        return width_for(min(self.sum_range[0], -1), self.sum_range[1])

    def _is_sound(self, index: int, node: Node) -> bool:
        def reads(sources: tuple[int, ...], *kinds: type) -> bool:
            return all(0 <= s < index and type(self.nodes[s]) in kinds for s in sources)

        bits = (Bit, AtLeast, OneOf, Table)
        words = (Input, *get_args(Word))
        match node:
            case Input(width):
                return index < len(self.inputs) and 1 <= width <= MOST_SUM_BITS
            case Bit() | AtLeast() | OneOf():
                return reads((node.source,), Input) and _fits(node, self.inputs[node.source])
            case Table(sources, entries):
                small = len(sources) <= MOST_TABLE_INPUTS
                return small and reads(sources, *bits) and 0 <= entries < 1 << (1 << len(sources))
            case Sum(sources, weights):
                positive = len(weights) == len(sources) and min(weights, default=1) > 0
                return positive and reads(sources, *bits)
            case Dot(sources, weights):
                return len(weights) == len(sources) and reads(sources, *bits, *words)
            case Rescale(source, shift, width):
                return reads((source,), *words) and 0 <= shift < 63 and 1 <= width <= MOST_SUM_BITS
            case Lookup(source, values):
                low, high = self.ranges[source] if reads((source,), *words) else (1, 0)
                return 0 < high - low + 1 == len(values) <= 1 << MOST_LOOKUP_BITS
            case Unless(source, flag, fill):
                flagged = reads((source, flag), Input) and self.ranges[flag] == (0, 1)
                return flagged and _fits(AtLeast(source, fill), self.inputs[source])
            case Argmax(sources):
                return (
                    index == len(self.nodes) - 1 and len(sources) > 1 and reads(sources, Sum, Dot)
                )


def range_of(node: Node, ranges: Sequence[Range]) -> Range:
    """The least and greatest value of a node, given those of the nodes before it."""
    match node:
        case Input(width, signed):
            return word_range(width, signed)
        case Sum(sources, weights, bias) | Dot(sources, weights, bias):
            ends = [
                (w * ranges[s][0], w * ranges[s][1]) for s, w in zip(sources, weights, strict=True)
            ]
            return bias + sum(map(min, ends)), bias + sum(map(max, ends))
        case Rescale(source, shift, width, signed):
            least, most = word_range(width, signed)
            low, high = (min(max(end >> shift, least), most) for end in ranges[source])
            return low, high
        case Lookup(_, values):
            return min(values), max(values)
        case Unless(source):
            return ranges[source]
        case Argmax(sources):
            return 0, len(sources) - 1
    return 0, 1


def reach(node: Node, ranges: Sequence[Range]) -> int:
    """The largest size that any partial result of a node can have."""
    if isinstance(node, Dot):
        sizes = (max(1, *map(abs, ranges[source])) for source in node.sources)
        return abs(node.bias) + sum(abs(w) * n for w, n in zip(node.weights, sizes, strict=True))
    return max(map(abs, range_of(node, ranges)))


def _fits(test: Test, word: Input) -> bool:
    low, high = word_range(word.width, word.signed)
    match test:
        case Bit():
            return 0 <= test.index < word.width
        case AtLeast():
            return low <= test.constant <= high
        case OneOf():
            small = word.width <= MOST_ONE_OF_BITS and not word.signed
            return small and all(0 <= value <= high for value in test.values)
