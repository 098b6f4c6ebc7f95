"""From (patterns, neurons) of ±1 to a Hopfield network's weights and biases. Diagonals are zero."""

from collections.abc import Callable

import numpy as np

from fanin._util.arrays import Array

_TRUNCATION, _FLOW_PENALTY = 0.6, 0.1


def _no_bias(weights: Array) -> tuple[Array, Array]:
    np.fill_diagonal(weights, 0)
    return weights, np.zeros(len(weights))


def hebb(patterns: Array) -> tuple[Array, Array]:
    return _no_bias(patterns.T @ patterns)


def projection(patterns: Array) -> tuple[Array, Array]:
    weights = np.linalg.pinv(patterns) @ patterns
    return _no_bias((weights + weights.T) / 2)


def truncated_projection(patterns: Array) -> tuple[Array, Array]:
    weights, _ = projection(patterns)
    return _no_bias(np.sign(weights) * (np.abs(weights) > _TRUNCATION * weights.std() + 1e-12))


def _widest_margins(
    patterns: Array, inputs: Array, low: float, thresholds: tuple[float, float]
) -> Array:
    """For each neuron, the weights from `low` to 1 that maximise its least margin, rounded."""
    from scipy.optimize import linprog

    count, neurons = patterns.shape
    weights = np.zeros((neurons, neurons))
    for neuron, wanted in enumerate(patterns.T):
        # The unknowns are the weights, the threshold and the margin.
        bounds = [(low, 1.0)] * neurons + [thresholds, (-np.inf, np.inf)]
        bounds[neuron] = (0.0, 0.0)
        shortfalls = np.column_stack([-wanted[:, None] * inputs, wanted, np.ones(count)])
        goal = np.append(np.zeros(neurons + 1), -1)
        weights[neuron] = linprog(goal, shortfalls, np.zeros(count), bounds=bounds).x[:neurons]
    return np.round(weights)


def simplex(patterns: Array) -> tuple[Array, Array]:
    return _no_bias(_widest_margins(patterns, patterns, -1, (0, 0)))


def unipolar_simplex(patterns: Array) -> tuple[Array, Array]:
    """Weights of 0 or 1 on neurons of 0 or 1. Each threshold lies half-way across its margin."""
    on, neurons = patterns > 0, patterns.shape[1]
    weights = _widest_margins(patterns, 1.0 * on, 0, (-1, neurons))
    sums = on @ weights.T
    threshold = (
        np.where(on, sums, neurons + 1).min(axis=0) + np.where(on, -1, sums).max(axis=0)
    ) / 2
    # The same sums, doubled, from neurons of ±1.
    return weights, weights.sum(axis=1) - 2 * threshold


def probability_flow(patterns: Array) -> tuple[Array, Array]:
    """Symmetric T that minimises the sum of exp(-x_k (T x)_k), plus 0.1 |T|^2 (Hillar et al.)."""
    from scipy.optimize import minimize

    neurons = patterns.shape[1]

    def flow(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(neurons, neurons)
        terms = np.exp(np.minimum(-patterns * (patterns @ weights), 50))
        slope = -patterns.T @ (patterns * terms)
        slope, _ = _no_bias((slope + slope.T) / 2 + 2 * _FLOW_PENALTY * weights)
        return terms.sum() + _FLOW_PENALTY * (flat @ flat), slope.ravel()

    best = minimize(
        flow, np.zeros(neurons**2), jac=True, method="L-BFGS-B", options={"maxiter": 300}
    )
    weights = best.x.reshape(neurons, neurons)
    return _no_bias((weights + weights.T) / 2)


RULES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "hebb": hebb,
    "projection": projection,
    "truncated-projection": truncated_projection,
    "simplex": simplex,
    "unipolar-simplex": unipolar_simplex,
    "mpf": probability_flow,
}
