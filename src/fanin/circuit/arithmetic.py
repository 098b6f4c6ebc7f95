"""Running a circuit's word nodes on many rows at once."""

from collections.abc import Mapping

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.circuit.graph import Circuit, Dot, Lookup, Rescale, Unless, Word

# Rows at a time, so that every node's values stay in cache. A multiple of 64.
_SPAN = 256


class Arithmetic:
    def __init__(self, circuit: Circuit, plane_of: Mapping[int, int]) -> None:
        self._circuit = circuit
        self._steps = {i: node for i, node in enumerate(circuit.nodes) if isinstance(node, Word)}
        dots = {i: node for i, node in self._steps.items() if isinstance(node, Dot)}
        self._terms = {i: np.array([d.sources, d.weights], np.int64) for i, d in dots.items()}
        self._tables = {
            i: np.array(node.values) for i, node in self._steps.items() if isinstance(node, Lookup)
        }
        self._bits = sorted({s for dot in dots.values() for s in dot.sources} & plane_of.keys())
        self._planes = [plane_of[bit] for bit in self._bits]
        self._rows = [row for row, index in enumerate(circuit.sums) if index in dots]
        self._answers = [circuit.sums[row] for row in self._rows]

    def run(self, words: Array, planes: Array, sums: Array) -> None:
        """Fill those rows of `sums` that belong to a Dot. `planes` hold the tests and tables."""
        if not self._rows:
            return
        nodes = len(self._circuit.nodes)
        span = max(_SPAN, (2**19 // nodes) & -64)
        for start in range(0, len(words), span):
            part = words[start : start + span]
            values = np.empty((nodes, len(part)), np.int64)
            values[: part.shape[1]] = part.T
            packed = planes[self._planes, start // 64 : (start + span) // 64].view(np.uint8)
            values[self._bits] = np.unpackbits(packed, axis=1, count=len(part), bitorder="little")
            for index, node in self._steps.items():
                self._step(index, node, values)
            sums[self._rows, start : start + span] = values[self._answers]

    def _step(self, index: int, node: Word, values: Array) -> None:
        match node:
            case Dot():
                _dot(values, self._terms[index], node.bias, values[index])
            case Rescale(source, shift):
                np.clip(values[source] >> shift, *self._circuit.ranges[index], out=values[index])
            case Lookup(source):
                least = self._circuit.ranges[source][0]
                values[index] = self._tables[index][values[source] - least]
            case Unless(source, flag, fill):
                values[index] = np.where(values[flag], fill, values[source])


@kernel
def _dot(values: Array, terms: Array, bias: int, totals: Array) -> None:
    totals[:] = bias
    for term in range(terms.shape[1]):
        source, weight = values[terms[0, term]], terms[1, term]
        for row in range(len(totals)):
            totals[row] += weight * source[row]
