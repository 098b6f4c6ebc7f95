"""Delay lines: flip-flops in a row, whose long runs go into LUTs where the family can do that."""

from collections import Counter
from dataclasses import replace

from fanin.mapping.netlist import ZERO, Cell, FlipFlop, Net, Netlist, ShiftRegister

# A shorter run stays in flip-flops, of which a part has more than it has LUTs.
LEAST_SHIFTED = 8


class DelayLines:
    """All the delays of one net share a line."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self._lines = netlist, dict[tuple[Net, Net, Net], list[Net]]()

    def tap(self, net: Net, steps: int, enable: Net, reset: Net) -> Net:
        line = self._lines.setdefault((net, enable, reset), [net])
        while net != ZERO and len(line) <= steps:
            line.append(self._netlist.flip_flop(line[-1], enable, reset))
        return line[steps] if net != ZERO else ZERO


def pack_shifts(netlist: Netlist, longest: int) -> Netlist:
    """A run of up to `longest` flip-flops, with no reset and no tap inside, takes one LUT."""
    readers = Counter(net for cell in netlist.cells for net in cell.inputs)
    readers.update(netlist.visible)
    # By the net at its end.
    runs: dict[Net, list[Cell]] = {}
    for cell in netlist.cells:
        if isinstance(cell, FlipFlop) and cell.inputs[2] == ZERO:
            data, run = cell.inputs[0], runs.get(cell.inputs[0], [])
            goes_on = (
                0 < len(run) < longest and readers[data] == 1 and run[0].inputs[1] == cell.inputs[1]
            )
            runs[cell.outputs[0]] = [*(runs.pop(data) if goes_on else ()), cell]
    packed: dict[Net, Cell | None] = {}
    for end, run in runs.items():
        if len(run) >= LEAST_SHIFTED:
            packed |= dict.fromkeys(cell.outputs[0] for cell in run)
            packed[end] = ShiftRegister(run[0].inputs[:2], (end,), run[-1].part, len(run))
    cells = (packed.get(cell.outputs[0], cell) for cell in netlist.cells)
    return replace(netlist, cells=list(filter(None, cells)))
