"""The Circuit: what a trained model computes, in integers, with nothing left to round."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from msgspec import Struct, structs

from fanin._util import limits
from fanin._util.archive import Tagged
from fanin._util.errors import FaninError
from fanin.data.fields import width_for, word_range

MOST_TABLE_INPUTS = 6
MOST_SUM_BITS = 62
MOST_ONE_OF_BITS = 10
MOST_LOOKUP_BITS = 12
# The name of the output of a circuit that has only one.
ANSWER = "answer"


class Input(Tagged, frozen=True, tag="Input"):
    """A word of `in_data`. Inputs come first in a circuit, and fill the port from bit 0 up."""

    width: int
    signed: bool = False


class Bit(Tagged, frozen=True, tag="Bit"):
    """One bit of a word, in two's complement; 0 is the least significant."""

    source: int
    index: int


class AtLeast(Tagged, frozen=True, tag="AtLeast"):
    """On where the word is greater than or equal to `constant`."""

    source: int
    constant: int


class OneOf(Tagged, frozen=True, tag="OneOf"):
    """On where a word of up to `MOST_ONE_OF_BITS` bits is among `values`."""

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
    """The word `source`, or `fill` where the bit `flag` is on."""

    source: int
    flag: int
    fill: int


class Argmax(Tagged, frozen=True, tag="Argmax"):
    """The position among `sources` of the largest word. A tie goes to the lowest."""

    sources: tuple[int, ...]


class Magnitude(Tagged, frozen=True, tag="Magnitude"):
    """The word, with all its bits inverted where it is negative: -1 gives 0, and -2 gives 1."""

    source: int


class Start(Tagged, frozen=True, tag="Start"):
    """On at the first sample of a frame. It follows the inputs of a stream's circuit."""


class Sequential(Tagged, frozen=True, kw_only=True):
    """A node with a memory. It takes a step on each sample, or on those where `when` is on.

    Where `clear` is on, it starts afresh instead. No answer may depend on what it held before.
    """

    when: int | None = None
    clear: int | None = None


class Delay(Sequential, frozen=True, tag="Delay"):
    """The source as it was `steps` steps before this sample. Clearing fills it with zeros."""

    source: int
    steps: int


class Count(Sequential, frozen=True, tag="Count"):
    """The steps up to and with this sample, modulo `period`."""

    period: int


class Total(Sequential, frozen=True, tag="Total"):
    """`start`, plus the source at each step up to and with this sample. It wraps in its word."""

    source: int
    width: int
    signed: bool = False
    start: int = 0


class Peak(Sequential, frozen=True, tag="Peak"):
    """The largest that an unsigned source was at a step up to and with this sample, or 0."""

    source: int


Test = Bit | AtLeast | OneOf
# In the order in which data mostly flows, which is the order in which a Program runs them.
Node = (
    Input | Start | Count | Test | Delay | Table | Sum | Unless | Dot | Magnitude | Total | Peak
) | (Rescale | Lookup | Argmax)
type Range = tuple[int, int]


class Output(Struct, frozen=True):
    """A field of `out_data`. An Argmax is unsigned there, and any other node has a sign bit."""

    name: str
    node: int


class Framing(Struct, frozen=True):
    """How a stream's samples make up what is answered."""

    # (samples,) of a signal, or (height, width) of an image.
    shape: tuple[int, ...]
    # The bit that is on at each sample that has an answer.
    due: int
    # With a hop there are no frames: a window of that shape is answered every so many samples.
    hop: int | None = None

    @property
    def samples(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True)
