"""Saving LUTs by folding one into its readers, wherever they all have pins to spare."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fanin.circuit import truth
from fanin.mapping.adders import chain_layout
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


def fold_inverters(netlist: Netlist) -> Netlist:
    """For chains whose own LUTs can invert. Each pattern of inversions makes a new kind of cell."""
    inverters = (c for c in netlist.cells if isinstance(c, Lut) and len(c.inputs) == 1)
    plain = {lut.outputs[0]: lut.inputs[0] for lut in inverters}

    def folded(adder: Adder) -> Adder:
        carry, *bits = adder.inputs
        _, digits = chain_layout(adder.groups, len(adder.outputs))
        # Half of a six-pin table also generates the carry, if its last pin is not inverted.
        sixth = {second[1][0] for first, second in digits if len({*first[1], *second[1]}) == 6}
        places = {place for place, net in enumerate(bits) if net in plain} - sixth
        bits = [plain[net] if place in places else net for place, net in enumerate(bits)]
        return replace(adder, inputs=(carry, *bits), inverted=sum(1 << place for place in places))

    return replace(netlist, cells=[folded(c) if isinstance(c, Adder) else c for c in netlist.cells])


def _absorb(host: Lut, guest: Lut) -> Lut:
    nets = sorted({*host.inputs, *guest.inputs} - {*guest.outputs})
    folded = truth.compose(guest.entries, pin_tables(guest.inputs, nets), len(nets))
    pins = [folded if net in guest.outputs else pin_tables([net], nets)[0] for net in host.inputs]
    return replace(host, inputs=tuple(nets), entries=truth.compose(host.entries, pins, len(nets)))


def _rebuild(old: Netlist, cells: list[Cell]) -> Netlist:
    new = Netlist(old.fan_in, old.input_width, controls=old.controls)
    moved: dict[Net, Net] = {}
    flip_flops: dict[tuple[Net, ...], Net] = {}

    def word(nets: Iterable[Net]) -> list[Net]:
        return [moved.get(net, net) for net in nets]

    for cell in cells:
        new.part, inputs = cell.part, tuple(word(cell.inputs))
        if isinstance(cell, Lut):
            moved[cell.outputs[0]] = new.table(inputs, cell.entries)
        elif isinstance(cell, FlipFlop):
            # Two that hold the same are one, which the proof relies on.
            if inputs not in flip_flops:
                flip_flops[inputs] = new.flip_flop(*inputs)
            moved[cell.outputs[0]] = flip_flops[inputs]
        else:
            outputs = new.add(replace(cell, inputs=inputs), len(cell.outputs))
            moved.update(zip(cell.outputs, outputs, strict=True))
    new.sums, new.answer = list(map(word, old.sums)), word(old.answer)
    new.states = {node: word(nets) for node, nets in old.states.items()}
    new.answered = moved.get(old.answered, old.answered)
    new.notes = {moved[net]: note for net, note in old.notes.items() if net in moved}
    return new
