import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from support import refusal, run_ok

import fanin
from fanin import FaninError, SimulatedChip, tune
from fanin.chip.driver import Driver
from fanin.chip.layout import Layout
from fanin.chip.methods import METHODS
from fanin.chip.polarity import find_inverted, polarity_cost
from fanin.chip.targets import TuningTargets
from fanin.chip.twin import Measurement, Twin

PIXELS, DIGITS = load_digits(return_X_y=True)
X, X_TEST, Y, Y_TEST = train_test_split(PIXELS / 16, DIGITS, random_state=0)
SHAPE = (64, 16, 10)
EXAMPLE = Path(__file__).parents[2] / "examples/serial_chip"


class Plain:
    """Only the protocol, with checks on all that it is given."""

    def __init__(self, chip, reply=lambda outputs, count: outputs):
        self._chip, self._reply, self.rows, self.held = chip, reply, [], None
        self.shape, self.weight_limit, self.weight_bits = chip.shape, 4.0, 8

    def write(self, weights):
        steps = np.concatenate([layer.ravel() for layer in weights]) * 127 / 4
        assert np.allclose(steps, steps.round()) and np.abs(steps).max() <= 127
        self.held = weights
        self._chip.write(weights)

    def forward(self, x):
        self.rows += [row.tobytes() for row in x]
        return self._reply(self._chip.forward(x), len(self.rows))


def accuracy(chip):
    return (chip.forward(X_TEST).argmax(axis=1) == Y_TEST).mean()


def quiet_chip():
    return SimulatedChip(SHAPE, seed=3, read_noise=0)


def test_an_ideal_chip_is_the_nominal_network():
    weights = [
        np.random.default_rng(0).integers(-127, 128, size) * 4 / 127 for size in [(3, 65), (2, 4)]
    ]
    chip = SimulatedChip((64, 3, 2), "ideal", read_noise=0, output_bits=0)
    chip.write(weights)
    hidden = expit(X @ weights[0][:, :-1].T + weights[0][:, -1])
    assert np.allclose(chip.forward(X), expit(hidden @ weights[1][:, :-1].T + weights[1][:, -1]))
    assert np.allclose(chip.read_hidden(), hidden) and chip.evaluations == len(X)


@pytest.mark.parametrize("flaw", vars(SimulatedChip(SHAPE).flaws))
def test_each_flaw_can_be_switched_on_alone(flaw):
    weights = [np.random.default_rng(0).normal(0, 0.4, size) for size in [(16, 65), (10, 17)]]

    def outputs(**flaws):
        chip = SimulatedChip(SHAPE, "ideal", **{"read_noise": 0, "output_bits": 0} | flaws)
        chip.write(weights)
        return chip.forward(X[:50])

    assert np.abs(outputs(**{flaw: 3 if flaw.endswith("bits") else 0.3}) - outputs()).max() > 0.002


def test_the_chip_and_its_noise_have_separate_seeds():
    first, other_noise, other_chip = (
        SimulatedChip(SHAPE, seed=a, noise_seed=b).forward(X) for a, b in [(0, 0), (0, 1), (1, 0)]
    )
    assert 0 < np.abs(first - other_noise).mean() < 0.02 < np.abs(first - other_chip).mean()


@pytest.mark.parametrize(
    ("preset", "shape"), [("harsh", SHAPE), ("miswired", SHAPE), ("miswired", (64, 24, 16, 10))]
)
def test_the_default_repairs_a_poor_chip(preset, shape):
    scores = []
    for seed in range(5):
        chip = SimulatedChip(shape, preset, seed=seed)
        result = tune(Plain(chip), X, Y, evaluations=1000, random_state=seed)
        assert (result.evaluations, result.writes) == (chip.evaluations, chip.writes)
        scores.append(accuracy(chip))
    assert np.median(scores) > 0.945


@pytest.mark.parametrize("method", ["auto", *METHODS])
@pytest.mark.parametrize("budget", [0, 1, 49, 50, 63, 333])
def test_no_budget_is_exceeded_and_rows_arrive_unchanged(method, budget):
    device = Plain(SimulatedChip(SHAPE, "miswired"))
    result = tune(device, X[:200], Y[:200], evaluations=budget, method=method)
    assert len(device.rows) == result.evaluations <= budget
    assert set(device.rows) <= {row.tobytes() for row in X}
    assert all(map(np.array_equal, device.held, result.weights, strict=True))


