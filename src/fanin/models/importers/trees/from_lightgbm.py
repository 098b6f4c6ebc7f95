"""Reading LightGBM's models, as its `save_model` writes them."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import listing
from fanin.models.importers.trees.ensemble import (
    LEAF,
    Ensemble,
    Tree,
    booster_layout,
    check_size,
    refusal,
)

_CLASSIFIERS = ("binary", "multiclass", "multiclassova")
_LINKS = {
    **dict.fromkeys(_CLASSIFIERS, "identity"),
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), "identity"),
    **dict.fromkeys(("mape", "lambdarank", "rank_xendcg"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exponential"),
    "cross_entropy": "logistic",
    "cross_entropy_lambda": "softplus",
}
# A `decision_type` has two flags, and above them says what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING, _ZERO = 0, 1


def read_lightgbm_object(model: Any) -> Ensemble:
    """A Booster, or one of LightGBM's estimators. Their text ends at the best round."""
    return read_lightgbm(getattr(model, "booster_", model).model_to_string().encode())


def read_lightgbm(content: bytes) -> Ensemble:
    text, end, tail = content.decode().replace("\r\n", "\n").partition("\nend of trees")
    if not end:
        raise ValueError("it ends early")
    head, *blocks = map(_fields, re.split(r"\nTree=\d+\n", text))
    objective, *options = head.get("objective", "custom").split()
    if objective not in _LINKS:
        raise refusal(f"LightGBM's objective {listing([objective])}", "Train with a built-in one")
    groups, classifies = int(head["num_tree_per_iteration"]), objective in _CLASSIFIERS
    check_size(sum(2 * int(block["num_leaves"]) for block in blocks), groups)
    first, base = booster_layout(groups, classifies, np.zeros(1))
    gain = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    gain /= max(len(blocks) // groups, 1) if "average_output" in head else 1
    names = tuple(head["feature_names"].split(" "))
    unnamed = all(name == f"Column_{index}" for index, name in enumerate(names))
    listed = re.search(r"^pandas_categorical:(.*)", tail, re.MULTILINE)
    return Ensemble(
        "LightGBM",
        [_tree(block, first + index % groups, gain) for index, block in enumerate(blocks)],
        base,
        int(head["max_feature_idx"]) + 1,
        None if unnamed else names,
        tuple(range(len(base))) if classifies else (),
        "square" if "sqrt" in options else _LINKS[objective],
        unplaced=list(map(list, (listed and json.loads(listed[1])) or ())),
        categorical=_categorical(head["feature_infos"], tail),
    )


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _categorical(infos: str, parameters: str) -> frozenset[int]:
    """A number column has its range in brackets. One that never varied has only "none"."""
    stated = re.search(r"^\[categorical_feature: ([\d,]+)\]", parameters, re.MULTILINE)
    seen = (i for i, info in enumerate(infos.split(" ")) if info != "none" and info[:1] != "[")
    return frozenset([*seen, *map(int, stated[1].split(",") if stated else ())])


def _tree(block: Mapping[str, str], output: int, gain: float) -> Tree:
    if block.get("is_linear", "0") != "0":
        raise refusal("A tree with linear leaves", "Train without linear_tree")

    def numbers(name: str, kind: type = np.int64) -> Array:
        return np.array(block.get(name, "").split(), kind)

    values, threshold = numbers("leaf_value", float), numbers("threshold", float)
    kind, splits = numbers("decision_type"), len(threshold)
    if len(values) != splits + 1:
        raise ValueError("a tree's leaves do not match its splits")
    missing, by_set = kind >> 2 & 3, (kind & _CATEGORICAL) > 0
    # Where nothing counts as missing, NaN is taken as 0.
    gap_left = np.where(missing == _NOTHING, threshold >= 0, (kind & _DEFAULT_LEFT) > 0)
    # Leaves are numbered apart, as -1, -2 and so on. Here they follow the splits.
    left, right = (
        np.where(child < 0, splits + ~child, child)
        for child in map(numbers, ("left_child", "right_child"))
    )
    ends, words, sets = numbers("cat_boundaries"), numbers("cat_threshold").astype("<u4"), {}
    for node in np.flatnonzero(by_set).tolist():
        own = words[ends[int(threshold[node])] : ends[int(threshold[node]) + 1]]
        sets[node] = np.flatnonzero(np.unpackbits(own.view(np.uint8), bitorder="little"))

    def with_leaves(own: Array, fill: float = 0) -> Array:
        return np.append(own, np.full(len(values), fill))

    # LightGBM sends the members of a set left, and NaN right. Those splits are mirrored.
    return Tree.of(
        np.append(np.zeros(splits), gain * values),
        output,
        sets,
        with_leaves(np.where((missing == _ZERO) & ~by_set, 0, np.nan)),
        left=with_leaves(np.where(by_set, right, left), LEAF),
        right=with_leaves(np.where(by_set, left, right), LEAF),
        column=with_leaves(numbers("split_feature")),
        bound=with_leaves(np.nextafter(threshold, np.inf)),
        gap_right=with_leaves(~(gap_left | by_set)),
    )
