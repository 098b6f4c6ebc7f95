"""Signs that rows were not drawn one by one: copies, and neighbours that are alike."""

import numpy as np

from fanin._util.arrays import Array
from fanin.data.rows import Rows

# Repeats are copies if chance explains less than this share of them.
_BY_CHANCE = 0.25
# Rows of more columns than this do not repeat by chance.
_WIDEST_REPEAT = 256
_SAMPLE_PAIRS, _SAMPLE_COLUMNS = 8000, 64
# Narrower rows do well enough as they are.
_FEWEST_SAMPLES = 100
_LEAST_LIKENESS, _STANDARD_ERRORS, _MOST_TURNS = 0.04, 4.5, 7


def copied_rows(words: Array, counts: Array) -> Array:
    """For distinct rows that came `counts` times, whether that is more than chance explains."""
    # Chance does not give many rows all twice, or all three times.
    all_alike = len(counts) >= 64 and np.gcd.reduce(counts) > 1
    needed = 0.75 * counts if all_alike else _BY_CHANCE * (counts - 1)
    return np.asarray(_chance_counts(words, counts) < needed)


def _chance_counts(words: Array, counts: Array) -> Array:
    """How often each distinct row would come if the columns' values were dealt out afresh.

    Neighbouring columns are dealt together while they have few combinations, since some only
    make sense together, as one-hot columns do. Counts too small to matter are 0.
    """
    if words.shape[1] > _WIDEST_REPEAT:
        return np.zeros(len(words))
    expected, block = np.full(len(words), float(counts.sum())), np.zeros(len(words), np.int64)

    def shares(codes: Array) -> Array:
        return np.asarray(np.bincount(codes, counts)[codes] / counts.sum())

    for column in words.T:
        codes = np.unique(column, return_inverse=True)[1]
        combinations, joint = np.unique(block * len(words) + codes, return_inverse=True)
        if 4 * len(combinations) > len(words):
            expected, joint = expected * shares(block), codes
        block = joint
        if (expected * shares(block)).max() < _BY_CHANCE:
            return np.zeros(len(words))
    return np.asarray(expected * shares(block))


def follow_each_other(rows: Rows, order: Array, strata: Array, counts: Array) -> bool:
    """Whether rows that stand together are alike, beyond having the same class.

    `order` gives `rows` as they stood in the file, and `strata` their classes.
    """
    sizes, changes = np.bincount(strata), np.count_nonzero(np.diff(strata))
    by_chance = len(order) - float(sizes @ sizes) / len(order)
    order = order[np.argsort(strata, kind="stable")]
    first, size = np.repeat(sizes.cumsum() - sizes, sizes), np.repeat(sizes, sizes)
    places = np.arange(len(order))[:: 1 + len(order) // _SAMPLE_PAIRS]
    first, size = first[places], size[places]
    columns = np.s_[:: 1 + rows.words.shape[1] // _SAMPLE_COLUMNS]

    def later(lag: Array | int) -> Array:
        """The rows so much later in their class."""
        chosen = order[first + (places - first + lag) % size]
        words = rows.words[chosen]
        # Overlapping windows hold the same values in other columns, so their sums are alike.
        parts = words[:, columns], words.sum(axis=1, dtype=float), rows.target[chosen]
        return np.column_stack(parts).astype(float)

    here = later(0)
    rises = np.sign(np.diff(here, axis=0))[np.diff(first) == 0]
    is_sorted = (np.abs(rises.sum(axis=0)) == np.abs(rises).sum(axis=0)) & rises.any(axis=0)
    if is_sorted.any() and np.median(_chance_counts(rows.words, counts)) > _BY_CHANCE:
        # A grid or a truth table, written out in order.
        return False
    if 2 * len(sizes) < changes < by_chance / 2 - _STANDARD_ERRORS:
        return True
    if is_sorted.all():
        return False
    # Sorting makes rows alike over a long way. Time does so over a short one too.
    far = later(np.maximum(size // (128 if is_sorted.any() else 8), np.minimum(size // 2, 8)))

    def alike(lag: int) -> bool:
        nearer = np.sign(np.abs(far - here) - np.abs(later(lag) - here))[:, ~is_sorted]
        nearer = np.column_stack([nearer, nearer.mean(axis=1)])
        error = np.sqrt((nearer**2).mean(axis=0) / len(nearer))
        return bool((nearer.mean(axis=0) > _LEAST_LIKENESS + _STANDARD_ERRORS * error).any())

    # Several devices may take turns in one log.
    return any(map(alike, range(1, min(_MOST_TURNS, int(sizes.max()) // 32) + 2)))


def likely_stream(words: Array, shape: tuple[int, ...] | None) -> str | None:
    """The kind of stream that many columns are, if each follows from one just before it."""
    if words.shape[1] < _FEWEST_SAMPLES or len(words) < 8:
        return None
    some = words[:: len(words) // 200 + 1, :4096].astype(float)
    some -= some.mean(axis=0)
    some /= some.std(axis=0) + 1e-30

    def likeness(lag: int) -> float:
        return abs(float(np.mean(some[:, lag:] * some[:, :-lag])))

    if max(map(likeness, range(1, 10))) < likeness(some.shape[1] // 2 + 5) + 0.25:
        return None
    return "image" if shape and (len(shape) > 2 or shape[1] > 12) else "signal"