@pytest.mark.parametrize(
    ("method", "reads_hidden"), [*((m, False) for m in METHODS), ("bias", True)]
)
def test_every_method_learns(method, reads_hidden):
    x = np.random.default_rng(0).random((300, 3))
    y, chip = x[:, 0] > x[:, 1], SimulatedChip((3, 3, 1), "mild")
    start = [np.random.default_rng(1).normal(0, 1, size) for size in [(3, 4), (1, 4)]]
    device, rate = chip if reads_hidden else Plain(chip), 4 if method == "wp" else None
    result = tune(device, x, y, start=start, evaluations=8000, method=method, rate=rate)
    assert result.start_score < 0.7 and (result.predict(x) == y).mean() > 0.9


def test_regression_in_the_users_units():
    x = np.random.default_rng(0).random((500, 3))
    y = 200 + 50 * np.column_stack([x[:, 0] * x[:, 1], x[:, 2]])
    errors = tune(SimulatedChip((3, 12, 2)), x, y, evaluations=2000).predict(x) - y
    assert (errors.std(axis=0) < 0.3 * y.std(axis=0)).all() and np.abs(errors.mean()) < 2


def test_it_ends_no_worse_than_it_started():
    start = tune(SimulatedChip(SHAPE, "ideal"), X, Y, evaluations=1000).weights
    for options in ({}, {"method": "spsa", "rate": 300}):
        result = tune(SimulatedChip(SHAPE, "ideal"), X, Y, start=start, evaluations=600, **options)
        assert all(map(np.array_equal, result.weights, start, strict=True))


def test_a_chip_that_no_twin_predicts_is_perturbed_instead():
    x = np.random.default_rng(0).random((300, 3))
    y, scramble = x[:, :3].argmax(axis=1), [1, 2, 0]
    device = Plain(SimulatedChip((3, 3), "mild"), lambda outputs, _: outputs[:, scramble])
    result = tune(device, x, y, evaluations=6000)
    assert result.writes > 1000 and (result.predict(x) == y).mean() > 0.8


def test_inverted_units_are_found_from_the_outputs():
    chip, rng = SimulatedChip((64, 12, 14, 10), "mild", inverted=0.5), np.random.default_rng(0)
    layout = Layout.of(chip)
    driver = Driver(chip, layout, TuningTargets.of(X, Y, chip.shape, None), polarity_cost(layout))
    truth = np.concatenate([layer.inverted for layer in chip._layers])
    assert np.array_equal(find_inverted(driver, rng), truth) and driver.left == 0


def test_the_twin_starts_nominal_and_learns_its_chip():
    chip, ideal = SimulatedChip(SHAPE), SimulatedChip(SHAPE, "ideal", read_noise=0)
    layout, rows = Layout.of(chip), np.arange(600)
    twin = Twin(layout, TuningTargets.of(X, Y, SHAPE, None), np.random.default_rng(0))
    weights = twin.pretrain()
    for device in (chip, ideal):
        device.write(layout.split(weights))
    assert np.abs(twin.outputs(weights, rows) - ideal.forward(X[rows])).mean() < 0.01
    seen, unseen = (Measurement(weights, own, chip.forward(X[own])) for own in np.split(rows, 2))
    before = twin.r_squared(unseen)
    twin.measurements.append(seen)
    twin.fit(300)
    assert before < 0.8 and twin.r_squared(unseen) > 0.95


def fail(error):
    def reply(outputs, count):
        if count > 300:
            raise error
        return outputs

    return reply


@pytest.mark.parametrize("method", ["auto", "spsa"])
@pytest.mark.parametrize(
    ("reply", "raised", "message"),
    [
        (fail(OSError("cable")), FaninError, "cable.*resume"),
        (fail(KeyboardInterrupt()), KeyboardInterrupt, None),
        (lambda outputs, count: outputs * (np.nan if count > 300 else 1), FaninError, "nan"),
    ],
    ids=["exception", "ctrl-c", "nan"],
)
def test_an_interrupted_run_resumes_and_repeats_nothing(tmp_path, method, reply, raised, message):
    options = {"evaluations": 600, "method": method}
    whole = tune(quiet_chip(), X, Y, **options)
    broken, mended = Plain(quiet_chip(), reply), Plain(quiet_chip())
    with pytest.raises(raised, match=message):
        tune(broken, X, Y, folder=tmp_path, **options)
    assert all(map(np.array_equal, broken.held, fanin.load(tmp_path / "weights.npz"), strict=True))
    with (tmp_path / "journal.bin").open("ab") as journal:
        journal.write(b"torn by a kill")
    resumed = tune(mended, X, Y, folder=tmp_path, **options)
    assert (
        all(map(np.array_equal, mended.held, whole.weights, strict=True))
        and resumed.log == whole.log
    )
    assert len(mended.rows) < 600 - 250
    log = pd.read_csv(tmp_path / "log.csv")
    assert log["evaluations"].tolist() == [entry.evaluations for entry in whole.log]
    again = Plain(quiet_chip())
    with pytest.raises(FaninError, match="finished run"):
        tune(again, X, Y, folder=tmp_path, **options)
    with pytest.raises(FaninError, match="other data"):
        tune(again, X[1:], Y[1:], folder=tmp_path, **options)


