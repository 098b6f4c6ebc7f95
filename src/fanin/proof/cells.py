"""The modules that Yosys read, as gates and flip-flops."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fanin.circuit import truth
from fanin.circuit.graph import MOST_TABLE_INPUTS
from fanin.targets.cells import YosysModule

# A net of one module. Yosys numbers them, and writes constants as "0", "1", "x" and "z".
type Bit = Hashable

_MUX = truth.tabulate(lambda select, a, b: b if select else a, 3)
_PARITY, _MAJORITY, _XOR = 0x96, 0xE8, 0b0110
_GATES = {
    "$_NOT_": (0b01, "A"),
    "$_AND_": (0b1000, "AB"),
    "$_OR_": (0b1110, "AB"),
    "$_XOR_": (_XOR, "AB"),
    "$_XNOR_": (0b1001, "AB"),
    "$_MUX_": (_MUX, "SAB"),
}


class UndecidedError(Exception):
    """Neither a proof nor a counterexample was found. The text says why."""


class Gate(NamedTuple):
    entries: int
    pins: Sequence[Bit]
    # The instance that it stands for, if it is a whole one.
    name: str = ""


class DFlipFlop(NamedTuple):
    clock: Bit
    data: Bit


class InnerPort(NamedTuple):
    instance: str
    bit: Bit


class Unreadable(NamedTuple):
    reason: str


type Driver = Gate | DFlipFlop | InnerPort | Unreadable


@dataclass
class Body:
    drivers: dict[Bit, Driver] = field(default_factory=dict)
    # For each instance, what is in it, and the nets of this module on its inputs.
    instances: dict[str, tuple[Body, dict[Bit, Bit]]] = field(default_factory=dict)
    # If it is only a small function, a table for each output bit, on all the input bits.
    tables: dict[Bit, int] | None = None


class Modules:
    """Reads each module once."""

    def __init__(self, modules: Mapping[str, YosysModule]) -> None:
        self.texts = modules
        self._read: dict[str, Body] = {}

    def __getitem__(self, name: str) -> Body:
        if name not in self._read:
            module = self.texts[name]
            contents = self._read[name] = Body()
            inputs = [bit for _, _, bit in _port_bits(module, "input")]
            # Yosys joins the two sides of an assignment, so some inputs would never be tried.
            if len(read_only := {*inputs} - {*"01xz"}) < len(inputs) or any(
                _port_bits(module, "inout")
            ):
                raise UndecidedError(f"{name} drives one of its own inputs")
            for instance, cell in module["cells"].items():
                own = cell["type"] in self.texts
                for bit, driver in self._instance(contents, instance, cell) if own else _cell(cell):
                    if bit in read_only:
                        raise UndecidedError(f"{name} drives one of its own inputs")
                    clash = bit in contents.drivers
                    contents.drivers[bit] = (
                        Unreadable("a net with two drivers") if clash else driver
                    )
            outputs = [bit for _, _, bit in _port_bits(module, "output")]
            contents.tables = _tables(contents, inputs, outputs)
        return self._read[name]

    def _instance(self, outer: Body, name: str, cell: Any) -> Iterator[tuple[Bit, Driver]]:
        module, inner, wired = self.texts[cell["type"]], self[cell["type"]], cell["connections"]

        def outside(direction: str) -> Iterator[tuple[Bit, Bit]]:
            for port, place, bit in _port_bits(module, direction):
                yield bit, wired[port][place] if place < len(wired.get(port, ())) else "z"

        inputs = dict(outside("input"))
        outer.instances[name] = inner, inputs
        for bit, net in outside("output"):
            if isinstance(net, str):
                continue
            if inner.tables is None:
                yield net, InnerPort(name, bit)
            else:
                yield net, Gate(inner.tables[bit], list(inputs.values()), name)


def _port_bits(module: YosysModule, direction: str) -> Iterator[tuple[str, int, Bit]]:
    for name, port in module["ports"].items():
        if port["direction"] == direction:
            yield from ((name, place, bit) for place, bit in enumerate(port["bits"]))


def _tables(contents: Body, inputs: list[Bit], outputs: list[Bit]) -> dict[Bit, int] | None:
    """So a LUT is one gate, however its module spells it."""
    if len(inputs) > MOST_TABLE_INPUTS:
        return None
    known: dict[Bit, int] = {"0": 0, "1": truth.all_on(len(inputs))}
    known |= zip(inputs, truth.variables(len(inputs)), strict=True)
    waiting = dict(contents.drivers)

    def table_of(bit: Bit) -> int:
        if bit not in known:
            # Taking the driver out stops a loop.
            if not isinstance(gate := waiting.pop(bit), Gate):
                raise KeyError(bit)
            known[bit] = truth.compose(gate.entries, list(map(table_of, gate.pins)), len(inputs))
        return known[bit]

    try:
        return {bit: table_of(bit) for bit in outputs}
    except KeyError:
        return None


def _cell(cell: Any) -> Iterator[tuple[Bit, Driver]]:
    """One of Yosys' own cells, as its simlib.v and simcells.v define it."""
    kind, pins, settings = cell["type"], cell["connections"], cell["parameters"]
    if kind in _GATES:
        entries, names = _GATES[kind]
        yield pins["Y"][0], Gate(entries, [pins[name][0] for name in names])
    elif kind == "$_DFF_P_":
        yield pins["Q"][0], DFlipFlop(pins["C"][0], pins["D"][0])
    elif kind == "$mux":
        for y, a, b in zip(pins["Y"], pins["A"], pins["B"], strict=True):
            yield y, Gate(_MUX, [*pins["S"], a, b])
    elif kind == "$shiftx" and not int(settings["B_SIGNED"], 2):
        for place, y in enumerate(pins["Y"]):
            yield from _select(y, pins["A"][place:], pins["B"])
    elif (
        kind == "$shr" and len(pins["B"]) <= MOST_TABLE_INPUTS and len(pins["Y"]) <= len(pins["A"])
    ):
        for place, y in enumerate(pins["Y"]):
            yield from _select(y, [*pins["A"][place:], *"0" * (1 << len(pins["B"]))], pins["B"])
    elif kind == "$alu":
        yield from _ripple(pins, all(int(settings[f"{side}_SIGNED"], 2) for side in "AB"))
    else:
        directions = cell.get("port_directions", {})
        driven = (
            bit for pin, bits in pins.items() if directions.get(pin) != "input" for bit in bits
        )
        yield from ((bit, Unreadable(f"a cell of type {kind}")) for bit in driven)


