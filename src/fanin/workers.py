"""Threads for kernels, which release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in the order of `items`, however many threads there are."""
        items = list(items)
        run = self.pool.map if self.pool and len(items) > 1 else map
        return list(run(function, items))


def thread_count(jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 every core, -2 all but one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return 1 if jobs is None else min(jobs, 64) if jobs > 0 else max(cores + 1 + jobs, 1)


@contextmanager
def start_workers(jobs: int | None) -> Iterator[Workers]:
    if thread_count(jobs) == 1:
        yield Workers()
    else:
        with ThreadPoolExecutor(thread_count(jobs)) as pool:
            yield Workers(pool)
