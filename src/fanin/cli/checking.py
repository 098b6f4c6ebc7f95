"""The simulation that ends every command that writes Verilog."""

from pathlib import Path

import click

from fanin.coprocessor.checks import verify
from fanin.hardware.simulate import NoSimulatorError
from fanin.report.summary import row


def verify_if_possible(folder: Path, wanted: bool) -> None:
    later = f"fanin verify {folder}"
    try:
        if wanted:
            click.echo(row("Verified", str(verify(folder))))
        else:
            click.echo(f"Unverified The design was not simulated, as asked. To check it: {later}")
    except NoSimulatorError as error:
        click.echo(f"Unverified The design was not simulated. {error} Then run: {later}")
