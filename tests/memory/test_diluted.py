from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fanin
from fanin import DilutedMemory, FaninError
from fanin.memory.check import HASHES
from fanin.memory.trials import Damage, damaged, random_memory, share_right, stored_words


def linked(words, bits):
    matrix = np.zeros((words.shape[1] << bits,) * 2, bool)
    for word in words + (np.arange(words.shape[1]) << bits):
        for a, b in combinations(word, 2):
            matrix[a, b] = matrix[b, a] = True
    return matrix


@settings(max_examples=150)
@given(
    st.sampled_from([(2, 1), (5, 1), (4, 2), (3, 3), (6, 2), (2, 7)]),
    st.integers(0, 40),
    st.sampled_from([False, True, 64]),
    st.booleans(),
    st.sampled_from([None, 0, 2, 99]),
    st.integers(0, 2**32),
)
def test_exact_search_equals_brute_force(shape, count, check, by_symbols, reach, seed):
    (groups, bits), rng = shape, np.random.default_rng(seed)
    words = rng.integers(1 << bits, size=(count, groups))
    memory = DilutedMemory(groups, bits, filter=check).store(words)
    matrix, every = linked(words, bits), np.array(list(product(range(1 << bits), repeat=groups)))
    assert np.array_equal(memory.matrix(), matrix)
    neurons = (every + (np.arange(groups) << bits)).T
    held = every[np.all([matrix[a, b] for a, b in combinations(neurons, 2)], axis=0)]
    held = held[memory.check.passes(held)] if check else held
    assert set(map(tuple, words)) <= set(map(tuple, held))
    probes, known = rng.integers(1 << bits, size=(12, groups)), rng.random((12, groups)) < 0.8
    found = memory.recall(probes, known, by_symbols=by_symbols, max_distance=reach)
    for probe, mask, word, status, distance in zip(
        probes, known, *vars(found).values(), strict=True
    ):
        apart = np.bitwise_count(held ^ probe) * mask
        apart = (apart > 0 if by_symbols else apart).sum(axis=1)
        most = (99 if mask.all() else 0) if reach is None else reach
        nearest = held[(apart == apart.min(initial=999)) & (apart <= most)]
        if not len(nearest):
            assert (status, distance) == ("not_found", -1) and (word == probe).all()
            continue
        assert distance == apart.min() and word.tolist() in nearest.tolist()
        assert status in (["ambiguous"] if len(nearest) > 1 else ["unique", "uncertain"])


def by_threshold(matrix, probe, known, size, level):
    on = np.zeros(len(matrix), bool)
    on[(np.arange(len(probe)) * size + probe)[known]] = True
    quiet = neuron = 0
    while quiet < len(on):
        old, group = on[neuron], on[neuron - neuron % size :][:size]
        total = (matrix[neuron] & on).sum()
        on[neuron] = group.sum() == old and (total > level or (total == level and old))
        quiet, neuron = (quiet + 1) * (on[neuron] == old), (neuron + 1) % len(on)
    groups = on.reshape(-1, size)
    return np.where(groups.any(axis=1), groups.argmax(axis=1), probe)


def by_winner(matrix, probe, known, size, _):
    on = {group: probe[group] for group in np.flatnonzero(known)}
    free = np.flatnonzero(~known) if not known.all() else range(len(probe))
    for group in [*free] * 16:
        links = sum(5 * matrix[g * size + v, group * size :][:size] for g, v in on.items())
        scores = links - 3 * known.all() * np.bitwise_count(np.arange(size) ^ probe[group]).astype(
            int
        )
        if group not in on or scores[on[group]] < scores.max():
            on[group] = scores.argmax()
    return [on[group] for group in range(len(probe))]


@pytest.mark.parametrize(("decoder", "plain"), [("threshold", by_threshold), ("winner", by_winner)])
@pytest.mark.parametrize("damage", [Damage(erased=2), Damage(flips=3)], ids=str)
@pytest.mark.parametrize(("bits", "count"), [(3, 15), (7, 4000)])
def test_iterative_decoders_equal_plain_numpy(decoder, plain, damage, bits, count):
    rng = np.random.default_rng(0)
    memory, words = random_memory(5, bits, count, rng)
    probes, known = damaged(words[:15], bits, damage, rng)
    found = memory.recall(probes, known, decoder=decoder, threshold=2)
    expected = [
        plain(memory.matrix(), *probe, 1 << bits, 2) for probe in zip(probes, known, strict=True)
    ]
    assert np.array_equal(found.words, expected) and "unique" not in found.status


