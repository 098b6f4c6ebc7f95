"""The pieces of a netlist, each against arithmetic."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.data.fields import word_range
from fanin.mapping.adders import chain_layout
from fanin.mapping.argmax import argmax
from fanin.mapping.compare import at_least
from fanin.mapping.counters import weighted_sum
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, Lut, Netlist, levels_of
from fanin.mapping.pairs import pair_luts
from fanin.mapping.pipeline import Registers, place_registers
from fanin.targets.families import FAMILIES, ICE40, XC7

families = st.sampled_from(list(FAMILIES.values()))


def value_of(netlist, bits, family):
    """The answer as an unsigned number, for (rows, input_width) bits."""
    netlist = pair_luts(merge_luts(netlist), family.pair_pins)
    nets = {0: np.zeros(len(bits), int), 1: np.ones(len(bits), int)}
    nets |= {FIRST_INPUT + i: column.astype(int) for i, column in enumerate(bits.T)}

    def number(word):
        return sum(nets[net] << place for place, net in enumerate(word))

    for cell in netlist.cells:
        if isinstance(cell, Lut):
            assert len(cell.inputs) <= (netlist.fan_in, family.pair_pins)[len(cell.outputs) - 1]
            entries, size = (
                np.array([cell.entries >> a & 1 for a in range(128)]),
                1 << len(cell.inputs),
            )
            total = entries[number(cell.inputs)] + 2 * entries[size + number(cell.inputs)]
        else:
            columns = [0, *chain_layout(cell.groups, len(cell.outputs))[0]]
            total = sum(
                nets[net] << column for net, column in zip(cell.inputs, columns, strict=True)
            )
        nets |= {net: total >> place & 1 for place, net in enumerate(cell.outputs)}
    return number(netlist.answer)


def bits_of(values, width):
    return (values[..., None] >> np.arange(width) & 1).reshape(len(values), -1)


@settings(max_examples=150)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=4), st.integers(-300, 300), families)
def test_counters_add_up_even_with_every_bit_on(heights, bias, family):
    weights = np.repeat(1 << np.arange(len(heights)), heights)
    netlist = Netlist(family.fan_in, len(weights))
    terms = [(FIRST_INPUT + i, int(weight)) for i, weight in enumerate(weights)]
    netlist.answer = weighted_sum(netlist, terms, bias, 12, family)
    bits = np.random.default_rng(0).random((200, len(weights))) < np.linspace(0, 1, 200)[:, None]
    assert np.array_equal(value_of(netlist, bits, family), (bits @ weights + bias) % 2**12)


@pytest.mark.parametrize(
    ("family", "bits", "most"),
    [("xc7", 7, 2), ("xc7", 31, 14), ("xc7", 100, 50), ("xc7", 200, 101), ("gowin", 63, 101)],
)
def test_what_counters_cost(family, bits, most):
    family = FAMILIES[family]
    netlist = Netlist(family.fan_in, bits)
    weighted_sum(netlist, [(FIRST_INPUT + i, 1) for i in range(bits)], 0, 8, family)
    assert pair_luts(netlist, family.pair_pins).area <= most


def test_identical_tables_are_one_weighted_vote():
    netlist = Netlist(6, 1)
    assert weighted_sum(netlist, [(FIRST_INPUT, 1)] * 12, 0, 4, XC7) == [0, 0, *[FIRST_INPUT] * 2]
    assert netlist.area == 0


def random_logic(seed, fan_in, cells=60):
    rng, netlist = np.random.default_rng(seed), Netlist(fan_in, 8)
    nets = list(range(FIRST_INPUT, FIRST_INPUT + 8))
    for _ in range(cells):
        pins = rng.choice(nets[-20:], rng.integers(2, fan_in + 1)).tolist()
        nets.append(netlist.table(pins, int.from_bytes(rng.bytes(8)) % (1 << (1 << len(pins)))))
    netlist.answer = nets[-12:]
    netlist.sums = [netlist.answer]
    return netlist


@given(st.integers(0, 2**32))
def test_pairing_keeps_the_function_and_the_depth(seed):
    netlist, bits = random_logic(seed, 6), bits_of(np.arange(256), 8)
    assert np.array_equal(value_of(netlist, bits, XC7), value_of(netlist, bits, FAMILIES["lut6"]))
    paired = pair_luts(netlist, 5)
    assert paired.area < netlist.area
    assert max(levels_of(paired).values()) <= max(levels_of(netlist).values())


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 5))
def test_the_leanest_registers_keep_to_the_levels_and_beat_the_earliest(seed, levels):
    netlist = merge_luts(random_logic(seed, 4))
    lean = place_registers(netlist, ICE40, Registers(levels))
    earliest = replace(place_registers(netlist, FAMILIES["lut4"], Registers(levels)), family=ICE40)
    assert lean.area <= earliest.area
    depth = defaultdict(int)
    for cell in lean.netlist.cells:
        if isinstance(cell, Lut):
            depth[cell.outputs[0]] = 1 + max(depth[net] for net in cell.inputs)
    assert max(depth.values(), default=0) <= levels


@given(st.integers(1, 13), st.booleans(), families, st.data())
def test_comparators_on_every_value(width, signed, family, data):
    low, high = word_range(width, signed)
    constant, values = data.draw(st.integers(low, high)), np.arange(low, high + 1)
    netlist = Netlist(family.fan_in, width)
    netlist.answer = [at_least(netlist, range(FIRST_INPUT, FIRST_INPUT + width), signed, constant)]
    assert np.array_equal(value_of(netlist, bits_of(values, width), family), values >= constant)


@pytest.mark.parametrize(("constant", "area"), [(128, 0), (64, 1), (4, 1), (3, 2)])
def test_round_constants_are_cheap(constant, area):
    netlist = Netlist(6, 8)
    at_least(netlist, range(FIRST_INPUT, FIRST_INPUT + 8), False, constant)
    assert netlist.area == area


@settings(max_examples=40)
@given(st.integers(2, 28), st.integers(1, 8), families)
def test_argmax_prefers_the_lowest_class(classes, width, family):
    scores = np.random.default_rng(0).integers(0, 1 << width, (500, classes))
    netlist = Netlist(family.fan_in, classes * width)
    words = np.arange(FIRST_INPUT, FIRST_INPUT + classes * width).reshape(classes, width).tolist()
    netlist.answer = argmax(netlist, words, family)
    assert np.array_equal(value_of(netlist, bits_of(scores, width), family), scores.argmax(axis=1))
