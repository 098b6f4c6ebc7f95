from pathlib import Path
from typing import Any

import click

from fanin.cli.console import notify, showing_progress
from fanin.cli.options import PATH, dialect_options
from fanin.cli.repeats import Command


@click.command("verify", cls=Command)
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--data", type=PATH, help="Use all rows of this file as the real rows.")
@click.option(
    "--vectors",
    type=click.IntRange(min=0),
    help="Rows to make up. [default: 1000, or 40 probes for a memory]",
)
@click.option(
    "--simulator",
    type=click.Choice(["icarus", "verilator"], case_sensitive=False),
    help="[default: Icarus, or Verilator for long runs]",
)
@dialect_options
def command(folder: Path, **given: Any) -> None:
    """Prove that the Verilog in DIR equals its model, and simulate it too."""
    from fanin.checks import verify
    from fanin.data.input_rows import describe_saturation
    from fanin.design.summary import describe_checks

    with showing_progress():
        checked = verify(folder, **given)
    click.echo(describe_checks(checked))
    if checked.saturated:
        notify([describe_saturation(checked.saturated)])
