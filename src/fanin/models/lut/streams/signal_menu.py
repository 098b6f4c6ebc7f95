"""What a signal's tables may read: its levels, slopes and loudness, now and a while ago."""

from collections.abc import Iterator, Sequence
from operator import and_, not_, or_, xor
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.graph import AtLeast, Count, Delay, Framing, Input, Magnitude, Peak, Total
from fanin.data.fields import width_for
from fanin.models.lut.streams.menu import Counting, Menu
from fanin.targets.families import Family

# The shares of its values at which a signal is offered with a threshold.
_LEVELS = tuple(np.arange(1, 12) / 12)
_SLOPES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_FEW = (0.15, 0.3, 0.5, 0.7, 0.85)
_SHIFTS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32)
# A long frame is also cut into about so many blocks, whose sums are a slower signal.
_BLOCKS, _SHORTEST_BLOCK = 96, 8
_SLOW_STEPS = (1, 2, 3, 5, 9)
# Every signal is made of no more than the last so many samples.
_OLDEST = 4


class _Signal(NamedTuple):
    word: int
    # How many earlier samples go into it.
    age: int
    shares: Sequence[float]


def signal_menu(
    inputs: Sequence[Input], length: int, hop: int | None, frames: Array, family: Family
) -> Menu:
    """`frames` are some clips, as (clips, samples, channels) words.

    With a hop nothing may depend on a sample's place in the window, or on what came before that.
    """
    menu, block = Menu(inputs, family), _block(length, hop)
    time, reach = menu.add(Count(length, clear=menu.start)), max(min(_SHIFTS[-1], length // 4), 1)
    history = max(reach, block * (_SLOW_STEPS[-1] + 2)) if hop and block else reach
    _set_timing(menu, time, (length, hop, history))
    signals = [
        s for channel in range(len(inputs)) for s in _signals(menu, channel) if s.age <= reach
    ]
    for signal, values in zip(signals, menu.values([s.word for s in signals], frames), strict=True):
        for bit in menu.thresholds(signal.word, values, signal.shares):
            menu.offer_delayed(bit, [shift for shift in _SHIFTS if shift + signal.age <= reach])
    # Most happens early in a clip that starts with its event.
    for eighths in () if hop else range(1, 8):
        menu.offer_delayed(
            menu.add(AtLeast(time, reach + (length - reach) * eighths**2 // 64)), [0]
        )
    if block:
        _Blocks(menu, block, None if hop else menu.below(time, _OLDEST), frames).offer()
    return menu


def _block(length: int, hop: int | None) -> int:
    """Each window must start with a block, so a block divides the hop. 0 stands for none."""
    wanted = 1 << max(length // _BLOCKS, 1).bit_length() - 1
    sizes = (size for size in range(wanted, _SHORTEST_BLOCK - 1, -1) if not (hop or 0) % size)
    return next(sizes, 0)


def _set_timing(menu: Menu, time: int, sizes: tuple[int, int | None, int]) -> None:
    length, hop, history = sizes
    last = menu.add(AtLeast(time, length - 1))
    if not hop:
        menu.framing = Framing((length,), menu.first_time(last))
        menu.timing = Counting(menu.below(time, history), None)
        return

    def every_hop(sample: int) -> int | None:
        if hop == 1:
            return None
        phase, at = menu.add(Count(hop, clear=menu.start)), sample % hop
        reached = menu.add(AtLeast(phase, at))
        return reached if at == hop - 1 else menu.gate(and_, reached, menu.below(phase, at + 1))

    full, warm = (
        menu.add(Peak(b, clear=menu.start)) for b in (last, menu.add(AtLeast(time, history)))
    )
    ends = every_hop(length - 1)
    menu.framing = Framing((length,), full if ends is None else menu.gate(and_, full, ends), hop)
    menu.timing = Counting(menu.gate(not_, warm), None, every_hop(history - 1))


def _signals(menu: Menu, level: int) -> Iterator[_Signal]:
    def change(word: int, steps: int, weight: int = 1) -> int:
        return menu.difference(word, menu.add(Delay(word, steps)), weight)

    yield _Signal(level, 0, _LEVELS)
    yield from (_Signal(change(level, steps), steps, _SLOPES) for steps in (1, 2, _OLDEST))
    yield _Signal(change(change(level, 1), 1), 2, _FEW[::2])
    # A sum's lowest bit is the slope's too, and the proof cannot tell two such registers apart.
    yield _Signal(change(menu.coarse(change(level, 1, -1), 1), 2, -1), 3, _FEW[::2])


class _Blocks:
    """Planes that change once a block: loudness, zero crossings and the mean."""

    def __init__(self, menu: Menu, size: int, early: int | None, frames: Array) -> None:
        """In a frame, slow lines are cleared while `early` is on, so that no block is lost."""
        self._menu, self._size, self._early, self._frames = menu, size, early, frames
        phase = menu.add(Count(size, clear=menu.start))
        self._ends, self._starts = menu.add(AtLeast(phase, size - 1)), menu.below(phase, 1)
        if early is not None:
            self._starts = menu.gate(or_, self._starts, early)

    def offer(self) -> None:
        menu = self._menu
        for level in range(len(menu.inputs)):
            slope = menu.difference(level, menu.add(Delay(level, 1)))
            loud, sharp = (self._mean(menu.add(Magnitude(word))) for word in (level, slope))
            for word in (level, slope):
                sign = menu.add(AtLeast(word, 0))
                self._offer_levels(self._sum(menu.gate(xor, sign, menu.add(Delay(sign, 1)))))
            for shift in range(-2, 3):
                self._offer_ratio(loud, sharp, shift)
            for mean in (loud, sharp, self._mean(level)):
                self._offer_levels(mean)
                for steps, shift in ((2, 0), (2, 1), (2, -1), (6, 0))[
                    : 4 if mean in (loud, sharp) else 1
                ]:
                    self._offer_ratio(mean, menu.add(self._delay(mean, steps)), shift)
            # Against the loudest so far, the gain does not matter.
            for shift in () if self._early is None else range(4):
                peak = menu.add(Peak(loud, when=self._ends, clear=self._early))
                self._offer_ratio(loud, peak, -shift)

    def _sum(self, word: int) -> int:
        low, high = (end * (self._size - 1) for end in self._menu.builder.ranges[word])
        return self._menu.add(Total(word, width_for(low, high), low < 0, clear=self._starts))

    def _mean(self, word: int) -> int:
        """Or a small multiple of it. Bits far below the usual size are not worth their LUTs."""
        sizes = np.abs(self._menu.values([word], self._frames[:8]))
        drop = int(np.log2(np.median(sizes[sizes > 0]) / 16 + 1)) if sizes.any() else 0
        return self._menu.coarse(
            self._sum(self._menu.coarse(word, drop)), self._size.bit_length() - 2
        )

    def _delay(self, word: int, steps: int) -> Delay:
        return Delay(word, steps, when=self._ends, clear=self._early)

    def _offer_levels(self, word: int) -> None:
        values, ends = self._menu.values([word, self._ends], self._frames)
        if len(values := values[(ends > 0) & (values != 0)]):
            for bit in self._menu.thresholds(word, values, _FEW):
                self._offer(bit)

    def _offer_ratio(self, word: int, other: int, shift: int) -> None:
        menu = self._menu
        lead = menu.difference(menu.coarse(word, shift), menu.coarse(other, -shift))
        self._offer(menu.add(AtLeast(lead, 0)))

    def _offer(self, bit: int) -> None:
        steps = _SLOW_STEPS if self._early is not None else _SLOW_STEPS[:-1]
        later = [(self._size * (k - 1), self._delay(bit, k)) for k in steps[1:]]
        self._menu.offer(self._menu.add(self._delay(bit, 1)), [(0, None), *later])
