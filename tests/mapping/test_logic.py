"""The pieces of a netlist, each against arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.data.fields import word_range
from fanin.mapping.argmax import argmax
from fanin.mapping.compare import at_least
from fanin.mapping.counters import weighted_sum
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, Lut, Netlist, group_width
from fanin.targets.families import FAMILIES

families = st.sampled_from(list(FAMILIES.values()))


def value_of(netlist, bits):
    """The answer as an unsigned number, for (rows, input_width) bits."""
    netlist = merge_luts(netlist)
    nets = {0: np.zeros(len(bits), int), 1: np.ones(len(bits), int)}
    nets |= {FIRST_INPUT + i: column.astype(int) for i, column in enumerate(bits.T)}

    def number(word):
        return sum(nets[net] << place for place, net in enumerate(word))

    for cell in netlist.cells:
        if isinstance(cell, Lut):
            assert len(cell.inputs) <= netlist.fan_in
            total = np.array([cell.entries >> a & 1 for a in range(64)])[number(cell.inputs)]
        else:
            width, start = len(cell.outputs), 0
            total, rest = (
                nets[cell.inputs[0]] + number(cell.inputs[1:width]),
                iter(cell.inputs[width:]),
            )
            for group in cell.groups:
                for place, count in enumerate(group):
                    total = total + (sum(nets[next(rest)] for _ in range(count)) << start + place)
                start += group_width(group)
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
    assert np.array_equal(value_of(netlist, bits), (bits @ weights + bias) % 2**12)


@pytest.mark.parametrize(("bits", "most"), [(7, 3), (13, 7), (25, 16), (31, 21), (100, 72)])
def test_counters_cost_well_under_a_lut_a_bit(bits, most):
    netlist = Netlist(6, bits)
    weighted_sum(netlist, [(FIRST_INPUT + i, 1) for i in range(bits)], 0, 8, FAMILIES["xc7"])
    assert netlist.area <= most


@given(st.integers(1, 13), st.booleans(), families, st.data())
def test_comparators_on_every_value(width, signed, family, data):
    low, high = word_range(width, signed)
    constant, values = data.draw(st.integers(low, high)), np.arange(low, high + 1)
    netlist = Netlist(family.fan_in, width)
    netlist.answer = [at_least(netlist, range(FIRST_INPUT, FIRST_INPUT + width), signed, constant)]
    assert np.array_equal(value_of(netlist, bits_of(values, width)), values >= constant)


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
    netlist.answer = argmax(netlist, words)
    assert np.array_equal(value_of(netlist, bits_of(scores, width)), scores.argmax(axis=1))
