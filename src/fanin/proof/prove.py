"""The proof of a pipelined design, from its inputs to its outputs.

The Circuit's nodes are taken in order. Each is defined on the hardware that its sources were
shown to equal, and is then itself shown to equal some of the hardware: by algebra if it is a sum,
and otherwise by a SAT solver. In the end the outputs of both are compared.
"""

from collections.abc import Collection, Mapping
from functools import reduce
from itertools import groupby
from operator import and_, or_, xor
from typing import NamedTuple

from fanin._util.arrays import Array
from fanin.circuit import graph
from fanin.proof.algebra import simplify
from fanin.proof.cells import UndecidedError
from fanin.proof.hardware import Hardware
from fanin.proof.logic import FALSE, TRUE, Literal, Logic
from fanin.proof.matching import Matcher
from fanin.proof.reference import Bits, Reference, Weights, adds_up, resized, weights_of
from fanin.proof.solver import can_be_on
from fanin.proof.witness import DifferenceError, Signal, Witnesses
from fanin.targets.cells import YosysModule

_CONFLICTS = 20_000
# A sum that algebra cannot settle is left to the solver if it has no more terms than this.
_FEW_TERMS = 100


class Timing(NamedTuple):
    # The clocks from a row to its answer, and to its sums.
    latency: int
    sums_stage: int
    scores: bool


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
    hardware = Hardware(modules, top, logic)
    inputs = {"clk": 1, "rst": 1, "in_valid": 1, "in_data": circuit.input_width}
    widths = inputs | {"out_data": circuit.output_width, "out_valid": 1}
    widths |= {f"sum{number}": circuit.sum_width for number in range(len(circuit.sums))}
    widths |= {"out_scores": len(circuit.sums) * circuit.sum_width * timing.scores}
    for name, width in widths.items():
        if (width and not hardware.width(name)) or hardware.is_input(name) != (name in inputs):
            raise UndecidedError(f"{top} has no {'input' if name in inputs else 'result'} {name}")
        if hardware.width(name) != width:
            raise DifferenceError(f"{name} has {hardware.width(name)} bits, not {width}.")
    _prove_valid(hardware, logic, timing.latency)
    _Prover(circuit, hardware, logic, timing, rows).run()


def _prove_valid(hardware: Hardware, logic: Logic, latency: int) -> None:
    """A row comes out unless there was a reset while it was in flight."""
    valid, reset = (
        [hardware.word(p, c)[0] for c in range(latency + 1)] for p in ("in_valid", "rst")
    )
    due = reduce(lambda so_far, bit: logic.gate(and_, so_far, bit ^ 1), reset[:-1], valid[0])
    wrong = logic.gate(xor, due, hardware.word("out_valid", latency)[0])
    possible, on = can_be_on(logic, [wrong], _CONFLICTS)
    if possible is None:
        raise UndecidedError("the solver gave up on out_valid")
    if possible:
        valids, resets = (" ".join(str(int(b >> 1 in on)) for b in bits) for bits in (valid, reset))
        raise DifferenceError(f"out_valid can be wrong after in_valid {valids} and rst {resets}.")


