"""A stream's nodes with a memory, as cells. All step only on a clock that brings a sample."""

from collections.abc import Sequence
from operator import and_

from fanin.circuit import graph
from fanin.mapping.compare import above, at_least, overflows
from fanin.mapping.counters import weighted_sum
from fanin.mapping.delay_lines import pack_shifts
from fanin.mapping.merge import fold_inverters, merge_luts
from fanin.mapping.netlist import (
    FIRST_INPUT,
    ONE,
    ZERO,
    Feedback,
    Net,
    Netlist,
)
from fanin.mapping.pairs import pair_luts
from fanin.mapping.words import dot
from fanin.targets.families import Family


def start_of_frame(netlist: Netlist, continuous: bool) -> Net:
    """After rst, samples count as first ones until one truly is. With a hop, the very next is."""
    assert netlist.controls
    valid, first, reset = netlist.controls
    enable = netlist.gate(
        lambda v, f, r: r or (v and f), valid, ONE if continuous else first, reset
    )
    begun = netlist.flip_flop(ONE, enable, reset)
    return netlist.gate(lambda first, begun: first or not begun, first, begun)


def stepping(netlist: Netlist, when: Net, clear: Net) -> tuple[Net, Net]:
    """A register's enable and reset."""
    assert netlist.controls
    valid, part, netlist.part = netlist.controls.valid, netlist.part, "control"
    enable = netlist.gate(lambda valid, when, clear: valid and (when or clear), valid, when, clear)
    reset, netlist.part = netlist.gate(and_, valid, clear), part
    return enable, reset


def loop(
    netlist: Netlist,
    node: graph.Count | graph.Total | graph.Peak,
    source: tuple[Sequence[Net], graph.Range],
    controls: tuple[Net, Net],
    width: int,
    family: Family,
) -> Sequence[Net]:
    """`source` is a word and its range, and `controls` are as `stepping` gives them."""
    outer = sorted({*source[0], *controls} - {ZERO, ONE})
    body = Netlist(netlist.fan_in, len(outer) + width, part=netlist.part)
    inner = {ZERO: ZERO, ONE: ONE} | {net: own for own, net in enumerate(outer, FIRST_INPUT)}
    held = range(FIRST_INPUT + len(outer), FIRST_INPUT + body.input_width)
    word, (enable, reset) = [inner[net] for net in source[0]], (inner[net] for net in controls)
    match node:
        case graph.Count(period):
            data = weighted_sum(body, [(n, 1 << p) for p, n in enumerate(held)], 1, width, family)
            wraps = at_least(body, held, False, period - 1) if period < 1 << width else ZERO
            reset = body.gate(lambda r, e, wraps: r or (e and wraps), reset, enable, wraps)
        case graph.Total():
            # The total wraps, so the sign of its top bit does not matter.
            data = dot(body, [(held, (0, 1), 1), (word, source[1], 1)], 0, width, family)
        case graph.Peak():
            data, rises = word, _above(body, word, held, family)
            enable = body.gate(lambda r, e, rises: r or (e and rises), reset, enable, rises)
    body.answer = [enable, reset, *data]
    start = node.start % (1 << width) if isinstance(node, graph.Total) else 0
    return netlist.add(Feedback(tuple(outer), (), netlist.part, tidied(body, family), start), width)


def tidied(netlist: Netlist, family: Family) -> Netlist:
    inverts = family.chain and family.chain.inverts
    merged = merge_luts(fold_inverters(netlist) if inverts else netlist)
    return pair_luts(pack_shifts(merged, family.longest_shift), family.pair_pins)


def _above(body: Netlist, left: Sequence[Net], right: Sequence[Net], family: Family) -> Net:
    """It has one clock, in which a chain gets further than LUTs of four inputs do."""
    if family.chain and family.fan_in < 6 and len(left) > 4:
        return overflows(body, left, [body.table([net], 0b01) for net in right], family)
    return above(body, left, right)
