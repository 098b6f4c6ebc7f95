"""`fanin.tune`: weights that work on one particular chip, within a budget of evaluations."""

import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fanin._util import limits, progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin._util.seeds import seed_from
from fanin.chip.auto import tune_by_twin
from fanin.chip.device import Device
from fanin.chip.driver import DeviceError, Driver, Entry
from fanin.chip.layout import Layout
from fanin.chip.methods import METHODS, Tuner
from fanin.chip.record import Record, load_weights
from fanin.chip.targets import TuningTargets, checked_rows
from fanin.chip.twin import Measurement, Twin

# The first and the last weights are each checked on this share of the budget, within bounds.
_CHECK_SHARE, _FEWEST_CHECKED, _MOST_CHECKED = 0.1, 5, 400
_SECONDS_BETWEEN_SAVES = 5.0


@dataclass(frozen=True)
class Tuning:
    """What `tune` did. Scores are accuracy or R squared, on the same few training rows."""

    # As they are on the device: one (outputs, inputs + 1) array for each layer, bias last.
    weights: list[Array]
    evaluations: int
    writes: int
    # With the starting weights and with `weights`; None if the budget allowed no check.
    start_score: float | None
    score: float | None
    log: list[Entry]
    # In regression, a value is output_offset + output_scale * output.
    output_offset: Array
    output_scale: Array
    _driver: Driver = field(repr=False)

    def predict(self, X: Any) -> Array:
        """Labels or values from the device. These evaluations are on top of the budget."""
        shape = self._driver.layout.shape
        x = checked_rows(X, shape[0], self._driver.task.names)
        return self._driver.task.answers(self._driver.read("forward", (len(x), shape[-1]), x))


def tune(
    device: Device,
    X: Any,
    y: Any,
    *,
    start: Sequence[Any] | str | PathLike[str] | None = None,
    evaluations: int = 1000,
    random_state: Any = 0,
    method: str = "auto",
    rate: float | None = None,
    task: str | None = None,
    folder: str | PathLike[str] | None = None,
) -> Tuning:
    """Train `device` on rows that reach it unchanged, and leave the best weights on it.

    start : weights as `write` takes them, or a run's weights.npz. By default they are trained in
        software, to bear mismatch.
    evaluations : the most rows to put through the device, checks included.
    method : "auto", "model-guided", "bias", "spsa", "wp" or "wp-lgbp".
    rate : a multiple of the method's own rate. "auto" takes none.
    task : "classify" or "regress". By default, it follows from `y` and the device's outputs.
    folder : for the log, a plot, the weights and a journal. Calling again with it resumes.
    """
    layout, seed = Layout.of(device), seed_from(random_state)
    _check(evaluations, method, rate)
    goal = TuningTargets.of(X, y, layout.shape, task)
    if isinstance(start, str | PathLike):
        start = load_weights(Path(start))
    weights = None if start is None else layout.on_grid(layout.join(start))
    driver, record = Driver(device, layout, goal, int(evaluations), best=weights), None
    if folder is not None:
        identity = {"method": method, "evaluations": driver.budget, "seed": seed, "rate": rate}
        identity["device"] = str(device.identity) if hasattr(device, "identity") else None
        given = goal.x, goal.targets, weights, layout.shape, layout.limit, layout.precision.grid
        record = Record(Path(folder), identity | {"digest": joblib.hash(given)})
    with _guarded(driver, record):
        scores = _run(driver, method, rate or 1.0, np.random.default_rng(seed))
    assert driver.best is not None
    layers = [own.copy() for own in layout.split(driver.best)]
    counts = driver.evaluations, driver.writes
    result = Tuning(layers, *counts, *scores, driver.log, goal.offset, goal.scale, driver)
    if record:
        record.finish(
            {n: getattr(result, n) for n in ("evaluations", "writes", "start_score", "score")}
        )
    return result


def _check(evaluations: int, method: str, rate: float | None) -> None:
    if not isinstance(evaluations, Integral) or evaluations < 0:
        raise FaninError(f"evaluations must be a whole number from 0 up, not {evaluations!r}.")
    limits.check("Evaluations", evaluations, limits.EVALUATIONS, "Give fewer.")
    if method not in ("auto", *METHODS):
        raise FaninError(f"method must be one of {listing(['auto', *METHODS])}, not {method!r}.")
    if rate is not None and (
        method == "auto" or not (isinstance(rate, Real) and 0 < rate < math.inf)
    ):
        raise FaninError("rate must be a number over 0, and the method other than 'auto'.")


def _run(
    driver: Driver, method: str, rate: float, rng: np.random.Generator
) -> tuple[float | None, float | None]:
    task, twin = driver.task, Twin(driver.layout, driver.task, rng)
    if driver.best is None:
        driver.best = twin.pretrain()
    start, checked = driver.best, min(int(_CHECK_SHARE * driver.budget), _MOST_CHECKED)
    if checked < _FEWEST_CHECKED:
        return None, None
    rows = np.resize(rng.permutation(len(task.x)), checked)
    first = Measurement(start, rows, driver.measure(start, rows))
    driver.note()
    if method == "auto":
        weights, trusted = tune_by_twin(driver, twin, first, driver.left - checked)
    else:
        run, own_rate = METHODS[method]
        run(tuner := Tuner(driver, start, driver.left - checked, rng), rate * own_rate)
        weights, trusted = tuner.weights, False
    driver.note()
    before = after = task.score(first.replies, rows), -task.loss(first.replies, rows)
    if weights is not start:
        replies = driver.measure(weights, rows)
        after = task.score(replies, rows), -task.loss(replies, rows)
        driver.note()
    # A few rows cannot overrule a twin that has scored thousands, unless they do so clearly.
    slack = 2.5 / checked if trusted and task.classes is not None else 0.0
    better = after > before or after[0] > before[0] - slack
    driver.best = driver.layout.on_grid(weights if better else start)
    return before[0], (after if better else before)[0]


@contextmanager
def _guarded(driver: Driver, record: Record | None) -> Iterator[None]:
    """Show progress, and leave the best weights on the device and on disk however the run ends."""
    saved, shown = time.monotonic(), 0

    def on_entry(entry: Entry) -> None:
        nonlocal saved, shown
        said = (
            f"{entry.evaluations:,} evaluations, {entry.writes:,} writes, score {entry.score:.3f}"
        )
        advance(entry.evaluations - shown, said)
        shown = entry.evaluations
        if record and time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            record.save(driver)
            saved = time.monotonic()

    def leave_best() -> None:
        if driver.best is not None:
            driver.load(driver.best)
            driver.flush()

    driver.on_entry, driver.journal = on_entry, record.journal if record else None
    try:
        with progress.step("Tuning", driver.budget) as advance:
            yield
        leave_best()
    except (DeviceError, KeyboardInterrupt) as error:
        with suppress(DeviceError):
            leave_best()
        if record and isinstance(error, DeviceError):
            raise DeviceError(f"{error} Nothing is lost: run the same again to resume.") from error
        raise
    finally:
        if record:
            record.journal.close()
            # A run that was refused while it replayed must not replace what its folder holds.
            if not record.journal.replaying or sys.exception() is None:
                record.save(driver, plot=True)
