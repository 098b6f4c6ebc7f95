"""The proof of a design that takes a stream, by induction over its clocks.

Whatever its registers hold, one clock moves each as its node does, and gives that step's outputs.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import and_, or_

from fanin._util.arrays import Array
from fanin.circuit import graph
from fanin.proof.cells import Modules, UndecidedError
from fanin.proof.hardware import Hardware
from fanin.proof.independence import check_independence
from fanin.proof.logic import FALSE, TRUE, Literal, Logic
from fanin.proof.nodes import CONFLICTS, NodeProver
from fanin.proof.ports import Timing, check_ports, input_words, output_signals
from fanin.proof.reference import Bits
from fanin.proof.solver import can_be_on
from fanin.proof.stateful import StateBit, Stateful
from fanin.proof.witness import DifferenceError, Witnesses
from fanin.targets.cells import YosysModule


def prove_stream(
    circuit: graph.Circuit,
    modules: Mapping[str, YosysModule],
    top: str,
    timing: Timing,
    frames: Array,
) -> None:
    """As `prove` does for rows. A fault that is not in the ports or the reset is undecided."""
    check_independence(circuit)
    logic, read = Logic(), Modules(modules)
    hardware = Hardware(read, top, logic)
    check_ports(circuit, hardware, timing)
    _prove_reset(hardware, logic, timing.latency)
    logic = Logic()
    _StreamProver(circuit, Stateful(read, top, logic), logic, timing, frames).run()


def _prove_reset(hardware: Hardware, logic: Logic, latency: int) -> None:
    """Nothing that was in flight comes out."""
    hardware.start({("rst", 0): TRUE})
    for clock in range(1, latency + 1):
        if can_be_on(logic, hardware.word("out_valid", clock), CONFLICTS).possible is not False:
            raise DifferenceError(f"out_valid can be high {clock} clocks after rst.")


class _StreamProver(NodeProver):
    def __init__(
        self,
        circuit: graph.Circuit,
        hardware: Stateful,
        logic: Logic,
        timing: Timing,
        frames: Array,
    ) -> None:
        assert circuit.framing
        self._framing = circuit.framing
        # Only with the sample of clock 0 may there be a reset, which then drops it.
        hardware.start({("rst", clock): FALSE for clock in range(1, timing.latency)})
        self._valid, self._first, self._reset = (
            hardware.word(p, 0)[0] for p in ("in_valid", "in_first", "rst")
        )
        inputs, signals = input_words(circuit, hardware), output_signals(circuit, hardware, timing)
        self._answered = hardware.word("out_valid", timing.latency)
        needed = circuit.cone(circuit.ends)
        loops = (
            i
            for i in needed
            if isinstance(circuit.nodes[i], graph.Count | graph.Total | graph.Peak)
        )
        self._registers = {index: hardware.register(f"state{index}") for index in loops}
        named = {id(bit) for word in self._registers.values() for bit in word}
        self._unnamed = [bit for bit in hardware.state() if id(bit) not in named]
        self._readers = _by_nodes_read(logic, self._unnamed)
        self._delayed: dict[tuple[Literal, int | None, int | None], Literal] = {}
        samples = frames.reshape(-1, len(inputs))
        super().__init__(
            circuit,
            logic,
            inputs,
            Witnesses(circuit, logic, inputs, signals, hardware.names, samples),
        )
        # What is said of a dropped sample does not matter.
        self._kept = self._reset ^ 1

    def run(self) -> None:
        self.prove_signals([self._framing.due])
        due = self._reference.words[self._framing.due][0]
        wanted = self._logic.gate(lambda v, r, d: v and d and not r, self._valid, self._reset, due)
        self._prove_equal("out_valid", self._answered, [wanted])

    def _settled(self, index: int) -> Bits:
        node, reference = self._circuit.nodes[index], self._reference
        if isinstance(node, graph.Start):
            return [self._matcher.settle(self._logic.gate(or_, self._first, self._begun() ^ 1))]
        if isinstance(node, graph.Delay):
            word = reference.words[node.source]
            for _ in range(node.steps):
                word = [self._one_step_later(node, bit) for bit in word]
            return word
        if not isinstance(node, graph.Sequential):
            return super()._settled(index)
        bits = self._registers[index]
        held = [bit.before for bit in bits]
        if len(bits) != reference.width(index):
            raise DifferenceError(
                f"state{index} has {len(bits)} bits, not {reference.width(index)}."
            )
        wanted = reference.kept(node, self._valid, held, reference.stepped(index, held))
        if not self._takes(bits, wanted):
            raise UndecidedError(self._witnesses.undecided(f"state{index}"))
        return [bit.after for bit in bits]

    def _begun(self) -> Literal:
        """The bit that rst clears, and that the first sample of a frame sets."""
        sets = self._logic.gate(and_, self._valid, TRUE if self._framing.hop else self._first)
        for bit in self._unnamed:
            wanted = self._logic.gate(
                lambda r, s, b: (s or b) and not r, self._reset, sets, bit.before
            )
            if self._look_alike(bit.taken, wanted) and self._are_equal([bit.taken], [wanted]):
                return bit.before
        raise UndecidedError("no flip-flop was shown to drop the frame on rst")

    def _one_step_later(self, node: graph.Delay, source: Literal) -> Literal:
        """The flip-flop that delays a bit. With none, the bit is unknown, which is safe."""
        if source != FALSE and (key := (source, node.when, node.clear)) not in self._delayed:
            self._delayed[key] = self._logic.variable()
            for bit in self._readers.get(source >> 1, self._unnamed):
                wanted = self._reference.kept(node, self._valid, [bit.before], [source])
                taken = (self._unless_dropped(each) for each in (bit.taken, *wanted))
                if self._look_alike(*taken) and self._takes([bit], wanted):
                    self._delayed[key] = bit.before
                    break
        return self._delayed.get((source, node.when, node.clear), FALSE)

    def _takes(self, bits: Sequence[StateBit], wanted: Bits) -> bool:
        sides = ([bit.taken for bit in bits], wanted)
        return self._are_equal(*(list(map(self._unless_dropped, side)) for side in sides))

    def _unless_dropped(self, literal: Literal) -> Literal:
        return self._logic.gate(and_, literal, self._kept)

    def _look_alike(self, a: Literal, b: Literal) -> bool:
        return self._matcher.simulation[a] == self._matcher.simulation[b]


def _by_nodes_read(logic: Logic, bits: Sequence[StateBit]) -> dict[int, list[StateBit]]:
    """For each node, the state bits that it reaches through no more than a reset and an enable."""
    readers = defaultdict(list)
    for bit in bits:
        near = {
            each for node in logic.inputs[bit.taken >> 1] for each in (node, *logic.inputs[node])
        }
        for node in near - {bit.before >> 1}:
            readers[node].append(bit)
    return dict(readers)
