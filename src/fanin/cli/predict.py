import csv
import io
import sys
from pathlib import Path

import click

from fanin.cli.options import PATH


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.argument("data", type=PATH)
def command(model_path: Path, data: Path) -> None:
    """Print the model's answer for each row of DATA, as CSV.

    MODEL is a model.npz, or the folder that holds it.
    """
    import numpy as np

    from fanin.circuit.model import Classes
    from fanin.data.dataset import cell_text
    from fanin.data.read import read_file
    from fanin.errors import FaninError
    from fanin.networks.model import load_either

    model = load_either(model_path)
    answers = model.predict(read_file(data, model.port.category_names).table, jobs=-1)
    if answers.ndim > 1:
        raise FaninError("This network gives several numbers a row. Use fanin.load in Python.")
    distinct, codes = np.unique(answers, return_inverse=True)
    if isinstance(model.output, Classes):
        cells = [str(model.output.names[index]) for index in distinct]
    else:
        cells = list(map(cell_text, distinct.tolist()))
    lines = np.array([_line(cell) for cell in cells], object)
    sys.stdout.buffer.write(_line(model.label) + b"".join(lines[codes]))
    sys.stdout.buffer.flush()


def _line(cell: str) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow([cell])
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"
