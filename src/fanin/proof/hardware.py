"""A design's signals on given clocks, as logic of its inputs on earlier ones."""

from collections.abc import Collection, Generator, Hashable, Mapping

from fanin.circuit import truth
from fanin.proof.cells import (
    Bit,
    Body,
    DFlipFlop,
    Gate,
    InnerPort,
    Modules,
    UndecidedError,
    Unreadable,
)
from fanin.proof.logic import FALSE, TRUE, Literal, Logic

# The instances that lead to a module, one of its nets, and a clock.
type Point = tuple[tuple[str, ...], Bit, int]


class Hardware:
    """Flip-flops may hold anything on clock 0, so what is true from there is true at any time.

    Each x, and each net that nothing drives, may be anything too.
    """

    def __init__(self, modules: Modules, top: str, logic: Logic) -> None:
        self._logic, self._top = logic, modules.texts[top]
        self._scopes: dict[tuple[str, ...], Body] = {(): modules[top]}
        self._known: dict[Point, Literal] = {}
        self._clock = logic.variable()
        # The instance that drives each node, where that is known.
        self.names: dict[int, str] = {}

    def width(self, name: str) -> int:
        return len(self._top["netnames"].get(name, {"bits": ()})["bits"])

    def is_input(self, name: str) -> bool:
        return bool(self._top["ports"].get(name, {}).get("direction") == "input")

    def wires(self) -> Collection[str]:
        return list(self._top["netnames"])

    def start(self, held: Mapping[tuple[str, int], Literal] = {}) -> None:
        """Forget all inputs. One-bit ports are `held` at a value on some clocks."""
        self._known = {
            ((), bit, clock): value
            for (port, clock), value in held.items()
            for bit in self._top["ports"][port]["bits"]
        }

    def word(self, name: str, clock: int) -> list[Literal]:
        """A port or a wire of the top module."""
        return [self.value(((), bit, clock)) for bit in self._top["netnames"][name]["bits"]]

    def value(self, wanted: Point) -> Literal:
        """Paths are longer than Python's recursion allows, so `_work_out` asks by yielding."""
        open_points = {wanted: self._work_out(wanted)} if wanted not in self._known else {}
        answer = None
        while open_points:
            point = next(reversed(open_points))
            try:
                needed = open_points[point].send(answer)
            except StopIteration as done:
                answer = self._known[point] = done.value
                del open_points[point]
                continue
            if needed in open_points:
                raise UndecidedError("the logic has a loop")
            if (answer := self._known.get(needed)) is None:
                open_points[needed] = self._work_out(needed)
        return self._known[wanted]

    def _held(self, point: Point, data: Bit) -> Literal | None:
        """A variable for a flip-flop, unless it is to be traced back to the clock before."""
        return None if point[2] else self._logic.variable()

    def _work_out(self, point: Point) -> Generator[Point, Literal | None, Literal | None]:
        path, bit, clock = point
        if bit in ("0", "1"):
            return TRUE if bit == "1" else FALSE
        match self._scopes[path].drivers.get(bit):
            case Gate(entries, pins, name):
                values: list[Literal] = []
                for pin, net in enumerate(pins):
                    # A constant enable must not drag in a flip-flop's whole past.
                    idle = _is_idle(entries, values, len(pins))
                    values.append(FALSE if idle else (yield path, _own(net, bit, pin), clock) or 0)
                literal = self._logic.table(entries, values)
                if name:
                    self.names.setdefault(literal >> 1, ".".join([*path, name]))
                return literal
            case DFlipFlop(edge, data):
                if (yield path, edge, clock) != self._clock:
                    raise UndecidedError("a flip-flop is not on the rising edge of clk")
                if (held := self._held(point, _own(data, bit, 0))) is not None:
                    return held
                return (yield path, _own(data, bit, 0), clock - 1)
            case InnerPort(instance, inner):
                self._scopes[*path, instance] = self._scopes[path].instances[instance][0]
                return (yield (*path, instance), _own(inner, bit, 0), clock)
            case Unreadable(reason):
                raise UndecidedError(f"it has {reason}")
            case None if path and bit in (inputs := self._scopes[path[:-1]].instances[path[-1]][1]):
                return (yield path[:-1], _own(inputs[bit], point, 0), clock)
        is_clock = not path and bit in self._top["ports"]["clk"]["bits"]
        return self._clock if is_clock else self._logic.variable()


def _own(net: Bit, reader: Hashable, pin: int) -> Bit:
    """Two x are not known to be equal."""
    return (net, reader, pin) if net in ("x", "z") else net


def _is_idle(entries: int, earlier: list[Literal], pins: int) -> bool:
    """Whether the constants among the `earlier` pins leave the next pin without effect."""
    if min(earlier, default=TRUE + 1) <= TRUE:
        own = list(truth.variables(pins))
        for pin, value in enumerate(earlier):
            own[pin] = own[pin] if value > TRUE else value * truth.all_on(pins)
        entries = truth.compose(entries, own, pins)
    return not truth.depends_on(entries, len(earlier), pins)
