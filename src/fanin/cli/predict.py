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

    MODEL is a model.npz, or the folder that holds it.
    """
    import numpy as np

    from fanin._util.errors import FaninError
    from fanin.cli.output import csv_lines, print_bytes
    from fanin.data.files.read import read_file
    from fanin.data.input_rows import InputRows, describe_saturation
    from fanin.data.schema import Dialect, Hints
    from fanin.models.mlp.model import load_either

    model = load_either(model_path)
    port = model.port
    gaps = keep_going or port.takes_empty_rows
    file = read_file(data, Hints(Dialect(header, decimal), port.schema, keep_empty_rows=gaps))
    rows = InputRows(port, file.table, keep_going, "To answer the other rows, give --keep-going.")
    answers = model.predict(rows, jobs=-1)
    if answers.ndim > 1:
        raise FaninError("This network gives several numbers a row. Use fanin.load in Python.")
    distinct, codes = np.unique(answers, return_inverse=True)
    cells = map(model.output.task.text, distinct.tolist())
    lines = np.array([csv_lines([[cell]], raw) for cell in [*cells, ""]], object)
    codes[rows.unanswerable] = -1
    print_bytes(csv_lines([[model.label]], raw) + b"".join(lines[codes]))
    notify(file.notices)
    if rows.saturated:
        notify([describe_saturation(rows.saturated)])
    if len(blank := np.flatnonzero(rows.unanswerable)):
        notify([f"No answer for {len(blank):,} of the rows. The first is row {blank[0] + 1:,}."])
