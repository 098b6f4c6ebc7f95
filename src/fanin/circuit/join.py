"""Several circuits on the same inputs, as one."""

from collections.abc import Mapping

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Argmax, Circuit, Node, rewired


def side_by_side(circuits: Mapping[str, Circuit]) -> Circuit:
    """Each gives the output of its name. Nodes that are the same in several are there once."""
    inputs = next(iter(circuits.values())).inputs
    builder, known, ends = CircuitBuilder(inputs), dict[Node, int](), dict[str, Node | int]()
    for name, circuit in circuits.items():
        places = {index: index for index in range(len(inputs))}
        for index in circuit.cone(circuit.ends):
            if index in places:
                continue
            node = rewired(circuit.nodes[index], places)
            if isinstance(node, Argmax) and index in circuit.ends:
                ends[name] = node
            elif node in known and index not in circuit.sums:
                places[index] = known[node]
            else:
                places[index] = known[node] = builder.add(node)
        ends.setdefault(name, places.get(circuit.ends[0], 0))
    # The pipeline wants every sum before any argmax.
    return builder.build(
        {name: end if isinstance(end, int) else builder.add(end) for name, end in ends.items()}
    )
