"""Choosing which inputs go together. Each function returns (units, fan-in) sources."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from fanin._util.arrays import Array
from fanin.models.mlp.trees import groups_of

_COMPONENTS = 50
_ROUNDS = 4


def describe_inputs(x: Array) -> Array:
    """(inputs, components): points that lie close if their inputs vary together."""
    centred = (x - x.mean(axis=0)).T.astype(float)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12
    values, vectors = np.linalg.eigh(centred @ centred.T)
    return np.asarray(vectors[:, -_COMPONENTS:] * np.sqrt(values[-_COMPONENTS:].clip(0)))


def alike_groups(points: Array, fan_in: int, rng: np.random.Generator) -> Array:
    """k-means on the inputs, with exactly `fan_in` in each cluster."""
    count = len(groups_of(len(points), fan_in))
    centres = _centres(points, count, rng)
    for _ in range(_ROUNDS):
        distances = (centres**2).sum(axis=1)[:, None] - 2 * centres @ points.T
        places, members = linear_sum_assignment(np.repeat(distances, fan_in, axis=0))
        groups = np.full((count, fan_in), -1)
        groups.flat[places] = members
        # A place that is left over takes the nearest input that the group lacks.
        for group, place in np.argwhere(groups < 0):
            others = np.setdiff1d(np.arange(len(points)), groups[group])
            groups[group, place] = others[distances[group, others].argmin()]
        centres = points[groups].mean(axis=1)
    return np.sort(groups, axis=1)


def random_groups(inputs: int, fan_in: int, rng: np.random.Generator) -> Array:
    return np.asarray(rng.permutation(inputs)[groups_of(inputs, fan_in)])


def by_exemplars(x: Array, units: int, fan_in: int, rng: np.random.Generator) -> Array:
    """k-means on the rows. Each unit reads the inputs in which its centre stands out most."""
    centres = np.resize(_centres(x, min(units, len(x)), rng), (units, x.shape[1]))
    order = np.argsort(-np.abs(centres - x.mean(axis=0)), axis=1, kind="stable")
    return np.sort(order[:, :fan_in], axis=1)


def scattered(inputs: int, units: int, fan_in: int, rng: np.random.Generator) -> Array:
    fan_in = min(fan_in, inputs)
    return np.sort([rng.choice(inputs, fan_in, replace=False) for _ in range(units)], axis=1)


def lattice(inputs: int, units: int, fan_in: int) -> Array:
    """Each unit reads its neighbours in the layer before, and the ends wrap around."""
    fan_in = min(fan_in, inputs)
    first = np.arange(units) * inputs // units - (fan_in - 1) // 2
    return np.asarray((first[:, None] + np.arange(fan_in)) % inputs)


def _centres(points: Array, count: int, rng: np.random.Generator) -> Array:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Equal points, such as blank pixels, give equal centres. That does no harm here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(count, n_init=1, max_iter=30, random_state=int(rng.integers(2**31)))
        return np.asarray(means.fit(points).cluster_centers_)
