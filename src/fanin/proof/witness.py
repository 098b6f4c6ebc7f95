"""Rows that show a fault. The Circuit's own evaluator says what is right on them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit
from fanin.proof.logic import EVERY_ROW, ROWS, Logic, Simulation, packed, unpacked
from fanin.proof.reference import Bits
from fanin.proof.solver import can_be_on

_MOST_ENTRIES, _CONFLICTS = 4, 20_000


class Signal(NamedTuple):
    """A word of the hardware that must equal a node of the circuit."""

    name: str
    node: int
    word: Bits


class DifferenceError(Exception):
    def __init__(self, text: str, row: Sequence[int] = ()) -> None:
        """`row` has the input words on which it shows, if it depends on those."""
        super().__init__(text)
        self.row = row


class Witnesses:
    """A simulation of the hardware, on half of whose rows the inputs are realistic.

    It cannot blame a fault on a row where the hardware has state, so it only names a suspect.
    """

    def __init__(
        self,
        circuit: Circuit,
        logic: Logic,
        inputs: Sequence[Bits],
        signals: Sequence[Signal],
        names: Mapping[int, str],
        rows: Array,
    ) -> None:
        self._circuit, self._logic, self._inputs = circuit, logic, inputs
        self.signals, self._names = signals, names
        rng, size = np.random.default_rng(0), len(logic)
        self._variables = [node for node in range(1, size) if not logic.inputs[node]]
        given = {node: int.from_bytes(rng.bytes(ROWS // 8)) for node in self._variables}
        rows, half = rows[rng.integers(len(rows), size=ROWS)], (1 << ROWS // 2) - 1
        for word, values in zip(inputs, rows.T, strict=True):
            for place, bit in enumerate(word):
                given[bit >> 1] = packed(values >> place & 1) & half | given[bit >> 1] & ~half
        self.simulation = Simulation(logic, given)
        # Nodes of the reference that have no twin in the hardware.
        self.suspects: list[int] = []

    def undecided(self, name: str) -> str:
        everything = range(len(self._logic))
        return f"{name} was not shown to be right." + self._blame(
            self.simulation, everything, EVERY_ROW
        )

    def try_simulated(self) -> None:
        pass

    def try_one(self, on: Collection[int]) -> None:
        pass

    def try_entries(self, simulation: Simulation, wrong: int, nodes: Sequence[int]) -> None:
        pass

    def _blame(self, simulation: Simulation, nodes: Sequence[int], rows: int) -> str:
        """A table that has no twin, beside one on the same nodes that differs on these rows."""
        logic = self._logic
        by_inputs = {logic.inputs[node]: node for node in self.suspects}
        for node in nodes:
            if (twin := by_inputs.get(logic.inputs[node])) and node in self._names:
                unlike = (logic.tables[node] ^ logic.tables[twin]).bit_count()
                inverted = 2 * unlike > 1 << len(logic.inputs[node])
                if (simulation[2 * node] ^ simulation[2 * twin + inverted]) & rows:
                    return f" The LUT {self._names[node]} differs from its table in the model."
        return ""


class RowWitnesses(Witnesses):
    """Each method that tries rows raises a DifferenceError if one shows a fault."""

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._circuit)

    def undecided(self, name: str) -> str:
        return f"{name} was not shown to be right, nor a row found on which it is wrong"

    def try_simulated(self) -> None:
        self._compare(self.simulation)

    def try_one(self, on: Collection[int]) -> None:
        """The row, and whatever else is free, on which just these variables are on."""
        given = {node: EVERY_ROW * (node in on) for node in self._variables}
        self._compare(Simulation(self._logic, given))

    def try_entries(self, simulation: Simulation, wrong: int, nodes: Sequence[int]) -> None:
        """Seek real rows that reach a table entry whose `simulation` rows all went `wrong`."""
        entries = [
            (rows.bit_count(), node, address)
            for node in nodes
            for address, rows in enumerate(simulation.by_address(node))
            if rows and not rows & ~wrong
        ]
        for _, node, address in sorted(entries, reverse=True)[:_MOST_ENTRIES]:
            pins = enumerate(self._logic.inputs[node])
            reach = [2 * each + (~address >> pin & 1) for pin, each in pins]
            if (answer := can_be_on(self._logic, reach, _CONFLICTS)).possible:
                self.try_one(answer.on)

    def _compare(self, simulation: Simulation) -> None:
        circuit = self._circuit

        def values(word: Bits, signed: bool) -> Array:
            bits = np.array([unpacked(simulation[bit]) for bit in word], np.int64)
            bits[-1] *= -1 if signed else 1
            return np.asarray((bits << np.arange(len(word))[:, None]).sum(axis=0))

        words = zip(self._inputs, circuit.inputs, strict=True)
        rows = np.column_stack([values(word, kind.signed) for word, kind in words])
        sums = self._evaluator.sums(rows)
        answers = np.c_[self._evaluator.answers(sums)].T
        right = dict(zip(circuit.sums, sums.T, strict=True))
        right |= zip((output.node for output in circuit.outputs), answers, strict=True)
        for name, node, word in self.signals:
            given = values(word, signed=circuit.ranges[node][0] < 0)
            if len(wrong := np.flatnonzero(given != right[node])):
                row = int(wrong[0])
                text = f"{name} is {given[row]}, and should be {right[node][row]}."
                raise DifferenceError(text + self._cause(simulation, word, row), rows[row].tolist())

    def _cause(self, simulation: Simulation, word: Bits, row: int) -> str:
        logic, own = self._logic, {bit >> 1 for word in self._inputs for bit in word}
        cone = logic.cone(bit >> 1 for bit in word)
        if not own.issuperset(set(cone).intersection(self._variables)):
            return " It depends on more than this row: on another clock's, or on an unknown value."
        return self._blame(simulation, cone, 1 << row)
