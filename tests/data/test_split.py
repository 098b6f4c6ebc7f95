"""Held-out rows share nothing with training rows but what new data would share too."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from support import refusal, run_ok

import fanin
from fanin.data.examples import Examples
from fanin.data.rows import Rows
from fanin.data.split import split
from fanin.data.task import Classification

QUICK = "--effort", "quick", "--no-verify"
TRUTH = np.array(list(itertools.product([0, 1], repeat=6)))


def parts(words, target, seed=0, groups=None):
    task = Classification(tuple(range(target.max() + 1)))
    examples = Examples(None, Rows(words, target, np.ones(len(target))), task, "y", None, groups)
    return split(examples, np.random.default_rng(seed))


def distinct(rows):
    return set(map(tuple, rows.words.tolist()))


def noise(kind, rng):
    """Rows whose labels can be memorised, but not learned."""
    X, y = rng.normal(size=(200, 6)), rng.integers(2, size=200)
    if kind == "copies":
        order = rng.integers(200, size=4000)
        return X[order], y[order]
    if kind == "windows":
        signal = np.convolve(rng.normal(size=4100), np.ones(20), "same")
        return sliding_window_view(signal, 16)[:4000], np.repeat(y, 20)
    X, y = np.repeat(X, 20, axis=0) + 0.01 * rng.normal(size=(4000, 6)), np.repeat(y, 20)
    order = np.argsort(y, kind="stable") if kind == "sorted near-copies" else np.s_[:]
    return X[order], y[order]


@pytest.mark.parametrize("kind", ["copies", "near-copies", "sorted near-copies", "windows"])
def test_noise_scores_as_noise(kind):
    X, y = noise(kind, np.random.default_rng(0))
    # Only some twenty independent rows are held out, so one seed may be lucky.
    models = [fanin.TableClassifier(400, effort="quick", random_state=seed) for seed in range(3)]
    with pytest.warns(UserWarning, match="no better than guessing") as doubts:
        scores = [model.fit(X, y).held_out_score_ for model in models]
    assert len(doubts) >= 2 and np.mean(scores) < 0.6 and models[0].score(X, y) > 0.7


@pytest.mark.parametrize(
    "rows",
    [np.arange(1280) % 64, np.arange(1280) // 20, np.random.default_rng(0).integers(64, size=1280)],
    ids=["in turn", "sorted", "at random"],
)
def test_natural_repeats_fall_on_both_sides(rows):
    labels = np.random.default_rng(1).integers(2, size=64)
    result = parts(TRUTH[rows], labels[rows])
    assert len(result.held) > 100 and distinct(result.held) <= distinct(result.train)


def test_one_hot_columns_repeat_naturally_too():
    codes = np.random.default_rng(0).integers(5, size=(5000, 4))
    result = parts(np.eye(5, dtype=int)[codes].reshape(5000, -1), codes[:, 0] % 2)
    assert len(distinct(result.held) - distinct(result.train)) < 10


@given(st.integers(0, 999), st.integers(2, 9), st.booleans())
def test_copies_stay_together_and_count_once(seed, copies, shuffled):
    rng = np.random.default_rng(seed)
    words, target = rng.integers(200, size=(160, 4)), rng.integers(2, size=160)
    rows = rng.permutation(160 * copies) % 160 if shuffled else np.arange(160 * copies) // copies
    result = parts(words[rows], target[rows], seed)
    assert not distinct(result.held) & distinct(result.train)
    assert 8 <= len(result.held) == len(distinct(result.held)) <= 35


@given(st.integers(0, 999), st.integers(6, 60), st.booleans())
def test_a_group_is_held_out_whole_and_every_class_is_on_both_sides(seed, count, pure):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(1200) % count
    target = groups % 3 if pure else rng.integers(3, size=1200)
    result = parts(np.c_[groups, np.arange(1200)], target, seed, groups)
    assert not set(result.held.words[:, 0]) & set(result.train.words[:, 0])
    assert set(result.held.target) == set(result.train.target) == {0, 1, 2}


def test_independent_rows_are_stratified_and_rare_classes_spared():
    target = np.repeat([0, 1, 2], [800, 80, 2])
    result = parts(np.random.default_rng(0).permutation(882)[:, None], target)
    assert np.bincount(result.held.target, minlength=3).tolist() == [100, 10, 0]
    assert sorted([*result.train.words.ravel(), *result.held.words.ravel()]) == list(range(882))


def test_a_table_sorted_by_a_column_is_not_taken_for_a_log():
    words = np.random.default_rng(0).integers(4000, size=(3000, 3))
    words = words[np.argsort(words[:, 0])]
    assert parts(words, 1 * (words.sum(axis=1) > 6000)).method == "rows"


@pytest.fixture(scope="module")
def people():
    """Each person's readings lie apart, and say nothing about another's. The rows are shuffled."""
    rng = np.random.default_rng(0)
    person = rng.integers(96, size=2400)
    table = pd.DataFrame(rng.normal(size=(96, 4))[person] + 0.02 * rng.normal(size=(2400, 4)))
    return table.add_prefix("s").assign(person=person, label=person % 2)


def held_out(folder):
    return json.loads((folder / "report.json").read_text())["held_out"]


@pytest.mark.parametrize("model", [["--luts", 200, *QUICK], ["--model", "network", "--no-verify"]])
def test_groups_from_a_column(people, model, tmp_path):
    people.to_csv(tmp_path / "d.csv", index=False)
    said = run_ok("build", tmp_path / "d.csv", "--group", "Person", *model, "-o", tmp_path / "d")
    assert "it names the groups" in said.stdout and "whole groups" in said.stdout
    assert held_out(tmp_path / "d")["accuracy"] < 0.8


def test_groups_from_an_archive_and_from_python(people, tmp_path):
    X, y, model = people.iloc[:, :4], people.label, fanin.TableClassifier(200, random_state=0)
    np.savez(tmp_path / "d.npz", x=X, y=y, group=[f"p{n}" for n in people.person])
    run_ok("build", tmp_path / "d.npz", "--luts", 200, *QUICK, "-o", tmp_path / "d")
    grouped = model.set_params(effort="quick").fit(X, y, groups=people.person).held_out_score_
    assert held_out(tmp_path / "d")["accuracy"] == grouped < 0.8
    assert model.fit(X, y).held_out_score_ > 0.95


def test_a_sweep_does_not_deliver_a_score_that_it_memorised(people, tmp_path):
    people.sort_values("person").drop(columns="person").to_csv(tmp_path / "d.csv", index=False)
    options = ["--accuracy", "95%", "--luts", 200, "--effort", "quick", "--jobs", 1]
    assert "No budget" in refusal("sweep", tmp_path / "d.csv", *options, "-o", tmp_path / "s")


@pytest.mark.parametrize("model", [["--luts", 60, *QUICK], ["--model", "network", "--no-verify"]])
def test_validation_rows_score_the_delivered_model(plants, model, tmp_path):
    plants[:200].to_csv(tmp_path / "a.csv", index=False)
    plants[200:].to_csv(tmp_path / "b.csv", index=False)
    command = ["build", tmp_path / "a.csv", "--validation", tmp_path / "b.csv", *model]
    assert "100 validation rows" in run_ok(*command, "-o", tmp_path / "d").stdout
    score = fanin.load(tmp_path / "d").score(plants[200:], plants.label[200:])
    assert held_out(tmp_path / "d")["accuracy"] == score
    plants.assign(label="cactus").to_csv(tmp_path / "b.csv", index=False)
    assert "labels that training lacks" in refusal(*command, "-o", tmp_path / "d")


def test_validation_from_python(plants):
    X, y = plants.drop(columns="label"), plants.label
    model = fanin.TableClassifier(60, effort="quick")
    model.fit(X[:200], y[:200], validation=(X[200:], y[200:]))
    assert model.held_out_score_ == model.score(X[200:], y[200:])


def test_repeated_measurements_stay_together_whatever_their_labels():
    rng = np.random.default_rng(0)
    rows = rng.permutation(1000) % 100
    X, y = rng.normal(size=(100, 5))[rows], rng.normal(size=100)[rows] + 0.1 * rng.normal(size=1000)
    model = fanin.TableRegressor(200, effort="quick", random_state=0).fit(X, y)
    assert model.held_out_score_ < 0.3 and "taken as copies" in model.doubts_[0]


def test_devices_that_take_turns_are_a_log():
    rng = np.random.default_rng(0)
    words = rng.integers(-9, 10, size=(500, 8, 3)).cumsum(axis=0).reshape(4000, 3)
    assert parts(words, np.arange(4000) % 2).method == "runs"


def test_rows_from_a_short_list_are_all_learned_in_the_end():
    rng = np.random.default_rng(0)
    X, y, chances = (
        rng.integers(256, size=(100, 4)),
        rng.integers(2, size=100),
        1 / np.arange(1, 101),
    )
    rows = rng.choice(100, 5000, p=chances / chances.sum())
    assert (
        fanin.TableClassifier(150, random_state=0).fit(X[rows], y[rows]).score(X[rows], y[rows])
        > 0.995
    )
