"""Where the runs of a sweep are trained: on local cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import Context
from dataclasses import replace
from functools import partial
from typing import Any

import joblib

from fanin._util.errors import FaninError, missing_extra
from fanin._util.workers import thread_count
from fanin.data.examples import Examples
from fanin.design.fitted import Fitted
from fanin.models.lut.fit import fit
from fanin.models.lut.options import TableOptions

# Yields each run with its result, in the order in which they finish.
type Runner = Callable[[Sequence[TableOptions]], Iterator[tuple[TableOptions, Fitted]]]

_CONNECT_SECONDS = 30


@contextmanager
def start_runner(examples: Examples, jobs: int | None, scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield partial(_run_locally, examples, thread_count(jobs))
        return
    try:
        import distributed
    except ImportError as error:
        raise missing_extra("--scheduler", "dask") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FaninError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise FaninError(
                f"The scheduler at {scheduler} has no workers. Start some with `dask worker "
                f"{scheduler}`, on machines that have fanin installed."
            ) from error
        with warnings.catch_warnings(action="ignore"):
            # As a task, so that the scheduler can send the rows again if their worker dies.
            shared = client.submit(partial(_identity, examples), pure=False)
        yield partial(_run_on_cluster, client, shared)


def _identity(examples: Examples) -> Examples:
    return examples


def _train(examples: Examples, options: TableOptions, jobs: int) -> tuple[TableOptions, Fitted]:
    # An empty context, so that one run draws no progress bar over the sweep's.
    return options, Context().run(fit, examples, replace(options, jobs=jobs))


def _run_locally(
    examples: Examples, cores: int, runs: Sequence[TableOptions]
) -> Iterator[tuple[TableOptions, Fitted]]:
    processes = min(cores, len(runs))
    parallel = joblib.Parallel(
        processes, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    yield from parallel(joblib.delayed(_train)(examples, run, cores // processes) for run in runs)


def _run_on_cluster(
    client: Any, examples: Any, runs: Sequence[TableOptions]
) -> Iterator[tuple[TableOptions, Fitted]]:
    import distributed

    futures = [client.submit(_train, examples, run, 1, pure=False) for run in runs]
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
    except (distributed.KilledWorker, CancelledError, ImportError, OSError) as error:
        raise FaninError(
            f"The cluster lost a run ({error}). Check that the scheduler is up, and that its "
            "workers have fanin and enough memory. Then run the same command to resume."
        ) from error
