"""A model's answers for a file, as CSV. Nothing is printed until all rows are answered."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from fanin._util.errors import FaninError
from fanin._util.workers import start_workers
from fanin.circuit.model import Model
from fanin.cli.output import as_cells, csv_columns, csv_lines, print_bytes
from fanin.data.dataset import Text
from fanin.data.files.in_parts import NotPlainError, read_in_parts
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows, describe_saturation
from fanin.data.schema import Dialect, Hints
from fanin.data.streams.frame_rows import read_frames
from fanin.models.mlp.model import NetworkModel

_BYTES_IN_MEMORY = 1 << 24
_ADVICE = "To answer the other rows, give --keep-going."


def print_answers(
    model: Model | NetworkModel, data: Path, dialect: Dialect, keep_going: bool, raw: bool
) -> list[str]:
    """Return the notices for the user."""
    port, notices = model.port, list[str]()
    if isinstance(model, Model) and model.stream:
        frames, files = read_frames(data, port, model.stream, dialect, notices)
        names = tuple(path.relative_to(data).as_posix() for path in files)
        return notices + _print(model, [frames], raw, names)
    hints = Hints(dialect, port.schema, keep_empty_rows=keep_going or port.takes_empty_rows)
    try:
        with start_workers(-1) as workers:
            parts = read_in_parts(data, hints, workers, notices)
            later = _print(model, (InputRows(port, p, keep_going, _ADVICE) for p in parts), raw)
            return notices + later
    except NotPlainError:
        file = read_file(data, hints)
    return [*file.notices, *_print(model, [InputRows(port, file.table, keep_going, _ADVICE)], raw)]


def _print(
    model: Model | NetworkModel, parts: Iterable[Any], raw: bool, files: tuple[str, ...] = ()
) -> list[str]:
    outputs, labels = (
        (model.output.parts, model.labels)
        if isinstance(model, Model)
        else ([model.output], [model.label])
    )
    saturated, blank, first_blank, done = Counter[str](), 0, 0, 0
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as lines:
        lines.write(csv_lines([["file"] * bool(files) + labels], raw))
        for rows in parts:
            answers = np.c_[model.predict(rows, jobs=-1)].T
            if len(answers) > len(outputs):
                raise FaninError(
                    "This network gives several numbers a row. Use fanin.load in Python."
                )
            columns = [Text(rows.windows.recording, files)] if files else []
            columns += [as_cells(own, its.task) for own, its in zip(answers, outputs, strict=True)]
            lines.write(csv_columns(columns, rows.unanswerable, raw))
            saturated.update(rows.saturated)
            if len(gaps := np.flatnonzero(rows.unanswerable)):
                blank, first_blank = blank + len(gaps), first_blank or done + gaps[0] + 1
            done += len(rows)
        lines.seek(0)
        while text := lines.read(_BYTES_IN_MEMORY):
            print_bytes(text)
    notices = [describe_saturation(saturated)] if saturated else []
    return notices + [
        f"No answer for {blank:,} of the rows. The first is row {first_blank:,}."
    ] * bool(blank)
