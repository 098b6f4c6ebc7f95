"""Arithmetic in LUTs. A word is a list of nets, low bit first, as wide as its node's word."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from fanin.circuit.graph import Range, Rescale
from fanin.data.fields import word_range
from fanin.mapping.compare import at_least
from fanin.mapping.counter_plan import NARROW_BEAM
from fanin.mapping.counters import weighted_sum
from fanin.mapping.netlist import ONE, ZERO, Net, Netlist
from fanin.targets.families import Family


def dot(
    netlist: Netlist,
    products: Iterable[tuple[Sequence[Net], Range, int]],
    bias: int,
    width: int,
    family: Family,
) -> list[Net]:
    """`bias` plus each word, of the given range, times its weight."""
    terms = []
    for product in products:
        for net, amount in _products(*product):
            # Taking an amount away where a bit is on is adding it where the bit is off.
            terms.append((net if amount > 0 else netlist.table([net], 0b01), abs(amount)))
            bias += min(amount, 0)
    return weighted_sum(netlist, terms, bias, width, family, NARROW_BEAM)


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


def rescale(netlist: Netlist, node: Rescale, word: Sequence[Net], span: Range) -> list[Net]:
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


def look_up(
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
