"""Reasons not to believe a result. Each is a sentence or two for the user."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import listing
from fanin.data.dependence import copied_rows
from fanin.data.examples import Examples
from fanin.data.metrics import headline, measure, shown, standard_error
from fanin.data.rows import Rows, canonical, row_hashes
from fanin.data.split import MANY_COPIES

_SAMPLE_ROWS, _SCREENING_ROWS = 4000, 256
_STANDARD_ERRORS = 3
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
    "The network does no better in floats. It may have been trained on scaled inputs, or on "
    "columns or classes in another order. Export it with its scaler, or give its rows as it "
    "saw them."
)


def find_doubts(
    examples: Examples,
    predict: Callable[[Array], Array],
    facts: Mapping[str, Any],
    test: Rows | None = None,
) -> list[str]:
    """`predict` gives answers for rows of words. `facts` hold the scores, as in report.json."""
    sample = _sample(examples)
    trained = measure(examples.classes, sample.target, predict(sample.words))
    copied_test = None if test is None else _shared_rows(examples.rows, test, "test")
    scores = {"held-out": facts.get("held_out"), "training": trained}
    if not copied_test:
        scores = {"test": facts.get("test")} | scores
    kind, judged = next((kind, own) for kind, own in scores.items() if own)
    guesses = guessing(judged, kind, facts.get("conversion"))
    doubts = [
        guesses,
        _missed_rate(facts.get("operating_point") or {}),
        _missed_goal(facts.get("wanted"), facts.get("test")),
        _drop(facts.get("held_out"), facts.get("test")),
        copied_test,
        None
        if examples.validation is None
        else _shared_rows(examples.rows, examples.validation, "validation"),
        _giveaway(examples, sample) if _errors_left(judged) < 0.15 else None,
        None if guesses else _never_found(examples, judged, trained),
    ]
    return [doubt for doubt in doubts if doubt]


def _sample(examples: Examples) -> Rows:
    """Shuffled training rows, with rare classes in full."""
    rows, order = examples.rows, np.random.default_rng(0).permutation(len(examples.rows))
    if examples.classes is None:
        return rows[order[:_SAMPLE_ROWS]]
    by_class, sizes = np.argsort(rows.target[order], kind="stable"), np.bincount(rows.target)
    rank = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rows[order[np.sort(by_class[rank < max(_SAMPLE_ROWS // len(sizes), 20)])]]


def _errors_left(metrics: Mapping[str, Any]) -> float:
    """The errors, as a share of those of the best constant answer."""
    constant = max(metrics.get("class_rows", [0])) / metrics["rows"]
    return float((1 - headline(metrics)) / (1 - constant)) if constant < 1 else 0.0


def guessing(
    metrics: Mapping[str, Any], kind: str, change: Mapping[str, Any] | None = None
) -> str | None:
    """`kind` names the rows. `change` has the scores before and after a conversion."""

    def clear(score: float, guess: float, error: float) -> bool:
        room = 1 - guess
        return score - guess > min(max(_STANDARD_ERRORS * error, 0.02 * room), 0.5 * room)

    rows, score = metrics["rows"], headline(metrics)
    if "r2" in metrics:
        guess, better = "the mean", clear(score, 0, 2 / metrics["independent_rows"])
    else:
        found = [(r, n) for r, n in zip(metrics["recall"], metrics["class_rows"], strict=True) if n]
        recall, sizes = np.array(found or [(0, 1)]).T
        if len(found) == 1 and score > 0.5:
            return None
        guess = f"the commonest class, which scores {sizes.max() / rows:.1%}"
        # Finding a rare class is worth more than the accuracy that it costs.
        independent = sizes * metrics["independent_rows"] / rows
        likely = (recall * independent + 1) / (independent + 2)
        variance = (likely * (1 - likely) / independent).sum()
        better = clear(score, sizes.max() / rows, standard_error(metrics))
        better |= clear(recall.mean(), 1 / len(sizes), math.sqrt(variance) / len(sizes))
    if better:
        return None
    advice = _CONVERTED if change and change["before"] < change["after"] + 0.05 else _TRAINED
    if metrics.get("copies", 0) > MANY_COPIES:
        advice = _COPIES
    elif metrics.get("method") == "runs":
        advice = f"{advice} {_RUNS}"
    return (
        f"{shown(metrics)} on {rows:,} {kind} rows is no better than guessing {guess}, as far as "
        f"so many rows can tell. {advice}"
    )


def _missed_rate(point: Mapping[str, Any]) -> str | None:
    test = point.get("test") or {}
    if (test.get("false_positive_rate") or 0) <= point.get("wanted", 1):
        return None if point.get("vouched", True) else _UNVOUCHED
    rate, wanted, rows = test["false_positive_rate"], point["wanted"], test["negatives"]
    by_chance = rate - wanted < 2 * math.sqrt(wanted * (1 - wanted) / rows)
    cause = "That is within chance for so few." if by_chance else "Do not rely on the stated rate."
    return (
        f"The false-positive rate is missed on the test rows: {rate:.2%} of {rows:,} negatives, "
        f"where at most {100 * wanted:g}% was wanted. {cause}"
    )


def _missed_goal(wanted: float | None, test: Mapping[str, Any] | None) -> str | None:
    if wanted is None or test is None or headline(test) >= wanted:
        return None
    return f"The goal of {wanted:.4g} is missed on the test rows, which give {shown(test)}."


def _drop(held: Mapping[str, Any] | None, test: Mapping[str, Any] | None) -> str | None:
    if not (held and test):
        return None
    # If both were alike, the held-out rows would be as uncertain as so many test rows.
    error = standard_error(test) * math.sqrt(
        1 + test["independent_rows"] / held["independent_rows"]
    )
    if "r2" in held:
        error = standard_error(test) / (1 - test["r2"] or 1) * (1 - held["r2"])
        error = math.hypot(error, standard_error(held))
    if headline(held) - headline(test) < max(0.05, 2 * error):
        return None
    return (
        f"The test score, {shown(test)}, is far under the held-out {shown(held)}. Believe the "
        "test score. If rows come from several people, devices or days, name that column as the "
        "group; otherwise the test rows differ from the training rows."
    )


def _shared_rows(rows: Rows, test: Rows, kind: str) -> str | None:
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
    if len(fields) < 2 or examples.image_shape or len(sample) < 40:
        return None
    columns = np.arange(len(fields))
    for rows, most in ((sample[:_SCREENING_ROWS], 0.5), (sample, 0.03)):
        labels = rows.target[np.argsort(rows.words[:, columns], axis=0, kind="stable")]
        if examples.classes is None:
            ranks = np.searchsorted(np.sort(rows.target), labels).astype(float)
            rough, usual = (np.diff(ranks, axis=0) ** 2).sum(axis=0), ranks.var() * len(rows) / 8
        else:
            sizes = np.bincount(rows.target)
            rough = np.count_nonzero(np.diff(labels, axis=0), axis=0) - np.count_nonzero(sizes) + 1
            usual = len(rows) - float(sizes @ sizes) / len(rows)
        columns = columns[rough < most * usual]
        if not len(columns):
            return None
    return (
        f"Column {listing((fields[index].name for index in columns), 3)} alone gives the label "
        "away. If it is known only once the label is, leave it out; if not, the other columns "
        "are not needed."
    )


def _never_found(
    examples: Examples, judged: Mapping[str, Any], trained: Mapping[str, Any]
) -> str | None:
    """A class with too few judged rows to tell is judged by its training rows."""
    lost = [
        name
        for index, name in enumerate(examples.classes or ())
        if not judged["recall"][index]
        and (judged["class_rows"][index] >= 3 or trained["recall"][index] == 0)
    ]
    if not lost:
        return None
    return (
        f"The class {listing(lost, 6)} is never found. Give it more rows, balance the classes, "
        "or allow a larger model."
    )
