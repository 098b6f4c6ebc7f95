"""Arithmetic on words in LUTs.

A word is a list of nets, low bit first, just wide enough for its node's range, and in two's
complement if that range reaches below zero.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from fanin.circuit.graph import Circuit, Dot, Lookup, Range, Rescale, Sum, Unless
from fanin.data.fields import width_for, word_range
from fanin.mapping.compare import at_least
from fanin.mapping.counter_plan import NARROW_BEAM
from fanin.mapping.counters import weighted_sum
from fanin.mapping.netlist import ONE, ZERO, Net, Netlist
from fanin.targets.families import Family


def lower_word(
    netlist: Netlist,
    circuit: Circuit,
    index: int,
    words: Mapping[int, Sequence[Net]],
    family: Family,
) -> Sequence[Net]:
    node, ranges = circuit.nodes[index], circuit.ranges
    width = width_for(*ranges[index])
    netlist.part = "counters" if isinstance(node, Sum | Dot) else "tables"
    match node:
        case Sum(sources, weights, bias):
            terms = [(words[s][0], weight) for s, weight in zip(sources, weights, strict=True)]
            return weighted_sum(netlist, terms, bias, width, family)
        case Dot(sources, weights, bias):
            terms = []
            for source, weight in zip(sources, weights, strict=True):
                for net, amount in _products(words[source], ranges[source], weight):
                    # Taking an amount away where a bit is on is adding it where the bit is off.
                    terms.append((net if amount > 0 else netlist.table([net], 0b01), abs(amount)))
                    bias += min(amount, 0)
            return weighted_sum(netlist, terms, bias, width, family, NARROW_BEAM)
        case Rescale(source):
            return _rescale(netlist, node, words[source], ranges[source])[:width]
        case Lookup(source, values):
            return _look_up(netlist, words[source], ranges[source][0], values, width)
        case Unless(source, flag, fill):
            netlist.part = "encoder"
            return [
                netlist.table([net, words[flag][0]], 0b1110 if fill >> place & 1 else 0b0010)
                for place, net in enumerate(words[source])
            ]
    raise TypeError(node)


def extended(word: Sequence[Net], span: Range, width: int) -> list[Net]:
    """The same value in at least `width` bits."""
    return [*word, *[word[-1] if span[0] < 0 else ZERO] * (width - len(word))]


@cache
def signed_digits(number: int) -> tuple[int, ...]:
    """The fewest powers of two, each of either sign, that add up to `number`."""
    digits, place = [], 0
    while number:
        if number & 1:
            digits.append((2 - (number & 3)) << place)
            number -= 2 - (number & 3)
        number >>= 1
        place += 1
    return tuple(digits)


def _products(word: Sequence[Net], span: Range, weight: int) -> Iterator[tuple[Net, int]]:
    """Bits, each with what it adds to word * weight when it is on."""
    # A digit that is taken away needs inverted bits, so plain binary wins a tie.
    plain = [1 << place for place in range(weight.bit_length()) if weight >> place & 1]
    digits = signed_digits(weight)
    for digit in plain if weight > 0 and len(plain) == len(digits) else digits:
        for place, net in enumerate(word):
            sign = -1 if span[0] < 0 and place == len(word) - 1 else 1
            yield net, sign * digit << place


def _rescale(netlist: Netlist, node: Rescale, word: Sequence[Net], span: Range) -> list[Net]:
    low, high = span[0] >> node.shift, span[1] >> node.shift
    word = extended(word, span, node.shift + 1)[node.shift :]
    least, most = word_range(node.width, node.signed)
    if low > most or high < least:
        return [ONE if min(max(low, least), most) >> i & 1 else ZERO for i in range(node.width)]
    over = at_least(netlist, word, low < 0, most + 1) if high > most else ZERO
    inside = at_least(netlist, word, low < 0, least) if low < least else ONE
    return [
        netlist.gate(
            lambda bit, over, inside, i=i: (most if over else -bit if inside else least) >> i & 1,
            *(net, over, inside),
        )
        for i, net in enumerate(extended(word, span, node.width)[: node.width])
    ]


def _look_up(
    netlist: Netlist, word: Sequence[Net], least: int, values: Sequence[int], width: int
) -> list[Net]:
    # Addresses outside the source's range never occur, and repeat the nearest that does.
    low, high = word_range(len(word), least < 0)
    by_address = {
        number & (1 << len(word)) - 1: values[min(max(number - least, 0), len(values) - 1)]
        for number in range(low, high + 1)
    }
    return [
        netlist.table(word, sum((value >> place & 1) << a for a, value in by_address.items()))
        for place in range(width)
    ]
