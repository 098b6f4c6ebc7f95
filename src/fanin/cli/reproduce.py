from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH, dialect_options, jobs_option, seed_option
from fanin.cli.repeats import Command


@click.command("reproduce", cls=Command)
@click.argument("names", metavar="[EXPERIMENT]...", nargs=-1)
@click.option("-o", "--output", type=PATH, default="reproduction", show_default=True)
@click.option("--data", type=PATH, help="Labelled rows to use in place of digits, such as MNIST.")
@click.option("--label", metavar="COL", help="Their label column.")
@dialect_options
@seed_option
@jobs_option
def command(
    names: tuple[str, ...],
    output: Path,
    data: Path | None,
    label: str | None,
    seed: int,
    jobs: int,
    **dialect: Any,
) -> None:
    """Run the papers' experiments, and show their figures beside the measured ones.

    Name some, such as table-6.1 or parity, or run them all.
    """
    from fanin._util.folder import OutputFolder
    from fanin.design.summary import row
    from fanin.models.job import Source
    from fanin.papers.run import reproduce

    source = None if data is None else Source([data], label, task="classify", **dialect)
    with showing_progress():
        texts = reproduce(names, OutputFolder(output), source, seed, jobs)
    click.echo("".join(f"{text}\n\n" for text in texts), nl=False)
    click.echo(row("Wrote", f"{output}: a plot and the figures of each experiment"))
