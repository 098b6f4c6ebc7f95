"""Placing registers, so that the design takes one row a clock at a useful clock rate."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral

from fanin._util.errors import FaninError
from fanin.mapping.netlist import (
    ONE,
    ZERO,
    Adder,
    Cell,
    Feedback,
    FlipFlop,
    Net,
    Netlist,
    levels_of,
)
from fanin.mapping.stages import earliest_stages, leanest_stages
from fanin.targets.families import Family


@dataclass(frozen=True)
class Registers:
    # Levels of logic between registers; 0 means no registers at all.
    levels: int = 2
    # Whether the sums are carried along to the output.
    scores: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.levels, Integral) or self.levels < 0:
            raise FaninError(f"levels must be a whole number from 0 up, not {self.levels!r}.")


@dataclass(frozen=True)
class Pipeline:
    """Stage s is the logic that a row passes s clocks after it enters."""

    # With its flip-flops. Its sums are those in `sums_stage`, and its answer is after `latency`.
    netlist: Netlist
    family: Family
    # For each stage, its cells by level, and last of all its flip-flops.
    stages: list[list[list[Cell]]]
    # The sums side by side, on the answer's clock, if they were asked for.
    scores: list[Net]
    # The stage in which all sums can be seen together.
    sums_stage: int
    # Every stage ends in a register, the last one on out_data; or else none does.
    latency: int

    def flip_flops(self, stage: int) -> int:
        """For data, and for the valid bit, which only a stream has in its netlist."""
        return len(self.stages[stage][-1]) + bool(self.latency and not self.netlist.controls)

    def luts(self) -> dict[str, int]:
        """The LUT sites or logic cells of each part, which add up to the area."""
        others = {"registers": 0, "constants": self.family.constant_cells}
        if self.family.flip_flops_take_cells:
            others["registers"] = self._lone_flip_flops()
            others["constants"] += 2 * self._empty_positions()
        return self.netlist.area_by_part(self.netlist.cells) | {
            name: cells for name, cells in others.items() if cells
        }

    @property
    def area(self) -> int:
        return sum(self.luts().values())

    def _empty_positions(self) -> int:
        """The packer breaks a chain where it adds two zeros, as it may once LUTs turn constant."""
        chains = (cell.inputs[1:] for cell in self.netlist.cells if isinstance(cell, Adder))
        return sum(not any(bits[i : i + 2]) for bits in chains for i in range(0, len(bits), 2))

    def _lone_flip_flops(self) -> int:
        cells = self.netlist.cells
        readers = Counter(net for cell in cells for net in cell.inputs)
        readers.update([*self.netlist.answer, *self.scores, self.netlist.answered])
        logic = {net for cell in cells if not isinstance(cell, FlipFlop) for net in cell.outputs}
        data = (cell.inputs[0] for cell in cells if isinstance(cell, FlipFlop))
        valid_bits = 0 if self.netlist.controls else self.latency
        return valid_bits + sum(net not in logic or readers[net] > 1 for net in data)


def place_registers(netlist: Netlist, family: Family, wanted: Registers) -> Pipeline:
    """A flip-flop that `netlist` already has is state: it stays where its data and enable meet."""
    if netlist.controls and not wanted.levels:
        raise FaninError("A stream's design needs registers. Give levels from 1 up.")
    if family.flip_flops_take_cells and wanted.levels:
        stage_of, sums_stage, stage_count = leanest_stages(netlist, wanted.levels, wanted.scores)
    else:
        stage_of, sums_stage, stage_count = earliest_stages(netlist, wanted.levels)
    level, latency = levels_of(netlist), stage_count if wanted.levels else 0
    sum_nets = {net for word in netlist.sums for net in word}
    placed = replace(netlist, cells=[])
    owners = {net: cell.part for cell in netlist.cells for net in cell.outputs}
    has_argmax = "argmax" in owners.values()
    logic: list[dict[tuple[int, int], list[Cell]]] = [defaultdict(list) for _ in range(stage_count)]
    registers: list[list[Cell]] = [[] for _ in range(stage_count)]
    copies: dict[Net, list[Net]] = {}
    controls = netlist.controls
    owners |= dict.fromkeys(controls or (), "control")
    # rst drops the samples and answers in flight.
    resets = dict.fromkeys((controls.valid, netlist.answered), controls.reset) if controls else {}

    def at(net: Net, stage: int) -> Net:
        """The net that holds `net` for the row that is in `stage`."""
        if net <= ONE:
            return net
        chain = copies.setdefault(net, [net])
        for held in range(stage_of[net] + len(chain) - 1, stage):
            # Complete sums wait in the argmax, so that the counters hand over only those.
            waits = has_argmax and net in sum_nets and held >= sums_stage
            placed.part = "argmax" if waits else owners.get(net, "encoder")
            chain.append(placed.flip_flop(chain[-1], reset=resets.get(net, ZERO)))
            registers[held].append(placed.cells[-1])
        return chain[stage - stage_of[net]]

    for cell in netlist.cells:
        stage = stage_of[cell.outputs[0]] - isinstance(cell, Feedback)
        moved = replace(cell, inputs=tuple(at(net, stage) for net in cell.inputs))
        for depth, each in _opened(moved, placed):
            placed.cells.append(each)
            is_logic, rank = not isinstance(each, FlipFlop), (level[cell.outputs[0]], depth)
            (logic[stage][rank] if is_logic else registers[stage]).append(each)
    placed.answered = at(netlist.answered, latency)
    placed.sums = [[at(net, sums_stage) for net in word] for word in netlist.sums]
    placed.answer = [at(net, latency) for net in netlist.answer]
    score_nets = [at(net, latency) for word in netlist.sums for net in word if wanted.scores]
    stages = [
        [*(by_level[depth] for depth in sorted(by_level)), flip_flops]
        for by_level, flip_flops in zip(logic, registers, strict=True)
    ]
    return Pipeline(placed, family, stages, score_nets, sums_stage, latency)


def _opened(cell: Cell, placed: Netlist) -> Iterator[tuple[int, Cell]]:
    """The cell itself, or those of a loop, each with its level there."""
    if not isinstance(cell, Feedback):
        yield 0, cell
        return
    nets = dict(enumerate((ZERO, ONE, *cell.inputs, *cell.outputs)))
    level = levels_of(cell.body)
    for inner in cell.body.cells:
        outputs = placed.new_nets(len(inner.outputs))
        nets.update(zip(inner.outputs, outputs, strict=True))
        inputs = tuple(nets[net] for net in inner.inputs)
        yield level[inner.outputs[0]], replace(inner, inputs=inputs, outputs=outputs)
    enable, reset, *data = (nets[net] for net in cell.body.answer)
    for place, (bit, output) in enumerate(zip(data, cell.outputs, strict=True)):
        yield 0, FlipFlop((bit, enable, reset), (output,), cell.part, cell.reset_to >> place & 1)
