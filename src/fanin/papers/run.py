"""Running the chosen experiments, and keeping their figures and plots."""

from collections.abc import Sequence
from dataclasses import asdict

import joblib
import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin._util.figures import png_bytes
from fanin._util.folder import OutputFolder, json_bytes
from fanin._util.workers import start_workers, thread_count
from fanin.models.job import Source, read_job
from fanin.models.mlp.features import features
from fanin.papers import thesis_learning, thesis_memory, walker
from fanin.papers.results import Setup

EXPERIMENTS = walker.EXPERIMENTS | thesis_learning.EXPERIMENTS | thesis_memory.EXPERIMENTS


def reproduce(
    names: Sequence[str], folder: OutputFolder, data: Source | None, seed: int, jobs: int
) -> list[str]:
    """Each result as text. With no `names`, run everything."""
    names = list(dict.fromkeys(name.lower() for name in names or EXPERIMENTS))
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        known = listing(EXPERIMENTS, len(EXPERIMENTS))
        raise FaninError(f"There is no experiment {listing(unknown)}. Use {known}.")
    folder.check_replaceable()
    rows, cores, texts = _rows(data), thread_count(jobs), []
    # Short trials spend much of their time in Python, where processes help and threads do not.
    processes = min(cores, len(names))
    parallel = joblib.Parallel(processes, return_as="generator", batch_size=1)
    runs = (joblib.delayed(_run)(name, seed, cores // processes, *rows) for name in names)
    with progress.step(f"Running {len(names)} experiment(s)", len(names)) as advance:
        for name, (text, files) in zip(names, parallel(runs), strict=True):
            folder.add(files)
            texts.append(text)
            advance(status=f"{name} is done")
    return texts


def _run(
    name: str, seed: int, threads: int, x: Array, y: Array, data_name: str
) -> tuple[str, dict[str, bytes]]:
    with start_workers(threads) as workers:
        result = EXPERIMENTS[name](Setup(seed, workers, x, y, data_name))
    facts = {
        "title": result.title,
        "unit": result.unit,
        "seed": seed,
        "rows": list(map(asdict, result.rows)),
        "claims": {claim: bool(holds) for claim, holds in result.claims.items()},
    }
    files = {f"{name}.json": json_bytes(facts), f"{name}.png": png_bytes(result.plot())}
    return result.text(), files


def _rows(data: Source | None) -> tuple[Array, Array, str]:
    if data is None:
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        return x, y, "digits"
    examples = read_job(data).examples
    x = features(examples.port, examples.port.values_of(examples.rows.words))
    if len(x) < 100:
        raise FaninError(f"{data.data[0]} has {len(x)} rows. Give 100 or more.")
    return np.nan_to_num(x), examples.rows.target, data.data[0].name
