from pathlib import Path
from typing import Any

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
    import numpy as np

    from fanin._util.errors import FaninError
    from fanin.circuit.model import Model
    from fanin.cli.output import csv_lines, print_bytes
    from fanin.data.files.read import read_file
    from fanin.data.input_rows import InputRows, describe_saturation
    from fanin.data.schema import Dialect, Hints
    from fanin.data.streams.frame_rows import read_frames
    from fanin.models.mlp.model import load_either

    model = load_either(model_path)
    port, dialect, notices, files = model.port, Dialect(header, decimal), list[str](), list[Path]()
    if isinstance(model, Model) and model.stream:
        rows: Any
        rows, files = read_frames(data, port, model.stream, dialect, notices)
    else:
        gaps = keep_going or port.takes_empty_rows
        file = read_file(data, Hints(dialect, port.schema, keep_empty_rows=gaps))
        advice, notices = "To answer the other rows, give --keep-going.", list(file.notices)
        rows = InputRows(port, file.table, keep_going, advice)
    answers = model.predict(rows, jobs=-1)
    if answers.ndim > 1:
        raise FaninError("This network gives several numbers a row. Use fanin.load in Python.")
    distinct, codes = np.unique(answers, return_inverse=True)
    cells = list(map(model.output.task.text, distinct.tolist()))
    if files:
        names = (files[number].relative_to(data).as_posix() for number in rows.windows.recording)
        pairs = ([name, cells[code]] for name, code in zip(names, codes, strict=True))
        print_bytes(csv_lines([["file", model.label], *pairs], raw))
    else:
        lines = np.array([csv_lines([[cell]], raw) for cell in [*cells, ""]], object)
        codes[rows.unanswerable] = -1
        print_bytes(csv_lines([[model.label]], raw) + b"".join(lines[codes]))
    notify(notices)
    if rows.saturated:
        notify([describe_saturation(rows.saturated)])
    if len(blank := np.flatnonzero(rows.unanswerable)):
        notify([f"No answer for {len(blank):,} of the rows. The first is row {blank[0] + 1:,}."])
