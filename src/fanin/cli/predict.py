from pathlib import Path

import click

from fanin.cli.console import notify
from fanin.cli.options import PATH, dialect_options, raw_option
from fanin.cli.repeats import Command


@click.command("predict", cls=Command)
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.argument("data", type=PATH)
@click.option(
    "--keep-going",
    is_flag=True,
    help="Go on past a row with an unseen category, or with a gap where training had none, and "
    "leave its answer empty.",
)
@raw_option
@dialect_options
def command(
    model_path: Path,
    data: Path,
    keep_going: bool,
    raw: bool,
    header: bool | None,
    decimal: str | None,
) -> None:
    """Print the model's answer for each row of DATA, as CSV.

    MODEL is a model.npz, or the folder that holds it. For a stream, DATA may also be a recording,
    which gives each answer of the hardware, or a folder of them.
    """
    from fanin.cli.answers import print_answers
    from fanin.data.schema import Dialect
    from fanin.models.mlp.model import load_either

    notify(print_answers(load_either(model_path), data, Dialect(header, decimal), keep_going, raw))
