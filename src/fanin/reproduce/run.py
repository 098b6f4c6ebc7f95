"""Running the chosen experiments, and keeping their figures and plots."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from fanin import progress
from fanin.errors import FaninError, listing
from fanin.folder import OutputFolder, json_bytes
from fanin.networks.features import features
from fanin.report.figures import png_bytes
from fanin.reproduce import thesis_learning, walker
from fanin.reproduce.results import Bench, Result
from fanin.training.job import Source, read_job
from fanin.workers import Workers, start_workers

EXPERIMENTS = walker.EXPERIMENTS | thesis_learning.EXPERIMENTS


def reproduce(
    names: Sequence[str], folder: OutputFolder, data: Source | None, seed: int, jobs: int
) -> Iterator[Result]:
    """Yield each result once it is on disk. With no `names`, run everything."""
    names = [name.lower() for name in names]
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise FaninError(
            f"There is no experiment {listing(unknown)}. Use {listing(EXPERIMENTS, 30)}."
        )
    folder.check_replaceable()
    with start_workers(jobs) as workers:
        bench = _bench(data, seed, workers)
        for name in dict.fromkeys(names or EXPERIMENTS):
            with progress.step(f"Running {name}"):
                result = EXPERIMENTS[name](bench)
            facts = {"title": result.title, "unit": result.unit, "seed": seed}
            figures = {"rows": list(map(asdict, result.rows))}
            claims = {"claims": {claim: bool(holds) for claim, holds in result.claims.items()}}
            content = json_bytes(facts | figures | claims)
            folder.add({f"{name}.json": content, f"{name}.png": png_bytes(result.plot())})
            yield result


def _bench(data: Source | None, seed: int, workers: Workers) -> Bench:
    if data is None:
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        return Bench(seed, workers, x, y, "digits")
    examples = read_job(data).examples
    examples.check_learnable()
    x = features(examples.port, examples.port.values_of(examples.rows.words))
    if len(x) < 100:
        raise FaninError(f"{data.data} has {len(x)} rows. Give 100 or more.")
    return Bench(seed, workers, np.nan_to_num(x), examples.rows.target, Path(data.data).name)
