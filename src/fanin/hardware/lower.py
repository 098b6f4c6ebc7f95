"""Circuit to Netlist."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

from fanin.circuit.graph import AtLeast, Bit, Circuit, OneOf, Table, Test
from fanin.data.fields import width_for
from fanin.hardware.argmax import argmax
from fanin.hardware.compare import at_least
from fanin.hardware.counters import weighted_sum
from fanin.hardware.families import Family
from fanin.hardware.merge import merge_luts
from fanin.hardware.netlist import FIRST_INPUT, ZERO, Net, Netlist


def lower(circuit: Circuit, family: Family, input_names: Sequence[str] = ()) -> Netlist:
    """The netlist's area is the design's LUT count. `input_names` only label its nets."""
    netlist = Netlist(family.fan_in, circuit.input_width)
    bits = _lower_bits(netlist, circuit, input_names)
    netlist.part = "counters"
    width = sum_width(circuit)
    for total in circuit.sums:
        terms = zip((bits[source] for source in total.sources), total.weights, strict=True)
        word = weighted_sum(netlist, terms, total.bias, total.width, family)
        netlist.sums.append(word + [word[-1] if total.bias < 0 else ZERO] * (width - len(word)))
    netlist.part = "argmax"
    scores = netlist.sums
    if not circuit.classifies:
        netlist.answer = scores[0]
        return merge_luts(netlist)
    if any(total.bias < 0 for total in circuit.sums):
        scores = [[*word[:-1], netlist.gate(lambda sign: not sign, word[-1])] for word in scores]
    netlist.answer = argmax(netlist, scores)
    return merge_luts(netlist)


def encoder_area(circuit: Circuit, family: Family) -> int:
    """The most that the encoder can cost while the voting tables read no new signal."""
    netlist = Netlist(family.fan_in, circuit.input_width)
    voters = {source for total in circuit.sums for source in total.sources}
    tables = [node for index in voters if isinstance(node := circuit.nodes[index], Table)]
    bits = _lower_bits(netlist, circuit, (), skip=voters)
    netlist.answer = [bits[source] for table in tables for source in table.sources]
    return merge_luts(netlist).area


def sum_width(circuit: Circuit) -> int:
    """The width of every word in `Netlist.sums`. They are signed if any sum can be negative."""
    if not circuit.classifies:
        return circuit.output_width
    lows, highs = zip(*(total.range for total in circuit.sums), strict=True)
    return width_for(min(lows), max(highs))


def lower_test(netlist: Netlist, test: Test, word: Sequence[Net], signed: bool) -> Net:
    match test:
        case Bit():
            return word[test.index]
        case AtLeast():
            return at_least(netlist, word, signed, test.constant)
        case OneOf():
            return netlist.table(word, sum(1 << value for value in set(test.values)))


def _lower_bits(
    netlist: Netlist, circuit: Circuit, names: Sequence[str], skip: Collection[int] = ()
) -> dict[int, Net]:
    """The net of each test and table. Tables that no sum reads count as encoder."""
    edges = accumulate((word.width for word in circuit.inputs), initial=FIRST_INPUT)
    words = [range(low, high) for low, high in pairwise(edges)]
    voters = {s: unit for unit, total in enumerate(circuit.sums) for s in total.sources}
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
