"""The trees on input words: what each word stands for, and words that can tell thresholds apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin.data.fields import Field, Format
from fanin.models.importers.trees.columns import Feature
from fanin.models.importers.trees.ensemble import Ensemble

# A threshold further out than so many times the word's range only parts a marker from the rest.
_FURTHEST = 2.0**16


@dataclass(frozen=True)
class Landmarks:
    """The values of one field at which some split changes sides."""

    bounds: Array
    # Those that may go another way than both their neighbours: categories, and marks for a gap.
    points: Array


def landmarks_of(trees: Ensemble, features: Sequence[Feature]) -> list[Landmarks]:
    splits, codes = trees.splits, [set[float]() for _ in features]
    for tree in trees.trees:
        for node in tree.nodes[tree.nodes["first"] >= 0]:
            if node["left"] >= 0:
                codes[node["column"]].update(tree.codes[node["first"] : node["last"]].tolist())
    found = []
    for column, feature in enumerate(features):
        own = splits[splits["column"] == column]
        bounds, points = own["bound"], np.append(own["gap"], list(codes[column]))
        if feature.values is not None:
            bounds, points = np.zeros(0), feature.values
        found.append(Landmarks(*(np.unique(v[np.isfinite(v)]) for v in (bounds, points))))
    return found


def format_for(word: Format, marks: Landmarks, finer: int) -> Format:
    """`word` with `finer` more fractional bits, and with a value on each side of every threshold.

    Then a value that saturates still goes the way it would have.
    """
    frac_bits = word.frac_bits + finer
    step, (least, most) = 2.0**-frac_bits, word.range
    low, high = least * 2.0**-word.frac_bits, (most + 1) * 2.0**-word.frac_bits - step
    reach = min(_FURTHEST * max(-low, high + step), step * 2.0 ** (limits.WORD_BITS - 2))
    bounds, points = (own[np.abs(own) < reach] for own in (marks.bounds, marks.points))
    ends = [low, high, *np.nextafter(bounds, -np.inf), *np.ceil(bounds / step) * step]
    ends += [*points, *points + step]
    return Format.covering(float(min(ends)), float(max(ends)), frac_bits)


@dataclass(frozen=True)
class Runs:
    """A field's words, cut into runs that all splits treat alike, and a value for each run."""

    starts: Array
    values: Array

    @classmethod
    def of(cls, field: Field, marks: Landmarks, seen: Array) -> Runs:
        """`seen` are the field's values in the user's rows, in rising order."""
        word = field.format
        marked = words_of(np.append(marks.bounds, marks.points), word)
        starts = np.unique(np.concatenate([word.range[:1], marked, marked + 1]).clip(*word.range))
        # From the middle, since the words beside a marker round to it as a float32.
        middles = (starts + np.append(starts[1:] - 1, word.range[1])) // 2
        values = np.array([_plainest(int(middle), word.frac_bits) for middle in middles])
        # A threshold may fall within a word. That word then goes the way of most of its rows.
        for known in (marks.points, seen):
            words = words_of(known, word)
            first, last = (np.searchsorted(words, starts, side) for side in ("left", "right"))
            values[first < last] = known[(first + last)[first < last] // 2]
        return cls(starts, values)

    def values_of(self, words: Array) -> Array:
        return np.asarray(self.values[np.searchsorted(self.starts, words, "right") - 1])


def words_of(values: Array, word: Format) -> Array:
    with np.errstate(over="ignore"):
        return np.floor(np.ldexp(values, word.frac_bits, dtype=float)).clip(*word.range).astype(int)


def _plainest(word: int, frac_bits: int) -> float:
    """The number with the fewest decimals that has this word, which is the likeliest in a file."""
    low, high = math.ldexp(word, -frac_bits), math.ldexp(word + 1, -frac_bits)
    rounded = (round(low / 2 + high / 2, places) for places in range(17))
    return next((value for value in rounded if low <= value < high), low) if frac_bits else low
