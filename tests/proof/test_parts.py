"""The prover's own pieces, each against brute force."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support import circuits, random_words, reference

from fanin.proof.algebra import simplify
from fanin.proof.logic import ROWS, Logic, Simulation, packed, unpacked
from fanin.proof.reference import Reference
from fanin.proof.solver import can_be_on

ADDRESSES = np.arange(ROWS)


def random_logic(seed, gates=8):
    """A graph on five variables; its simulation on every row; and each literal worked out apart."""
    rng, logic = np.random.default_rng(seed), Logic()
    variables = [logic.variable() for _ in range(5)]
    values = {0: 0 * ADDRESSES} | {v: ADDRESSES >> i & 1 for i, v in enumerate(variables)}
    made = []
    for _ in range(gates):
        values |= {literal ^ 1: 1 - value for literal, value in values.items()}
        pins = rng.choice(list(values), rng.integers(0, 7)).tolist()
        entries = rng.integers(2, size=1 << len(pins))
        value = entries[sum((values[pin] << i for i, pin in enumerate(pins)), 0 * ADDRESSES)]
        made.append((logic.table(packed(entries), pins), value))
        values.setdefault(*made[-1])
    return logic, Simulation(logic, {v >> 1: packed(values[v]) for v in variables}), made


@given(st.integers(0, 2**32))
def test_tables_keep_their_function_in_normal_form(seed):
    _, simulation, made = random_logic(seed)
    assert all(np.array_equal(unpacked(simulation[literal]), value) for literal, value in made)


@given(st.integers(0, 2**32))
def test_the_solver_finds_a_row_if_and_only_if_there_is_one(seed):
    logic, _, made = random_logic(seed)
    literals, values = zip(*made[-3:], strict=True)
    possible, on = can_be_on(logic, literals, 1000)
    assert possible == np.all(values, axis=0).any()
    row = sum(1 << node - 1 for node in on if 1 <= node <= 5)
    assert not possible or all(value[row] for value in values)


@given(st.integers(0, 2**32), st.lists(st.integers(-9, 9), min_size=14, max_size=14))
def test_rewriting_never_changes_the_value(seed, amounts):
    logic, simulation, _ = random_logic(seed)
    weights = dict(zip(range(len(logic)), amounts, strict=False))
    on = [unpacked(simulation[2 * node or 1]).astype(int) for node in range(len(logic))]
    rest = simplify(logic, weights, 4, ())
    after = sum(n * np.prod([on[0], *(on[v] for v in term)], axis=0) for term, n in rest.items())
    assert not np.any((sum(weight * on[node] for node, weight in weights.items()) - after) % 16)


@settings(max_examples=40)
@given(circuits(), st.sampled_from([2, 3]))
def test_the_reference_means_what_the_circuit_means(circuit, players):
    logic, words, given_rows = Logic(), random_words(circuit, ROWS), {}
    meaning = Reference(logic, circuit)
    for index, word in enumerate(circuit.inputs):
        meaning.words[index] = [logic.variable() for _ in range(word.width)]
        for place, bit in enumerate(meaning.words[index]):
            given_rows[bit >> 1] = packed(words[:, index] >> place & 1)
    for index in range(len(circuit.inputs), len(circuit.nodes)):
        meaning.words[index] = meaning.define(index, lambda literal: literal, players)
    simulation, (sums, answers) = Simulation(logic, given_rows), reference(circuit, words)
    nodes = [*circuit.sums, *(output.node for output in circuit.outputs)]
    for node, values in zip(nodes, np.c_[sums, answers].T, strict=True):
        for place, bit in enumerate(meaning.words[node]):
            assert np.array_equal(unpacked(simulation[bit]), values >> place & 1)
