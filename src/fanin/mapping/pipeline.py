"""Placing registers, so that the design takes one row a clock at a useful clock rate."""

from collections import defaultdict
from dataclasses import dataclass

from fanin.mapping.netlist import ONE, Cell, Net, Netlist


@dataclass(frozen=True)
class Pipeline:
    """Stage s is the logic that a row passes s clocks after it enters."""

    # For each stage, its cells by level. Cells of one level do not read each other.
    stages: list[list[list[Cell]]]
    # For each net, the stage that makes it and the last stage that reads it.
    spans: dict[Net, tuple[int, int]]
    # The stage in which all sums can be seen together.
    sums_stage: int
    # Every stage ends in a register, the last one on out_data; or else none does.
    latency: int

    def held(self, stage: int) -> list[Net]:
        """The nets that are registered at the end of `stage`."""
        return [net for net, (first, last) in self.spans.items() if first <= stage < last]

    def flip_flops(self, stage: int) -> int:
        """For data, and for the valid bit."""
        return len(self.held(stage)) + bool(self.latency)


def place_registers(netlist: Netlist, levels: int, scores: bool = False) -> Pipeline:
    """Each cell runs as early as it can, but the argmax waits until every sum is complete.

    A register follows every `levels` levels; with 0 there is none. With `scores`, the sums are
    carried along to the output.
    """
    level: dict[Net, int] = defaultdict(int)
    by_level: dict[int, list[Cell]] = defaultdict(list)
    sum_nets = [net for word in netlist.sums for net in word]

    def place(cells: list[Cell], earliest: int) -> None:
        for cell in cells:
            depth = max(earliest, *(level[net] + 1 for net in cell.inputs))
            by_level[depth].append(cell)
            level.update(dict.fromkeys(cell.outputs, depth))

    def stage_of(depth: int) -> int:
        return max(depth - 1, 0) // levels if levels else 0

    place([cell for cell in netlist.cells if cell.part != "argmax"], 1)
    sums_level = max(level[net] for net in sum_nets)
    place([cell for cell in netlist.cells if cell.part == "argmax"], sums_level + 1)
    stages: list[list[list[Cell]]] = [[] for _ in range(stage_of(max(by_level, default=0)) + 1)]
    latency = len(stages) if levels else 0
    reads = [(net, latency if scores else stage_of(sums_level)) for net in sum_nets]
    reads += [(net, latency) for net in netlist.answer]
    for depth, cells in sorted(by_level.items()):
        stages[stage_of(depth)].append(cells)
        reads += [(net, stage_of(depth)) for cell in cells for net in cell.inputs]
    spans = {net: (stage_of(level[net]), last) for net, last in sorted(reads) if net > ONE}
    return Pipeline(stages, spans, stage_of(sums_level), latency)
