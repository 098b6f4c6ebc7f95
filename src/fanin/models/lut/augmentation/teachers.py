"""Floating-point models that label made-up rows for a table network to learn from."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.models.lut.augmentation.jitter import Space, squared_distances

# From rows of words to (rows, classes) probabilities, or to a value for each row.
type Teacher = Callable[[Array], Array]
# From training rows to a teacher.
type TeacherFactory = Callable[[Rows], Teacher]

# A kernel machine's time grows with the cube of its rows.
_MOST_KERNEL_ROWS = 5000
_KERNEL_WIDTHS = (0.3, 1.5, 4.0)
# Rows times classes times trees: what a forest's leaves hold.
_FOREST_CELLS = 2**25


def teacher_factories(
    port: Port, classes: int | None, rows: int, seed: int, workers: Workers
) -> list[TeacherFactory]:
    """The kinds of teacher that are worth trying on so many rows. The last is a forest."""
    widths = _KERNEL_WIDTHS if rows <= _MOST_KERNEL_ROWS else ()
    machines: list[TeacherFactory] = [
        partial(_kernel_machine, port, classes, w, workers) for w in widths
    ]
    return [*machines, partial(_forest, classes, seed, workers)]


def on_the_rest(known: Teacher, factory: TeacherFactory, rows: Rows) -> Teacher:
    """For a number, of which the teacher has to learn only what the `known` part leaves."""
    rest = factory(Rows(rows.words, rows.target - known(rows.words), rows.weight))
    return lambda words: known(words) + rest(words)


def mistakes(teaching: Array, rows: Rows) -> float:
    """The weighted error rate of (rows, classes) scores, or the squared error of values."""
    errors = (
        teaching.argmax(axis=1) != rows.target if teaching.ndim == 2 else teaching - rows.target
    )
    return float(np.average(np.square(errors, dtype=float), weights=rows.weight))


def in_chunks(label: Teacher, size: int, workers: Workers) -> Teacher:
    def teacher(words: Array) -> Array:
        return np.concatenate(workers.over_rows(lambda rows: label(words[rows]), len(words), size))

    return teacher


def _normalised(scores: Array) -> Array:
    return np.asarray(scores / scores.sum(axis=1, keepdims=True), np.float32)


def _forest(classes: int | None, seed: int, workers: Workers, rows: Rows) -> Teacher:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    trees = int(np.clip(_FOREST_CELLS // (len(rows) * (classes or 1)), 8, 80))
    kind = ExtraTreesClassifier if classes else partial(ExtraTreesRegressor, max_features=0.5)
    forest = kind(trees, random_state=seed, n_jobs=workers.count)
    # Shifted, so that float32 keeps the differences between large words.
    low = rows.words.min(axis=0).astype(float)
    forest.fit(rows.words - low, rows.target, rows.weight)
    # Its own threads would add up the trees in an order that varies.
    forest.n_jobs = 1

    def label(words: Array) -> Array:
        if not classes:
            return np.asarray(forest.predict(words - low))
        votes = np.zeros((len(words), classes))
        votes[:, forest.classes_] = forest.predict_proba(words - low)
        # A forest's shares of votes are far less sure than it is right.
        return _normalised(votes**5)

    return in_chunks(label, 8192, workers)


def _kernel_machine(
    port: Port, classes: int | None, width: float, workers: Workers, rows: Rows
) -> Teacher:
    """Ridge regression with a Gaussian kernel, on values or on one-hot classes."""
    from scipy.linalg import cho_factor, cho_solve

    space = Space(port, rows.words)
    centres = space.points(rows.words)

    def similarity(points: Array) -> Array:
        distances = squared_distances(points, centres)
        distances *= np.float32(-width)
        return np.asarray(np.exp(np.maximum(distances, -30, out=distances), out=distances))

    goals = np.eye(classes)[rows.target] if classes else rows.target
    mean, scale = goals.mean(axis=0), np.ptp(goals) or 1.0
    gram = similarity(centres)
    gram[np.diag_indices_from(gram)] += 0.05 / np.clip(rows.weight, 1e-3, 3)
    factors = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    coefficients = cho_solve(
        factors, ((goals - mean) / scale).astype(np.float32), check_finite=False
    )

    def label(words: Array) -> Array:
        scores = mean + scale * (similarity(space.points(words)) @ coefficients).astype(float)
        if not classes:
            return np.asarray(scores)
        return _normalised(np.exp(12 * (scores - scores.max(axis=1, keepdims=True))))

    return in_chunks(label, 256, workers)
