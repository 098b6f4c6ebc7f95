"""Threads for kernels, which release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Workers:
    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Results in the order of `items`, however many threads there are."""
        items = list(items)
        run = self.pool.map if self.pool and len(items) > 1 else map
        return list(run(function, items))

    def over_rows[Result](
        self, function: Callable[[slice], Result], rows: int, size: int
    ) -> list[Result]:
        """Call `function` on each slice of `size` rows."""
        return self.map(function, (slice(start, start + size) for start in range(0, rows, size)))


ONE_THREAD = Workers()


def thread_count(jobs: int | None) -> int:
    """As in scikit-learn: None is one thread, -1 every core, -2 all but one."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return 1 if jobs is None else min(jobs, 64) if jobs > 0 else max(cores + 1 + jobs, 1)


@contextmanager
def start_workers(jobs: int | None) -> Iterator[Workers]:
    count = thread_count(jobs)
    with ThreadPoolExecutor(count) as pool:
        yield Workers(count, pool if count > 1 else None)
