"""Tuning by perturbation, and by a nominal model. The updates are those of the software rules.

Each method spends up to `evaluations`, at a rate that falls evenly to 0, and returns its weights.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fanin._util.arrays import Array
from fanin.chip.driver import Driver
from fanin.models.mlp.learning import kernels
from fanin.models.mlp.learning.packing import initial_state
from fanin.models.mlp.learning.rules import LGBP, Backprop, settings_for

_CALIBRATION_ROWS = 6
# The push of one weight, as a share of the limit. It moves the outputs little, so it is large.
_SINGLE_PUSH = 0.25
# The thesis' constant derivative, which does not stall on an output that is far off.
_OUTPUT_SLOPE = 0.25
# A push of all weights must move the outputs by this many times their noise.
_ABOVE_NOISE = 4.0


class Tuner:
    """Weights on their way, with an exact copy so that steps smaller than the grid add up."""

    def __init__(
        self, driver: Driver, start: Array, evaluations: int, rng: np.random.Generator
    ) -> None:
        self.driver, self.rng, self._total = driver, rng, evaluations
        self._end = driver.evaluations + evaluations
        self._probe = driver.layout.push(_SINGLE_PUSH)
        self.model = driver.layout.model(start)
        self._settings = settings_for(Backprop(), driver.layout.precision)
        self._state = initial_state(self.model, self._settings)
        self.weights, self.direction = self.model.weights, self._state.direction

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

    def pushed(self, row: Array, index: int, times: int = 1) -> tuple[Array, float]:
        """The errors with one weight pushed towards 0, where there is room; and that push."""
        old = self.weights[index]
        push = times * (-self._probe if old > 0 else self._probe)
        self.weights[index] += push
        outputs = self.driver.measure(self.weights, row, logged=False)
        self.weights[index] = old
        return self.driver.task.targets[row[0]] - outputs[0], push

    def step(self, rate: float, start: int = 0, end: int | None = None) -> None:
        share, end = self.left / max(self._total, 1), end or len(self.weights)
        kernels.take_step(self.weights, self._settings, self._state, rate * share, start, end)

    def live_weights(self, row: Array) -> list[int]:
        """All but those whose input is 0."""
        live = np.ones(len(self.weights), bool)
        self.driver.layout.split(live)[0][:, :-1] = self.driver.task.x[row[0]] != 0
        return list(np.flatnonzero(live).tolist())

    def signs(self) -> Array:
        return np.asarray(2.0 * (self.rng.random(len(self.weights)) < 0.5) - 1)

    def calibrate(self, least: float) -> tuple[float, float]:
        """The least push of all weights that moves the outputs by `least`, and their sensitivity.

        That is the sum of their squared slopes by all weights. A rate over it is the share of the
        error that one step removes, whatever the chip's gains and the inputs' size.
        """
        driver, layout = self.driver, self.driver.layout
        rows = self.rng.integers(len(driver.task.x), size=_CALIBRATION_ROWS)
        probe = layout.push(1 / 64)
        if self.left < 8 * len(rows):
            return probe, 1.0
        first, again = (driver.measure(self.weights, rows) for _ in range(2))
        noise = float(np.mean((first - again) ** 2))
        while True:
            pushed = driver.measure(self.weights + probe * self.signs(), rows, logged=False)
            response = float(np.mean((pushed - first) ** 2))
            clear = response > max(_ABOVE_NOISE**2 * noise / 2, least**2)
            if clear or probe > layout.limit / 12:
                total = max(response - noise, least**2 / 25) * first.shape[1]
                return probe, total / probe**2
            probe *= 2


def weight_perturbation(tuner: Tuner, rate: float) -> None:
    rate /= tuner.calibrate(least=0.08)[1]
    for row in tuner.rows(2):
        before = tuner.errors(row)
        for index in tuner.live_weights(row)[: tuner.left]:
            tuner.direction[index] = kernels.perturbed_change(before, *tuner.pushed(row, index))
        tuner.step(rate)


def guided_perturbation(tuner: Tuner, rate: float) -> None:
    """LGBP. The outputs are measured again only once a weight has moved on the grid."""
    for row in tuner.rows(2):
        before = None
        for index in tuner.live_weights(row):
            if tuner.left < 2:
                return
            before = tuner.errors(row) if before is None else before
            after, push = tuner.pushed(row, index, times=2)
            tuner.direction[index] = kernels.guided_change(
                before, (before - after) / push, LGBP.damping
            )
            old = tuner.weights[index]
            tuner.step(rate, index, index + 1)
            before = before if tuner.weights[index] == old else None


def simultaneous_perturbation(tuner: Tuner, rate: float) -> None:
    probe, sensitivity = tuner.calibrate(least=0.12)
    # Each step also shakes all the other weights, and more of them shake the outputs more.
    rate /= len(tuner.weights) ** 0.75
    for row in tuner.rows(2):
        push = probe * tuner.signs()
        change = kernels.perturbed_change(tuner.errors(row, -push), tuner.errors(row, push), 2.0)
        tuner.direction[:] = push * (change / probe**2)
        tuner.step(rate / sensitivity)


def bias_perturbation(tuner: Tuner, rate: float) -> None:
    """Push each hidden bias to find that unit's delta; the outputs follow the delta rule.

    Without `read_hidden`, the model's hidden values stand in for the chip's.
    """
    driver, layout = tuner.driver, tuner.driver.layout
    outputs, edges = layout.shape[-1], np.cumsum([0, *layout.shape])
    biases = [i for own in layout.split(np.arange(layout.size))[:-1] for i in own[:, -1].tolist()]
    reads = hasattr(driver.device, "read_hidden") and bool(biases)
    rate /= _input_power(tuner)
    for row in tuner.rows(len(biases) + 1):
        x, target, values = driver.task.x[row[0]], driver.task.targets[row[0]], tuner.model.values
        if reads:
            values = np.concatenate([x, driver.measure(tuner.weights, row, hidden=True)[0]])
            before = target - values[-outputs:]
        else:
            kernels.present(tuner.model, x.astype(np.float32), target, np.empty(outputs))
            before = tuner.errors(row)
        changes = [kernels.perturbed_change(before, *tuner.pushed(row, i)) for i in biases]
        deltas = np.concatenate([x, changes, _OUTPUT_SLOPE * before])
        for depth, own in enumerate(layout.split(tuner.direction)):
            inputs = np.append(values[edges[depth] : edges[depth + 1]], 1)
            own[:] = np.outer(deltas[edges[depth + 1] : edges[depth + 2]], inputs)
        tuner.step(rate)


def model_guided(tuner: Tuner, rate: float) -> None:
    """The error comes from the chip, and the backward pass from the nominal model."""
    task, slopes = tuner.driver.task, kernels.Slopes(output_slope=_OUTPUT_SLOPE)
    outputs = tuner.model.errors[-task.targets.shape[1] :]
    rate /= _input_power(tuner)
    for row in tuner.rows(1):
        x, target = task.x[row[0]].astype(np.float32), task.targets[row[0]]
        kernels.present(tuner.model, x, target, outputs)
        outputs[:] = tuner.errors(row)
        kernels.backward(tuner.model, slopes, tuner.direction, 1.0)
        tuner.step(rate)


def _input_power(tuner: Tuner) -> float:
    """The mean squared length of what a unit reads, in the layer where that is most."""
    inputs = float(np.mean(np.sum(tuner.driver.task.x[:1000] ** 2, axis=1)))
    return 1 + max(inputs, *(units / 3 for units in (0, *tuner.driver.layout.shape[1:-1])))


# Each method, and its rate.
METHODS: dict[str, tuple[Callable[[Tuner, float], None], float]] = {
    "wp": (weight_perturbation, 1.0),
    "wp-lgbp": (guided_perturbation, 1.5),
    "spsa": (simultaneous_perturbation, 1.77),
    "bias": (bias_perturbation, 32.0),
    "model-guided": (model_guided, 24.0),
}
