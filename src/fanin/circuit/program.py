"""The order in which software runs a circuit, and where it keeps each result.

Nodes of one kind run together, as one kernel call in Python or one loop in C. Results lie in three
stores: the inputs as given, packed bits, and whole words. Tests, tables and delayed bits write
bits, and all else writes words. A result that is needed in another store is copied there once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, get_args

from fanin.circuit.graph import Bit, Circuit, Delay, Input, Node, Sum, Table, Test, sources_of

type Store = Literal["inputs", "bits", "words"]
# Bit 0 stays off, for the spare pins of small tables.
OFF = 0


@dataclass(frozen=True)
class NodeBatch:
    """Nodes of one kind. A batch of Inputs copies them to the words."""

    nodes: Sequence[Any]
    reads: Store
    # For each node, the places of its sources. Only tables read others of their batch.
    sources: Sequence[Sequence[int]]
    writes: Store
    places: slice


class Program:
    """Batches that leave the `wanted` nodes in `store`. Kinds in `together` count as one.

    A stream's Start is given as one more input.
    """

    def __init__(
        self,
        circuit: Circuit,
        wanted: Sequence[int],
        together: UnionType | None = None,
        store: Store = "words",
    ) -> None:
        self.batches: list[NodeBatch] = []
        self._circuit = circuit
        # From node to place.
        self.places: dict[Store, dict[int, int]] = {
            "inputs": {index: index for index in range(circuit.given)},
            "bits": {-1: OFF},
            "words": {},
        }
        for indices in _grouped(circuit, circuit.cone(wanted), (together or (), *get_args(Node))):
            self._add({index: circuit.nodes[index] for index in indices})
        self._copy(wanted, store)

    def _add(self, nodes: dict[int, Node]) -> None:
        (index, first), sources = next(iter(nodes.items())), list(map(sources_of, nodes.values()))
        read, on_bits = (
            {source for each in sources for source in each},
            _is_tap(self._circuit, index),
        )
        on_bits |= isinstance(first, Table)
        reads: Store = "bits" if on_bits or isinstance(first, Sum) else "words"
        if isinstance(first, Test) and read <= self.places["inputs"].keys():
            reads = "inputs"
        self._copy(read - nodes.keys(), reads)
        self._append(
            nodes, reads, sources, "bits" if on_bits or isinstance(first, Test) else "words"
        )

    def _copy(self, indices: Collection[int], store: Store) -> None:
        absent = sorted(set(indices) - self.places[store].keys())
        if store == "bits":
            self._copy(absent, "words")
            self._append({i: Bit(i, 0) for i in absent}, "words", [[i] for i in absent], store)
            return
        given = (*self._circuit.inputs, Input(1))
        inputs: dict[int, Node] = {i: given[i] for i in absent if i in self.places["inputs"]}
        bits: dict[int, Node] = {i: Sum((i,), (1,)) for i in absent if i not in inputs}
        self._append(inputs, "inputs", [[i] for i in inputs], store)
        self._append(bits, "bits", [[i] for i in bits], store)

    def _append(
        self, nodes: dict[int, Node], reads: Store, sources: Sequence[Sequence[int]], writes: Store
    ) -> None:
        if nodes:
            start = len(self.places[writes])
            self.places[writes] |= {index: place for place, index in enumerate(nodes, start)}
            sources = [[self.places[reads][source] for source in each] for each in sources]
            places = slice(start, start + len(nodes))
            self.batches.append(NodeBatch(list(nodes.values()), reads, sources, writes, places))


def _is_tap(circuit: Circuit, index: int) -> bool:
    return isinstance(circuit.nodes[index], Delay) and circuit.is_bit(index)


def _grouped(circuit: Circuit, needed: Sequence[int], kinds: Sequence[Any]) -> list[list[int]]:
    """Each round runs the kinds in turn, and a node runs in the first round that it can."""
    turns = dict.fromkeys(range(circuit.given), (-1, 0))
    groups = defaultdict(list)
    for index in (index for index in needed if index >= circuit.given):
        node = circuit.nodes[index]
        rank = next(rank for rank, kind in enumerate(kinds) if isinstance(node, kind))
        last_round, last_rank = max((turns[s] for s in sources_of(node)), default=(0, 0))
        waits = last_rank > rank if isinstance(node, Table) else last_rank >= rank
        turns[index] = max(last_round + waits, 0), rank
        groups[turns[index], _is_tap(circuit, index)].append(index)
    return [groups[turn] for turn in sorted(groups)]
