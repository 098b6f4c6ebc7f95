"""Tying a circuit's nodes to the hardware, one at a time.

Each is defined on the hardware that its sources were shown to equal, and is then itself shown to
equal some of the hardware: by algebra if it is a sum, and otherwise by a SAT solver.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import and_, or_, xor

from fanin.circuit import graph
from fanin.proof.algebra import simplify
from fanin.proof.cells import UndecidedError
from fanin.proof.logic import FALSE, TRUE, Literal, Logic
from fanin.proof.matching import Matcher
from fanin.proof.reference import Bits, Reference, Weights, adds_up, resized, weights_of
from fanin.proof.solver import can_be_on
from fanin.proof.witness import Witnesses

CONFLICTS = 20_000
# A sum that algebra cannot settle is left to the solver if it has no more terms than this.
_FEW_TERMS = 100


class NodeProver:
    def __init__(
        self, circuit: graph.Circuit, logic: Logic, inputs: Sequence[Bits], witnesses: Witnesses
    ) -> None:
        self._circuit, self._logic, self._reference = circuit, logic, Reference(logic, circuit)
        self._reference.words |= enumerate(inputs)
        self._signals, self._witnesses = witnesses.signals, witnesses
        self._matcher = Matcher(logic, witnesses.simulation, inputs)

    def prove_signals(self, also: Iterable[int] = ()) -> None:
        """Return if every signal equals its node. The nodes `also` get their words too."""
        nodes, depths = self._circuit.nodes, _depths(self._circuit)
        needed = self._circuit.cone([*also, *(signal.node for signal in self._signals)])
        order = sorted(
            (i for i in needed if i >= len(self._circuit.inputs)), key=depths.__getitem__
        )
        for depth, layer in groupby(order, depths.__getitem__):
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
            self._prove_equal(name, word, wanted)

    def _prove_equal(self, name: str, word: Bits, wanted: Bits) -> None:
        if not self._are_equal(word, wanted):
            raise UndecidedError(self._witnesses.undecided(name))

    def _are_equal(self, word: Bits, wanted: Bits) -> bool:
        differences = [self._logic.gate(xor, *pair) for pair in zip(word, wanted, strict=True)]
        return all(self._is_never(bit) for bit in differences if bit != FALSE)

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
            is_proved = self._is_sum(word, weights)
            # The top bits of a guess may be ones that nothing reads, and that were never built.
            for _ in range(0 if index in named or len(weights) > _FEW_TERMS else 2):
                if not is_proved:
                    is_proved = self._is_sum(word := word[:-1], weights)
            complete = len(word) == width or (least >= 0 and most < 1 << len(word))
            if is_proved and complete:
                reference.words[index] = word + [FALSE] * (width - len(word))
                proved.append((reference.words[index], reference.in_range(index)))
            elif is_proved or len(weights) <= _FEW_TERMS:
                kept = word if is_proved else []
                reference.words[index] = kept + reference.add_up(weights, width)[len(kept) :]
            else:
                raise UndecidedError(self._witnesses.undecided("a sum"))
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
        if self._matcher.never_on(literal, CONFLICTS):
            return True
        possible, on = can_be_on(self._logic, [literal], CONFLICTS)
        if possible:
            self._witnesses.try_one(on)
        return possible is False


def _depths(circuit: graph.Circuit) -> list[int]:
    """The most sums on any path to each node, itself included."""
    depths: list[int] = []
    for node in circuit.nodes:
        before = max((depths[source] for source in graph.sources_of(node)), default=0)
        depths.append(before + adds_up(node))
    return depths
