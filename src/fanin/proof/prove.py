"""The proof of a pipelined design that takes rows, from its inputs to its outputs."""

from collections.abc import Mapping
from functools import reduce
from operator import and_, xor

from fanin._util.arrays import Array
from fanin.circuit import graph
from fanin.proof.cells import Modules, UndecidedError
from fanin.proof.hardware import Hardware
from fanin.proof.logic import FALSE, TRUE, Logic
from fanin.proof.nodes import CONFLICTS, NodeProver
from fanin.proof.ports import Timing, check_ports, input_words, output_signals
from fanin.proof.solver import can_be_on
from fanin.proof.witness import DifferenceError, RowWitnesses
from fanin.targets.cells import YosysModule


def prove(
    circuit: graph.Circuit,
    modules: Mapping[str, YosysModule],
    top: str,
    timing: Timing,
    rows: Array,
) -> None:
    """Return if out_valid, out_data and every sum equal the circuit's, whatever the inputs are.

    Otherwise raise a DifferenceError, or an UndecidedError. `rows` of words only speed this up.
    """
    logic = Logic()
    hardware = Hardware(Modules(modules), top, logic)
    check_ports(circuit, hardware, timing)
    _prove_valid(hardware, logic, timing.latency)
    hardware.start({("in_valid", 0): TRUE} | {("rst", c): FALSE for c in range(timing.latency)})
    inputs, signals = input_words(circuit, hardware), output_signals(circuit, hardware, timing)
    witnesses = RowWitnesses(circuit, logic, inputs, signals, hardware.names, rows)
    NodeProver(circuit, logic, inputs, witnesses).prove_signals()


def _prove_valid(hardware: Hardware, logic: Logic, latency: int) -> None:
    """A row comes out unless there was a reset while it was in flight."""
    valid, reset = (
        [hardware.word(p, c)[0] for c in range(latency + 1)] for p in ("in_valid", "rst")
    )
    due = reduce(lambda so_far, bit: logic.gate(and_, so_far, bit ^ 1), reset[:-1], valid[0])
    wrong = logic.gate(xor, due, hardware.word("out_valid", latency)[0])
    possible, on = can_be_on(logic, [wrong], CONFLICTS)
    if possible is None:
        raise UndecidedError("the solver gave up on out_valid")
    if possible:
        valids, resets = (" ".join(str(int(b >> 1 in on)) for b in bits) for bits in (valid, reset))
        raise DifferenceError(f"out_valid can be wrong after in_valid {valids} and rst {resets}.")
