"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def _formats(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"write COLUMN=FORMAT, such as speed=s16.4, not {value!r}.")
    return {name.strip(): word for name, _, word in (v.rpartition("=") for v in values)}


_DATA_OPTIONS = (
    click.argument("data", type=PATH),
    click.option(
        "--label", metavar="COL", help="The column to predict. [default: label, class or target]"
    ),
    click.option(
        "--test", type=PATH, help="Rows to report accuracy on. They never steer training."
    ),
    click.option("--task", type=_choice("classify", "regress"), help="[default: from the labels]"),
    click.option(
        "--format",
        "formats",
        multiple=True,
        metavar="COL=s16.4",
        callback=_formats,
        help="A column's word (signed, 16 bits, 4 fractional), or COL=category. "
        "* stands for every number column.",
    ),
    click.option("--ignore", multiple=True, metavar="COL", help="Leave a column out."),
    click.option(
        "--balance", is_flag=True, help="Give rare classes as much weight as common ones."
    ),
)

_TRAINING_OPTIONS = (
    click.option("--family", default="xc7", show_default=True, help="The FPGA family."),
    click.option("--augment", is_flag=True, help="Also train on distorted copies of images."),
    click.option(
        "--effort", type=_choice("quick", "normal", "thorough"), default="normal", show_default=True
    ),
    click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
    click.option(
        "--jobs",
        type=int,
        default=-1,
        help="Cores to use. The result does not depend on it. [default: all]",
    ),
)


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_DATA_OPTIONS + _TRAINING_OPTIONS):
        command = option(command)
    return command
