from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH, training_options, verify_option


@click.command("build")
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the design.")
@click.option("--luts", type=int, help="A cap on the whole design. [default: while area helps]")
@training_options
@verify_option
def command(output: Path, simulate: bool, **given: Any) -> None:
    """Train on DATA and write verified Verilog.

    DATA is a CSV, TSV, xlsx, Parquet or .npz file.
    """
    from fanin.cli import steps
    from fanin.hardware.folder import DesignFolder
    from fanin.tables.fit import fit
    from fanin.tables.job import split_arguments

    folder = DesignFolder(output)
    folder.check_replaceable()
    source, options, style = split_arguments(given)
    with showing_progress():
        job = steps.read(source, style)
        report = job.write(fit(job.examples, options), folder)
        steps.hand_over(folder, report, simulate)
