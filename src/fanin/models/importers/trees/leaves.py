"""Leaves as whole numbers, in the fewest bits that keep the answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array, kernel
from fanin.models.importers.trees.agreement import ALLOWED
from fanin.models.importers.trees.binding import Exam
from fanin.models.importers.trees.ensemble import LEAF, Ensemble, Tree

MOST_LEAF_BITS = 32
# The probes must also keep their classes with the errors of rounding so many times as large.
_STRETCHES = (2, -2)


@dataclass(frozen=True)
class WholeLeaves:
    """`scale` times the sums of the trees, but for rounding and for what all classes share.

    No leaf is negative. Of two classes the first has no trees, and the second has its lead.
    """

    trees: list[Tree]
    bias: Array
    scale: float

    @property
    def bits(self) -> int:
        return max(int(tree.values.max()) for tree in self.trees).bit_length()


def round_leaves(trees: Ensemble, exam: Exam, rows: Array, bits: int | None) -> WholeLeaves:
    """`rows` are those of the exam, as the hardware sees them."""
    rounding = _Rounding(trees, rows)

    def missed(scale: float, *stretches: float) -> Array:
        sums = rounding.sums(rounding.at(scale))
        real, probes = exam.missed(trees.answers(sums))
        stretched = (trees.answers(exact + stretch * (sums - exact)) for stretch in stretches)
        return np.array([real, max([probes, *(exam.missed(own)[1] for own in stretched)])])

    if bits is not None:
        return rounding.at(min(rounding.scales(bits), key=lambda scale: missed(scale).sum()))
    # What the input words have lost, or what only the rounding of floats decided, stays lost.
    exact = rounding.sums(rounding.at(finest := rounding.scales(MOST_LEAF_BITS)[0]))
    allowed = missed(finest) + ALLOWED
    # Few trees have few different sums, and a scale may suit just those of the exam by luck.
    stretches = _STRETCHES if trees.classes else ()
    with progress.step("Choosing the bits of the leaves"):
        scales = (scale for n in range(1, MOST_LEAF_BITS) for scale in rounding.scales(n))
        passing = (scale for scale in scales if (missed(scale, *stretches) <= allowed).all())
        return rounding.at(next(passing, finest))


class _Rounding:
    def __init__(self, ensemble: Ensemble, rows: Array) -> None:
        self._classifies, self._base, self._trees = bool(ensemble.classes), ensemble.base, []
        for tree, least in _from_zero(ensemble):
            self._trees.append(tree)
            self._base = self._base + _placed(tree, least, len(self._base))
        self._votes = ensemble.votes
        widest = max(float(tree.values.max()) for tree in self._trees)
        self._widest = widest or float(np.abs(self._base).max()) or 1.0
        rows = np.ascontiguousarray(rows)
        self._leaves = [
            tree.leaves_of(rows).astype(np.min_scalar_type(len(tree.nodes))) for tree in self._trees
        ]
        self._shares = [
            np.bincount(leaves, minlength=len(tree.nodes)) / len(rows)
            for tree, leaves in zip(self._trees, self._leaves, strict=True)
        ]

    def scales(self, bits: int) -> list[float]:
        """Those that are worth trying for leaves of this width, in rising order."""
        full = (2**bits - 1) / self._widest
        if not self._classifies:
            # A power of two, at which a base far from 0 still fits the sum.
            room = 59 - math.frexp(float(abs(self._base[0])))[1]
            return [2.0 ** min(math.floor(math.log2(full)), room)]
        if not self._votes or full < 1:
            return [0.7 * full, full]
        # Votes are fractions, and often tie. They still do if the small denominators divide out.
        common = max(n for n in accumulate(range(1, 30), math.lcm) if n <= full)
        return [full // common * common]

    def at(self, scale: float) -> WholeLeaves:
        trees, bias = [], scale * self._base
        for tree, shares in zip(self._trees, self._shares, strict=True):
            trees.append(replace(tree, values=np.rint(scale * tree.values)))
            # The bias makes up for the mean of what rounding takes away.
            bias += _placed(tree, shares @ (scale * tree.values - trees[-1].values), len(bias))
        bias -= bias.min() * self._classifies
        return WholeLeaves(trees, np.rint(bias), scale)

    def sums(self, whole: WholeLeaves) -> Array:
        sums = np.tile(whole.bias[:, None], len(self._leaves[0]))
        for tree, leaves in zip(whole.trees, self._leaves, strict=True):
            _add_leaves(tree.values, leaves, sums[tree.output :])
        return np.asarray(sums.T / whole.scale)


def _from_zero(ensemble: Ensemble) -> Iterator[tuple[Tree, Array]]:
    """Each tree with its least leaf taken from all its leaves, and that least leaf."""
    for tree in ensemble.trees:
        values, output = tree.values, tree.output
        if ensemble.votes and len(ensemble.trees) == 1:
            # Only the winner matters where no other tree votes.
            values = np.eye(values.shape[1])[values.argmax(axis=1)]
        if values.shape[1] == 2:
            values, output = values[:, 1:] - values[:, :1], 1
        reached = np.concatenate(tree.levels())
        leaves = reached[tree.nodes["left"][reached] == LEAF]
        least, own = values[leaves].min(axis=0), np.zeros(values.shape)
        own[leaves] = values[leaves] - least
        yield replace(tree, values=own, output=output), least


def _placed(tree: Tree, values: Array, sums: int) -> Array:
    placed = np.zeros(sums)
    placed[tree.output : tree.output + len(values)] = values
    return placed


@kernel
def _add_leaves(values: Array, leaves: Array, sums: Array) -> None:
    for output in range(values.shape[1]):
        for row in range(len(leaves)):
            sums[output, row] += values[leaves[row], output]
