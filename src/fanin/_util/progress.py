"""Progress on long steps. Library code reports it; the command decides how it looks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol


class Advance(Protocol):
    def __call__(self, parts: int = 1, status: str = "") -> None:
        """So many more parts are done. `status` says how the step is going."""


def ignore(parts: int = 1, status: str = "") -> None:
    pass


type Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield ignore


display: ContextVar[Display] = ContextVar("display", default=_silent)


def step(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a step; call the value that it yields after each of its `total` parts."""
    return display.get()(description, total)
