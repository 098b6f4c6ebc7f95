from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import (
    PATH,
    bits_option,
    choice,
    hidden_option,
    pick,
    refuse_given,
    training_options,
    verify_option,
)
from fanin.cli.repeats import Command

_FOR_NETWORKS = ("hidden", "activation", "rule", "bits")
_FOR_TABLES = ("augment", "effort", "false_positive_rate", "positive", "stream")


@click.command("build", cls=Command)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the design.")
@click.option("--luts", type=int, help="A cap on the whole design. [default: while area helps]")
@training_options
@click.option(
    "--model",
    type=choice("tables", "network"),
    default="tables",
    show_default=True,
    help="Look-up tables, or a quantised layered network. There, --fan-in limits its units.",
)
@hidden_option("a network")
@click.option("--activation", help="Of its hidden units: relu, logistic, tanh, ...")
@click.option("--rule", default="backprop", show_default=True, help="Its learning rule.")
@bits_option
@verify_option
def command(output: Path, model: str, simulate: bool, **given: Any) -> None:
    """Train on DATA and write verified Verilog.

    DATA is a table as text, ARFF, xlsx or Parquet, or an .npz file; it may be compressed. Several
    files without a label column, or a folder of them, hold one class each.

    With --stream, DATA is an .npz file of frames; a folder with a subfolder of WAV, PNG, JPEG or
    CSV files for each class; or, with --window, a log with one sample on each line.
    """
    if model == "tables":
        refuse_given(_FOR_NETWORKS, "is for --model network")
    else:
        refuse_given(_FOR_TABLES, "is for --model tables")
    from fanin.cli import steps
    from fanin.codegen.interface import Style
    from fanin.design.model_folder import ModelFolder
    from fanin.models.lut.fit import fit
    from fanin.models.lut.options import TableOptions

    folder, style = ModelFolder(output), pick(Style, given)
    folder.check_replaceable()
    with showing_progress():
        if model == "tables":
            options, job = pick(TableOptions, given), steps.read(given, several=True)
            fitted = fit(job.examples, options)
        else:
            from fanin.models.mlp.fit import NetworkOptions
            from fanin.models.mlp.hardware import build_network

            options = pick(TableOptions, given | {"fan_in": None})
            network_options = pick(NetworkOptions, given)
            job = steps.read(given)
            fitted = build_network(job, network_options, given["bits"], options.room)
        steps.hand_over(folder, job.write(fitted, folder, style), job.examples.rows.words, simulate)