class Circuit:
    """Nodes that name earlier nodes by index.

    Every node is a word just wide enough for its range, in two's complement if it can be negative.
    One that can only be 0 or 1 is also a bit.
    """

    nodes: tuple[Node, ...]
    # Side by side in `out_data`, the first lowest. If none is given, it is the last node.
    outputs: tuple[Output, ...] = ()
    # A stream's circuit takes one sample at a time, and any other a whole row.
    framing: Framing | None = None
    # The least and the greatest value of each node, whatever the inputs are.
    ranges: list[Range] = field(default_factory=list, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing malformed may get past this point.
        if not self.inputs or not (self.outputs or isinstance(self.nodes[-1], Sum | Dot | Argmax)):
            raise FaninError("a circuit must run from an input to an output")
        if not self.outputs:
            object.__setattr__(self, "outputs", (Output(ANSWER, len(self.nodes) - 1),))
        names = {output.name for output in self.outputs if 0 <= output.node < len(self.nodes)}
        if len(names) < len(self.outputs):
            raise FaninError("each output of a circuit needs a node, and a name of its own")
        for index, node in enumerate(self.nodes):
            if not (self._is_sound(index, node) and reach(node, self.ranges) < 2**MOST_SUM_BITS):
                raise FaninError(f"node {index} of the circuit is malformed: {str(node)[:200]}")
            self.ranges.append(range_of(node, self.ranges))
        if self.framing and not self._is_framed(self.framing):
            raise FaninError(f"the circuit's framing is malformed: {str(self.framing)[:200]}")

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Input))

    @property
    def given(self) -> int:
        """How many nodes come from outside: the inputs, and a stream's Start."""
        return len(self.inputs) + (self.framing is not None)

    @property
    def row_words(self) -> int:
        """A stream's row is a frame, with a word for each input in each sample."""
        return len(self.inputs) * (self.framing.samples if self.framing else 1)

    @property
    def ends(self) -> list[int]:
        """The nodes that leave the circuit: its outputs, and a stream's bit that says when."""
        due = [self.framing.due] if self.framing else []
        return [*(output.node for output in self.outputs), *due]

    def cone(self, wanted: Iterable[int]) -> list[int]:
        """In order: these nodes, and all that they depend on."""
        needed = set(wanted)
        for index in reversed(range(len(self.nodes))):
            if index in needed:
                needed.update(sources_of(self.nodes[index]))
        return sorted(needed)

    def pruned(self) -> Circuit:
        """Without the nodes that nothing depends on."""
        framing, kept = self.framing, self.cone([*range(self.given), *self.ends])
        places = {index: place for place, index in enumerate(kept)}
        return Circuit(
            tuple(rewired(self.nodes[index], places) for index in kept),
            tuple(Output(output.name, places[output.node]) for output in self.outputs),
            framing and structs.replace(framing, due=places[framing.due]),
        )

    def sums_of(self, output: Output) -> tuple[int, ...]:
        """The nodes that an output is made from: its class scores, or its one value."""
        node = self.nodes[output.node]
        return node.sources if isinstance(node, Argmax) else (output.node,)

    @cached_property
    def sums(self) -> tuple[int, ...]:
        return tuple(index for output in self.outputs for index in self.sums_of(output))

    @cached_property
    def sum_range(self) -> Range:
        return hull(self.ranges[index] for index in self.sums)

    @property
    def sum_width(self) -> int:
        """The width of every sum in hardware. Class scores have a sign only if one needs it."""
        return width_for(*self.sum_range) if self.classifies else signed_width(self.sum_range)

    @property
    def classifies(self) -> bool:
        """Whether `out_data` is one class index."""
        return len(self.outputs) == 1 and len(self.sums) > 1

    @property
    def input_width(self) -> int:
        return sum(word.width for word in self.inputs)

    @property
    def output_widths(self) -> list[int]:
        ends = ((self.nodes[o.node], self.ranges[o.node]) for o in self.outputs)
        return [width_for(*r) if isinstance(node, Argmax) else signed_width(r) for node, r in ends]

    @property
    def output_width(self) -> int:
        return sum(self.output_widths)

    def is_bit(self, index: int) -> bool:
        return self.ranges[index][0] >= 0 and self.ranges[index][1] <= 1

    def _is_framed(self, framing: Framing) -> bool:
        sizes = (*framing.shape, 1 if framing.hop is None else framing.hop)
        return (
            isinstance(self.nodes[len(self.inputs)], Start)
            and len(framing.shape) in ((1,) if framing.hop else (1, 2))
            and min(sizes) > 0
            and 1 < framing.samples <= limits.FRAME_SAMPLES
            and (framing.hop or 0) <= limits.FRAME_SAMPLES
            and 0 <= framing.due < len(self.nodes)
            and self.is_bit(framing.due)
        )

    def _is_sound(self, index: int, node: Node) -> bool:
        if not all(0 <= source < index for source in sources_of(node)):
            return False
        ranges = self.ranges

        def are_bits(*sources: int) -> bool:
            return all(map(self.is_bit, sources))

        if isinstance(node, Sequential) and not (self.framing and are_bits(*controls_of(node))):
            return False

        def holds(source: int, *values: int) -> bool:
            least, most = word_limits(ranges[source])
            return all(least <= value <= most for value in values)

        match node:
            case Input(width):
                return index < len(self.inputs) and 1 <= width <= MOST_SUM_BITS
            case Bit(source, place):
                return 0 <= place < width_for(*ranges[source])
            case AtLeast(source, constant):
                return holds(source, constant)
            case OneOf(source, values):
                return width_for(*ranges[source]) <= MOST_ONE_OF_BITS and holds(source, *values)
            case Table(sources, entries):
                small = len(sources) <= MOST_TABLE_INPUTS
                return small and are_bits(*sources) and 0 <= entries < 1 << (1 << len(sources))
            case Sum(sources, weights):
                positive = len(weights) == len(sources) and min(weights, default=1) > 0
                return positive and are_bits(*sources)
            case Dot(sources, weights):
                return len(weights) == len(sources)
            case Rescale(_, shift, width):
                return 0 <= shift < 63 and 1 <= width <= MOST_SUM_BITS
            case Lookup(source, values):
                low, high = ranges[source]
                # The mapper tabulates every value of the word, not only those in its range.
                return high - low + 1 == len(values) and width_for(low, high) <= MOST_LOOKUP_BITS
            case Unless(source, flag, fill):
                return are_bits(flag) and holds(source, fill)
            case Argmax(sources):
                return len(sources) > 1
            case Magnitude():
                return True
            case Start():
                return index == len(self.inputs) and self.framing is not None
            case Delay(_, steps):
                return 1 <= steps <= limits.FRAME_SAMPLES
            case Count(period):
                return period > 1
            case Total(_, width, signed, start):
                return (
                    1 <= width < MOST_SUM_BITS
                    and -signed << width - 1 <= start < 1 << width - signed
                )
            case Peak(source):
                return ranges[source][0] >= 0


