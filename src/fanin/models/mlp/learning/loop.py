"""Training a network with any rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.models.mlp.learning import kernels
from fanin.models.mlp.learning.packing import initial_state, pack, with_weights
from fanin.models.mlp.learning.rules import EXACT, Precision, Rule, settings_for
from fanin.models.mlp.network import Network

# Rows times weights in one call of the kernel, between which Ctrl-C and progress get through.
_CALL_WORK = 2**23
# Rates to try, for each row's change; the rows in a trial; and the tries after a divergence.
_TRIAL_RATES = 3.0 ** -np.arange(-1, 9)
_TRIAL_ROWS, _TRIAL_EPOCHS_BY_EPOCH = 2000, 15
_RETRIES = 4


class DivergenceError(FaninError):
    """Training ran away. There is no model."""


@dataclass(frozen=True)
class Run:
    network: Network
    # For each epoch, the mean squared error as the rows came.
    losses: Array
    converged: bool
    rate: float

    @property
    def epochs(self) -> int:
        return len(self.losses)


@dataclass(frozen=True)
class _Setup:
    network: Network
    x: Array
    targets: Array
    rule: Rule
    settings: kernels.Settings


def train(
    network: Network,
    x: Any,
    targets: Any,
    rule: Rule,
    *,
    epochs: int,
    tolerance: float = 0.0,
    precision: Precision = EXACT,
    order: Any = None,
    weight: Array | None = None,
    random_state: Any = 0,
    watch: Callable[[int, Callable[[], Network]], None] | None = None,
) -> Run:
    """Train a copy of `network` on (rows, inputs) and (rows, outputs).

    It ends early once every error is under `tolerance`; the epoch that finds this counts. An epoch
    presents the rows `order`, or else all in a fresh order, as often as their `weight` says.
    `watch` is called now and then, with the epochs done and a way to get the network so far.
    """
    x, targets, rng = np.asarray(x), np.array(targets, float), np.random.default_rng(random_state)
    targets = np.ascontiguousarray(targets[:, None] if targets.ndim == 1 else targets)
    inputs, *_, outputs = network.sizes
    if not len(x) or (x.shape, targets.shape) != ((len(x), inputs), (len(x), outputs)):
        raise FaninError(
            f"Give x as (rows, {inputs}) and targets as (rows, {outputs}), "
            f"not {x.shape} and {targets.shape}."
        )
    if not isinstance(epochs, Integral) or not 0 < epochs <= 10**8:
        raise FaninError(f"epochs must be a whole number from 1 to 100 million, not {epochs!r}.")
    settings = settings_for(rule, precision, tolerance)
    setup = _Setup(network, network.scaled(x, np.float32), targets, rule, settings)
    if order is not None:
        # Indexing refuses a row that is not there.
        order = np.arange(len(x))[np.asarray(order)].reshape(1, -1)

    def orders(count: int) -> Array:
        return order if order is not None else _draw_orders(count, len(x), weight, rng)

    if rule.rate is not None:
        return _run(setup, rule.rate, epochs, orders, watch)
    rate = _choose_rate(setup, first := orders(1)[0])
    # A short trial favours a rate at the edge of stability, which a long run would fall over.
    rate /= min(max(epochs * len(first) / _TRIAL_ROWS, 1) ** 0.25, 3)
    for _ in range(_RETRIES):
        try:
            return _run(setup, rate, epochs, orders, watch)
        except DivergenceError:
            rate /= 3
    return _run(setup, rate, epochs, orders, watch)


def _draw_orders(count: int, rows: int, weight: Array | None, rng: np.random.Generator) -> Array:
    if weight is None:
        return rng.permuted(np.tile(np.arange(rows), (count, 1)), axis=1)
    # Evenly spaced, so each row comes as often as its weight says, to within one.
    edges = np.cumsum(weight, dtype=float)
    points = (np.arange(rows) + rng.random((count, 1))) * (edges[-1] / rows)
    return np.asarray(rng.permuted(np.searchsorted(edges[:-1], points, side="right"), axis=1))


def _run(
    setup: _Setup,
    rate: float,
    epochs: int,
    orders: Callable[[int], Array],
    watch: Callable[[int, Callable[[], Network]], None] | None = None,
) -> Run:
    net, settings = pack(setup.network), setup.settings
    state, start = initial_state(net, settings), _loss(net, setup)
    rates = np.linspace(rate, 0.0 if setup.rule.anneal else rate, epochs + 1)
    losses, done, status = np.empty(epochs), 0, kernels.RUNNING
    # At least a hundred calls, if there are the epochs for them, so that a curve has its points.
    size = max(
        1, min(_CALL_WORK // (len(setup.x) * len(net.weights)), epochs // 100 if watch else 500)
    )
    while done < epochs and status == kernels.RUNNING:
        part = losses[done : done + size]
        ran, status = kernels.run_epochs(
            net, settings, state, setup.x, setup.targets, orders(len(part)), rates[done:], part
        )
        done += ran
        if watch and status != kernels.DIVERGED:
            watch(done, lambda: with_weights(setup.network, net.weights))
    if settings.pocket:
        net.weights[:] = state.pocket
    # Outputs that are bounded cannot run away, but linear ones can while the weights stay finite.
    if status == kernels.DIVERGED or not _loss(net, setup) <= 4 * max(start, 1.0):
        remedy = "a damping over 0" if getattr(setup.rule, "damping", 1) == 0 else "a lower rate"
        raise DivergenceError(
            f"{type(setup.rule).__name__} diverged by epoch {done:,} at rate {rate:.3g}. "
            f"Give it {remedy}."
        )
    network = with_weights(setup.network, net.weights)
    return Run(network, losses[:done].copy(), status == kernels.CONVERGED, rate)


def _loss(net: kernels.PackedNetwork, setup: _Setup) -> float:
    return kernels.assess(net, setup.x[:_TRIAL_ROWS], setup.targets[:_TRIAL_ROWS], 0.0)[0]


def _choose_rate(setup: _Setup, order: Array) -> float:
    """The rate that ends a short run with the least error."""
    rows, by_pattern = order[:_TRIAL_ROWS], setup.settings.by_pattern
    settings = setup.settings._replace(tolerance=0.0, pocket=False)
    trial = replace(setup, x=setup.x[rows], targets=setup.targets[rows], settings=settings)
    epochs = max(-(-_TRIAL_ROWS // len(rows)), 1 if by_pattern else _TRIAL_EPOCHS_BY_EPOCH)
    in_turn, validation = np.arange(len(rows))[None], trial
    if setup.network.layers[-1].activation == "linear" and len(rows) >= 100:
        # Values are often noisy, and the rate that fits seen rows best then fits the noise.
        held_out = np.s_[: len(rows) // 4]
        in_turn = in_turn[:, held_out.stop :]
        validation = replace(trial, x=trial.x[held_out], targets=trial.targets[held_out])
    results: dict[float, float] = {}
    for rate in (_TRIAL_RATES * (1 - setup.rule.momentum)).tolist():
        try:
            # Summed over an epoch, changes grow with the rows.
            run = _run(
                trial, rate if by_pattern else 30 * rate / len(rows), epochs, lambda _: in_turn
            )
            results[rate] = _loss(pack(run.network), validation)
        except DivergenceError:
            results[rate] = np.inf
        # Past the best rate, smaller ones only learn more slowly.
        *_, before, last = np.inf, *results.values()
        if last > before > min(results.values()) and min(results.values()) < 0.9 * before:
            break
    best = min(reversed(results), key=results.__getitem__)
    return best if by_pattern else 30 * best / len(order)
