import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import circuits, random_words, reference

from fanin import FaninError
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Argmax, AtLeast, Bit, Circuit, Input, OneOf, Sum, Table


@settings(max_examples=150)
@given(circuits(), st.sampled_from([0, 1, 63, 64, 65, 4097]))
def test_evaluator_equals_the_reference(circuit, rows):
    words = random_words(circuit, rows)
    evaluator = Evaluator(circuit)
    sums, answers = reference(circuit, words)
    assert np.array_equal(evaluator.sums(words), sums)
    assert np.array_equal(evaluator.answers(evaluator.sums(words)), answers)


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
        Bit(1, 0),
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
        Argmax((1, 1)),
        Input(3),
    ],
)
def test_malformed_nodes_are_refused(node):
    with pytest.raises(FaninError, match="malformed"):
        Circuit((Input(4), Bit(0, 0), node, Sum((), ())))
