"""A table network in training, and the circuit that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np
from msgspec import structs

from fanin._util.arrays import Array
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import ANSWER, MOST_TABLE_INPUTS, Argmax, Circuit, Sum, Table
from fanin.circuit.model import input_nodes
from fanin.data.port import Port
from fanin.models.lut.candidates import OPEN_PIN, Candidates
from fanin.models.lut.sums.word_sum import WordSum

ALL_ON = np.uint64(2**64 - 1)


@dataclass
class Tables:
    """Tables as arrays. Each has six pins; with a lower fan-in the last ones stay open."""

    pins: Array
    entries: Array
    # The collection unit that each adds to, and its weight there as a power of two.
    unit: Array
    shift: Array

    @classmethod
    def blank(cls, units: Array) -> Tables:
        count = len(units)
        pins = np.full((count, MOST_TABLE_INPUTS), OPEN_PIN, np.int64)
        return cls(
            pins, np.zeros(count, np.uint64), units.astype(np.int64), np.zeros(count, np.int64)
        )

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, which: Array | slice) -> Tables:
        return Tables(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: Array, other: Tables) -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(other, field.name)

    def __add__(self, other: Tables) -> Tables:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Tables(*map(np.concatenate, pairs))

    def of_unit(self, unit: int) -> Tables:
        return self[np.flatnonzero(self.unit == unit)]

    def renumbered(self, signals: Array) -> Tables:
        return replace(self, pins=signals[self.pins])


@dataclass
class TableNetwork:
    """Voting tables add to collection units. They read candidates and shared tables.

    Shared tables read only candidates. Signal numbers run over the candidates, then over the
    shared tables.
    """

    voting: Tables
    shared: Tables
    bias: Array

    def uses(self, candidates: int) -> Array:
        """How many pins read each signal. A shared table that nothing reads reads nothing."""
        signals = candidates + len(self.shared)
        uses = np.bincount(self.voting.pins.ravel(), minlength=signals)
        return uses + np.bincount(
            self.shared.pins[uses[candidates:] > 0].ravel(), minlength=signals
        )

    def drop_unread(self, candidates: int) -> None:
        read = np.flatnonzero(self.uses(candidates)[candidates:])
        signals = np.arange(candidates + len(self.shared))
        signals[candidates + read] = candidates + np.arange(len(read))
        self.voting, self.shared = self.voting.renumbered(signals), self.shared[read]

    def circuit(
        self,
        port: Port,
        candidates: Candidates,
        direct: Sequence[WordSum],
        fan_in: int,
        scale: int = 1,
    ) -> Circuit:
        """`direct` has a sum for each unit, or none. `scale` multiplies every weight and bias."""
        builder = CircuitBuilder(input_nodes(port))

        def add_table(pins: list[int], entries: int) -> int:
            # Open pins are on, so the top entries are the ones that count.
            kept = entries >> (1 << MOST_TABLE_INPUTS) - (1 << fan_in)
            return builder.add(Table(tuple(node_of[pin] for pin in pins[:fan_in]), kept))

        @cache
        def word(source: int) -> int:
            beyond = source - len(port.formats)
            return source if beyond < 0 else builder.add(candidates.sums[beyond].node(builder))

        node_of: dict[int, int] = {}
        for signal in np.flatnonzero(self.uses(len(candidates))).tolist():
            if signal >= len(candidates):
                table = signal - len(candidates)
                pins, entries = self.shared.pins[table].tolist(), int(self.shared.entries[table])
                node_of[signal] = add_table(pins, entries)
            else:
                test, flag = candidates.tests[signal], int(candidates.flag[signal])
                test = structs.replace(test, source=word(test.source))
                node_of[signal] = builder.add_test(test, flag if flag >= 0 else None)
        sums, biases = [], self.bias * scale
        if len(biases) == 2:
            # The constant to beat lies between two counts, so no row ends in a tie.
            scale, biases = 2 * scale, 2 * biases + (1, 0)
        for unit, bias in enumerate(biases.tolist()):
            tables = self.voting.of_unit(unit)
            sources = tuple(
                map(add_table, tables.pins.tolist(), tables.entries.tolist(), strict=True)
            )
            weights = tuple(scale << shift for shift in tables.shift.tolist())
            own = direct[unit].node(builder, scale) if direct else Sum((), ())
            sums.append(
                builder.add(Sum(sources + own.sources, weights + own.weights, bias + own.bias))
            )
        answer = builder.add(Argmax(tuple(sums))) if len(sums) > 1 else sums[0]
        return builder.build({ANSWER: answer})
