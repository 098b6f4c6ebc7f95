"""A sum of input words, in training and in a circuit."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Bit, Range, Sum, Table, word_limits
from fanin.circuit.model import input_nodes
from fanin.data.port import Port


class Term(NamedTuple):
    """sign * floor(word * 2**power). A negative power leaves the word's low bits unread."""

    field: int
    sign: int
    power: int
    # The usual word, which stands in for a missing one.
    fill: int = 0


@dataclass(frozen=True)
class WordSum:
    port: Port
    terms: tuple[Term, ...] = ()
    bias: int = 0
    # The terms' total moves up so many places before the bias is added.
    shift: int = 0

    @property
    def range(self) -> Range:
        """All that fits in its word."""
        builder = CircuitBuilder(input_nodes(self.port))
        return word_limits(builder.ranges[builder.add(self.node(builder))])

    def values(self, words: Array) -> Array:
        totals = np.zeros(len(words), np.int64)
        for field, sign, power, fill in self.terms:
            word = filled(self.port, words, field, fill)
            totals += sign * (word >> max(-power, 0) << max(power, 0))
        return (totals << self.shift) + self.bias

    def without_lightest(self) -> WordSum:
        """The term whose word reaches least far goes, and its usual value joins the bias."""
        if not self.terms:
            return self
        gone = min(self.terms, key=lambda term: self.port.formats[term.field].width + term.power)
        usual = gone.sign * math.floor(math.ldexp(gone.fill, gone.power)) << self.shift
        terms = tuple(term for term in self.terms if term is not gone)
        return replace(self, terms=terms, bias=self.bias + usual)

    def node(self, builder: CircuitBuilder, scale: int = 1) -> Sum:
        """A sum of single bits, so that tables can join it in one tree of counters."""
        sources, weights, bias = [], [], self.bias
        for field, sign, power, fill in self.terms:
            word, flag = self.port.formats[field], self.port.flags.get(field)
            for place in range(max(-power, 0), word.width):
                # Taking an amount away where a bit is on is adding it where the bit is off.
                inverted = (sign < 0) != (word.signed and place == word.width - 1)
                pins = [Bit(field, place), *([] if flag is None else [Bit(flag, 0)])]
                entries = (0b1110 if fill >> place & 1 else 0b0010) ^ 0b1111 * inverted
                bit, *gate = map(builder.add, pins)
                if gate or inverted:
                    bit = builder.add(Table((bit, *gate), entries if gate else 0b01))
                sources.append(bit)
                weights.append(scale << place + power + self.shift)
                bias -= inverted << place + power + self.shift
        return Sum(tuple(sources), tuple(weights), scale * bias)


def filled(port: Port, words: Array, field: int, fill: int) -> Array:
    word = words[:, field].astype(np.int64)
    return np.where(words[:, port.flags[field]], fill, word) if field in port.flags else word
