"""The first and last steps of the commands that train or write Verilog."""

from collections.abc import Mapping
from typing import Any

import click

from fanin._util.arrays import Array
from fanin.cli.console import notify
from fanin.cli.options import pick, refuse_given
from fanin.codegen.interface import Style
from fanin.design import summary
from fanin.design.checks import verify
from fanin.design.folder import DesignFolder, Stimulus
from fanin.design.model_folder import ModelFolder
from fanin.design.report import ModelReport
from fanin.design.vectors import some_rows
from fanin.models.job import Job, Source, read_job
from fanin.models.stream_job import read_stream_job
from fanin.tools.simulators import NoSimulatorError


def source_of(given: Mapping[str, Any], several: bool = False) -> Source:
    label, *more = dict.fromkeys(given["label"] or [None])
    if more and (given.get("stream") or not several):
        raise click.UsageError(
            "Only fanin build, with tables on rows, takes more than one --label."
        )
    return pick(Source, {**given, "label": label, "more_labels": more})


def read(
    given: Mapping[str, Any], reasons: Mapping[str, str] | None = None, several: bool = False
) -> Job:
    """`reasons` are for ignored columns that the user did not name."""
    source = source_of(given, several)
    if not source.stream:
        refuse_given(("window", "hop"), "is for --stream signal")
    job = read_stream_job(source) if source.stream else read_job(source)
    job.reading.ignored.update(reasons or {})
    task = job.examples.task if several and not source.stream else job.examples.only_task
    pick(Style, given).check_suits(bool(task.classes))
    click.echo(summary.row("Data", job.description))
    click.echo(summary.describe_columns(job.reading))
    notify(job.notices)
    return job


def hand_over(folder: ModelFolder, report: ModelReport, real: Array, simulate: bool = True) -> None:
    """Describe a design that was just written, and verify it on some `real` rows of words too."""
    click.echo(summary.describe_design(report))
    verify_if_possible(folder, simulate, some_rows(real))
    files = f"rtl/, {'vhdl/, ' * report.vhdl}sim/, model.npz, report.html and .json"
    click.echo(summary.row("Wrote", f"{folder.path}: {files}"))


def verify_if_possible(folder: DesignFolder[Any], wanted: bool, real: Array | None = None) -> None:
    later = f"fanin verify {folder.path}"
    try:
        if wanted:
            click.echo(summary.describe_checks(verify(folder, Stimulus(real=real))))
        else:
            click.echo(f"Unverified The design was not checked, as asked. To check it: {later}")
    except NoSimulatorError as error:
        click.echo(f"Unverified The design was not simulated. {error} Then run: {later}")
