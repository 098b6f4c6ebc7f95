from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH, pick, share, training_options, whole_numbers
from fanin.cli.repeats import Command


def _budgets(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[int]:
    return sorted(set(whole_numbers(",".join(values))))


@click.command("sweep", cls=Command)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the results.")
@click.option(
    "--luts",
    "budgets",
    multiple=True,
    metavar="N,N,...",
    callback=_budgets,
    help="Budgets to try. [default: doubling, while that helps]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    default=3,
    show_default=True,
    help="Seeds for each budget, from --seed up.",
)
@click.option(
    "--accuracy",
    metavar="A",
    callback=share,
    help="Find and verify the smallest design that reaches this accuracy (or R2) on held-out "
    "rows, such as 0.95 or 95%.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster.")
@training_options
def command(
    output: Path,
    budgets: list[int],
    seeds: int,
    accuracy: float | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Train on DATA at several budgets, and show accuracy against area.

    Run the same command again to resume after an interruption.
    """
    from fanin._util.errors import FaninError
    from fanin.cli import steps
    from fanin.codegen.interface import Style
    from fanin.design import summary
    from fanin.models.lut.options import TableOptions
    from fanin.models.lut.sweep.front import front_table
    from fanin.models.lut.sweep.runners import start_runner
    from fanin.models.lut.sweep.runs import Sweep, SweepFolder
    from fanin.models.lut.sweep.search import explore

    SweepFolder(output).check_replaceable()
    options, style = pick(TableOptions, given), pick(Style, given)
    with showing_progress():
        job = steps.read(given)
        with start_runner(job.examples, options.jobs, scheduler) as runner:
            sweep = Sweep.open(output, job, options, style, seeds, budgets, runner)
            chosen = explore(sweep, budgets, accuracy)
        if chosen is None:
            click.echo("".join(f"{summary.warning(d)}\n" for d in sweep.doubts()), nl=False)
        click.echo(front_table(sweep.save(accuracy, chosen)))
        click.echo(
            summary.row(
                "Wrote", f"{output}: sweep.json, sweep.png, a design for each run in points/"
            )
        )
        if chosen is not None:
            steps.hand_over(*sweep.deliver(chosen, accuracy), job.examples.rows.words)
        elif accuracy is not None:
            raise FaninError(
                f"No budget tried reaches {accuracy:.4g} on held-out rows. Ask for less, or try "
                "larger --luts, --effort thorough or more rows."
            )
