"""Comparators in LUTs. Words are lists of nets, low bit first."""

from collections.abc import Sequence
from functools import cache

from fanin.mapping import truth
from fanin.mapping.netlist import ONE, Net, Netlist, pin_tables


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


def not_below(netlist: Netlist, left: Sequence[Net], right: Sequence[Net]) -> Net:
    """left >= right, for unsigned words of one width."""
    result, place = ONE, 0
    while place < len(left):
        # As many bits as fit in one LUT. Constants take no pin.
        end = place + 1
        while end < min(len(left), place + netlist.fan_in):
            nets = {result, *left[place : end + 1], *right[place : end + 1]}
            if sum(net > ONE for net in nets) > netlist.fan_in:
                break
            end += 1
        result = _compare_step(netlist, left[place:end], right[place:end], result)
        place = end
    return result


def _compare_step(netlist: Netlist, left: Sequence[Net], right: Sequence[Net], lower: Net) -> Net:
    nets = sorted(net for net in {lower, *left, *right} if net > ONE)
    (result,) = pin_tables([lower], nets)
    for a, b in zip(pin_tables(left, nets), pin_tables(right, nets), strict=True):
        result = (a & ~b) | (~(a ^ b) & result)
    return netlist.table(nets, result & truth.all_on(len(nets)))
