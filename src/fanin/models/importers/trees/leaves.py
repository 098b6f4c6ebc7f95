"""Leaves as whole numbers, in the fewest bits that keep the answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array, kernel
from fanin.models.importers.trees.agreement import ALLOWED
from fanin.models.importers.trees.binding import Exam
from fanin.models.importers.trees.ensemble import LEAF, Ensemble, Tree

MOST_LEAF_BITS = 32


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

    def missed(scale: float) -> Array:
        return exam.missed(trees.answers(rounding.sums(rounding.at(scale))))

    if bits is not None:
        return rounding.at(min(rounding.scales(bits), key=lambda scale: missed(scale).sum()))
    # What the input words have lost, or what only the rounding of floats decided, stays lost.
    lost = missed(finest := min(rounding.scales(MOST_LEAF_BITS)))
    allowed = np.maximum(ALLOWED, lost + ALLOWED / 2)
    with progress.step("Choosing the bits of the leaves"):
        scales = (scale for n in range(1, MOST_LEAF_BITS) for scale in rounding.scales(n))
        return rounding.at(next((s for s in scales if (missed(s) <= allowed).all()), finest))


class _Rounding:
    def __init__(self, ensemble: Ensemble, rows: Array) -> None:
        self._classifies, self._base, self._trees = bool(ensemble.classes), ensemble.base, []
        for tree, least in _from_zero(ensemble):
            self._trees.append(tree)
            self._base = self._base + _placed(tree, least, len(self._base))
        self._widest = max(float(tree.values.max()) for tree in self._trees) or 1.0
        rows = np.ascontiguousarray(rows)
        self._leaves = [
            tree.leaves_of(rows).astype(np.min_scalar_type(len(tree.nodes))) for tree in self._trees
        ]
        self._shares = [
            np.bincount(leaves, minlength=len(tree.nodes)) / len(rows)
            for tree, leaves in zip(self._trees, self._leaves, strict=True)
        ]

    def scales(self, bits: int) -> list[float]:
        """In rising order. A number needs a power of two, which also keeps a forest's halves."""
        full = (2**bits - 1) / self._widest
        binary = 2.0 ** math.floor(math.log2(full))
        if not self._classifies:
            # A base far from 0 must still fit the sum.
            return [min(binary, 2.0 ** (59 - math.frexp(float(abs(self._base[0])))[1]))]
        return sorted({binary, full})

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
