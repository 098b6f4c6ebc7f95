"""Walker et al.: what a limit on fan-in costs, and what collection units give back."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin.models.mlp import plots
from fanin.models.mlp.estimators import NetworkClassifier
from fanin.models.mlp.learning import rules
from fanin.models.mlp.learning.initialisers import Uniform
from fanin.models.mlp.network import Layer, Network
from fanin.models.mlp.placement import lattice
from fanin.models.mlp.trees import onto_trees
from fanin.models.mlp.wiring import Shape
from fanin.papers.results import Comparison, Result, Setup
from fanin.papers.thesis_learning import TOLERANCE, parity

_WIDTH, _DEPTH = 64, 12
_MOST_TRAINING_ROWS, _MOST_TEST_ROWS = 8000, 4000


def dissipation(setup: Setup) -> Result:
    def sizes(fan_in: int, activation: str | None, boost: float = 1.0) -> Array:
        def trial(rng: np.random.Generator) -> Array:
            wiring, x = lattice(_WIDTH, _WIDTH, fan_in), rng.uniform(-1, 1, (50, _WIDTH))
            layers = [Layer.blank(wiring, a) for a in [activation] * (_DEPTH - 1) + ["logistic"]]
            network = Uniform(1.0).apply(Network.of(_WIDTH, *layers), x, x, rng)
            layers = [replace(y, gain=y.gain * boost**y.collects) for y in network.layers]
            return plots.error_sizes(network.with_layers(layers), x)

        return np.asarray(np.sqrt(np.mean(np.square(setup.trials(20, trial)), axis=0)))

    curves = {
        f"{name}, fan-in {fan_in}": sizes(fan_in, activation)
        for name, activation in (("logistic", "logistic"), ("collection", None))
        for fan_in in (2, 4)
    }
    ratios = {name: (own[0] / own[-2]) ** (1 / (_DEPTH - 2)) for name, own in curves.items()}
    kept = sizes(4, None, boost=3.0)[-1] / curves["collection, fan-in 4"][-1]
    rows = [Comparison(name, None, ratio) for name, ratio in ratios.items()]
    rows.append(
        Comparison("three times the gain", None, kept, "of the output unit's delta is left")
    )
    faded, collected = list(ratios.values())[:2], list(ratios.values())[2:]
    claims = {
        "the error fades with depth, faster at a low fan-in": faded[0] < faded[1] < 0.5,
        "collection units stop that": all(0.8 < ratio < 1.25 for ratio in collected),
        "their gain may be arbitrarily large": bool(kept > 0.5),
    }
    title = "Walker et al.: error through 12 layers"
    return Result(title, "ratio from layer to layer", rows, claims, plots.errors_by_layer(curves))


def six_input_parity(setup: Setup) -> Result:
    rule = rules.Backprop(rate=0.03, momentum=0.9, offset=0.1, hidden_offset=0)
    found = {}
    for fan_in, collection in product((4, 2), (True, False)):
        task = parity(6, Shape((12,), "logistic", fan_in, collection))
        signed = replace(task, x=2 * task.x - 1)
        own = rule if fan_in == 4 else replace(rule, rate=0.01)
        found[fan_in, collection] = signed.success(setup, Uniform(), own, 1000, 40)
    rows = [
        Comparison(
            f"fan-in {fan_in}, {'collection units' if collection else 'all nonlinear'}", None, value
        )
        for (fan_in, collection), value in found.items()
    ]
    claims = {"collection units make it learnable": found[4, True] >= 90 and found[4, False] <= 20}
    return Result("Walker et al.: six-input parity", "% of 40 trials that converge", rows, claims)


def placement(setup: Setup) -> Result:
    def accuracy(**wiring: Any) -> float:
        def trial(rng: np.random.Generator) -> float:
            order = rng.permutation(len(setup.x))
            count = min(len(order) * 3 // 4, _MOST_TRAINING_ROWS)
            train, test = order[:count], order[count : count + _MOST_TEST_ROWS]
            model = NetworkClassifier(fan_in=4, epochs=10, random_state=setup.seed, **wiring)
            model.fit(setup.x[train], setup.y[train])
            return float(model.score(setup.x[test], setup.y[test]))

        return 100 * float(np.mean(setup.trials(4, trial)))

    # Images lose little in two levels of pooling, and a few dozen inputs in one.
    levels = 2 if setup.x.shape[1] > 256 else 1
    found = {
        "shared units by k-means": accuracy(hidden=32, wiring="kmeans", shared_levels=levels),
        "shared units at random": accuracy(hidden=32, wiring="random", shared_levels=levels),
        "hidden units by exemplars": accuracy(hidden=64, wiring="exemplars"),
        "hidden units at random": accuracy(hidden=64, wiring="scattered"),
    }
    means, groups, exemplars, scattered = found.values()
    claims = {
        "clustering the inputs gains half a point": means - groups >= 0.5,
        "clustering the exemplars gains half a point": exemplars - scattered >= 0.5,
    }
    rows = [Comparison(name, None, value) for name, value in found.items()]
    return Result(f"Walker et al.: placement, on {setup.data_name}", "% accuracy", rows, claims)


def novel_inputs(setup: Setup) -> Result:
    """Every network learns the same 40 of the 512 rows of a nine-input majority vote."""
    x = np.array(list(product((0, 1), repeat=9)))
    y = x.sum(axis=1) > 4
    rivals: dict[str, dict[str, Any]] = {
        "dense, another seed": {},
        "fan-in 3, collection units": {"fan_in": 3},
        "fan-in 3, all nonlinear": {"fan_in": 3, "collection": False},
    }

    def trial(rng: np.random.Generator) -> list[float]:
        known, novel = np.split(rng.permutation(len(x)), [40])

        def trained(**limits: Any) -> NetworkClassifier:
            seed = int(rng.integers(2**31))
            model = NetworkClassifier(
                8, activation="tanh", tolerance=TOLERANCE / 4, random_state=seed, **limits
            )
            return model.fit(x[known], y[known])

        dense = trained()
        answers, network = dense.predict(x[novel]), dense.model_.network
        others = [trained(**limits) for limits in rivals.values()]
        differ = [
            np.mean(other.predict(x[novel]) != answers)
            if dense.converged_ and other.converged_
            else np.nan
            for other in others
        ]
        return [*differ, np.mean((onto_trees(network, 3).sums(x[novel])[:, 0] > 0) != answers)]

    shares = 100 * np.nanmean(setup.trials(30, trial), axis=0)
    names = [*rivals, "its weights mapped onto trees"]
    rows = [Comparison(name, None, float(share)) for name, share in zip(names, shares, strict=True)]
    claims = {
        "a nonlinear limited network differs more than a second dense one": bool(
            shares[2] > 1.25 * shares[0]
        ),
        "dense weights map exactly onto collection units": bool(shares[3] == 0),
    }
    title = "Walker et al.: novel inputs, against a dense network that learnt the same rows"
    return Result(title, "% of answers that differ", rows, claims)


EXPERIMENTS: dict[str, Callable[[Setup], Result]] = {
    "dissipation": dissipation,
    "parity": six_input_parity,
    "placement": placement,
    "novel-inputs": novel_inputs,
}
