"""Comparators. Words are lists of nets, low bit first."""

from collections.abc import Sequence
from functools import cache

from fanin.circuit import truth
from fanin.mapping.netlist import ONE, ZERO, Net, Netlist, pin_tables
from fanin.targets.families import Family


def at_least(netlist: Netlist, word: Sequence[Net], signed: bool, constant: int) -> Net:
    """word >= constant. Bits below the constant's lowest 1 cannot matter, and are not read."""
    if signed:
        # With its sign bit inverted, a signed word compares like an unsigned one.
        constant += 1 << (len(word) - 1)
    result = ONE
    place = (constant & -constant).bit_length() - 1 if constant else len(word)
    while place < len(word):
        bits = word[place : place + netlist.fan_in - (result != ONE)]
        inverted = (signed and place + len(bits) == len(word)) << (len(bits) - 1)
        piece = constant >> place & (1 << len(bits)) - 1
        result = netlist.table([*bits, result], _constant_step(len(bits), piece, inverted))
        place += len(bits)
    return result


@cache
def _constant_step(width: int, piece: int, inverted: int) -> int:
    """These bits beat the constant's, or equal them while the lower bits (the top pin) hold."""
    return sum(
        ((value ^ inverted) + lower > piece) << (value + (lower << width))
        for value in range(1 << width)
        for lower in (0, 1)
    )


def above(netlist: Netlist, left: Sequence[Net], right: Sequence[Net]) -> Net:
    """left > right, for unsigned words of one width."""
    result, place = ZERO, 0
    while place < len(left):
        # As many bits as fit in one LUT. Constants take no pin.
        end = place + 1
        while end < min(len(left), place + netlist.fan_in):
            nets = {result, *left[place : end + 1], *right[place : end + 1]}
            if sum(net > ONE for net in nets) > netlist.fan_in:
                break
            end += 1
        # The last LUT takes two bits if it can. Then it can also give a top bit of the larger.
        end -= end == len(left) - 1 and end - place == 2 and netlist.fan_in > 4 and result > ONE
        result = _compare_step(netlist, left[place:end], right[place:end], result)
        place = end
    return result


def overflows(netlist: Netlist, left: Sequence[Net], right: Sequence[Net], family: Family) -> Net:
    """Whether the sum of two words carries out of their width, on a carry chain."""
    assert family.chain
    carry = ZERO
    bits: list[Net] = []
    for pair in zip(left, right, strict=True):
        if max(pair) > ONE:
            bits += pair
        elif pair[0] == pair[1]:
            # Two like constants settle the carry, whatever came below.
            carry, bits = pair[0], []
    if not (positions := len(bits) // 2):
        return carry
    area = family.chain.area(positions, True)
    return netlist.adder(((1,),) * positions, [carry, *bits], positions + 1, area)[-1]


def _compare_step(netlist: Netlist, left: Sequence[Net], right: Sequence[Net], lower: Net) -> Net:
    nets = sorted(net for net in {lower, *left, *right} if net > ONE)
    (result,) = pin_tables([lower], nets)
    for a, b in zip(pin_tables(left, nets), pin_tables(right, nets), strict=True):
        result = (a & ~b) | (~(a ^ b) & result)
    return netlist.table(nets, result & truth.all_on(len(nets)))
