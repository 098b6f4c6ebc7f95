"""Saving LUTs by folding one into its readers, wherever they all have pins to spare."""

from collections import defaultdict
from dataclasses import replace

from fanin.circuit import truth
from fanin.mapping.netlist import Adder, Cell, FlipFlop, Lut, Net, Netlist, cone, pin_tables


def merge_luts(netlist: Netlist) -> Netlist:
    """An equivalent netlist that is no larger, and has no cell that nothing reads."""
    visible = netlist.visible
    cells, whole = cone(netlist.cells, visible), visible | netlist.landmarks
    readers: dict[Net, set[int]] = defaultdict(set)
    for index, cell in enumerate(cells):
        for net in cell.inputs:
            readers[net].add(index)
    for index in range(len(cells)):
        lut = cells[index]
        if not isinstance(lut, Lut) or lut.outputs[0] in whole:
            continue
        hosts = {i: cells[i] for i in readers[lut.outputs[0]]}
        luts = {i: host for i, host in hosts.items() if isinstance(host, Lut)}
        pins = (len({*host.inputs, *lut.inputs}) - 1 for host in luts.values())
        if len(luts) == len(hosts) and all(count <= netlist.fan_in for count in pins):
            for i, host in luts.items():
                cells[i] = _absorb(host, lut)
    rebuilt = _rebuild(netlist, cone(cells, visible))
    # Folding can show that a pin was idle, and so strand its driver.
    rebuilt.cells = cone(rebuilt.cells, rebuilt.visible)
    return rebuilt


def _absorb(host: Lut, guest: Lut) -> Lut:
    nets = sorted({*host.inputs, *guest.inputs} - {*guest.outputs})
    folded = truth.compose(guest.entries, pin_tables(guest.inputs, nets), len(nets))
    pins = [folded if net in guest.outputs else pin_tables([net], nets)[0] for net in host.inputs]
    return replace(host, inputs=tuple(nets), entries=truth.compose(host.entries, pins, len(nets)))


def _rebuild(old: Netlist, cells: list[Cell]) -> Netlist:
    new = Netlist(old.fan_in, old.input_width)
    moved: dict[Net, Net] = {}
    for cell in cells:
        new.part = cell.part
        inputs = [moved.get(net, net) for net in cell.inputs]
        if isinstance(cell, Adder):
            outputs = new.adder(cell.groups, inputs, len(cell.outputs), cell.area)
        elif isinstance(cell, FlipFlop):
            outputs = [new.flip_flop(*inputs)]
        else:
            outputs = [new.table(inputs, cell.entries)]
        moved.update(zip(cell.outputs, outputs, strict=True))
    new.sums = [[moved.get(net, net) for net in word] for word in old.sums]
    new.answer = [moved.get(net, net) for net in old.answer]
    new.notes = {moved[net]: note for net, note in old.notes.items() if net in moved}
    return new