def test_a_run_is_replayed_only_for_the_chip_that_it_was_made_on(tmp_path):
    first, chip = tune(quiet_chip(), X, Y, evaluations=99, folder=tmp_path), quiet_chip()
    assert tune(chip, X, Y, evaluations=99, folder=tmp_path).log == first.log
    assert (chip.evaluations, chip.writes) == (0, 1)
    with pytest.raises(FaninError, match="other data, options or device"):
        tune(SimulatedChip(SHAPE, seed=4, read_noise=0), X, Y, evaluations=99, folder=tmp_path)


@pytest.mark.parametrize("reply", [lambda o, _: o.T, lambda o, _: None, lambda o, _: "busy"])
def test_a_reply_of_the_wrong_shape_is_named(reply):
    with pytest.raises(FaninError, match=r"must give numbers of shape \(50, 10\)"):
        tune(Plain(quiet_chip(), reply), X, Y, evaluations=500)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"device": object()}, "lacks shape"),
        ({"X": X[:, :5]}, "64 inputs"),
        ({"X": X * np.nan}, "missing"),
        ({"y": Y % 3}, "3 classes"),
        ({"start": [np.zeros((16, 64)), np.zeros((10, 16))]}, r"\(16, 65\)"),
        ({"evaluations": -1}, "from 0 up"),
        ({"method": "adam"}, "'spsa'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(FaninError, match=message):
        tune(**{"device": quiet_chip(), "X": X, "y": Y} | change)


@pytest.mark.parametrize("label", ["label", "height"])
def test_the_command_on_a_preset(plants_csv, tmp_path, label):
    options = ["--label", label, "--device", "mild", "--test", plants_csv, "-o", tmp_path]
    said = run_ok("tune", plants_csv, *options).stdout
    assert float(said.split("Test")[1].split()[1].rstrip("%")) > (90 if label == "label" else 0.5)
    assert {"weights.npz", "inputs.json", "log.csv", "log.png"} < {
        p.name for p in tmp_path.iterdir()
    }
    assert "gave no device" in refusal(
        "tune", plants_csv, "--device", "no_such:chip", "-o", tmp_path
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_killed_command_resumes_over_a_serial_port(tmp_path, monkeypatch):
    for name, x, y in (("train", X, Y), ("test", X_TEST, Y_TEST)):
        np.savez(tmp_path / name, x=x.reshape(-1, 8, 8), y=y)
    # This device's process dies in its eighth write, with no chance to tidy up.
    (tmp_path / "doomed.py").write_text(
        "import os, lab\n"
        "def connect():\n"
        "    chip, writes = lab.connect(), iter(range(7))\n"
        "    write = chip.write\n"
        "    chip.write = lambda w: os.kill(os.getpid(), 9) if next(writes, -1) < 0 else write(w)\n"
        "    return chip\n"
    )
    command = [
        "tune",
        tmp_path / "train.npz",
        "--test",
        tmp_path / "test.npz",
        "-o",
        tmp_path / "run",
    ]
    with subprocess.Popen([sys.executable, EXAMPLE / "board.py"], stdout=subprocess.PIPE) as board:
        try:
            monkeypatch.setenv("CHIP_PORT", board.stdout.readline().decode().strip())
            monkeypatch.setenv("PYTHONPATH", str(EXAMPLE), os.pathsep)
            doomed = [sys.executable, "-m", "fanin", *command, "--device", "doomed:connect"]
            assert subprocess.run(doomed, cwd=tmp_path).returncode == -signal.SIGKILL
            kept = (tmp_path / "run/journal.bin").read_bytes()
            said = run_ok(*command, "--device", f"{EXAMPLE}/lab.py:connect").stdout
        finally:
            board.kill()
    assert kept and (tmp_path / "run/journal.bin").read_bytes().startswith(kept)
    assert float(said.split("Test")[1].split()[1].rstrip("%")) > 93
