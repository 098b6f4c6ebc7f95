"""Threads for kernels, which release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

# Imported so that SciPy's own BLAS is loaded by the time its threads are limited.
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in the order of `items`, however many threads there are."""
        items = list(items)
        run = self.pool.map if self.pool and len(items) > 1 else map
        return list(run(function, items))


def thread_count(jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 every core, -2 all but one."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return 1 if jobs is None else min(jobs, 64) if jobs > 0 else max(cores + 1 + jobs, 1)


@contextmanager
def start_workers(jobs: int | None) -> Iterator[Workers]:
    count = thread_count(jobs)
    # BLAS rounds differently on more threads, so it gets one and the work is split here.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(count) as pool:
        yield Workers(count, pool if count > 1 else None)
