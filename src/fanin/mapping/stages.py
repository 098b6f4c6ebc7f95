"""Which stage of the pipeline each cell goes into."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from fanin.mapping.netlist import ONE, Adder, Delaying, Feedback, Lut, Net, Netlist

# Past this size the linear program would take longer than training, and no iCE40 has the room.
_MOST_CONSTRAINTS = 300_000
# A stage, and the levels of logic since its registers.
type _Time = tuple[int, int]


class Stages(NamedTuple):
    # The stage of each net; the one in which all sums can be seen; and how many there are.
    of: dict[Net, int]
    sums: int
    total: int


def earliest_stages(netlist: Netlist, levels: int) -> Stages:
    """Each cell runs as early as it can, but two parts wait, which saves flip-flops.

    A stream's taps and tables wait for all that they read, and the argmax for every sum.
    """
    if not levels:
        return Stages(defaultdict(int), 0, 1)
    floors: dict[str, _Time] = {}
    times = _times(netlist, levels, floors)
    if netlist.controls:
        cells = [cell for cell in netlist.cells if cell.part in ("taps", "tables")]
        read = {n for cell in cells for n in cell.inputs} - {n for c in cells for n in c.outputs}
        stage, depth = max((times[net] for net in read), default=(0, 0))
        floors["taps"] = floors["tables"] = stage + (depth > 0), 0
        times = _times(netlist, levels, floors)
    floors["argmax"] = max((times[net] for word in netlist.sums for net in word), default=(0, 0))
    of = defaultdict(int, {net: time[0] for net, time in _times(netlist, levels, floors).items()})
    sums = max((of[net] for word in netlist.sums for net in word), default=0)
    return Stages(of, sums, max(of.values(), default=0) + 1)


def _times(netlist: Netlist, levels: int, floors: Mapping[str, _Time]) -> dict[Net, _Time]:
    times: dict[Net, _Time] = defaultdict(lambda: (0, 0))
    for cell in netlist.cells:
        stage, depth = max(floors.get(cell.part, (0, 0)), *(times[net] for net in cell.inputs))
        if isinstance(cell, Feedback):
            time = stage + (depth > 0) + 1, 0
        elif isinstance(cell, Delaying):
            time = stage, 0
        else:
            time = (stage, depth + 1) if depth < levels else (stage + 1, 1)
        times.update(dict.fromkeys(cell.outputs, time))
    return times


def leanest_stages(netlist: Netlist, levels: int, scores: bool) -> Stages:
    """The stages that leave the fewest flip-flops without a LUT to share a logic cell with.

    This is Leiserson and Saxe's retiming for least area. A net's first flip-flop is free if
    nothing reads the net in its own stage.
    """
    program, driver = _Differences(), {n: c.outputs[0] for c in netlist.cells for n in c.outputs}

    hosts = {n for cell in netlist.cells if isinstance(cell, Lut | Adder) for n in cell.outputs}

    def read(net: Net, stage: Hashable, earlier: int = 0) -> None:
        program.at_least(stage, driver.get(net, "start"), earlier)
        program.at_least(("held until", net), stage, -earlier)
        program.at_least(stage, ("free until", net), earlier)

    # For each cell, those from which a path of 1, 2, ... `levels` steps leads to it.
    behind: dict[Net, list[set[Net]]] = {}
    for cell in netlist.cells:
        own, drivers = cell.outputs[0], {driver[net] for net in cell.inputs if net in hosts}
        # A loop has the stage before that of its outputs to itself.
        for logic in sorted(drivers) if isinstance(cell, Feedback) else ():
            program.at_least(own, logic, 2)
        drivers = drivers if own in hosts else set()
        deeper = range(min(levels - 1, max((len(behind[d]) for d in drivers), default=0)))
        paths = [
            set().union(*(behind[d][k] for d in drivers if k < len(behind[d]))) for k in deeper
        ]
        behind[own] = [found for found in (drivers, *paths) if found]
        for far in sorted(behind[own][-1]) if len(behind[own]) == levels else ():
            program.at_least(own, far, 1)
        if len(program) > _MOST_CONSTRAINTS:
            return earliest_stages(netlist, levels)
        for net in sorted(net for net in cell.inputs if net > ONE):
            read(net, own, isinstance(cell, Feedback))
        program.at_least(own, "sums" if cell.part == "argmax" else "start")
        program.at_least("end", own, 1)
    sum_nets = [net for word in netlist.sums for net in word if net > ONE]
    for net in sum_nets:
        program.at_least("sums", driver.get(net, "start"))
        program.at_least(("held until", net), "sums")
    ends = [net for net in (*netlist.answer, netlist.answered) if net > ONE]
    for net in (*ends, *sum_nets * scores):
        read(net, "end")
    program.at_least("end", "sums", 1)
    # The valid bit takes a cell in every stage.
    costs: dict[Hashable, int] = {"end": 1}
    for net in sorted({*sum_nets, *ends}.union(*(c.inputs for c in netlist.cells))):
        if net > ONE:
            program.at_least(driver.get(net, "start"), ("free until", net), -(net in hosts))
            costs |= {("held until", net): 1, ("free until", net): -1}
    best = program.minimise(costs)
    of = defaultdict(int, {net: best[first] for net, first in driver.items()})
    return Stages(of, best["sums"], best["end"])


class _Differences:
    """A linear program that bounds only differences, so that its corners are whole numbers."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {"start": 0}
        self._gaps: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self._gaps)

    def at_least(self, later: Hashable, earlier: Hashable, gap: int = 0) -> None:
        a, b = (self._numbers.setdefault(name, len(self._numbers)) for name in (later, earlier))
        self._gaps[a, b] = max(gap, self._gaps.get((a, b), gap))

    def minimise(self, costs: dict[Hashable, int]) -> dict[Hashable, int]:
        """With "start" at 0, and nothing below it."""
        from scipy.optimize import linprog
        from scipy.sparse import csr_array

        pairs, count = np.array(list(self._gaps)), len(self._numbers)
        rows = np.repeat(np.arange(len(pairs)), 2)
        matrix = csr_array(
            (np.tile([-1, 1], len(pairs)), (rows, pairs.ravel())), (len(pairs), count)
        )
        result = linprog(
            [costs.get(name, 0) for name in self._numbers],
            matrix,
            [-gap for gap in self._gaps.values()],
            bounds=[(0, 0)] + [(0, None)] * (count - 1),
            method="highs-ds",
        )
        return dict(zip(self._numbers, np.rint(result.x).astype(int).tolist(), strict=True))
