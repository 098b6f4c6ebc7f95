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
    from fanin.cli.output import as_cells, csv_columns, csv_lines, print_bytes
    from fanin.data.dataset import Text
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
    parts, header_cells = (
        (model.output.parts, model.labels)
        if isinstance(model, Model)
        else ([model.output], [model.label])
    )
    if np.c_[answers].shape[1] > len(parts):
        raise FaninError("This network gives several numbers a row. Use fanin.load in Python.")
    columns = [as_cells(own, part.task) for part, own in zip(parts, np.c_[answers].T, strict=True)]
    if files:
        names = tuple(path.relative_to(data).as_posix() for path in files)
        header_cells, columns = (
            ["file", *header_cells],
            [Text(rows.windows.recording, names), *columns],
        )
    print_bytes(csv_lines([header_cells], raw) + csv_columns(columns, rows.unanswerable, raw))
    notify(notices)
    if rows.saturated:
        notify([describe_saturation(rows.saturated)])
    if len(blank := np.flatnonzero(rows.unanswerable)):
        notify([f"No answer for {len(blank):,} of the rows. The first is row {blank[0] + 1:,}."])
