"""Tuning by perturbation, and by a nominal model. The updates are those of the software rules.

Each method spends up to `evaluations`, at a rate that falls evenly to 0, and returns its weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.chip.driver import Driver
from fanin.models.mlp.learning import kernels
from fanin.models.mlp.learning.packing import fresh_memory
from fanin.models.mlp.learning.rules import LGBP, Backprop, settings_for

_CALIBRATION_ROWS = 6
# The push of one weight, as a share of the limit.
_SINGLE_PUSH = 0.25
# The thesis' constant derivative, which does not stall on an output that is far off.
_OUTPUT_SLOPE = 0.25
# A push of all weights must move the outputs by this many times their noise.
_ABOVE_NOISE = 4.0


class Walk:
    """Weights on their way, with an exact copy so that steps smaller than the grid add up."""

    def __init__(
        self,
        driver: Driver,
        start: Array,
        evaluations: int,
        rng: np.random.Generator,
    ) -> None:
        self.driver, self.rng, self._total = driver, rng, evaluations
        self._end = driver.evaluations + evaluations
        self.model = driver.layout.model(start)
        self.weights, self.memory = self.model.weights, fresh_memory(self.model)
        self.direction = self.memory.direction
        self._settings = settings_for(Backprop(), driver.layout.precision)
        self.step(0.0)

    @property
    def left(self) -> int:
        return self._end - self.driver.evaluations

    def rows(self, cost: int) -> Iterator[Array]:
        """One row at a time, in fresh orders, while `cost` evaluations are left."""
        while True:
            for row in self.rng.permutation(len(self.driver.task.x))[:, None]:
                if self.left < cost:
                    return
                yield row

    def errors(self, row: Array, push: Array | None = None) -> Array:
        outputs = self.driver.measure(self.weights if push is None else self.weights + push, row)
        return np.asarray(self.driver.task.targets[row[0]] - outputs[0])

    def pushed(self, row: Array, index: int, probe: float) -> tuple[Array, float]:
        """The errors with one weight pushed towards 0, where there is room; and that push."""
        old = self.weights[index]
        push = -probe if old > 0 else probe
        self.weights[index] += push
        outputs = self.driver.measure(self.weights, row, logged=False)
        self.weights[index] = old
        return self.driver.task.targets[row[0]] - outputs[0], push

    def step(self, rate: float, start: int = 0, end: int | None = None) -> None:
        share, end = self.left / max(self._total, 1), end or len(self.weights)
        kernels.take_step(self.weights, self._settings, self.memory, rate * share, start, end)

    def live_weights(self, row: Array) -> list[int]:
        """All but those whose input is 0."""
        live = np.ones(len(self.weights), bool)
        self.driver.layout.split(live)[0][:, :-1] = self.driver.task.x[row[0]] != 0
        return list(np.flatnonzero(live).tolist())

    def signs(self) -> Array:
        return np.asarray(2.0 * (self.rng.random(len(self.weights)) < 0.5) - 1)

    def calibrate(self, least: float) -> "Response":
        """Find the smallest push of all weights that moves the outputs by `least`, above noise."""
        driver, layout = self.driver, self.driver.layout
        rows = self.rng.integers(len(driver.task.x), size=_CALIBRATION_ROWS)
        grid = layout.precision.grid
        probe, response = grid * max(round(layout.limit / 64 / grid), 1), 0.0
        if self.left < 8 * len(rows):
            return Response(probe, 1.0)
        first, again = (driver.measure(self.weights, rows) for _ in range(2))
        noise = float(np.mean((first - again) ** 2))
        while True:
            pushed = driver.measure(self.weights + probe * self.signs(), rows, logged=False)
            response = float(np.mean((pushed - first) ** 2))
            clear = response > max(_ABOVE_NOISE**2 * noise / 2, least**2)
            if clear or probe > layout.limit / 12:
                total = max(response - noise, least**2 / 25) * first.shape[1]
                return Response(probe, total / probe**2)
            probe *= 2


@dataclass(frozen=True)
class Response:
    probe: float
    # The squared slopes of all outputs by all weights, summed. A rate over this is a share of the
    # error that one step removes, whatever the chip's gains and the inputs' size.
    sensitivity: float


def _single_probe(walk: Walk) -> float:
    """One weight moves the outputs little, so its push is large."""
    layout = walk.driver.layout
    return float(
        max(round(layout.limit * _SINGLE_PUSH / layout.precision.grid), 1) * layout.precision.grid
    )


def weight_perturbation(walk: Walk, rate: float) -> None:
    rate, probe = rate / walk.calibrate(least=0.08).sensitivity, _single_probe(walk)
    for row in walk.rows(2):
        before = walk.errors(row)
        for index in walk.live_weights(row)[: walk.left]:
            walk.direction[index] = kernels.perturbed_change(
                before, *walk.pushed(row, index, probe)
            )
        walk.step(rate)


def guided_perturbation(walk: Walk, rate: float) -> None:
    """LGBP. The outputs are measured again only once a weight has moved on the grid."""
    probe = 2 * _single_probe(walk)
    for row in walk.rows(2):
        before = None
        for index in walk.live_weights(row):
            if walk.left < 2:
                return
            before = walk.errors(row) if before is None else before
            after, push = walk.pushed(row, index, probe)
            walk.direction[index] = kernels.guided_change(
                before, (before - after) / push, LGBP.damping
            )
            old = walk.weights[index]
            walk.step(rate, index, index + 1)
            before = before if walk.weights[index] == old else None


def simultaneous_perturbation(walk: Walk, rate: float) -> None:
    response = walk.calibrate(least=0.12)
    # Each step also shakes all the other weights, and more of them shake the outputs more.
    rate /= len(walk.weights) ** 0.75
    for row in walk.rows(2):
        push = response.probe * walk.signs()
        change = kernels.perturbed_change(walk.errors(row, -push), walk.errors(row, push), 2.0)
        walk.direction[:] = push * (change / response.probe**2)
        walk.step(rate / response.sensitivity)


def bias_perturbation(walk: Walk, rate: float) -> None:
    """Push each hidden bias to find that unit's delta; the outputs follow the delta rule.

    Without `read_hidden`, the model's hidden values stand in for the chip's.
    """
    driver, layout, probe = walk.driver, walk.driver.layout, _single_probe(walk)
    outputs, edges = layout.shape[-1], np.cumsum([0, *layout.shape])
    biases = [i for own in layout.split(np.arange(layout.size))[:-1] for i in own[:, -1].tolist()]
    reads = hasattr(driver.device, "read_hidden") and bool(biases)
    rate /= _input_power(walk)
    for row in walk.rows(len(biases) + 1):
        x, target, values = driver.task.x[row[0]], driver.task.targets[row[0]], walk.model.values
        if reads:
            values = np.concatenate([x, driver.measure_all_units(walk.weights, row)[0]])
            before = target - values[-outputs:]
        else:
            kernels.present(walk.model, x.astype(np.float32), target, np.empty(outputs))
            before = walk.errors(row)
        changes = [kernels.perturbed_change(before, *walk.pushed(row, i, probe)) for i in biases]
        deltas = np.concatenate([x, changes, _OUTPUT_SLOPE * before])
        for depth, own in enumerate(layout.split(walk.direction)):
            inputs = np.append(values[edges[depth] : edges[depth + 1]], 1)
            own[:] = np.outer(deltas[edges[depth + 1] : edges[depth + 2]], inputs)
        walk.step(rate)


def model_guided(walk: Walk, rate: float) -> None:
    """The error comes from the chip, and the backward pass from the nominal model."""
    task, slopes = walk.driver.task, kernels.Slopes(output_slope=_OUTPUT_SLOPE)
    outputs = walk.model.errors[-task.targets.shape[1] :]
    rate /= _input_power(walk)
    for row in walk.rows(1):
        kernels.present(
            walk.model, task.x[row[0]].astype(np.float32), task.targets[row[0]], outputs
        )
        outputs[:] = walk.errors(row)
        kernels.backward(walk.model, slopes, walk.direction, 1.0)
        walk.step(rate)


def _input_power(walk: Walk) -> float:
    """The mean squared length of what a unit reads, in the layer where that is most."""
    inputs = float(np.mean(np.sum(walk.driver.task.x[:1000] ** 2, axis=1)))
    return 1 + max(inputs, *(units / 3 for units in (0, *walk.driver.layout.shape[1:-1])))


# Each method, and its rate.
METHODS: dict[str, tuple[Callable[[Walk, float], None], float]] = {
    "wp": (weight_perturbation, 1.0),
    "wp-lgbp": (guided_perturbation, 1.5),
    "spsa": (simultaneous_perturbation, 1.77),
    "bias": (bias_perturbation, 32.0),
    "model-guided": (model_guided, 24.0),
}
