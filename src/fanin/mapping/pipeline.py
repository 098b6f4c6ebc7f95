"""Placing registers, so that the design takes one row a clock at a useful clock rate."""

from collections import defaultdict
from dataclasses import dataclass, replace

from fanin.mapping.netlist import ONE, PARTS, Cell, FlipFlop, Net, Netlist, cone


@dataclass(frozen=True)
class Pipeline:
    """Stage s is the logic that a row passes s clocks after it enters."""

    # With its flip-flops. Its sums are those in `sums_stage`, and its answer is after `latency`.
    netlist: Netlist
    # For each stage, its cells by level, and last of all its flip-flops.
    stages: list[list[list[Cell]]]
    # The sums side by side, on the answer's clock, if they were asked for.
    scores: list[Net]
    # The stage in which all sums can be seen together.
    sums_stage: int
    # Every stage ends in a register, the last one on out_data; or else none does.
    latency: int

    def flip_flops(self, stage: int) -> int:
        """For data, and for the valid bit."""
        return len(self.stages[stage][-1]) + bool(self.latency)


def place_registers(netlist: Netlist, levels: int, scores: bool = False) -> Pipeline:
    """A register follows every `levels` levels of logic; with 0 there is none.

    With `scores`, the sums are carried along to the output. A flip-flop that `netlist` already
    has is state, not pipeline: it stays in the stage where its data and enable meet.
    """
    level = _levels(netlist)
    stage_of = defaultdict(int, {n: max(d - 1, 0) // levels for n, d in level.items() if levels})
    sum_nets = {net for word in netlist.sums for net in word}
    sums_stage = max((stage_of[net] for net in sum_nets), default=0)
    stage_count = max(stage_of.values(), default=0) + 1
    latency = stage_count if levels else 0
    placed = replace(netlist, cells=[])
    owners = {net: cell.part for cell in netlist.cells for net in cell.outputs}
    has_argmax = "argmax" in owners.values()
    logic: list[dict[int, list[Cell]]] = [defaultdict(list) for _ in range(stage_count)]
    registers: list[list[Cell]] = [[] for _ in range(stage_count)]
    copies: dict[Net, list[Net]] = {}

    def at(net: Net, stage: int) -> Net:
        """The net that holds `net` for the row that is in `stage`."""
        if net <= ONE:
            return net
        chain = copies.setdefault(net, [net])
        for held in range(stage_of[net] + len(chain) - 1, stage):
            # Complete sums wait in the argmax, so that the counters hand over only those.
            waits = has_argmax and net in sum_nets and held >= sums_stage
            placed.part = "argmax" if waits else owners.get(net, PARTS[0])
            chain.append(placed.flip_flop(chain[-1]))
            registers[held].append(placed.cells[-1])
        return chain[stage - stage_of[net]]

    for cell in netlist.cells:
        stage, depth = stage_of[cell.outputs[0]], level[cell.outputs[0]]
        moved = replace(cell, inputs=tuple(at(net, stage) for net in cell.inputs))
        placed.cells.append(moved)
        (registers[stage] if isinstance(cell, FlipFlop) else logic[stage][depth]).append(moved)
    placed.sums = [[at(net, sums_stage) for net in word] for word in netlist.sums]
    placed.answer = [at(net, latency) for net in netlist.answer]
    score_nets = [at(net, latency) for word in netlist.sums for net in word if scores]
    stages = [
        [*(by_level[depth] for depth in sorted(by_level)), flip_flops]
        for by_level, flip_flops in zip(logic, registers, strict=True)
    ]
    return Pipeline(placed, stages, score_nets, sums_stage, latency)


def _levels(netlist: Netlist) -> dict[Net, int]:
    """Each cell runs as early as it can, but the argmax waits until every sum is complete."""
    level: dict[Net, int] = defaultdict(int)

    def place(cell: Cell, earliest: int) -> None:
        depth = max(level[net] for net in cell.inputs) + (not isinstance(cell, FlipFlop))
        level.update(dict.fromkeys(cell.outputs, max(depth, earliest)))

    for cell in cone(netlist.cells, (net for word in netlist.sums for net in word)):
        place(cell, 0)
    sums_level = max(level.values(), default=0)
    for cell in netlist.cells:
        if cell.outputs[0] not in level:
            place(cell, sums_level + 1 if cell.part == "argmax" else 0)
    return level
