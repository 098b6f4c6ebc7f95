"""The first and last steps of the commands that train."""

from collections.abc import Mapping
from typing import Any

import click

from fanin._util.arrays import Array
from fanin.cli.checking import verify_if_possible
from fanin.cli.console import notify
from fanin.cli.options import pick
from fanin.codegen.interface import Style
from fanin.design import summary
from fanin.design.folder import DesignFolder
from fanin.models.job import Job, Source, read_job


def read(given: Mapping[str, Any]) -> Job:
    job = read_job(pick(Source, given))
    pick(Style, given).check_suits(job.examples.classes is not None)
    click.echo(summary.row("Data", job.description))
    click.echo(summary.describe_columns(job.reading))
    notify(job.notices)
    return job


def hand_over(
    folder: DesignFolder, report: dict[str, Any], real: Array, simulate: bool = True
) -> None:
    """Describe a design that was just written, and verify it on some `real` rows of words too."""
    click.echo(summary.describe_design(report))
    verify_if_possible(folder.path, simulate, real)
    click.echo(summary.row("Wrote", f"{folder.path}: rtl/, sim/, model.npz, report.html and .json"))
