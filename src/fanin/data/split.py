"""Holding rows out, so that a score on them holds on new data. Every job splits here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fanin._util.arrays import Array
from fanin.data.dependence import copied_rows, follow_each_other
from fanin.data.examples import Examples
from fanin.data.metrics import Scores
from fanin.data.rows import Rows, canonical, row_hashes
from fanin.data.task import Several, Task

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.125, 5000
# Fewer rows than this say too little to be worth holding out.
_LEAST_HELD_OUT = 8
# Training cannot do without a copied row that is more than this share of its class.
_HEAVY_COPY = 0.125
# With over this share of copies, later data may well repeat the same rows.
MANY_COPIES = 0.25


@dataclass(frozen=True)
class Split:
    # All rows, merged and shuffled, and the part of them to train on.
    rows: Rows
    train: Rows
    held: Rows | None
    # What was held out: "rows", "runs" (in their order), "groups" or "validation".
    method: str
    task: Task | Several
    # The share of the rows that are copies of others.
    copies: float = 0.0

    def of_output(self, index: int) -> Split:
        task = self.task
        assert isinstance(task, Several)
        rows, train = (task.rows_of(own, index) for own in (self.rows, self.train))
        held = self.held and task.rows_of(self.held, index)
        return Split(rows, train, held, self.method, task.tasks[index], self.copies)

    def scores(self, predict: Callable[[Array], Array]) -> Scores | None:
        if self.held is None or isinstance(self.task, Several):
            return None
        scores = self.task.measure(self.held.target, predict(self.held.words))
        scores.method, scores.copies = self.method, round(self.copies, 4)
        return scores


def split(examples: Examples, rng: np.random.Generator, share: float = 0.0) -> Split:
    """Hold out at least `share`. Every class keeps most of its rows for training.

    Copies of a row count as one and stay together. Repeats that chance explains are spread over
    both sides, as they would be in a fresh sample.
    """
    rows, index = canonical(examples.rows)
    if examples.validation is not None:
        return Split(rows, rows, examples.validation, "validation", examples.task)
    counts = np.bincount(index)
    original, draws = _originals(rows, counts)
    # The rows that were drawn on their own, in file order, by their index among `rows`.
    copied = (draws != counts) | (np.bincount(original, minlength=len(rows)) != 1)
    drawn = np.flatnonzero(~copied[index] | _are_first(original[index]))
    own = original[index[drawn]]
    strata = examples.task.strata(rows.target)
    wanted = max(share, min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(own)))
    # Long runs and many groups vary more than the few rows that a large file would give.
    share = max(share, _HELD_OUT_SHARE)
    if examples.groups is not None:
        method, groups = "groups", examples.groups[drawn]
        held = _by_groups(groups, strata[own], share, rng)
        away, held = held, held[np.argsort(groups[held], kind="stable")]
    elif follow_each_other(rows, own, strata[own], counts):
        method, runs = "runs", examples.task.runs
        held, away = _by_runs(rows.words, own, strata[own], share, runs, rng)
    else:
        method, own = "rows", np.repeat(np.arange(len(rows)), draws)
        held = away = _by_rows(np.c_[rows.target][:, 0], draws, wanted, rng)
    with_copies = np.bincount(original, counts, len(rows))
    spared = copied & (with_copies > _HEAVY_COPY * np.bincount(strata, counts)[strata])
    spared |= np.bincount(strata, draws)[strata] <= 2
    held, away = (own[part][~spared[own[part]]] for part in (held, away))
    if len(held) < _LEAST_HELD_OUT:
        return Split(rows, rows, None, method, examples.task)
    held = held[:: max(int(len(held) / max(wanted * len(own), _MOST_HELD_OUT)), 1)]
    draws, copies = np.maximum(draws, 1), len(index) - len(own)
    left = (1 - np.bincount(away, minlength=len(rows)) / draws)[original]
    train = replace(rows, weight=(rows.weight * left).astype(np.float32))[left > 0]
    single = replace(rows, weight=rows.weight / draws)
    return Split(rows, train, single[held], method, examples.task, copies / len(index))


def drawn_targets(rows: Rows) -> Array:
    """The targets, with the copies of a row counted once."""
    merged, index = canonical(rows)
    return np.repeat(merged.target, _originals(merged, np.bincount(index))[1])


def _originals(rows: Rows, counts: Array) -> tuple[Array, Array]:
    """For each distinct row: the one that it is a copy of, or itself; and how often it was drawn.

    Rows with the same inputs are copies whatever their labels, as repeated measurements are.
    """
    hashes = row_hashes(replace(rows, target=np.zeros(len(rows))))
    _, first, inputs = np.unique(hashes, return_index=True, return_inverse=True)
    repeats, own = np.bincount(inputs, counts).astype(int), np.arange(len(rows))
    if repeats.max() == 1:
        return own, counts
    copied = copied_rows(rows.words[first], repeats)[inputs]
    return np.where(copied, first[inputs], own), np.where(copied, first[inputs] == own, counts)


def _are_first(index: Array) -> Array:
    first = np.zeros(len(index), bool)
    first[np.unique(index, return_index=True)[1]] = True
    return first


def _by_rows(target: Array, draws: Array, share: float, rng: np.random.Generator) -> Array:
    """Evenly spaced through the rows in order of target, so that the split is stratified."""
    order = rng.permutation(len(target))
    order = order[np.argsort(target[order], kind="stable")]
    held = np.empty_like(draws)
    held[order] = np.diff(np.floor(draws[order].cumsum() * share + rng.random()), prepend=0)
    return np.asarray(np.repeat(draws.cumsum() - draws, held))


def _by_groups(groups: Array, strata: Array, share: float, rng: np.random.Generator) -> Array:
    """Groups in random order, each if it is mostly of classes that still lack held-out rows."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    ends, total = sizes.cumsum(), np.bincount(strata)
    held, chosen = np.zeros_like(total), []
    for group in rng.permutation(len(sizes)).tolist():
        own = np.bincount(strata[order[ends[group] - sizes[group] : ends[group]]], None, len(total))
        lacking = held < share * total
        helps = 2 * own[lacking].sum() > own.sum() or own[held == 0].any()
        if helps and (held + own <= 0.6 * total).all():
            held += own
            chosen.append(group)
        elif not lacking.any():
            break
    return np.flatnonzero(np.isin(groups, chosen))


def _by_runs(
    words: Array, own: Array, strata: Array, share: float, runs: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The rows to hold out, and those to keep from training: these, and some on either side.

    Each class gives runs from the same part of its rows, which in a log is the same time.
    """
    held, away, phase = [], [], rng.random()
    for rows in np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1]):
        period = len(rows) / runs
        length = share * period
        for start in period * np.arange(runs) + phase * (period - length):
            first, last = (
                _break_near(words, own[rows], round(end), int(length / 4))
                for end in (start, start + length)
            )
            margin = round(length / 8)
            held.append(rows[first:last])
            away.append(rows[max(first - margin, 0) : last + margin])
    return np.sort(np.concatenate(held)), np.unique(np.concatenate(away))


def _break_near(words: Array, rows: Array, place: int, reach: int) -> int:
    """Where, within `reach` of `place`, a row is least like the one before: a recording's end."""
    first = max(place - min(reach, 2000), 0)
    near = words[rows[first : 2 * place - first + 1]].astype(float)
    if len(near) < 3:
        return place
    steps = np.abs(np.diff(near, axis=0))
    return first + 1 + int((steps / (steps.mean(axis=0) + 1e-30)).sum(axis=1).argmax())
