"""A graph of truth tables, in which the hardware and the reference meet."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit import truth

# Twice a node's number, plus 1 for its inverse. Node 0 is never on.
type Literal = int
FALSE, TRUE = 0, 1
# A simulation gives each node one bit a row, in one integer, like a truth table of so many pins.
_ROW_PINS = 12
ROWS = 1 << _ROW_PINS
EVERY_ROW = truth.all_on(_ROW_PINS)

_tabulate = cache(truth.tabulate)


class Logic:
    """Nodes follow their inputs. Two gates that are the same function of the same nodes are one."""

    def __init__(self) -> None:
        # A node with no inputs is a variable.
        self.inputs: list[tuple[int, ...]] = [()]
        self.tables = [0]
        self._made: dict[tuple[tuple[int, ...], int], int] = {}

    def __len__(self) -> int:
        return len(self.tables)

    def variable(self) -> Literal:
        return 2 * self._add((), 0)

    def gate(self, function: Callable[..., object], *pins: Literal) -> Literal:
        return self.table(_tabulate(function, len(pins)), pins)

    def table(self, entries: int, pins: Sequence[Literal]) -> Literal:
        nodes = sorted({pin >> 1 for pin in pins} | {0})
        wiring = tuple(2 * nodes.index(pin >> 1) + (pin & 1) for pin in pins)
        entries, used, inverted = _normal_form(entries, wiring)
        key = tuple(nodes[rank] for rank in used), entries
        if len(used) < 2:
            return 2 * sum(key[0]) + inverted
        if key not in self._made:
            self._made[key] = self._add(*key)
        return 2 * self._made[key] + inverted

    def cone(self, nodes: Iterable[int], cuts: Container[int] = ()) -> list[int]:
        """In order: these nodes and all that they read, but nothing behind one of the `cuts`."""
        found = set(nodes)
        waiting = list(found)
        while waiting:
            if (node := waiting.pop()) not in cuts:
                new = [each for each in self.inputs[node] if each not in found]
                found.update(new)
                waiting += new
        return sorted(found)

    def _add(self, inputs: tuple[int, ...], entries: int) -> int:
        self.inputs.append(inputs)
        self.tables.append(entries)
        return len(self) - 1


@lru_cache(maxsize=1 << 16)
def _normal_form(entries: int, wiring: tuple[int, ...]) -> tuple[int, tuple[int, ...], int]:
    """A table that is off at address 0; the ranks of the nodes that it needs; and its polarity."""

    def on_ranks(ranks: Sequence[int]) -> int:
        own, on = (
            dict(zip(ranks, truth.variables(len(ranks)), strict=True)),
            truth.all_on(len(ranks)),
        )
        pins = [own.get(pin >> 1, 0) ^ on * (pin & 1) for pin in wiring]
        return truth.compose(entries, pins, len(ranks))

    ranks = range(1, max(wiring, default=0) // 2 + 1)
    table = on_ranks(ranks)
    used = tuple(rank for rank in ranks if truth.depends_on(table, rank - 1, len(ranks)))
    table = table if len(used) == len(ranks) else on_ranks(used)
    return table ^ truth.all_on(len(used)) * (table & 1), used, table & 1


def packed(bits: Array) -> int:
    """The rows on which an array of `ROWS` bits is on."""
    return int.from_bytes(np.packbits(bits.astype(bool), bitorder="little").tobytes(), "little")


def unpacked(rows: int) -> Array:
    return np.unpackbits(
        np.frombuffer(rows.to_bytes(ROWS // 8, "little"), np.uint8), bitorder="little"
    )


class Simulation:
    """The rows on which each node is on. Nodes that are `given` need not be variables."""

    def __init__(
        self, logic: Logic, given: Mapping[int, int], before: Simulation | None = None
    ) -> None:
        """Other variables are as `before`, or else off."""
        self._logic, self._given, self._rows = logic, given, [0]
        self._before = before._rows if before else [0]
        _ = self[2 * len(logic) - 2]

    def __getitem__(self, literal: Literal) -> int:
        rows, before = self._rows, self._before
        for node in range(len(rows), (literal >> 1) + 1):
            inputs = self._logic.inputs[node]
            if node in self._given:
                rows.append(self._given[node])
            elif node < len(before) and all(rows[each] is before[each] for each in inputs):
                rows.append(before[node])
            else:
                pins = [rows[each] for each in inputs]
                rows.append(truth.compose(self._logic.tables[node], pins, _ROW_PINS))
        return rows[literal >> 1] ^ EVERY_ROW if literal & 1 else rows[literal >> 1]

    def by_address(self, node: int) -> list[int]:
        """The rows at each address of a node's table."""
        cells = [EVERY_ROW]
        for each in self._logic.inputs[node]:
            on = self[2 * each]
            cells = [rows & ~on for rows in cells] + [rows & on for rows in cells]
        return cells
