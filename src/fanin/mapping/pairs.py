"""Two tables in one LUT, where the family's LUTs have two outputs."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from math import inf

from fanin.circuit import truth
from fanin.mapping.netlist import Cell, Lut, Net, Netlist, levels_of, pin_tables

# So many readers of a net are looked at, which bounds the time on nets that thousands read.
_MOST_READERS = 64


def pair_luts(netlist: Netlist, pins: int) -> Netlist:
    """Join LUTs of one part that together read at most `pins` nets. No path gets longer."""
    small = [cell for cell in netlist.cells if isinstance(cell, Lut) and len(cell.inputs) <= pins]
    if not small:
        return netlist
    level = levels_of(netlist)
    # A table may wait for its partner until the level before its first reader's.
    needed: dict[Net, float] = defaultdict(lambda: inf)
    for cell in netlist.cells:
        needed |= {net: min(needed[net], level[cell.outputs[0]]) for net in cell.inputs}
    needed |= {n: min(needed[n], level[n] + 1) for n in netlist.visible}
    readers: dict[Net, dict[Net, Lut]] = defaultdict(dict)
    peers: dict[tuple[str, int, int], dict[Net, Lut]] = defaultdict(dict)

    def lists_of(lut: Lut) -> list[dict[Net, Lut]]:
        own = peers[lut.part, level[lut.outputs[0]], len(lut.inputs)]
        return [own, *(readers[net] for net in lut.inputs)]

    def suits(lut: Lut, other: Lut) -> bool:
        (a,), (b,) = lut.outputs, other.outputs
        in_time = max(level[a], level[b]) < min(needed[a], needed[b])
        return in_time and lut.part == other.part and len({*lut.inputs, *other.inputs}) <= pins

    for lut in small:
        for members in lists_of(lut):
            members[lut.outputs[0]] = lut
    joined: dict[Net, Lut | None] = {}
    # The widest have the fewest partners, so they choose first, and take the widest they can.
    for lut in sorted(small, key=lambda lut: -len(lut.inputs)):
        if (net := lut.outputs[0]) in joined:
            continue
        for members in lists_of(lut):
            del members[net]
        strangers = (peers[lut.part, level[net], n] for n in range(pins - len(lut.inputs), 0, -1))
        offers = [o for n in lut.inputs for o in islice(readers[n].values(), _MOST_READERS)]
        offers += [o for members in strangers for o in islice(members.values(), 1)]
        if partners := [other for other in offers if suits(lut, other)]:
            other = max(partners, key=lambda o: (len(o.inputs), -len({*lut.inputs, *o.inputs})))
            for members in lists_of(other):
                del members[other.outputs[0]]
            joined[net], joined[other.outputs[0]] = _joined(lut, other), None
            level[net] = level[other.outputs[0]] = max(level[net], level[other.outputs[0]])
    cells: list[Cell | None] = [joined.get(cell.outputs[0], cell) for cell in netlist.cells]
    return replace(netlist, cells=sorted(filter(None, cells), key=lambda c: level[c.outputs[0]]))


def _joined(*luts: Lut) -> Lut:
    first, second = sorted(luts, key=lambda lut: lut.outputs)
    nets = sorted({*first.inputs, *second.inputs})
    low, high = (
        truth.compose(lut.entries, pin_tables(lut.inputs, nets), len(nets))
        for lut in (first, second)
    )
    entries = low | high << (1 << len(nets))
    return Lut(tuple(nets), first.outputs + second.outputs, first.part, entries)
