"""Reading XGBoost's models, as its `save_model` writes them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.labels import Label
from fanin.models.importers.trees.ensemble import (
    LEAF,
    Ensemble,
    Tree,
    booster_layout,
    check_size,
    least_as_float32,
    refusal,
)
from fanin.models.importers.trees.ubjson import read_ubjson

_CLASSIFIERS = ("binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob")
_LINKS = {
    **dict.fromkeys(_CLASSIFIERS, "identity"),
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), "identity"),
    **dict.fromkeys(("reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map", "binary:logitraw"), "identity"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "exponential"),
    **dict.fromkeys(("survival:cox", "survival:aft"), "exponential"),
    **dict.fromkeys(("reg:logistic", "binary:logistic"), "logistic"),
}
# The base score is stored as an answer, after the link.
_UNLINKED: dict[str, Any] = {"identity": np.asarray, "exponential": np.log, "logistic": logit}


def read_xgboost_object(model: Any) -> Ensemble:
    """A Booster, or one of XGBoost's scikit-learn estimators."""
    wrapped = hasattr(model, "get_booster")
    content = bytes((model.get_booster() if wrapped else model).save_raw("ubj"))
    gap = getattr(model, "missing", None)
    return _ensemble(read_ubjson(content)["learner"], wrapped, np.nan if gap is None else gap)


def read_xgboost(content: bytes) -> Ensemble:
    is_text = content[1:2] not in b"iUIlL"
    learner = (json.loads(content) if is_text else read_ubjson(content))["learner"]
    return _ensemble(learner, "scikit_learn" in learner.get("attributes", ()), np.nan)


def _ensemble(learner: Mapping[str, Any], wrapped: bool, gap: float) -> Ensemble:
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    objective = learner["objective"]["name"]
    if booster["name"] not in ("gbtree", "dart"):
        raise refusal(f"XGBoost's booster {listing([booster['name']])}", "Use gbtree or dart")
    if objective not in _LINKS:
        raise refusal(f"XGBoost's objective {listing([objective])}", "Train with a usual one")
    if int(sizes.get("num_target", 1)) > 1:
        raise refusal("A model with several targets", "Train one for each")
    model, link = booster.get("gbtree", booster)["model"], _LINKS[objective]
    groups, classifies = max(int(sizes["num_class"]), 1), objective in _CLASSIFIERS
    check_size(sum(len(tree["left_children"]) for tree in model["trees"]), groups)
    stored = np.array(sizes["base_score"].strip("[]").split(","), np.float32).astype(float)
    first, base = booster_layout(groups, classifies, _UNLINKED[link](stored))
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1] * len(model["trees"])
    trees = [
        _tree(tree, first + int(group), float(weight), gap)
        for tree, group, weight in zip(model["trees"], model["tree_info"], weights, strict=True)
    ]
    ensemble = Ensemble(
        "XGBoost",
        trees,
        base,
        int(sizes["num_feature"]),
        tuple(map(str, learner.get("feature_names", ()))) or None,
        tuple(range(len(base))) if classifies else (),
        link,
        categories=_categories(model.get("cats", {}).get("enc", ())),
    )
    if (best := learner.get("attributes", {}).get("best_iteration")) is None:
        return ensemble
    a_round = groups * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    return _stopped_early(ensemble, (int(best) + 1) * a_round, wrapped)


def _stopped_early(ensemble: Ensemble, best: int, wrapped: bool) -> Ensemble:
    """The estimators predict with the trees up to the best round, and a Booster with all."""
    if not 0 < best < len(ensemble.trees):
        return ensemble
    if wrapped:
        return replace(ensemble, trees=ensemble.trees[:best])
    notice = (
        f"Training did best with {best:,} trees. All {len(ensemble.trees):,} are used, as in "
        "Booster.predict. For just the best, give booster[: booster.best_iteration + 1]."
    )
    return replace(ensemble, notices=(notice,))


def _tree(tree: Mapping[str, Any], output: int, weight: float, gap: float) -> Tree:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise FaninError(
            "Trees with a vector in each leaf cannot be converted. Train with "
            "multi_strategy='one_output_per_tree'."
        )
    # One list holds a split's threshold, and a leaf's value.
    numbers, left = np.array(tree["split_conditions"], np.float32), np.array(tree["left_children"])
    places = (tree.get(f"categories_{name}", ()) for name in ("nodes", "segments", "sizes"))
    return Tree.of(
        np.where(left == LEAF, numbers.astype(float) * weight, 0),
        output,
        {at: tree["categories"][start : start + n] for at, start, n in zip(*places, strict=True)},
        gap,
        left=left,
        right=tree["right_children"],
        column=tree["split_indices"],
        bound=least_as_float32(numbers),
        gap_right=np.logical_not(tree["default_left"]),
    )


def _categories(columns: list[Mapping[str, Any]]) -> dict[int, list[Label]]:
    """Since 3.1, XGBoost stores a data frame's categories."""
    known: dict[int, list[Label]] = {}
    for index, column in enumerate(columns):
        values: Array = np.array(column.get("utf8_bytes", column.get("values")), int)
        if "offsets" not in column:
            known[index] = list(values.tolist())
        # Releases that store no "utf8_bytes" cut names at counts of letters, which garbles all
        # but ASCII.
        elif len(values) and ("utf8_bytes" in column or 0 <= values.min() <= values.max() < 128):
            text, ends = values.astype(np.uint8).tobytes(), pairwise(column["offsets"])
            known[index] = [text[start:end].decode() for start, end in ends]
    return known
