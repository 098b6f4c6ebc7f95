"""Progress and notices. They go to stderr, so that stdout holds only results."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from fanin._util import progress

_SECONDS_BETWEEN_LINES = 5.0


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        click.echo(f"Note: {notice}", err=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw bars on a terminal. Elsewhere, print one line as each step starts."""
    from numba.core import event

    class FirstCompile(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                print("Compiling kernels for this machine. Later runs skip this.", file=sys.stderr)

        def on_end(self, _: object) -> None:
            pass

    token = progress.display.set(_bar if sys.stderr.isatty() else _line)
    try:
        with event.install_listener("numba:compile", FirstCompile()):
            yield
    finally:
        progress.display.reset(token)


@contextmanager
def _line(description: str, total: int | None) -> Iterator[progress.Advance]:
    click.echo(f"{description} ...", err=True)
    said = time.monotonic()

    def advance(parts: int = 1, status: str = "") -> None:
        nonlocal said
        if status and time.monotonic() - said > _SECONDS_BETWEEN_LINES:
            said = time.monotonic()
            click.echo(f"{description}: {status}", err=True)

    yield advance


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    columns = text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task(description, total=total)

        def advance(parts: int = 1, status: str = "") -> None:
            bars.update(task, advance=parts, description=f"{description} {status}".strip())

        yield advance