@pytest.mark.parametrize(
    ("count", "damage", "decoder"),
    [
        (13_000, Damage(erased=4), "exact"),
        (15_000, Damage(flips=6), "exact"),
        (2500, Damage(erased=4), "winner"),
    ],
)
def test_capacity_at_8_by_128(count, damage, decoder):
    rng = np.random.default_rng(0)
    assert share_right(*random_memory(8, 7, count, rng), damage, rng, decoder) >= 0.99


@pytest.mark.parametrize(("count", "check"), [(26_000, True), (40_000, True), (9000, False)])
def test_an_overloaded_memory_calls_no_wrong_word_unique(count, check):
    rng = np.random.default_rng(0)
    words = rng.integers(128, size=(count, 8))
    memory = DilutedMemory(8, 7, filter=check).store(words)
    found = memory.recall(damaged(words[:300], 7, Damage(flips=4), rng)[0])
    wrong = (found.words != words[:300]).any(axis=1)
    assert wrong.any() and "unique" not in found.status[wrong] and "uncertain" in found.status


def test_the_filter_passes_near_misses_as_seldom_as_its_fill_says():
    rng = np.random.default_rng(0)
    words = rng.integers(4, size=(2000, 12))
    memory = DilutedMemory(12, 4, filter=16_384).store(words)
    near = np.vstack([words ^ 8 * (np.arange(12) == group) for group in range(12)])
    assert memory.false_pass_rate == memory.check.fill**HASHES
    assert memory.check.passes(near).mean() == pytest.approx(memory.false_pass_rate, rel=0.1)


def test_search_gives_up_at_its_bound():
    memory, words = random_memory(8, 7, 15_000, np.random.default_rng(0))
    found = memory.recall(words[:3] ^ 3, max_nodes=50)
    assert (found.status == "gave_up").all() and np.array_equal(found.words, words[:3] ^ 3)


def test_adding_merging_and_saving_give_the_same_memory(tmp_path):
    words = np.random.default_rng(0).integers(32, size=(200, 6))
    whole = DilutedMemory(6, 5).store(words)
    DilutedMemory(6, 5).store(words[:90]).save(tmp_path / "m.npz")
    assert fanin.load(tmp_path / "m.npz").store(words[90:]).to_bytes() == whole.to_bytes()
    merged = fanin.load(tmp_path / "m.npz").merge(DilutedMemory(6, 5).store(words[90:]))
    assert merged.to_bytes() == whole.to_bytes() and merged.fill == whole.fill
    assert set(map(tuple, stored_words(whole, 50, np.random.default_rng(0)))) < set(
        map(tuple, words)
    )
    with pytest.raises(FaninError, match="same groups"):
        whole.merge(DilutedMemory(6, 4))


def test_dilution_projection_follows_its_formula():
    words = np.random.default_rng(0).integers(8, size=(6, 10))
    x = np.eye(8)[words].reshape(6, -1)
    expected = (10 * np.linalg.pinv(x) @ x > 0.3) & ~np.kron(np.eye(10), np.ones((8, 8))).astype(
        bool
    )
    memory = DilutedMemory(10, 3, rule="projection").store(words)
    assert np.array_equal(memory.matrix(), expected)
    assert np.array_equal(memory.recall(words).words, words)
    with pytest.raises(FaninError, match="at once"):
        memory.store(words)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.store([[1, 2, 16]]), r"words\[0, 2\] is 16"),
        (lambda m: m.store([[1, 2, 0.5]]), "whole"),
        (lambda m: m.recall([[1, -1, 3]]), "known="),
        (lambda m: m.recall([[1, 2]]), r"\(n, 3\)"),
        (lambda m: m.recall([[1, 2, 3]], known=[[0, 1, 2]]), "Boolean"),
        (lambda m: m.recall([[1, 2, 3]], decoder="best"), "'winner'"),
        (lambda m: DilutedMemory(64, 12), "over the limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FaninError, match=message):
        call(DilutedMemory(3, 4))
