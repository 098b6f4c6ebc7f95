"""The fanin command. Each module here is one subcommand, and imports NumPy only when it runs."""

import errno
import io
import sys
from typing import Any

import click

from fanin._util.errors import FaninError
from fanin.cli import build, convert, export, memory, predict, reproduce, sweep, synth, tune, verify


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FaninError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer rows or columns.") from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            place = f": {error.filename}" if error.filename else ""
            raise click.ClickException(
                f"{error.strerror or error}{place}. Check the path, its permissions and the "
                "free disk space."
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fanin")
def main() -> None:
    """Labelled data and a LUT budget in, verified Verilog out."""
    # Column names may hold characters that the terminal lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for _module in (build, predict, verify, synth, export, sweep, convert, tune, memory, reproduce):
    main.add_command(_module.command)
