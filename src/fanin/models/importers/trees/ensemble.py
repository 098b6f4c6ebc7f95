"""Trees in one form, whichever library grew them, and their answers in floats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fanin._util import limits
from fanin._util.arrays import Array, kernel
from fanin._util.errors import FaninError
from fanin.data.labels import Label

# A value goes right if it is at least `bound`; or, where `first` is not -1, if it is among the
# tree's `codes[first:last]`. NaN, and a value that is `gap` as a float32, go as `gap_right` says.
_NODE = np.dtype(
    [
        *((name, "i8") for name in ("left", "right", "column", "first", "last")),
        *(("bound", "f8"), ("gap", "f4"), ("gap_right", "?")),
    ],
    align=True,
)
LEAF = -1
# From the sum of a regression's trees to its answer.
LINKS: dict[str, Any] = {
    "identity": np.asarray,
    "exponential": np.exp,
    "logistic": expit,
    "square": lambda sums: sums * np.abs(sums),
    "softplus": lambda sums: np.logaddexp(0, sums),
}


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. A leaf adds its row of `values` to the sums from number `output` up."""

    nodes: Array
    values: Array
    output: int
    codes: Array

    @classmethod
    def of(
        cls,
        values: Array,
        output: int,
        sets: Mapping[int, Sequence[int] | Array] | None = None,
        gap: Array | float = np.nan,
        **fields: Any,
    ) -> Tree:
        """`sets` has the codes that go right at each node that splits on categories."""
        nodes, count = np.zeros(len(values), _NODE), len(values)
        if not count or any(np.shape(own) != (count,) for own in fields.values()):
            raise ValueError("a tree's lists differ in length")
        for name, own in (fields | {"gap": gap, "first": -1}).items():
            nodes[name] = own
        codes: list[int] = []
        for node, members in (sets or {}).items():
            nodes["first"][node], nodes["last"][node] = len(codes), len(codes) + len(members)
            nodes["bound"][node] = np.inf
            codes += sorted(members)
        values = np.asarray(values, float).reshape(count, -1)
        return cls(nodes, values, output, np.array(codes, float))

    def levels(self) -> list[Array]:
        """The nodes at each depth. Pruning may have left others, which no row reaches."""
        levels = [np.zeros(1, int)]
        while len(splits := (own := self.nodes[levels[-1]])[own["left"] != LEAF]):
            levels.append(np.concatenate([splits["left"], splits["right"]]))
        return levels

    def leaves_of(self, rows: Array) -> Array:
        """`rows` are (rows, columns) float64, with a category's code in its place."""
        leaves = np.empty(len(rows), np.int32)
        _descend(self.nodes, self.codes, rows, leaves)
        return leaves

    def goes_right(self, node: int, values: Array) -> Array:
        sides = np.empty(len(values), bool)
        _sides(self.nodes, self.codes, node, values, sides)
        return sides

    def check(self, columns: int, sums: int) -> None:
        """Kernels check no bounds, so nothing malformed may get past this."""
        splits = self.nodes[self.nodes["left"] != LEAF]
        children = np.concatenate([splits["left"], splits["right"]])
        inside = ((children > 0) & (children < len(self.nodes))).all()
        if not inside or len(np.unique(children)) < len(children):
            raise ValueError("its nodes do not form a tree")
        if not ((splits["column"] >= 0) & (splits["column"] < columns)).all():
            raise ValueError("a split reads a column that is not there")
        if not 0 <= self.output <= sums - self.values.shape[1]:
            raise ValueError("a tree belongs to no class")
        if np.isnan(splits["bound"]).any() or not (np.abs(self.values) < 1e200).all():
            raise ValueError("a threshold or a leaf is not a finite number")


