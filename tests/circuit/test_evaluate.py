import pickle
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_support import every_kind_of_stream_node
from support import KINDS, circuits, random_words, reference

from fanin import FaninError
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import (
    Argmax,
    AtLeast,
    Bit,
    Circuit,
    Input,
    Lookup,
    Node,
    OneOf,
    Output,
    Sum,
    Table,
    Unless,
)


@settings(max_examples=150)
@given(circuits(), st.sampled_from([0, 1, 63, 64, 65, 4097]))
def test_evaluator_equals_the_reference(circuit, rows):
    words = random_words(circuit, rows)
    evaluator = Evaluator(circuit)
    sums, answers = reference(circuit, words)
    assert np.array_equal(evaluator.sums(words), sums)
    assert np.array_equal(evaluator.answers(evaluator.sums(words)), answers)


def test_random_circuits_hold_every_kind_of_node():
    streams = {type(node) for node in every_kind_of_stream_node().nodes}
    assert {Input, *KINDS, *streams} == set(get_args(Node))


def test_several_outputs_survive_pickling():
    nodes = (
        Input(2),
        Bit(0, 0),
        Sum((1,), (3,), -1),
        Argmax((0, 2)),
        AtLeast(2, 0),
        Table((3, 4), 6),
    )
    circuit = Circuit(nodes, (Output("odd", 5), Output("which", 3), Output("total", 2)))
    assert circuit.output_widths == [2, 1, 3] and not circuit.classifies
    evaluator = pickle.loads(pickle.dumps(Evaluator(circuit)))
    answers = evaluator.answers(evaluator.sums(np.arange(4)[:, None]))
    assert answers.tolist() == [[0, 0, -1], [0, 1, 2], [0, 0, -1], [1, 0, 2]]


@pytest.mark.parametrize("outputs", [[("a", 2)], [("a", -1)], [("a", 0), ("a", 1)], []])
def test_malformed_outputs_are_refused(outputs):
    with pytest.raises(FaninError, match="output"):
        Circuit((Input(4), Bit(0, 0)), tuple(Output(*output) for output in outputs))


@pytest.mark.parametrize("node", [OneOf(1, (2**40,)), Lookup(1, (5,))])
def test_wide_words_are_never_tabulated(node):
    with pytest.raises(FaninError, match="malformed"):
        Circuit((Input(4), Sum((), (), 2**40), node, Sum((), ())))


def test_a_threshold_includes_its_constant():
    circuit = Circuit((Input(8), AtLeast(0, 100), Sum((1,), (1,))))
    words = np.array([[99], [100], [101]], np.uint8)
    assert Evaluator(circuit).sums(words).ravel().tolist() == [0, 1, 1]


def test_a_tie_goes_to_the_lowest_class():
    nodes = Input(1), Bit(0, 0), Sum((), ()), Sum((1,), (1,)), Sum((1,), (1,)), Argmax((2, 3, 4))
    evaluator = Evaluator(Circuit(nodes))
    assert evaluator.answers(evaluator.sums(np.array([[0], [1]]))).tolist() == [0, 1]


def test_words_of_the_wrong_shape_never_reach_a_kernel():
    with pytest.raises(FaninError, match="shape"):
        Evaluator(Circuit((Input(1), Input(1), Sum((), ())))).sums(np.zeros((3, 1), int))


@pytest.mark.parametrize(
    "node",
    [
        Bit(0, 4),
        Bit(1, 1),
        Bit(-1, 0),
        AtLeast(0, 16),
        OneOf(0, (16,)),
        Table((2,), 1),
        Table((0,), 1),
        Table((1,), 4),
        Table((1,) * 7, 0),
        Sum((1,), (0,)),
        Sum((1,), (2**62,)),
        Sum((1, 1), (1,)),
        Argmax((1,)),
        Argmax((1, 2)),
        Sum((0,), (1,)),
        Unless(1, 0, 0),
        Unless(0, 1, 16),
        Lookup(1, (5,)),
        Input(3),
    ],
)
def test_malformed_nodes_are_refused(node):
    with pytest.raises(FaninError, match="malformed"):
        Circuit((Input(4), Bit(0, 0), node, Sum((), ())))
