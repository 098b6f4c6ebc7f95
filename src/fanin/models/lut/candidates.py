"""The bits that a table may read: tests on single fields, each with its cost in LUTs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit.graph import AtLeast, Bit, OneOf, Range, Test
from fanin.circuit.planes import TestBank, plane_words
from fanin.data.fields import Format, width_for
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.mapping.area import area_of_test
from fanin.models.lut.sums.word_sum import WordSum

# Candidate 0 is always on. It stands on the pins that a table does not use.
OPEN_PIN = 0

# Thresholds are shared out among the fields, within these bounds for each.
_THRESHOLDS, _FEWEST_A_FIELD, _MOST_A_FIELD = 2048, 12, 192
_SCREENING_ROWS = 4096
# Rare classes live in the tails, so quantiles go far out.
_TAILS = 0.5 ** np.arange(6, 14)


@dataclass(frozen=True)
class Candidates:
    tests: Sequence[Test]
    # The word that says a test's field is missing, which turns the test off; or -1.
    flag: Array
    cost: Array
    # How promising each looks before training, on a log scale.
    promise: Array
    # Tests read these as further words, after the port's own.
    sums: tuple[WordSum, ...] = ()

    def __len__(self) -> int:
        return len(self.tests)

    def draw(self, in_use: Array, free: int, costly: int, rng: np.random.Generator) -> Array:
        """The indices of those in use, and of about so many promising others of each kind."""
        keys = self.promise + 0.5 * rng.gumbel(size=len(self))
        order = np.argsort(-keys, kind="stable")
        keys[order[self.cost[order] == 0][: free + np.count_nonzero(self.cost[in_use] == 0)]] = (
            np.inf
        )
        keys[in_use] = keys[OPEN_PIN] = np.inf
        # Signals are searched 64 at a time.
        count = -(-(np.isinf(keys).sum() + costly) // 64) * 64
        return np.sort(np.argsort(-keys, kind="stable")[:count])


class CandidateBank:
    """Some candidates, ready to run on rows."""

    def __init__(self, candidates: Candidates, chosen: Array) -> None:
        self._count, flags = len(chosen), candidates.flag[chosen]
        self._gated = np.flatnonzero(flags >= 0)
        words, self._gate = np.unique(flags[self._gated], return_inverse=True)
        self._flags = TestBank([Bit(word, 0) for word in words])
        self._tests = TestBank([candidates.tests[index] for index in chosen])
        self._sums = candidates.sums

    def planes(self, words: Array) -> Array:
        planes = np.empty((self._count, plane_words(len(words))), np.uint64)
        self.run(words, planes)
        return planes

    def run(self, words: Array, planes: Array, offset: int = 0) -> None:
        if self._sums:
            words = np.column_stack([words, *(own.values(words) for own in self._sums)])
        self._tests.run(words, planes, offset)
        if len(self._gated):
            missing = np.empty((self._gate.max() + 1, plane_words(len(words))), np.uint64)
            self._flags.run(words, missing)
            planes[self._gated, offset : offset + missing.shape[1]] &= ~missing[self._gate]


def list_candidates(
    port: Port, rows: Rows, classifies: bool, fan_in: int, sums: tuple[WordSum, ...] = ()
) -> Candidates:
    count = int(np.clip(_THRESHOLDS // len(port.fields), _FEWEST_A_FIELD, _MOST_A_FIELD))
    sample = rows[: max(_SCREENING_ROWS, 2**22 // len(port.fields))]
    columns = np.ascontiguousarray(sample.words.T)
    tests: list[Test] = [AtLeast(0, port.formats[0].range[0])]
    flags, costs, ranks = [-1], [0], [0]
    for index, field in enumerate(port.fields):
        flag = port.flags.get(index, -1)
        known = slice(None) if flag < 0 else columns[flag] == 0
        if field.categories is None:
            offers = _number_tests(index, field.format.range, columns[index][known], count)
        else:
            offers = _category_tests(index, field.format, sample[known], classifies, count)
        for rank, test in enumerate(offers):
            tests.append(test)
            flags.append(flag)
            costs.append(area_of_test(test, field.format.range, flag >= 0, fan_in))
            ranks.append(rank)
    for flag in port.flags.values():
        tests.append(Bit(flag, 0))
        flags.append(-1)
        costs.append(0)
        ranks.append(0)
    of_fields = len(tests)
    for index, own in enumerate(sums, len(port.formats)):
        span = own.range
        for rank, test in enumerate(_number_tests(index, span, own.values(sample.words), 64)):
            tests.append(test)
            flags.append(-1)
            costs.append(area_of_test(test, span, False, fan_in))
            ranks.append(rank)
    plain = Candidates(tests, np.array(flags), np.array(costs, np.int32), np.zeros(0), sums)
    association = _association(plain, rows[:_SCREENING_ROWS], classifies)
    # A sum is known to be of use, even if only beside another.
    association[of_fields:] = association.max()
    # A field's finer tests repeat much of what its coarse ones say.
    promise = 0.5 * np.log(association + 1e-3 * association.mean() + 1e-12) - 0.4 * np.log1p(ranks)
    return replace(plain, promise=promise)


def _number_tests(source: int, word: Range, values: Array, count: int) -> list[Test]:
    """Coarsest first, and a raw bit before a comparator that reads down to it."""
    if not len(values):
        return []
    values = np.sort(values, kind="stable")
    distinct = values[np.flatnonzero(np.diff(values, prepend=values[-1:]))]
    if len(distinct) > count:
        # Spread over the rows and over the distinct values, so that a crowd does not take all.
        even = np.linspace(0, 1, count // 2 + 1)
        levels = np.concatenate([even, _TAILS, 1 - _TAILS]) if count > 32 else even
        picks = [v[(levels * (len(v) - 1)).astype(int)] for v in (values, distinct)]
        distinct = np.unique(np.concatenate(picks))
    edges = distinct.tolist()
    low, width = word[0], width_for(*word)
    offers: list[tuple[int, int, Test]] = []
    for below, above in pairwise(edges):
        constant, zeros = _roundest(below + 1 - low, above - low)
        if zeros < width - 1:
            offers.append((-zeros, 1, AtLeast(source, constant + low)))
    if edges:
        # Raw bits are free. Finer ones do not rise with the value, and only help to memorise rows.
        bulk = edges[-1 - len(edges) // 8] - edges[len(edges) // 8]
        coarse = range(max(bulk.bit_length() - 1, 0), width)
        for place in dict.fromkeys([*coarse[:4], *coarse[-1:]]):
            if edges[0] >> place != edges[-1] >> place:
                offers.append((-place, 0, Bit(source, place)))
    return [test for *_, test in sorted(offers, key=lambda offer: offer[:2])]


@cache
def _roundest(low: int, high: int) -> tuple[int, int]:
    """The number in low..high with the most trailing zero bits, and how many. `low` is over 0."""
    zeros = ((low - 1) ^ high).bit_length() - 1
    return high >> zeros << zeros, zeros


def _category_tests(
    source: int, word: Format, rows: Rows, classifies: bool, count: int
) -> list[Test]:
    sets = dict.fromkeys(_category_sets(rows.words[:, source], rows, classifies))
    useful = [OneOf(source, values) for values in sets if values] if word.width > 1 else []
    return [*(Bit(source, place) for place in range(word.width)), *useful[: 2 * count]]


def _category_sets(words: Array, rows: Rows, classifies: bool) -> Iterator[tuple[int, ...]]:
    """Splits of the categories in order of mean target, then the commonest ones alone."""
    present, codes = np.unique(words, return_inverse=True)
    sizes = np.bincount(codes, rows.weight)
    targets = (
        [rows.target == c for c in np.unique(rows.target)[:16]] if classifies else [rows.target]
    )
    orders = [
        np.argsort(np.bincount(codes, rows.weight * t) / sizes, kind="stable") for t in targets
    ]
    for share in (8, 4, 12, 2, 6, 10, 14, 1, 3, 5, 7, 9, 11, 13, 15):
        for order in orders:
            yield tuple(sorted(present[order[: len(order) * share // 16]].tolist()))
    for code in np.argsort(-sizes, kind="stable"):
        yield (int(present[code]),)


def _association(candidates: Candidates, rows: Rows, classifies: bool) -> Array:
    """Chi-squared between each candidate and the target, in at most 32 groups."""
    planes = CandidateBank(candidates, np.arange(len(candidates))).planes(rows.words)
    ranks = np.argsort(np.argsort(rows.target, kind="stable"))
    groups = rows.target % 32 if classifies else ranks * 8 // len(rows)
    members = np.zeros((32, 64 * planes.shape[1]), bool)
    members[groups, np.arange(len(rows))] = True
    sizes = members.sum(axis=1)
    masks = np.packbits(members[sizes > 0], axis=1, bitorder="little").view(np.uint64)
    on = np.stack([np.bitwise_count(planes & mask).sum(axis=1) for mask in masks], axis=1)
    rate = on.sum(axis=1, keepdims=True) / len(rows)
    expected = rate * sizes[sizes > 0]
    return np.asarray(((on - expected) ** 2 / (expected * (1 - rate) + 1)).sum(axis=1))
