"""The wires of a design's top module that a proof is about."""

from typing import NamedTuple

from fanin.circuit import graph
from fanin.proof.cells import UndecidedError
from fanin.proof.hardware import Hardware
from fanin.proof.reference import Bits
from fanin.proof.witness import DifferenceError, Signal


class Timing(NamedTuple):
    # The clocks from a row to its answer, and to its sums.
    latency: int
    sums_stage: int
    scores: bool


def check_ports(circuit: graph.Circuit, hardware: Hardware, timing: Timing) -> None:
    inputs = {"clk": 1, "rst": 1, "in_valid": 1, "in_data": circuit.input_width}
    inputs |= {"in_first": 1} if circuit.framing else {}
    widths = inputs | {"out_data": circuit.output_width, "out_valid": 1}
    widths |= {f"sum{number}": circuit.sum_width for number in range(len(circuit.sums))}
    widths |= {"out_scores": len(circuit.sums) * circuit.sum_width * timing.scores}
    for name, width in widths.items():
        if (width and not hardware.width(name)) or hardware.is_input(name) != (name in inputs):
            raise UndecidedError(f"it has no {'input' if name in inputs else 'result'} {name}")
        if hardware.width(name) != width:
            raise DifferenceError(f"{name} has {hardware.width(name)} bits, not {width}.")


def input_words(circuit: graph.Circuit, hardware: Hardware) -> list[Bits]:
    bits = iter(hardware.word("in_data", 0))
    return [[next(bits) for _ in range(word.width)] for word in circuit.inputs]


def output_signals(circuit: graph.Circuit, hardware: Hardware, timing: Timing) -> list[Signal]:
    signals = [
        Signal(f"sum{number}", index, hardware.word(f"sum{number}", timing.sums_stage))
        for number, index in enumerate(circuit.sums)
    ]
    fields = {
        "out_data": list(zip((o.node for o in circuit.outputs), circuit.output_widths, strict=True))
    }
    if timing.scores:
        fields["out_scores"] = [(index, circuit.sum_width) for index in circuit.sums]
    for port, own in fields.items():
        word, low = hardware.word(port, timing.latency), 0
        for index, width in own:
            name = f"{port}[{low + width - 1}:{low}]" if len(own) > 1 else port
            signals.append(Signal(name, index, word[low : low + width]))
            low += width
    return signals
