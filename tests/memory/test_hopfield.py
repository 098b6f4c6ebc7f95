import numpy as np
import pytest

import fanin
from fanin import FaninError, Hopfield
from fanin.memory.hopfield_rules import RULES

RNG = np.random.default_rng(0)
WORDS = RNG.choice([-1, 1], (4, 48))
PROBES = np.repeat(WORDS, 10, axis=0) * np.where(RNG.random((40, 48)) < 0.06, -1, 1)
NOISE = RNG.choice([-1, 1], (30, 48))


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_recalls_and_survives_its_file(rule, tmp_path):
    network = Hopfield(48, rule).store(WORDS[:1]).store(WORDS[1:])
    network.save(tmp_path / "h.npz")
    found = fanin.load(tmp_path / "h.npz").recall(PROBES)
    assert not network.weights.diagonal().any() and (found.status == "settled").all()
    assert np.array_equal(network.recall(WORDS).words, WORDS)
    assert (found.words == np.repeat(WORDS, 10, axis=0)).all(axis=1).mean() > 0.85
    assert np.array_equal(found.distance, (found.words != PROBES).sum(axis=1))


@pytest.mark.parametrize("rule", RULES)
def test_recall_equals_plain_asynchronous_updates(rule):
    network, states = Hopfield(48, rule).store(WORDS), NOISE.copy()
    for neuron in [*range(48)] * 3:
        field = (states @ network.weights[neuron] + network.bias[neuron]).round(9)
        states[:, neuron] = np.where(field == 0, states[:, neuron], np.sign(field))
    assert np.array_equal(network.recall(NOISE, max_sweeps=3).words, states)
    if "simplex" not in rule:
        assert (network.energy(states) < network.energy(NOISE)).all()


def test_hardware_rules_have_few_values():
    values = {rule: set(Hopfield(48, rule).store(WORDS).weights.ravel()) for rule in RULES}
    assert values["simplex"] == values["truncated-projection"] == {-1, 0, 1}
    assert values["unipolar-simplex"] == {0, 1}


def test_a_cycle_is_reported():
    network = Hopfield(2, "simplex")
    network._adopt(np.array([[0.0, 1], [-1, 0]]), np.zeros(2))
    assert network.recall([1, 1]).status.tolist() == ["gave_up"]


def test_bits_come_back_as_bits_and_known_ones_are_held():
    bits, known = (WORDS > 0).astype(np.uint8), np.arange(48) < 24
    network = Hopfield(48, "projection").store(bits)
    assert np.array_equal(network.recall(np.where(known, bits, 9), known).words, bits)
    assert np.array_equal(network.recall(NOISE, known).words[:, :24], NOISE[:, :24])


def test_fields_too_large_for_16_bits():
    word = np.ones((1, 300), int)
    assert np.array_equal(Hopfield(300).store(word.repeat(200, axis=0)).recall(word).words, word)


def test_bad_input_is_named():
    with pytest.raises(FaninError, match="±1"):
        Hopfield(3).store([[1, 0, -1]])
    with pytest.raises(FaninError, match="'mpf'"):
        Hopfield(3, "oja")
