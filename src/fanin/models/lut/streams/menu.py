"""All that a stream's tables may read, with the price of each piece of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit import graph, truth
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.evaluate import Runner
from fanin.circuit.graph import AtLeast, Circuit, Delay, Framing, Input, Node, Start, Table
from fanin.data.fields import width_for
from fanin.mapping.area import area_of_node
from fanin.mapping.delay_lines import LEAST_SHIFTED
from fanin.targets.families import Family


class Tap(NamedTuple):
    """A plane, by its number, as it was `shift` samples ago."""

    plane: int
    shift: int
    # What makes it, if it is not the plane itself.
    delay: Delay | None


class Counting(NamedTuple):
    """The bits that say which samples count."""

    # On until every tap lies within the frame; and on at the later samples that count.
    cold: int
    counts: int | None
    # With a hop: on at the sample before each window's first that counts.
    opens: int | None = None


@dataclass
class Menu:
    """A plane is one bit of each sample. Tables read planes through taps on their delay lines."""

    inputs: Sequence[Input]
    family: Family
    # The node of each plane.
    planes: list[int] = field(default_factory=list)
    taps: list[Tap] = field(default_factory=list)
    framing: Framing = field(init=False)
    timing: Counting = field(init=False)
    # If its frames are thinned images: every how many pixels they keep, and of what.
    stride: int = 1
    whole_shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.builder, self._made = CircuitBuilder(self.inputs), dict[Node, int]()
        self.start = self.add(Start())

    def add(self, node: Node) -> int:
        if node not in self._made:
            self._made[node] = self.builder.add(node)
        return self._made[node]

    def gate(self, function: Callable[..., object], *bits: int) -> int:
        return self.add(Table(bits, truth.tabulate(function, len(bits))))

    def below(self, word: int, constant: int) -> int:
        return self.gate(lambda bit: not bit, self.add(AtLeast(word, constant)))

    def difference(self, word: int, other: int, weight: int = 1) -> int:
        return self.add(graph.Dot((word, other), (1, -weight)))

    def coarse(self, word: int, shift: int) -> int:
        """Without its lowest bits, which makes all that is built on it cheaper."""
        low, high = (end >> max(shift, 0) for end in self.builder.ranges[word])
        width = width_for(low, high)
        return self.add(graph.Rescale(word, shift, width, low < 0)) if shift > 0 else word

    def offer(self, bit: int, taps: Iterable[tuple[int, Delay | None]]) -> None:
        """A plane, with the shift of each of its taps and what makes that."""
        if bit not in self.planes:
            self.taps += [Tap(len(self.planes), *tap) for tap in taps]
            self.planes.append(bit)

    def offer_delayed(self, bit: int, shifts: Iterable[int]) -> None:
        self.offer(bit, [(shift, Delay(bit, shift) if shift else None) for shift in shifts])

    def first_time(self, bit: int) -> int:
        """On where `bit` is, unless it was on before in this frame."""
        done = self.add(graph.Peak(self.add(Delay(bit, 1)), clear=self.start))
        return self.gate(lambda now, done: now and not done, bit, done)

    def circuit(self) -> Circuit:
        return self.builder.build({"": self.start}, self.framing)

    def values(self, words: Sequence[int], frames: Array) -> Array:
        """(words, samples): what these nodes hold at the samples of `frames` that count."""
        runner = Runner(self.circuit(), words)
        values = runner.on_frames(frames)[runner.places]
        return np.asarray(values[:, np.tile(self.counted, len(frames))])

    def thresholds(self, word: int, values: Array, shares: Sequence[float]) -> list[int]:
        """Tests that part the values at about these shares, with as few bits to read as will do."""
        gaps = np.diff([0, *shares, 1])
        slack = np.minimum(gaps[:-1], gaps[1:]) / 4
        lows, highs = (np.quantile(values, shares + way * slack, method="lower") for way in (-1, 1))
        constants = {_roundest(int(a), int(b)) for a, b in zip(lows, highs, strict=True)}
        return [self.add(AtLeast(word, c)) for c in sorted(constants) if c <= values.max()]

    @cached_property
    def counted(self) -> Array:
        """For each sample of a frame, whether its votes count."""
        cold, counts, _ = self.timing
        runner = Runner(self.circuit(), [cold, cold if counts is None else counts])
        frame = np.zeros((1, self.framing.samples, len(self.inputs)), np.uint8)
        is_cold, is_on = runner.on_frames(frame)[runner.places] > 0
        return np.asarray(~is_cold & (is_on | (counts is None)))

    @cached_property
    def wiring(self) -> Array:
        """(taps, 2): the plane and the shift of each."""
        return np.array([tap[:2] for tap in self.taps])

    @cached_property
    def bill(self) -> tuple[Array, Array]:
        """The LUTs of each piece, and for each tap the pieces that it needs. Piece 0 is free.

        A piece is a node, or the stretch of a delay line from one tap to the next.
        """
        circuit, family = self.circuit(), self.family
        owned = set(circuit.cone([self.framing.due, *filter(None, self.timing)]))
        prices = [
            0.0 if index in owned or index < circuit.given else self._price(node)
            for index, node in enumerate(circuit.nodes)
        ]
        needs: list[list[int]] = [[] for _ in self.taps]
        for plane, bit in enumerate(self.planes):
            pieces = [index for index in circuit.cone([bit]) if prices[index]]
            own = sorted((tap.shift, n) for n, tap in enumerate(self.taps) if tap.plane == plane)
            needs[own[0][1]] = pieces
            for (_, near), (_, far) in pairwise(own):
                before, delay = self.taps[near].delay, self.taps[far].delay
                assert delay
                prices.append(_line_price(delay, before.steps if before else 0, family))
                needs[far] = pieces = [*pieces, len(prices) - 1]
        most = max(map(len, needs))
        return np.array(prices), np.array([own + [0] * (most - len(own)) for own in needs], int)

    def _price(self, node: Node) -> float:
        ranges = self.builder.ranges
        if isinstance(node, Delay):
            return width_for(*ranges[node.source]) * _line_price(node, 0, self.family)
        return area_of_node(node, ranges, self.family)


def _line_price(delay: Delay, done: int, family: Family) -> float:
    """Of one bit's steps after the first `done`. Even a flip-flop has some price."""
    steps = delay.steps - done
    if family.longest_shift == 1:
        return steps * (1 if family.flip_flops_take_cells else 0.3)
    in_luts = steps >= LEAST_SHIFTED and delay.clear is None
    return -(-steps // family.longest_shift) if in_luts else steps / 16


def _roundest(low: int, high: int) -> int:
    """The number above `low`, and up to `high` if there is one, that ends in the most zeros."""
    if high <= low:
        return low + 1
    return 0 if low < 0 <= high else high & -(1 << (low ^ high).bit_length() - 1)
