"""The speed of streams: beside MiniRocket, and at ten times the size."""

from pathlib import Path
from tempfile import TemporaryDirectory

import aeon
import numpy as np
from accuracy import files
from aeon.classification.convolution_based import MiniRocketClassifier
from timing import best_seconds, run_fanin

from fanin import TableClassifier

# A kind of stream, and the shape of its frames' array.
SIZES = [
    ("signal", (1000, 1000)),
    ("signal", (10000, 1000)),
    ("signal", (1000, 10000)),
    ("image", (600, 32, 32)),
    ("image", (6000, 32, 32)),
    ("image", (600, 240, 320)),
]


def measure(data: Path) -> dict:
    train, test = (dict(np.load(path)) for path in files(data, "har"))
    ours = TableClassifier(700, stream="signal", random_state=0, n_jobs=1)
    theirs = MiniRocketClassifier(random_state=0, n_jobs=1)
    results = {
        "aeon": aeon.__version__,
        "fanin": _time_model(ours, train, test, np.asarray),
        "minirocket": _time_model(theirs, train, test, _channels_first),
        "sizes": [_time_build(*size) for size in SIZES],
    }
    print(results, flush=True)
    return results


def _channels_first(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x.swapaxes(1, 2), np.float32)


def _time_model(model, train: dict, test: dict, arrange) -> dict:
    """Both compile their kernels first, on a few frames."""
    x, later = arrange(train["x"]), arrange(test["x"])
    model.fit(x[::40], train["y"][::40]).predict(later[:100])
    return {
        "fit_seconds": best_seconds(lambda: model.fit(x, train["y"]), 1),
        "accuracy": model.score(later, test["y"]),
        "frames_a_second": len(later) / best_seconds(lambda: model.predict(later), 3),
    }


def _time_build(kind: str, shape: tuple[int, ...]) -> dict:
    """Each of four classes is a faint ripple of its own pitch, in noise."""
    rng = np.random.default_rng(0)
    y, x = np.arange(shape[0]) % 4, np.empty(shape, np.uint8)
    for frame, label in zip(x, y, strict=True):
        ripple = np.sin(np.arange(shape[-1]) * (0.5 + 0.1 * label) + rng.uniform(0, 7))
        frame[:] = np.clip(128 + 10 * ripple + rng.normal(0, 25, shape[1:]), 0, 255)
    with TemporaryDirectory() as name:
        np.savez(frames := Path(name) / "frames.npz", x=x, y=y)
        options = ["--stream", kind, "--luts", 700, "--jobs", 1, "--no-verify"]
        build = run_fanin("build", frames, *options, "-o", design := Path(name) / "design")
        return {"kind": kind, "shape": shape, "build": build, "verify": run_fanin("verify", design)}
