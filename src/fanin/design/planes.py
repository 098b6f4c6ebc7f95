"""What a stream's tables read, in words."""

from collections import Counter, defaultdict

from fanin.circuit import graph
from fanin.circuit.model import Model
from fanin.design.report import PlaneRead
from fanin.mapping.parts import parts_of

_DEEPEST = 10


def planes_read(model: Model) -> list[PlaneRead]:
    """The most read first."""
    nodes, parts, line = model.circuit.nodes, parts_of(model.circuit), _line(model.circuit)
    pins: dict[tuple[int, bool], Counter[int]] = defaultdict(Counter)
    for node in (node for node, part in zip(nodes, parts, strict=True) if part == "tables"):
        for source in graph.sources_of(node):
            if isinstance(tap := nodes[source], graph.Delay):
                pins[tap.source, tap.when is not None and not line][tap.steps] += 1
            else:
                pins[source, False][0] += 1
    planes = [
        PlaneRead(
            test=_text(model, bit, line)[:200], taps=sorted(own.items()), in_blocks=slow, line=line
        )
        for (bit, slow), own in pins.items()
    ]
    return sorted(planes, key=lambda plane: -sum(count for _, count in plane.taps))


def _line(circuit: graph.Circuit) -> int:
    """An image's counts come in pairs, of columns and of rows. The last pair is of those read."""
    periods = [node.period for node in circuit.nodes if isinstance(node, graph.Count)]
    is_image = circuit.framing and len(circuit.framing.shape) > 1
    return periods[-2] if is_image and len(periods) > 1 else 0


def _text(model: Model, index: int, line: int, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return "..."
    node = model.circuit.nodes[index]
    read = [_text(model, source, line, depth + 1) for source in graph.sources_of(node)[:2]]
    match node:
        case graph.Input():
            return model.port.fields[index].name[:40]
        case graph.Count():
            before = sum(isinstance(other, graph.Count) for other in model.circuit.nodes[:index])
            return ("column", "row")[before % 2] if line else "place"
        case graph.Delay(_, steps) if line:
            up, left = divmod(steps + line // 2, line)
            return f"{read[0]}[{-up}, {line // 2 - left}]"
        case graph.Delay(_, steps):
            return f"{read[0]}[{-steps}{'' if node.when is None else ' blocks'}]"
        case graph.AtLeast(_, constant):
            return f"({read[0]} >= {constant})" if depth else f"{read[0]} >= {constant}"
        case graph.Dot(_, (1, weight)):
            return f"({read[0]} {'+' if weight > 0 else '-'} {read[1]})"
        case graph.Rescale(_, shift):
            return f"{read[0]}/{1 << shift}"
        case graph.Bit(_, place):
            return f"bit {place} of {read[0]}"
        case graph.Table((_, _), 0b0110):
            return f"({read[0]} xor {read[1]})"
    name = {graph.Magnitude: "abs", graph.Total: "sum"}.get(type(node), type(node).__name__.lower())
    return f"{name}({read[0] if read else ''})"
