from pathlib import Path
from typing import Any

import click

from fanin.cli.console import showing_progress
from fanin.cli.options import PATH, choice, verify_option
from fanin.cli.repeats import Command
from fanin.targets.families import FPGAS


@click.command("build", cls=Command)
@click.argument("memory_path", metavar="MEMORY", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The folder to write.")
@click.option(
    "--engine",
    type=choice("winner", "threshold"),
    default="winner",
    show_default=True,
    help="Winner-take-all with the check filter, or the thesis' design.",
)
@click.option("--family", type=choice(*FPGAS), default="xc7", show_default=True)
@click.option(
    "--threshold",
    type=int,
    metavar="T",
    help="ThOFF after reset, for that engine. [default: the best for half-erased probes]",
)
@click.option("--name", default="fanin", show_default=True, help="The prefix of every module.")
@verify_option
def command(memory_path: Path, output: Path, simulate: bool, **given: Any) -> None:
    """Write MEMORY as a co-processor on AXI4-Lite: Verilog, RAM image, C driver and testbench."""
    from fanin.cli.steps import verify_if_possible
    from fanin.design.summary import row
    from fanin.memory.coprocessor.build import write_coprocessor
    from fanin.memory.coprocessor.folder import CoprocessorFolder
    from fanin.memory.diluted import load_memory

    with showing_progress():
        folder = CoprocessorFolder(output)
        click.echo(report := write_coprocessor(load_memory(memory_path), folder, **given))
        verify_if_possible(folder, simulate)
    headers = f"{report.top}.h, {report.top}_image.h"
    click.echo(row("Wrote", f"{output}: rtl/, sim/, image.hex, {headers}, memory.npz, report.json"))
