"""The simulation that ends every command that writes Verilog."""

from pathlib import Path

import click

from fanin._util.arrays import Array
from fanin.checks import verify_new
from fanin.design.summary import row
from fanin.tools.simulators import NoSimulatorError


def verify_if_possible(folder: Path, wanted: bool, real: Array | None = None) -> None:
    later = f"fanin verify {folder}"
    try:
        if wanted:
            click.echo(row("Verified", str(verify_new(folder, real))))
        else:
            click.echo(f"Unverified The design was not simulated, as asked. To check it: {later}")
    except NoSimulatorError as error:
        click.echo(f"Unverified The design was not simulated. {error} Then run: {later}")
