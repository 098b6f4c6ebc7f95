"""The order in which software runs a circuit, and where it keeps each result.

Nodes of one kind run together, as one kernel call in Python or one loop in C. Results lie in three
stores: the inputs as given, packed bits, and whole words. Tests and tables write bits, and all else
writes words. A result that is needed in another store is copied there once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, TypeAlias, get_args

from fanin.circuit.graph import Bit, Circuit, Node, Sum, Table, Test, sources_of

Store: TypeAlias = Literal["inputs", "bits", "words"]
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
    """Batches that leave the `wanted` nodes among the words. Kinds in `together` count as one."""

    def __init__(
        self, circuit: Circuit, wanted: Sequence[int], together: UnionType | None = None
    ) -> None:
        self.batches: list[NodeBatch] = []
        self._circuit = circuit
        # From node to place.
        self.places: dict[Store, dict[int, int]] = {
            "inputs": {index: index for index in range(len(circuit.inputs))},
            "bits": {-1: OFF},
            "words": {},
        }
        kinds = (together or (), *get_args(Node))
        for indices in _grouped(circuit, max(wanted) + 1, kinds):
            self._add({index: circuit.nodes[index] for index in indices})
        self._copy(wanted, "words")

    def _add(self, nodes: dict[int, Node]) -> None:
        first, sources = next(iter(nodes.values())), list(map(sources_of, nodes.values()))
        read = {source for each in sources for source in each}
        reads: Store = "bits" if isinstance(first, Table | Sum) else "words"
        if isinstance(first, Test) and read <= self.places["inputs"].keys():
            reads = "inputs"
        self._copy(read - nodes.keys(), reads)
        self._append(nodes, reads, sources, "bits" if isinstance(first, Test | Table) else "words")

    def _copy(self, indices: Collection[int], store: Store) -> None:
        absent = sorted(set(indices) - self.places[store].keys())
        if store == "bits":
            self._copy(absent, "words")
            self._append({i: Bit(i, 0) for i in absent}, "words", [[i] for i in absent], store)
            return
        inputs = {i: self._circuit.nodes[i] for i in absent if i in self.places["inputs"]}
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


def _grouped(circuit: Circuit, end: int, kinds: Sequence[Any]) -> list[list[int]]:
    """Each round runs the kinds in turn, and a node runs in the first round that it can."""
    turns = [(-1, 0)] * len(circuit.inputs)
    groups = defaultdict(list)
    for index, node in enumerate(circuit.nodes[len(turns) : end], len(turns)):
        rank = next(rank for rank, kind in enumerate(kinds) if isinstance(node, kind))
        last_round, last_rank = max((turns[s] for s in sources_of(node)), default=(0, 0))
        waits = last_rank > rank if isinstance(node, Table) else last_rank >= rank
        turns.append((max(last_round + waits, 0), rank))
        groups[turns[index]].append(index)
    return [groups[turn] for turn in sorted(groups)]
