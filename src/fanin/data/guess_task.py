"""Whether labels are classes or quantities."""

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.dataset import Dataset
from fanin.data.labels import FEW_CLASSES, as_numbers

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 20_000, 64


def guess_task(labels: Dataset, words: Array) -> tuple[str, list[str]]:
    """The task, and notices. Whole numbers that could be either are refused.

    `words` are the rows' inputs.
    """
    numbers = as_numbers(labels)
    if numbers is None:
        return "classify", []
    values, codes = np.unique(numbers, return_inverse=True)
    if len(values) <= 2:
        return "classify", []
    whole = np.array_equal(values, np.floor(values))
    if not whole or len(numbers) < 2 * len(values) or len(values) > limits.CLASSES:
        return "regress", []
    numbered = values[0] in (0, 1) and values[-1] - values[0] + 1 == len(values)
    classes = len(values) <= FEW_CLASSES or numbered
    if classes and labels.names[0].lower() == "class":
        return "classify", []
    ordered = _are_ordered(codes, words)
    found = f"Column {labels.names[0]!r} holds {len(values):,} different whole numbers"
    if len(values) > FEW_CLASSES and ordered == classes:
        raise FaninError(
            f"{found}, which could be quantities or the names of classes. "
            "Give --task regress or --task classify."
        )
    if classes:
        notice = f"{found}, taken as classes. If they are quantities, give --task regress."
        return "classify", [notice] * (ordered is not False or len(values) < 8 or not numbered)
    notice = f"{found}, taken as quantities. If they are classes, give --task classify."
    return "regress", [notice] * (not ordered)


def _are_ordered(codes: Array, words: Array) -> bool | None:
    """Whether rows with neighbouring labels are alike, as for a quantity. None if nothing shows."""
    from scipy.stats import rankdata

    rows = slice(None, None, 1 + len(codes) // _SAMPLE_ROWS)
    ranks = rankdata(words[rows, :: 1 + words.shape[1] // _SAMPLE_COLUMNS], axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-9)
    _, codes, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(codes, column) for column in ranks.T]) / sizes[:, None]
    # By chance alone, a class's mean strays by the inverse of its size.
    between = np.average(means**2, axis=0, weights=sizes)
    telling = between * len(codes) / len(sizes) > 3
    if not telling.any():
        return None
    scores = means[:, telling] * np.sqrt(sizes[:, None])
    likeness = float((scores[1:] * scores[:-1]).sum() / (scores**2).sum())
    return True if likeness > 0.6 else False if likeness < 0.3 else None