class _Prover:
    def __init__(
        self, circuit: graph.Circuit, hardware: Hardware, logic: Logic, timing: Timing, rows: Array
    ) -> None:
        self._circuit, self._logic, self._reference = circuit, logic, Reference(logic, circuit)
        hardware.start({("in_valid", 0): TRUE} | {("rst", c): FALSE for c in range(timing.latency)})
        bits = iter(hardware.word("in_data", 0))
        inputs = [[next(bits) for _ in range(word.width)] for word in circuit.inputs]
        self._reference.words |= enumerate(inputs)
        self._signals = _signals(circuit, hardware, timing)
        self._witnesses = Witnesses(circuit, logic, inputs, self._signals, hardware.names, rows)
        self._matcher = Matcher(logic, self._witnesses.simulation, inputs)

    def run(self) -> None:
        nodes, depths = self._circuit.nodes, _depths(self._circuit)
        order = sorted(range(len(self._circuit.inputs), len(nodes)), key=depths.__getitem__)
        needed = _needed(self._circuit)
        for depth, layer in groupby(filter(needed.__contains__, order), depths.__getitem__):
            indexes = list(layer)
            if sums := {i: n for i in indexes if adds_up(n := nodes[i])}:
                # Plain rows show most faults. By now it is known which tables are to blame.
                if depth == 1:
                    self._witnesses.try_simulated()
                self._prove_sums({i: self._reference.weights(node) for i, node in sums.items()})
            for index in indexes:
                if index not in sums:
                    self._reference.words[index] = self._settled(index)
        for name, index, word in self._signals:
            wanted = resized(self._reference.words[index], self._circuit.ranges[index], len(word))
            differences = [self._logic.gate(xor, *pair) for pair in zip(word, wanted, strict=True)]
            if not all(self._is_never(bit) for bit in differences if bit != FALSE):
                raise UndecidedError(
                    f"{name} was not shown to be right, nor a row found on which it is wrong"
                )

    def _settled(self, index: int) -> Bits:
        players = 2
        if isinstance(self._circuit.nodes[index], graph.Argmax):
            players = max((2, 3), key=lambda players: self._likeness(index, players))
        settle = self._matcher.settle
        word = list(map(settle, self._reference.define(index, settle, players)))
        self._witnesses.suspects += [b >> 1 for b in word if not self._matcher.is_hardware(b >> 1)]
        return word

    def _likeness(self, index: int, players: int) -> float:
        """The share of a bracket's partial results that the hardware seems to have."""
        found = []

        def note(literal: Literal) -> Literal:
            found.append(next(self._matcher.look_alikes(literal), None) is not None)
            return literal

        self._reference.define(index, note, players)
        return sum(found) / len(found)

    def _prove_sums(self, sums: Mapping[int, Weights]) -> None:
        """Those of one layer."""
        reference, proved = self._reference, []
        self._matcher.exercise(list(sums.values()))
        named = {index: word for _, index, word in reversed(self._signals)}
        for index, weights in sums.items():
            width = reference.width(index)
            word = list(
                named[index][:width] if index in named else self._matcher.guess_sum(weights, width)
            )
            least = weights[0] + sum(min(weight, 0) for node, weight in weights.items() if node)
            most = weights[0] + sum(max(weight, 0) for node, weight in weights.items() if node)
            # Above the most that the terms can reach, zeros need no proof.
            while least >= 0 and word[-1:] == [FALSE] and most < 1 << len(word) - 1:
                word.pop()
            complete = len(word) == width or (least >= 0 and most < 1 << len(word))
            is_proved = self._is_sum(word, weights)
            if is_proved and complete:
                reference.words[index] = word + [FALSE] * (width - len(word))
                proved.append((reference.words[index], reference.in_range(index)))
            elif is_proved or len(weights) <= _FEW_TERMS:
                kept = word if is_proved else []
                reference.words[index] = kept + reference.add_up(weights, width)[len(kept) :]
            else:
                raise UndecidedError(
                    "a sum was not shown to be right, nor a row found on which it is wrong"
                )
        self._matcher.add_sums(proved)

    def _is_sum(self, word: Bits, weights: Weights) -> bool:
        """Whether the word holds the low bits of the sum."""
        logic, width = self._logic, len(word)
        difference = weights_of([(bit, 1 << place) for place, bit in enumerate(word)])
        difference.subtract(weights)
        if (rest := simplify(logic, difference, width, self._matcher.sums)) == {}:
            return True
        if rest is not None:
            terms = [
                (reduce(lambda a, node: logic.gate(and_, a, 2 * node), sorted(nodes), TRUE), amount)
                for nodes, amount in rest.items()
            ]
            if self._is_never(
                self._reference.any_of(self._reference.add_up(weights_of(terms), width))
            ):
                return True
        wanted, simulation = self._matcher.rows_of_sum(weights, width), self._matcher.simulation
        wrong = reduce(
            or_, (simulation[bit] ^ rows for bit, rows in zip(word, wanted, strict=True)), 0
        )
        self._witnesses.try_entries(simulation, wrong, logic.cone((b >> 1 for b in word), weights))
        return False

    def _is_never(self, literal: Literal) -> bool:
        """If a row turns it on and shows a fault, this raises."""
        if self._matcher.never_on(literal, _CONFLICTS):
            return True
        possible, on = can_be_on(self._logic, [literal], _CONFLICTS)
        if possible:
            self._witnesses.try_one(on)
        return possible is False


def _signals(circuit: graph.Circuit, hardware: Hardware, timing: Timing) -> list[Signal]:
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


def _depths(circuit: graph.Circuit) -> list[int]:
    """The most sums on any path to each node, itself included."""
    depths: list[int] = []
    for node in circuit.nodes:
        before = max((depths[source] for source in graph.sources_of(node)), default=0)
        depths.append(before + adds_up(node))
    return depths


def _needed(circuit: graph.Circuit) -> Collection[int]:
    needed = {output.node for output in circuit.outputs}
    for index in reversed(range(len(circuit.nodes))):
        if index in needed:
            needed.update(graph.sources_of(circuit.nodes[index]))
    return needed
