"""Running a circuit on many rows at once."""

from collections.abc import Callable, Mapping

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import ONE_THREAD, Workers
from fanin.circuit.arithmetic import Arithmetic
from fanin.circuit.graph import MOST_TABLE_INPUTS, Circuit, Sum, Table, Test
from fanin.circuit.planes import TestBank, accumulate, look_up, plane_words

_CHUNK_ROWS = 4096


class Evaluator:
    """Takes words as a (rows, inputs) integer array, each within its input's range."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        tests = {i: node for i, node in enumerate(circuit.nodes) if isinstance(node, Test)}
        tables = {i: node for i, node in enumerate(circuit.nodes) if isinstance(node, Table)}
        self._tests = TestBank(list(tests.values()))
        # Planes: the tests, one that stays off for the spare pins of small tables, the tables.
        self._first_table = len(tests) + 1
        plane_of = {node: plane for plane, node in enumerate([*tests, -1, *tables])}
        self._pins = np.full((len(tables), MOST_TABLE_INPUTS), len(tests), np.int64)
        for row, table in zip(self._pins, tables.values(), strict=True):
            row[: len(table.sources)] = [plane_of[source] for source in table.sources]
        self._entries = np.array([table.entries for table in tables.values()], np.uint64)
        self._votes = {
            row: _votes_of(total, plane_of)
            for row, index in enumerate(circuit.sums)
            if isinstance(total := circuit.nodes[index], Sum)
        }
        self._arithmetic = Arithmetic(circuit, plane_of)

    def _planes(self, words: Array) -> Array:
        if words.ndim != 2 or words.shape[1] != len(self.circuit.inputs):
            raise FaninError(
                f"Give words of shape (rows, {len(self.circuit.inputs)}), not {words.shape}."
            )
        words = np.ascontiguousarray(words, np.uint8 if words.dtype == np.uint8 else np.int64)
        planes = np.zeros((self._first_table + len(self._pins), plane_words(len(words))), np.uint64)
        self._tests.run(words, planes)
        look_up(planes, self._pins, self._entries, planes[self._first_table :])
        return planes

    def sums(self, words: Array) -> Array:
        """(rows, sums): the class scores, or the one regression word."""
        return self.sums_in_parts(words.__getitem__, len(words), ONE_THREAD)

    def sums_in_parts(
        self, words_at: Callable[[slice], Array], count: int, workers: Workers
    ) -> Array:
        """Like `sums`, for `count` rows whose words are fetched a slice at a time."""
        sums = np.empty((len(self.circuit.sums), count), np.int64)

        def add_up(rows: slice) -> None:
            words = words_at(rows)
            planes = self._planes(words)
            for row, (bias, sources, shifts) in self._votes.items():
                sums[row, rows] = bias
                accumulate(planes, sources, shifts, sums[row, rows])
            self._arithmetic.run(words, planes, sums[:, rows])

        workers.over_rows(add_up, count, _CHUNK_ROWS)
        return sums.T

    def answers(self, sums: Array) -> Array:
        """What `out_data` holds for each row of `sums`."""
        return np.asarray(sums.argmax(axis=1)) if self.circuit.classifies else sums[:, 0]


def _votes_of(total: Sum, plane_of: Mapping[int, int]) -> tuple[int, Array, Array]:
    """The bias, and a plane and a shift for each bit of each weight."""
    terms = [
        (plane_of[source], shift)
        for source, weight in zip(total.sources, total.weights, strict=True)
        for shift in range(weight.bit_length())
        if weight >> shift & 1
    ]
    planes, shifts = np.array(terms, np.int64).reshape(-1, 2).T.copy()
    return total.bias, planes, shifts
