"""Reasons not to believe a result. Each is a sentence or two for the user."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import listing
from fanin.data.dependence import copied_rows
from fanin.data.examples import Examples
from fanin.data.metrics import Scores
from fanin.data.rows import Rows, canonical, row_hashes
from fanin.data.split import MANY_COPIES
from fanin.data.task import Several
from fanin.design.report import Conversion, Facts, ImportedTrees, OperatingPoint

_SAMPLE_ROWS, _SCREENING_ROWS = 4000, 256
# Of imported trees: too few rows to choose bits on, and the share of answers that may differ.
_FEW_ROWS, _MOST_DIFFERING = 100, 1e-3
_TRAINED = "Check the label column and the inputs, and try more rows or a larger model."
_COPIES = (
    "Repeated rows were taken as copies, so this is the score on rows that are new. If later data "
    "repeats the same rows, judge by validation rows of your own."
)
_RUNS = "Neighbouring rows are alike, so runs were held out. If the file is no log, shuffle it."
_UNVOUCHED = (
    "The held-out negatives follow each other too closely to vouch for the false-positive rate. "
    "It may be higher on new data. Give a longer recording, or more of them."
)
_CONVERTED = (
    "The model does no better in floats. It may have been trained on scaled inputs, or on "
    "columns or classes in another order. Export it with its scaler, or give its rows as it "
    "saw them."
)


def find_doubts(
    examples: Examples, predict: Callable[[Array], Array], facts: Facts, test: Rows | None = None
) -> list[str]:
    """`predict` gives answers for rows of words."""
    if not isinstance(task := examples.task, Several):
        return _doubts(examples, predict, facts, test)
    doubts = []
    for index, (own, scores) in enumerate(
        zip(examples.outputs(), facts.outputs or (), strict=True)
    ):

        def answers(words: Array, index: int = index, own: Examples = own) -> Array:
            return predict(words)[:, index].astype(own.rows.target.dtype)

        its = Facts(held_out=scores.held_out, test=scores.test)
        found = _doubts(own, answers, its, test and task.rows_of(test, index))
        doubts += [f"For {own.label!r}: {doubt}" for doubt in found]
    return doubts


def _doubts(
    examples: Examples, predict: Callable[[Array], Array], facts: Facts, test: Rows | None
) -> list[str]:
    sample = _sample(examples)
    trained = examples.only_task.measure(sample.target, predict(sample.words))
    copied_test = _shared_rows(examples.rows, test, "test")
    scores = {"test": None if copied_test else facts.test, "held-out": facts.held_out}
    kind, judged = next(((k, own) for k, own in scores.items() if own), ("training", trained))
    guesses = guessing(judged, kind, facts.conversion)
    few_errors = 1 - judged.headline < 0.15 * (1 - judged.guess)
    doubts = [
        *(import_doubts(facts.trees) if facts.trees else ()),
        guesses,
        _missed_rate(facts.operating_point) if facts.operating_point else None,
        _missed_goal(facts.wanted, facts.test),
        _drop(facts.held_out, facts.test),
        copied_test,
        _shared_rows(examples.rows, examples.validation, "validation"),
        _giveaway(examples, sample) if few_errors else None,
        None if guesses else _never_found(examples, judged, trained),
    ]
    return [doubt for doubt in doubts if doubt]


def import_doubts(trees: ImportedTrees) -> list[str]:
    """Tables that the trees only taught are expected to differ from them."""
    doubts = []
    for kind, own in trees.agreements() if trees.leaf_bits is not None else ():
        if kind == "training" and own.rows < _FEW_ROWS:
            doubts.append(
                f"The bits were chosen on only {own.rows} rows, so the hardware may differ from "
                "the trees on others. Give the rows that they were trained on."
            )
        if own.differing > _MOST_DIFFERING * own.rows:
            doubts.append(
                f"The hardware differs from the trees on {own.differing / own.rows:.2%} of the "
                f"{kind} rows. Give more rows, finer formats, or more bits for the leaves."
            )
    return doubts


def _sample(examples: Examples) -> Rows:
    """Shuffled training rows, with rare classes in full."""
    rows, order = examples.rows, np.random.default_rng(0).permutation(len(examples.rows))
    strata = examples.task.strata(rows.target)[order]
    by_class, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    rank = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    most = _SAMPLE_ROWS // (10 if examples.stream else 1)
    return rows[order[np.sort(by_class[rank < max(most // len(sizes), 20)])]]


def guessing(scores: Scores, kind: str, change: Conversion | None = None) -> str | None:
    """`kind` names the rows."""
    if scores.beats_guessing():
        return None
    advice = _CONVERTED if change and change.before < change.after + 0.05 else _TRAINED
    if (scores.copies or 0) > MANY_COPIES:
        advice = _COPIES
    elif scores.method == "runs":
        advice = f"{advice} {_RUNS}"
    return (
        f"{scores} on {scores.rows:,} {kind} rows is no better than guessing, as far as so many "
        f"rows can tell: one constant answer scores {scores.guess:{scores.style}}. {advice}"
    )


def lagging(test: Scores, overall: Scores) -> list[str]:
    """`overall` is on all the windows of a log, and `test` on those within one class."""
    return [
        f"The test score leaves out the windows that span a change of class. On all "
        f"{overall.rows:,} windows, against the class of each one's last sample, it is {overall}: "
        "answers lag by up to a window, and shorter events may be missed. A shorter window helps."
    ] * (test.headline - overall.headline > 0.01)


def _missed_rate(point: OperatingPoint) -> str | None:
    test, wanted = point.test, point.wanted
    if test is None or (rate := test.false_positive_rate or 0) <= wanted:
        return None if point.vouched else _UNVOUCHED
    by_chance = rate - wanted < 2 * math.sqrt(wanted * (1 - wanted) / test.negatives)
    cause = "That is within chance for so few." if by_chance else "Do not rely on the stated rate."
    return (
        f"The false-positive rate is missed on the test rows: {rate:.2%} of {test.negatives:,} "
        f"negatives, where at most {100 * wanted:g}% was wanted. {cause}"
    )


def _missed_goal(wanted: float | None, test: Scores | None) -> str | None:
    if wanted is None or test is None or test.headline >= wanted:
        return None
    return f"The goal of {wanted:{test.style}} is missed on the test rows, which give {test}."


def _drop(held: Scores | None, test: Scores | None) -> str | None:
    if not (held and test):
        return None
    # If both sets of rows were alike, they would share one true score.
    shared = max(held.headline / 2 + test.headline / 2, 0)
    error = math.hypot(held.standard_error(shared), test.standard_error(shared))
    if held.headline - test.headline < max(0.05, 2 * error):
        return None
    return (
        f"The test score, {test.headline:{test.style}}, is far under the held-out "
        f"{held.headline:{held.style}}. Believe the test score. If rows come from several people, "
        "devices or days, name that column as the group; otherwise the test rows differ from the "
        "training rows."
    )


def _shared_rows(rows: Rows, test: Rows | None, kind: str) -> str | None:
    if test is None:
        return None
    shared = np.isin(row_hashes(test), row_hashes(rows))
    if shared.mean() < 0.25:
        return None
    # In a small space of inputs, rows come again by chance.
    parts = (rows.words, test.words), (rows.target, test.target), (rows.weight, test.weight)
    merged, index = canonical(Rows(*map(np.concatenate, parts)))
    shared &= copied_rows(merged.words, np.bincount(index))[index[len(rows) :]]
    if shared.mean() < 0.25:
        return None
    return (
        f"{shared.mean():.0%} of the {kind} rows are copies of training rows, so their score "
        "says little about new data."
    )


def _giveaway(examples: Examples, sample: Rows) -> str | None:
    """A column by which rows, once sorted, hardly ever change their label."""
    fields = examples.port.fields
    pictures = examples.image_shape or (examples.stream and examples.stream.kind == "image")
    if len(fields) < 2 or pictures or len(sample) < 40:
        return None
    if examples.stream:
        means = sample.words.reshape(len(sample), -1, len(fields)).mean(axis=1)
        sample = replace(sample, words=means)
    columns = np.arange(len(fields))
    for rows, most in ((sample[:_SCREENING_ROWS], 0.5), (sample, 0.03)):
        order = np.argsort(rows.words[:, columns], axis=0, kind="stable")
        changes, at_random = examples.only_task.changes(rows.target[order])
        columns = columns[changes < most * at_random]
        if not len(columns):
            return None
    return (
        f"Column {listing((fields[index].name for index in columns), 3)} alone gives the label "
        "away. If it is known only once the label is, leave it out; if not, the other columns "
        "are not needed."
    )


def _never_found(examples: Examples, judged: Scores, trained: Scores) -> str | None:
    """A class with too few judged rows to tell is judged by its training rows."""
    lost = [
        name
        for index, name in enumerate(examples.task.classes)
        if not judged.recall[index]
        and (judged.class_rows[index] >= 3 or trained.recall[index] == 0)
    ]
    if not lost:
        return None
    return (
        f"The class {listing(lost, 6)} is never found. Give it more rows, balance the classes, "
        "or allow a larger model."
    )