def _select(y: Bit, choices: Sequence[Bit], address: Sequence[Bit]) -> Iterator[tuple[Bit, Driver]]:
    size = 1 << len(address)
    if not (choices and address):
        yield y, Gate(0b10, choices[:1] or ["x"])
    elif len(choices) >= size <= 1 << MOST_TABLE_INPUTS and set(choices) <= {"0", "1"}:
        yield y, Gate(int("".join(map(str, choices[size - 1 :: -1])), 2), address)
    else:
        yield y, Gate(_MUX, [address[-1], (y, 0), (y, 1)])
        yield from _select((y, 0), choices[: size // 2], address[:-1])
        yield from _select((y, 1), choices[size // 2 :], address[:-1])


def _ripple(pins: Mapping[str, list[Bit]], signed: bool) -> Iterator[tuple[Bit, Driver]]:
    """A + (B ^ BI) + CI."""
    (carry,), width = pins["CI"], len(pins["Y"])
    left, right = ([*pins[s], *(pins[s][-1:] * signed or ["0"]) * width] for s in "AB")
    for y, x, carry_out, a, b in zip(pins["Y"], pins["X"], pins["CO"], left, right, strict=False):
        yield (y, "b"), Gate(_XOR, [*pins["BI"], b])
        yield x, Gate(_XOR, [a, (y, "b")])
        yield y, Gate(_PARITY, [a, (y, "b"), carry])
        yield carry_out, Gate(_MAJORITY, [a, (y, "b"), carry])
        carry = carry_out
