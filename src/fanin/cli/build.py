from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fanin.cli.console import notify, showing_progress
from fanin.cli.options import PATH, training_options


@click.command("build")
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the design.")
@click.option("--luts", type=int, help="A cap on the whole design. [default: while area helps]")
@training_options
@click.option(
    "--verify/--no-verify", "simulate", default=True, help="Simulate the result. [default: verify]"
)
def command(output: Path, simulate: bool, **given: Any) -> None:
    """Train on DATA and write verified Verilog.

    DATA is a CSV, TSV, xlsx, Parquet or .npz file.
    """
    from fanin.hardware.folder import DesignFolder, json_bytes
    from fanin.hardware.simulate import NoSimulatorError
    from fanin.hardware.verify import verify
    from fanin.report import summary
    from fanin.tables.job import read_job, split_arguments

    folder = DesignFolder(output)
    folder.check_replaceable()
    source, options = split_arguments(given)
    with showing_progress():
        job = read_job(source)
        click.echo(summary.row("Data", job.description))
        click.echo(summary.describe_columns(job.reading))
        notify(job.notices)
        report = job.build(options, folder)
        click.echo(summary.describe_design(report))
        try:
            checked = verify(output) if simulate else None
            verdict = str(checked or f"NOT simulated, as asked. Run: fanin verify {output}")
        except NoSimulatorError as error:
            checked, verdict = None, f"NOT simulated. {error} Then run: fanin verify {output}"
    if checked:
        folder.add({"report.json": json_bytes(report | {"verification": asdict(checked)})})
    click.echo(summary.row("Verified" if checked else "Unverified", verdict))
    click.echo(summary.row("Wrote", f"{output}: rtl/, sim/, model.npz, report.json"))
