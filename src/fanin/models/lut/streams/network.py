"""A stream's tables in training, and the circuit that they stand for."""

import math
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import ANSWER, Argmax, Bit, Circuit, Delay, Dot, Rescale, Sum, Table, Total
from fanin.data.fields import width_for
from fanin.models.lut.network import Tables
from fanin.models.lut.streams.menu import Menu
from fanin.models.lut.streams.spread import spread

# Scores that differ by less log-odds than this need not be told apart, which saves argmax bits.
_FINEST_ODDS = 0.125


def units_for(classes: int) -> int:
    """One unit gives a number, or the lead of the second of two classes."""
    return classes if classes > 2 else 1


@dataclass
class StreamNetwork:
    """A unit's score is `step` times its bias plus all its votes. Pins are numbers of taps."""

    menu: Menu
    tables: Tables
    bias: Array
    step: float
    classes: int

    @property
    def dropped_bits(self) -> int:
        return max(math.floor(math.log2(_FINEST_ODDS / self.step)), 0) if self.classes else 0

    def circuit(self) -> Circuit:
        menu, circuit = self.menu, self._on_the_menu()
        return (
            circuit
            if menu.stride == 1
            else spread(circuit, menu.whole_shape, menu.stride, menu.family)
        )

    def _on_the_menu(self) -> Circuit:
        menu, builder = self.menu, self.menu.builder.copy()
        used = np.unique(self.tables.pins).tolist()
        taps = {number: menu.taps[number] for number in used}
        nodes = {
            n: builder.add(t.delay) if t.delay else menu.planes[t.plane] for n, t in taps.items()
        }
        biases, unit_step = np.rint(self.bias).astype(int), 1 << self.dropped_bits
        # With two classes, the first's score is a constant that lies on a whole step.
        least = min(biases[0], -1) // unit_step * unit_step if self.classes == 2 else biases.min()
        totals = []
        for unit, start in enumerate((biases - least * bool(self.classes)).tolist()):
            own = self.tables.of_unit(unit)
            tables = zip(own.pins.tolist(), own.entries.tolist(), strict=True)
            sources = [
                builder.add(Table(tuple(nodes[pin] for pin in pins), e)) for pins, e in tables
            ]
            votes = builder.add(Sum(tuple(sources), tuple((1 << own.shift).tolist())))
            totals.append(self._total(builder, votes, start))
        if not self.classes:
            return builder.build({ANSWER: totals[0]}, menu.framing).pruned()
        width = max(max(width_for(*builder.ranges[t]) for t in totals) - self.dropped_bits, 1)
        scores = [builder.add(Rescale(total, self.dropped_bits, width)) for total in totals]
        if self.classes == 2:
            scores.insert(0, builder.add(Sum((), (), int(-least) // unit_step - 1)))
        return builder.build({ANSWER: builder.add(Argmax(tuple(scores)))}, menu.framing).pruned()

    def _total(self, builder: CircuitBuilder, votes: int, start: int) -> int:
        """It is as wide as the most votes need, so no input can overflow it."""
        (cold, counts, opens), framing = self.menu.timing, self.menu.framing
        samples = int(self.menu.counted.sum())
        width, signed = width_for(start, start + samples * builder.ranges[votes][1]), start < 0
        if not framing.hop:
            return builder.add(Total(votes, width, signed, start, when=counts, clear=cold))
        # The total runs on and wraps. What it gained within a window is still exact.
        total = builder.add(Total(votes, width, clear=cold))
        before = builder.add(Delay(total, (samples - 1) // framing.hop + 1, when=opens))
        gained = builder.add(Dot((total, before), (1, -1), start))
        bits = tuple(builder.add(Bit(gained, place)) for place in range(width))
        weights = [1 << place for place in range(width)]
        weights[-1] *= -1 if signed else 1
        return builder.add(Dot(bits, tuple(weights)))