def controls_of(node: Sequential) -> tuple[int, ...]:
    return tuple(bit for bit in (node.when, node.clear) if bit is not None)


def sources_of(node: Node) -> tuple[int, ...]:
    match node:
        case Input() | Start():
            return ()
        case Count():
            return controls_of(node)
        case Delay() | Total() | Peak():
            return node.source, *controls_of(node)
        case Table() | Sum() | Dot() | Argmax():
            return node.sources
        case Unless():
            return node.source, node.flag
    return (node.source,)


def rewired(node: Node, places: Mapping[int, int]) -> Node:
    """The node, reading `places[source]` for each of its sources."""
    named = {name: getattr(node, name, None) for name in ("source", "flag", "when", "clear")}
    changes: dict[str, object] = {name: places[s] for name, s in named.items() if s is not None}
    if isinstance(node, Table | Sum | Dot | Argmax):
        changes["sources"] = tuple(places[source] for source in node.sources)
    return structs.replace(node, **changes)


def range_of(node: Node, ranges: Sequence[Range]) -> Range:
    """The least and greatest value of a node, given those of the nodes before it."""
    match node:
        case Input(width, signed) | Total(_, width, signed):
            return word_range(width, signed)
        # Until it is filled or cleared, a register may hold anything that fits its word.
        case Count(period):
            return word_limits((0, period - 1))
        case Delay(source) | Peak(source):
            return word_limits(ranges[source])
        case Magnitude(source):
            return 0, max(~ranges[source][0], ranges[source][1], 0)
        case Sum(_, weights, bias):
            return bias, bias + sum(weights)
        case Dot(sources, weights, bias):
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
        case Unless(source, _, fill):
            return hull([ranges[source], (fill, fill)])
        case Argmax(sources):
            return 0, len(sources) - 1
    return 0, 1


def reach(node: Node, ranges: Sequence[Range]) -> int:
    """The largest size that any partial result of a node can have."""
    if isinstance(node, Dot):
        sizes = (max(1, *map(abs, ranges[source])) for source in node.sources)
        return abs(node.bias) + sum(abs(w) * n for w, n in zip(node.weights, sizes, strict=True))
    if isinstance(node, Total):
        return (2 << node.width) + max(map(abs, ranges[node.source]))
    return max(map(abs, range_of(node, ranges)))


def hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def word_limits(span: Range) -> Range:
    """All that fits in the word of a node with this range."""
    return word_range(width_for(*span), span[0] < 0)


def signed_width(span: Range) -> int:
    return width_for(min(span[0], -1), span[1])
