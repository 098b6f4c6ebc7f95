"""Circuit to Netlist."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from fanin.circuit.graph import AtLeast, Bit, Circuit, OneOf, Sum, Table, Test, Word
from fanin.mapping.argmax import argmax
from fanin.mapping.compare import at_least
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, Net, Netlist
from fanin.mapping.words import extended, lower_word
from fanin.targets.families import Family


def lower(circuit: Circuit, family: Family, input_names: Sequence[str] = ()) -> Netlist:
    """The netlist's area is the design's LUT count. `input_names` only label its nets."""
    netlist = Netlist(family.fan_in, circuit.input_width)
    bits = _lower_bits(netlist, circuit, input_names)
    words = dict(enumerate(_input_words(circuit))) | {i: [net] for i, net in bits.items()}
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Sum | Word):
            words[index] = lower_word(netlist, circuit, index, words, family)
    for index in circuit.sums:
        netlist.sums.append(extended(words[index], circuit.ranges[index], circuit.sum_width))
    netlist.part = "argmax"
    scores = netlist.sums
    if not circuit.classifies:
        netlist.answer = scores[0]
        return merge_luts(netlist)
    if circuit.sum_range[0] < 0:
        scores = [[*word[:-1], netlist.gate(lambda sign: not sign, word[-1])] for word in scores]
    netlist.answer = argmax(netlist, scores)
    return merge_luts(netlist)


def encoder_area(circuit: Circuit, family: Family) -> int:
    """The most that the encoder can cost while the voting tables read no new signal."""
    netlist = Netlist(family.fan_in, circuit.input_width)
    voters = _voters(circuit)
    tables = [node for index in voters if isinstance(node := circuit.nodes[index], Table)]
    bits = _lower_bits(netlist, circuit, (), skip=voters)
    netlist.answer = [bits[source] for table in tables for source in table.sources]
    return merge_luts(netlist).area


def lower_test(netlist: Netlist, test: Test, word: Sequence[Net], signed: bool) -> Net:
    match test:
        case Bit():
            return word[test.index]
        case AtLeast():
            return at_least(netlist, word, signed, test.constant)
        case OneOf():
            return netlist.table(word, sum(1 << value for value in set(test.values)))


def _input_words(circuit: Circuit) -> list[Sequence[Net]]:
    edges = accumulate((word.width for word in circuit.inputs), initial=FIRST_INPUT)
    return [range(low, high) for low, high in pairwise(edges)]


def _voters(circuit: Circuit) -> dict[int, int]:
    """Each bit that a Sum reads, and that sum's number."""
    totals = enumerate(circuit.nodes[index] for index in circuit.sums)
    return {s: unit for unit, total in totals if isinstance(total, Sum) for s in total.sources}


def _lower_bits(
    netlist: Netlist, circuit: Circuit, names: Sequence[str], skip: Collection[int] = ()
) -> dict[int, Net]:
    """The net of each test and table. Tables that no sum reads count as encoder."""
    words, voters = _input_words(circuit), _voters(circuit)
    bits: dict[int, Net] = {}
    for index, node in enumerate(circuit.nodes):
        netlist.part = "tables" if isinstance(node, Table) and index in voters else "encoder"
        if isinstance(node, Table) and index not in skip:
            bits[index] = netlist.table([bits[source] for source in node.sources], node.entries)
            if index in voters:
                netlist.notes.setdefault(bits[index], f"adds to sum {voters[index]}")
        elif isinstance(node, Test):
            signed = circuit.inputs[node.source].signed
            bits[index] = lower_test(netlist, node, words[node.source], signed)
            if names and not isinstance(node, Bit):
                netlist.notes.setdefault(bits[index], _describe(node, names[node.source]))
    return bits


def _describe(test: AtLeast | OneOf, name: str) -> str:
    if isinstance(test, AtLeast):
        return f"word of {name} >= {test.constant}"
    return f"word of {name} in {list(test.values)}"[:200]
