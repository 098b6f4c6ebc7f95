from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fanin.cli.console import notify, showing_progress
from fanin.cli.options import (
    PATH,
    choice,
    effort_options,
    family_option,
    holding_out_options,
    pick,
    reading_options,
    refuse_given,
    style_options,
    verify_option,
)
from fanin.cli.repeats import Command

if TYPE_CHECKING:
    from fanin.design.model_folder import ModelFolder
    from fanin.models.importers.trees.ensemble import Ensemble


@click.command("convert", cls=Command)
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The network file, or the folder.")
@click.option(
    "--to",
    type=choice("network", "circuit", "tables"),
    help="A network file; the model itself as hardware; or a table network that it teaches. "
    "[default: network, or circuit with --data]",
)
@click.option("--fan-in", "most_inputs", type=int, metavar="K", help="The most inputs of a unit.")
@click.option("--fan-out", type=int, metavar="K", help="The most readers of a unit.")
@click.option("--allow-pickle", is_flag=True, help="Open a pickle, which can run any code.")
@click.option(
    "--data", type=PATH, multiple=True, help="The training rows, which hardware is made from."
)
@reading_options
@holding_out_options
@click.option(
    "--bits",
    type=int,
    help="Of each weight and hidden value, or of the widest leaf. "
    "[default: 8, or the fewest that keep the trees' answers]",
)
@click.option("--luts", type=int, help="A cap on the whole design.")
@family_option
@effort_options
@style_options
@verify_option
def command(model_path: Path, output: Path, to: str | None, simulate: bool, **given: Any) -> None:
    """Bring a network or trees into hardware, or under a fan-in limit.

    MODEL is an ONNX file, XGBoost's .json or .ubj, LightGBM's .txt, a pickled scikit-learn model,
    or a network that fanin saved.
    """
    to = to or ("circuit" if given["data"] else "network")
    if to == "network":
        kept = {"most_inputs", "fan_out", "allow_pickle", "task"}
        refuse_given(given.keys() - kept, "is for hardware. Give --data and --to circuit or tables")
    elif not given["data"]:
        raise click.UsageError(f"--to {to} needs the training rows. Give them with --data.")
    elif to == "tables":
        refuse_given(["bits"], "is for --to circuit")
    else:
        refuse_given(["validation"], "is for --to tables")
    from fanin.cli import steps
    from fanin.codegen.interface import Style
    from fanin.design import summary
    from fanin.design.model_folder import ModelFolder
    from fanin.models.importers.convert import convert_network
    from fanin.models.importers.file_kinds import PICKLE, kind_of
    from fanin.models.importers.to_design import to_design, training_inputs
    from fanin.models.importers.trees.read import read_trees
    from fanin.models.lut.options import TableOptions

    folder, options, style = ModelFolder(output), pick(TableOptions, given), pick(Style, given)
    if to != "network":
        folder.check_replaceable()
    trusted = given["allow_pickle"] and kind_of(model_path) == PICKLE
    source = _unpickle(model_path) if trusted else model_path
    if trees := read_trees(source, given["task"]):
        return _convert_trees(trees, folder, to, simulate, given)
    if to == "network":
        _check_network_file(output)
    rows = partial(training_inputs, steps.source_of(given)) if given["data"] else None
    network = convert_network(source, given["most_inputs"], given["fan_out"], given["task"], rows)
    click.echo(
        summary.describe_network(network.model_.network.sizes, network.model_.network.fan_in)
    )
    if to == "network":
        network.save(output)
        click.echo(summary.row("Wrote", str(output)))
        return
    with showing_progress():
        job = steps.read(given | {"task": network.model_.output.task.name})
        bits = 8 if given["bits"] is None else given["bits"]
        fitted = to_design(network.model_, job, bits if to == "circuit" else None, options)
        steps.hand_over(folder, job.write(fitted, folder, style), job.examples.rows.words, simulate)


def _convert_trees(
    trees: Ensemble, folder: ModelFolder, to: str, simulate: bool, given: dict[str, Any]
) -> None:
    from fanin.cli import steps
    from fanin.codegen.interface import Style
    from fanin.models.importers.trees.hardware import check_exact
    from fanin.models.importers.trees.job import plan_for, trees_to_design
    from fanin.models.lut.options import TableOptions

    if to == "network":
        raise click.UsageError("Trees become a circuit or tables. Give their rows with --data.")
    refuse_given(["most_inputs", "fan_out"], "is for networks")
    if exact := to == "circuit":
        check_exact(trees, given["bits"])
    notify(trees.notices)
    with showing_progress():
        plan, test = plan_for(trees, steps.source_of(given), exact)
        ignore = [*given["ignore"], *plan.left_out]
        settled = {"task": trees.task, "formats": plan.formats, "ignore": ignore}
        job, options = steps.read(given | settled, plan.left_out), pick(TableOptions, given)
        fitted, job = trees_to_design(plan, test, job, exact, given["bits"], options)
        report = job.write(fitted, folder, pick(Style, given))
        steps.hand_over(folder, report, job.examples.rows.words, simulate)


def _check_network_file(path: Path) -> None:
    from fanin._util.archive import unpack
    from fanin._util.errors import FaninError
    from fanin.models.mlp.model import NETWORK_FILE

    try:
        if path.exists():
            unpack(path, "network", NETWORK_FILE)
    except FaninError as error:
        raise FaninError(f"{path} is there, and is not a network file. Choose another.") from error


def _unpickle(path: Path) -> Any:
    import joblib

    from fanin._util.errors import FaninError

    try:
        return joblib.load(path)
    except OSError:
        raise
    except Exception as error:
        raise FaninError(f"{path} could not be unpickled ({error!r}). Save it again.") from error
