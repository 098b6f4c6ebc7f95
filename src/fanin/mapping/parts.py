"""Which part of the design each node of a circuit goes into."""

from collections.abc import Collection

from fanin.circuit import graph
from fanin.circuit.graph import Circuit


def parts_of(circuit: Circuit) -> list[str]:
    parts, last_sum = (
        _of_stream(circuit) if circuit.framing else _of_rows(circuit),
        max(circuit.sums),
    )
    # The pipeline holds the argmax back until every sum is complete, so no sum may read it.
    return [p if index <= last_sum or p == "control" else "argmax" for index, p in enumerate(parts)]


def _of_rows(circuit: Circuit) -> list[str]:
    voters, parts = _read_by(circuit, circuit.sums, graph.Sum, graph.Table), []
    for index, node in enumerate(circuit.nodes):
        tabular = index in voters or isinstance(node, graph.Rescale | graph.Lookup)
        adds = isinstance(node, graph.Sum | graph.Dot | graph.Argmax)
        parts.append("counters" if adds else "tables" if tabular else "encoder")
    return parts


def _of_stream(circuit: Circuit) -> list[str]:
    votes = _read_by(circuit, range(len(circuit.nodes)), graph.Total, graph.Sum)
    voters = _read_by(circuit, votes, graph.Sum, graph.Table)
    taps = _read_by(circuit, voters, graph.Table, graph.Delay)
    own = (
        dict.fromkeys(taps, "taps")
        | dict.fromkeys(voters, "tables")
        | dict.fromkeys(votes, "counters")
    )
    parts = ["encoder"] * len(circuit.inputs)
    for index, node in enumerate(circuit.nodes[len(parts) :], len(parts)):
        before = {parts[source] for source in graph.sources_of(node)}
        usual = "accumulators" if before & {"counters", "accumulators"} else "encoder"
        parts.append(own.get(index, "control" if before <= {"control"} else usual))
    return parts


def _read_by(circuit: Circuit, among: Collection[int], reader: type, kind: type) -> set[int]:
    """The nodes of a `kind` that those of the `reader`'s kind read."""
    readers = (circuit.nodes[index] for index in among)
    read = (
        source for node in readers if isinstance(node, reader) for source in graph.sources_of(node)
    )
    return {source for source in read if isinstance(circuit.nodes[source], kind)}
