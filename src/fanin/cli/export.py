from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH, style_options, verify_option
from fanin.cli.repeats import Command


@click.command("export", cls=Command)
@click.argument("source", metavar="MODEL", type=PATH)
@click.option("--c", "c_file", type=PATH, metavar="FILE", help="Write the model as C99.")
@click.option("-o", "--output", type=PATH, help="Write a design to this folder.")
@style_options
@verify_option
def command(
    source: Path, c_file: Path | None, output: Path | None, simulate: bool, **given: Any
) -> None:
    """Write a trained MODEL as C, or as Verilog with other options, without training again.

    MODEL is a model.npz, or the folder that holds it.
    """
    if c_file is None and output is None:
        raise click.UsageError("Say what to write: --c FILE, -o DIR, or both.")
    if output is None and given["vhdl"]:
        raise click.UsageError("The VHDL is part of a design. Give its folder with -o DIR.")
    from fanin.circuit.model_file import load_model, model_path
    from fanin.cli import steps
    from fanin.codegen.interface import Style
    from fanin.design import summary
    from fanin.design.c_file import export_c
    from fanin.design.fitted import Fitted
    from fanin.design.model_folder import ModelFolder, stored_facts
    from fanin.design.report import Facts

    style, model = Style(**given), load_model(source)
    if output is not None:
        fitted, folder = Fitted(model, stored_facts(source)), ModelFolder(output)
        real = ModelFolder(model_path(source).parent).real_rows(model.circuit)
        # Without its facts, the model is not the one that those rows were kept for.
        real = real if fitted.facts != Facts() else real[:0]
        with showing_progress():
            steps.hand_over(folder, folder.hand_over(fitted, style, real), real, simulate)
    if c_file is not None:
        export_c(model, c_file, style.name)
        click.echo(summary.row("Wrote", str(c_file)))
