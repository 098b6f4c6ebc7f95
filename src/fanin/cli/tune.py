from pathlib import Path
from typing import Any

import click

from fanin.cli.console import notify, showing_progress
from fanin.cli.options import (
    PATH,
    choice,
    data_argument,
    hidden_option,
    reading_options,
    refuse_given,
    seed_option,
)
from fanin.cli.repeats import Command


@click.command("tune", cls=Command)
@data_argument
@click.option(
    "--device",
    required=True,
    metavar="MODULE:FACTORY",
    help="A function of yours that returns the device, such as lab:open_chip; or a simulated "
    "chip: ideal, mild, harsh or miswired.",
)
@click.option("-o", "--output", type=PATH, default="tuning", show_default=True)
@click.option("--evaluations", type=int, default=1000, show_default=True, help="The budget.")
@click.option(
    "--method",
    type=choice("auto", "model-guided", "bias", "spsa", "wp", "wp-lgbp"),
    default="auto",
    show_default=True,
)
@click.option("--rate", type=float, help="A multiple of the method's own rate.")
@click.option("--start", type=PATH, help="The weights.npz of an earlier run.")
@click.option(
    "--scale", is_flag=True, help="Bring inputs into 0..1, as a simulated chip always does."
)
@hidden_option("a simulated chip")
@click.option("--chip", type=click.IntRange(min=0), default=0, help="A simulated chip's seed.")
@reading_options
@seed_option
def command(
    device: str, output: Path, scale: bool, hidden: list[int], chip: int, **given: Any
) -> None:
    """Train a chip that has no backward pass on DATA, and leave the best weights on it.

    Run the same command again to resume after an interruption. The rows of --test go through the
    chip at the end, on top of the budget.
    """
    from fanin.chip.job import ChipRows, open_device
    from fanin.chip.simulated import PRESETS, SimulatedChip
    from fanin.chip.tune import tune
    from fanin.cli import steps
    from fanin.design.summary import row, warning
    from fanin.models.doubts import guessing

    simulated = device.lower() in PRESETS
    if not simulated:
        refuse_given(["hidden", "chip"], "is for a simulated chip")
    with showing_progress():
        job = steps.read(given)
        rows = ChipRows.of(job, scale or simulated)
        notify(rows.notices)
        shape = rows.x.shape[1], *hidden, rows.outputs
        opened = (
            SimulatedChip(shape, device.lower(), seed=chip) if simulated else open_device(device)
        )
        options = {name: given[name] for name in ("evaluations", "method", "rate", "start")}
        result = tune(
            opened,
            rows.x,
            rows.y,
            task=job.examples.only_task.name,
            random_state=given["seed"],
            folder=output,
            **options,
        )
    rows.save_scaling(output, result)
    kind, test = job.examples.only_task.scores, rows.test_scores(result)
    shown = f"{kind.key.replace('r2', 'R2')} {{:{kind.style}}}".format
    if test and (doubt := guessing(test, "test")):
        click.echo(warning(doubt))
    click.echo(row("Spent", f"{result.evaluations:,} evaluations and {result.writes:,} writes"))
    if result.score is not None:
        before, after = shown(result.start_score), shown(result.score)
        click.echo(row("Checked", f"{before} at the start, {after} now, on a few training rows"))
    if test:
        cost = f"{test.rows:,} rows, which took as many evaluations"
        click.echo(row("Test", f"{shown(test.headline)} on {cost}"))
    click.echo(row("Wrote", f"{output}: weights.npz, inputs.json, log.csv, log.png"))
