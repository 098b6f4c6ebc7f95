from pathlib import Path

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH


@click.command("verify")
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
def command(folder: Path, data: Path | None, vectors: int | None, simulator: str | None) -> None:
    """Simulate the Verilog in DIR against its Python model."""
    from fanin.coprocessor.checks import verify

    with showing_progress():
        checked = verify(folder, data=data, vectors=vectors, simulator=simulator)
    click.echo(f"Verified: {checked}")
