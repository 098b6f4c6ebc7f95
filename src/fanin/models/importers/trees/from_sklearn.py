"""Reading scikit-learn's fitted trees, forests and boosters."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import dummy, ensemble, tree

from fanin._util.arrays import Array
from fanin.data.labels import Label
from fanin.models.arguments import plain_labels
from fanin.models.importers.trees.ensemble import (
    LEAF,
    Ensemble,
    Tree,
    booster_layout,
    check_size,
    least_as_float32,
    refusal,
)

_SINGLE = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
_BOOSTERS = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_ON_HISTOGRAMS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
SKLEARN_TREES = (*_SINGLE, *_FORESTS, *_BOOSTERS, *_ON_HISTOGRAMS)


def read_sklearn_trees(model: Any) -> Ensemble:
    if getattr(model, "n_outputs_", 1) > 1:
        raise refusal("A model with several targets", "Fit one for each")
    classes = plain_labels(np.asarray(getattr(model, "classes_", ())))
    names = tuple(map(str, getattr(model, "feature_names_in_", ()))) or None
    read = _forest
    if isinstance(model, _BOOSTERS + _ON_HISTOGRAMS):
        read = _booster if isinstance(model, _BOOSTERS) else _on_histograms
    parts = read(model, classes)
    return Ensemble(
        "scikit-learn", columns=model.n_features_in_, names=names, classes=classes, **parts
    )


def _forest(model: Any, classes: tuple[Label, ...]) -> dict[str, Any]:
    grown = [own.tree_ for own in getattr(model, "estimators_", [model])]
    check_size(sum(own.node_count for own in grown), len(classes))
    # Votes stay whole, so that a tie stays a tie.
    trees = [_tree(own, 1 if classes else 1 / len(grown), 0) for own in grown]
    return {"trees": trees, "base": np.zeros(len(classes) or 1), "votes": bool(classes)}


def _booster(model: Any, classes: tuple[Label, ...]) -> dict[str, Any]:
    start = model.init_
    constant = isinstance(start, dummy.DummyRegressor) or (
        isinstance(start, dummy.DummyClassifier) and start.strategy != "stratified"
    )
    if not (constant or start == "zero"):
        raise refusal(f"A booster that starts from {type(start).__name__}", "Fit it without init")
    # The exponential loss works in half the logarithm of the odds.
    gain = 2 if model.loss == "exponential" else 1
    start = gain * model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    first, base = booster_layout(len(start), bool(classes), start)
    trees = [
        _tree(own.tree_, gain * model.learning_rate, output)
        for stage in model.estimators_
        for output, own in enumerate(stage, first)
    ]
    return {"trees": trees, "base": base}


def _tree(grown: Any, gain: float, output: int) -> Tree:
    # A value is rounded to a float32, and goes left if it is at most the threshold, a float64.
    nearest = grown.threshold.astype(np.float32)
    above = np.where(nearest > grown.threshold, nearest, np.nextafter(nearest, np.float32(np.inf)))
    return Tree.of(
        gain * grown.value[:, 0],
        output,
        left=grown.children_left,
        right=grown.children_right,
        column=grown.feature,
        bound=least_as_float32(above),
        gap_right=grown.missing_go_to_left == 0,
    )


def _on_histograms(model: Any, classes: tuple[Label, ...]) -> dict[str, Any]:
    order, categories = np.arange(model.n_features_in_), {}
    if model.is_categorical_ is not None:
        # Its trees see the columns of categories first.
        order = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        named = (plain_labels(own[~pd.isna(own)]) for own in known)
        categories = dict(zip(order.tolist(), named, strict=False))
    start = model._baseline_prediction.ravel()
    first, base = booster_layout(len(start), bool(classes), start)
    trees = [
        _histogram_tree(own, output, order)
        for stage in model._predictors
        for output, own in enumerate(stage, first)
    ]
    link = "identity" if classes else type(model._loss.link).__name__
    links = {"identity": "identity", "IdentityLink": "identity", "LogLink": "exponential"}
    if link not in links:
        raise refusal(f"A loss with a {link}", "Fit it with a built-in loss")
    return {"trees": trees, "base": base, "categories": categories, "link": links[link]}


def _histogram_tree(grown: Any, output: int, order: Array) -> Tree:
    nodes = grown.nodes
    splits, sets = nodes["is_leaf"] == 0, {}
    for node in np.flatnonzero(splits & (nodes["is_categorical"] > 0)).tolist():
        left = grown.raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4")
        sets[node] = np.flatnonzero(np.unpackbits(~left.view(np.uint8), bitorder="little"))
    return Tree.of(
        nodes["value"],
        output,
        sets,
        left=np.where(splits, nodes["left"].astype(int), LEAF),
        right=nodes["right"],
        column=order[nodes["feature_idx"]],
        bound=np.nextafter(nodes["num_threshold"], np.inf),
        gap_right=nodes["missing_go_to_left"] == 0,
    )
