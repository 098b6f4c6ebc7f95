"""What `recall` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError

STATUSES = ("unique", "ambiguous", "uncertain", "not_found", "gave_up", "settled")
UNIQUE, AMBIGUOUS, UNCERTAIN, NOT_FOUND, GAVE_UP, SETTLED = range(6)
_NAMES = np.array(STATUSES)


@dataclass(frozen=True)
class Recall:
    # For each probe: the best guess, or else the probe.
    words: Array
    status: Array
    # From the probe's known part to that guess, or -1 without one.
    distance: Array

    @classmethod
    def of(cls, words: Array, codes: Array, distance: Array) -> Recall:
        return cls(words, _NAMES[codes], distance)


def as_rows(values: Any, width: int, name: str) -> Array:
    """(n, width) numbers. One word may come on its own."""
    try:
        rows = np.asarray(values)
    except ValueError:
        rows = np.array(None)
    if rows.ndim == 1 and rows.size in (0, width):
        rows = rows.reshape(-1, width)
    if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "biuf":
        raise FaninError(
            f"{name} must be numbers of shape (n, {width}), not {rows.dtype} of {rows.shape}."
        )
    return rows


def as_mask(known: Any, probes: Array) -> Array:
    if known is None:
        return np.ones(probes.shape, bool)
    mask = as_rows(known, probes.shape[1], "known")
    if len(mask) not in (1, len(probes)) or (
        mask.dtype != bool and not np.isin(mask, (0, 1)).all()
    ):
        raise FaninError(f"known must be a Boolean mask of shape {probes.shape}.")
    return np.array(np.broadcast_to(mask, probes.shape), bool, order="C")
