"""What the trainer is told that a part costs, against the mapped netlist."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import Argmax, AtLeast, Bit, Input, OneOf, Sum, Table
from fanin.mapping.area import area_of_test, votes_area
from fanin.mapping.lower import lower
from fanin.targets.families import FAMILIES

DEVICES = [FAMILIES[name] for name in ("xc7", "ecp5", "ice40")]


def areas_of_test(word, test, flagged, family):
    builder = CircuitBuilder([word, Input(1)])
    circuit = builder.build({"y": builder.add_test(test, 1 if flagged else None)})
    told = area_of_test(test, builder.ranges[0], flagged, family.fan_in)
    return told, lower(circuit, family).area


@settings(max_examples=200)
@given(st.integers(2, 30), st.booleans(), st.booleans(), st.sampled_from(DEVICES), st.data())
def test_bits_and_comparators_cost_what_was_said(width, signed, flagged, family, data):
    word = Input(width, signed)
    constant = data.draw(st.integers(1, 2**width - 1).filter(lambda c: c != 2 ** (width - 1)))
    for test in (Bit(0, width - 1), AtLeast(0, constant - (signed << width - 1))):
        told, mapped = areas_of_test(word, test, flagged, family)
        assert told == mapped


@given(st.integers(2, 8), st.sampled_from(DEVICES), st.data())
def test_sets_cost_no_more_than_was_said(width, family, data):
    test = OneOf(0, tuple(data.draw(st.sets(st.integers(0, 2**width - 1)))))
    told, mapped = areas_of_test(Input(width), test, False, family)
    assert mapped <= told


@pytest.mark.parametrize("family", DEVICES, ids=lambda family: family.name)
@pytest.mark.parametrize(
    ("counts", "biases", "shifts", "slack"),
    [
        ([90], [0], 1, 0),
        ([60], [37], 5, 0.02),
        ([60], [-300], 5, 0.03),
        ([0, 80], [41, 0], 1, 0.01),
        ([30] * 7, [0] * 7, 1, 0),
        ([20] * 10, list(range(10)), 1, 0.03),
        # Two sums are a bit wider than the rest, and the argmax is costed as if all were.
        ([24] * 10, list(range(10)), 1, 0.04),
    ],
)
def test_votes_cost_what_was_said(family, counts, biases, shifts, slack):
    rng, builder = np.random.default_rng(0), CircuitBuilder([Input(60)])
    bits = [builder.add(Bit(0, place)) for place in range(60)]
    weights = [(1 << rng.integers(shifts, size=count)).tolist() for count in counts]

    def table():
        pins = rng.choice(bits, family.fan_in, replace=False).tolist()
        return builder.add(Table(tuple(pins), 0x6996966996696996 % (1 << (1 << len(pins)))))

    sums = [
        builder.add(Sum(tuple(table() for _ in own), tuple(own), bias))
        for own, bias in zip(weights, biases, strict=True)
    ]
    circuit = builder.build({"y": builder.add(Argmax(tuple(sums))) if sums[1:] else sums[0]})
    mapped = lower(circuit, family).area
    assert mapped <= votes_area(weights, biases, family) <= mapped * (1 + slack)