@dataclass(frozen=True)
class Ensemble:
    """There is a sum for each class, and the largest wins; or one sum, for a regression."""

    library: str
    trees: Sequence[Tree]
    base: Array
    columns: int
    names: tuple[str, ...] | None
    # Empty for a regression.
    classes: tuple[Label, ...] = ()
    link: str = "identity"
    # Whether the sums are a forest's votes, and not the logarithms of odds.
    votes: bool = False
    # By column, the categories in the order of their codes.
    categories: Mapping[int, Sequence[Label]] = field(default_factory=dict)
    # LightGBM lists them without their columns. It only says which columns it splits as sets.
    unplaced: Sequence[Sequence[Label]] = ()
    categorical: frozenset[int] = frozenset()
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limits.check("Columns of the trees", self.columns, limits.COLUMNS, "Use fewer.")
        check_size(sum(len(tree.nodes) for tree in self.trees), len(self.base))
        if not self.trees:
            raise FaninError("The model has no trees. Train it first.")
        if len(self.classes) == 1:
            raise FaninError("The trees know only one class. Train them on at least two.")
        if self.base.shape != (len(self.classes) or 1,) or not np.isfinite(self.base).all():
            raise ValueError("its base score is not a finite number for each class")
        if self.columns < 1 or (self.names and len(self.names) != self.columns):
            raise ValueError("its names do not match its columns")
        for tree in self.trees:
            tree.check(self.columns, len(self.base))

    @property
    def task(self) -> str:
        return "classify" if self.classes else "regress"

    @property
    def splits(self) -> Array:
        """Those of all the trees."""
        return np.concatenate([tree.nodes[tree.nodes["left"] != LEAF] for tree in self.trees])

    def sums(self, rows: Array) -> Array:
        rows = np.ascontiguousarray(rows, float)
        assert rows.shape[1] == self.columns
        sums = np.tile(self.base, (len(rows), 1))
        for tree in self.trees:
            own = tree.values[tree.leaves_of(rows)]
            sums[:, tree.output : tree.output + own.shape[1]] += own
        return sums

    def answers(self, sums: Array) -> Array:
        """Each row's class index, or its value."""
        return np.asarray(sums.argmax(axis=1) if self.classes else LINKS[self.link](sums[:, 0]))

    def chances(self, sums: Array) -> Array:
        return np.asarray(sums / len(self.trees) if self.votes else softmax(sums, axis=1))


def check_size(nodes: int, sums: int) -> None:
    limits.check("Classes of the trees", sums, limits.CLASSES, "Use fewer.")
    limits.check("Nodes of the trees", nodes, limits.TREE_NODES, "Use fewer or smaller trees.")


def booster_layout(groups: int, classifies: bool, base: Array) -> tuple[int, Array]:
    """The first sum that a booster's trees add to, and the base of every sum.

    With two classes it has one group of trees, for the second's lead over the first.
    """
    first = int(classifies and groups == 1)
    return first, np.concatenate([np.zeros(first), np.broadcast_to(base, groups)])


def least_as_float32(least: Array) -> Array:
    """The least float64 that is at least the float32 `least`, once it is rounded to a float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = least.astype(float) / 2 + np.nextafter(least, np.float32(-np.inf)) / np.float64(2)
        rounds_up = middle.astype(np.float32) >= least
        return np.asarray(np.where(rounds_up, middle, np.nextafter(middle, np.inf)))


def refusal(what: str, remedy: str) -> FaninError:
    return FaninError(f"{what} cannot be converted. {remedy}.")


@kernel
def _goes_right(node: Any, codes: Array, value: float) -> bool:
    if np.isnan(value) or np.float32(value) == node.gap:
        return bool(node.gap_right)
    if node.first < 0:
        return bool(value >= node.bound)
    place = node.first + np.searchsorted(codes[node.first : node.last], value)
    return bool(place < node.last and codes[place] == value)


@kernel
def _descend(nodes: Array, codes: Array, rows: Array, leaves: Array) -> None:
    for row in range(len(rows)):
        at = 0
        while nodes[at].left != LEAF:
            node = nodes[at]
            at = node.right if _goes_right(node, codes, rows[row, node.column]) else node.left
        leaves[row] = at


@kernel
def _sides(nodes: Array, codes: Array, at: int, values: Array, sides: Array) -> None:
    for index in range(len(values)):
        sides[index] = _goes_right(nodes[at], codes, values[index])
