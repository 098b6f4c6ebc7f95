"""The Circuit: what a trained model computes, in integers, with nothing left to round."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from fanin.data.fields import width_for, word_range
from fanin.errors import FaninError

MOST_TABLE_INPUTS = 6
MOST_SUM_BITS = 62
MOST_ONE_OF_BITS = 10


@dataclass(frozen=True)
class Input:
    """A word of `in_data`. Inputs come first in a circuit, and fill the port from bit 0 up."""

    width: int
    signed: bool = False


@dataclass(frozen=True)
class Bit:
    """One bit of an input, in two's complement; 0 is the least significant."""

    source: int
    index: int


@dataclass(frozen=True)
class AtLeast:
    """On where the input is greater than or equal to `constant`."""

    source: int
    constant: int


@dataclass(frozen=True)
class OneOf:
    """On where an unsigned input is among `values`."""

    source: int
    values: tuple[int, ...]


@dataclass(frozen=True)
class Table:
    """Bit number `address` of `entries`, where `sources[0]` is the lowest address bit."""

    sources: tuple[int, ...]
    entries: int


@dataclass(frozen=True)
class Sum:
    """A collection unit: `bias` plus the positive weight of each source bit that is on."""

    sources: tuple[int, ...]
    weights: tuple[int, ...]
    bias: int = 0

    @property
    def range(self) -> tuple[int, int]:
        return self.bias, self.bias + sum(self.weights)

    @property
    def width(self) -> int:
        return width_for(*self.range)


@dataclass(frozen=True)
class Argmax:
    """The position among `sources` of the largest sum. A tie goes to the lowest."""

    sources: tuple[int, ...]

    @property
    def width(self) -> int:
        return width_for(0, len(self.sources) - 1)


Test: TypeAlias = Bit | AtLeast | OneOf
Node: TypeAlias = Input | Test | Table | Sum | Argmax


@dataclass(frozen=True)
class Circuit:
    """Nodes that name earlier nodes by index. The last one, a Sum or an Argmax, is the answer."""

    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing malformed may get past this point.
        if len(self.nodes) < 2 or not isinstance(self.nodes[-1], Sum | Argmax):
            raise FaninError("a circuit must run from an input to a sum or an argmax")
        for index, node in enumerate(self.nodes):
            if not self._is_sound(index, node):
                raise FaninError(f"node {index} of the circuit is malformed: {str(node)[:200]}")

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Input))

    @cached_property
    def sums(self) -> tuple[Sum, ...]:
        """The sums that the answer is made from, in class order."""
        answer = self.nodes[-1]
        chosen = [self.nodes[i] for i in answer.sources] if isinstance(answer, Argmax) else [answer]
        return tuple(node for node in chosen if isinstance(node, Sum))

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
        return width_for(min(self.sums[0].bias, -1), self.sums[0].range[1])

    def _is_sound(self, index: int, node: Node) -> bool:
        def reads(sources: tuple[int, ...], *kinds: type) -> bool:
            return all(0 <= s < index and type(self.nodes[s]) in kinds for s in sources)

        bits = (Bit, AtLeast, OneOf, Table)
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
                return positive and reads(sources, *bits) and node.width <= MOST_SUM_BITS
            case Argmax(sources):
                return index == len(self.nodes) - 1 and len(sources) > 1 and reads(sources, Sum)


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
