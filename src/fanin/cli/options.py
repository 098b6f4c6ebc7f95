"""Options that several commands share."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce
from inspect import signature
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fanin.targets.families import FPGAS

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def _formats(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    formats: dict[str, str] = {}
    for value in values:
        name, equals, word = value.rpartition("=")
        if not equals:
            raise click.BadParameter(f"write COLUMN=FORMAT, such as speed=s16.4, not {value!r}.")
        if formats.setdefault(name.strip(), word) != word:
            raise click.BadParameter(f"{name!r} has two formats. Give one.")
    return formats


def _decimal_mark(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    return name and {"point": ".", "comma": ","}.get(name, name)


def share(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    value = click.FloatRange(0, 100, min_open=True)(text.removesuffix("%"))
    return float(value / 100 if value > 1 or text.endswith("%") else value)


def hidden_option(of_what: str) -> _Decorator:
    return click.option(
        "--hidden",
        default="16",
        show_default=True,
        metavar="N,N,...",
        callback=lambda _, __, text: whole_numbers(text),
        help=f"The hidden layers of {of_what}.",
    )


seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
jobs_option = click.option(
    "--jobs",
    type=int,
    default=-1,
    help="Cores to use. The result does not depend on it. [default: all]",
)
family_option = click.option(
    "--family", metavar="|".join(FPGAS), help="The FPGA family. [default: xc7]"
)
bits_option = click.option(
    "--bits", type=int, default=8, show_default=True, help="Of each weight and hidden value."
)

raw_option = click.option(
    "--raw",
    is_flag=True,
    help="Print cells exactly as written. Otherwise one that a spreadsheet would run as a "
    "formula gets an apostrophe in front.",
)

_DIALECT_OPTIONS = (
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the files name their columns. [default: as each shows]",
    ),
    click.option(
        "--decimal",
        type=choice("point", "comma", ".", ","),
        metavar="point|comma",
        callback=_decimal_mark,
        help="The files' decimal mark. [default: as each shows]",
    ),
)

_HOLDING_OUT_OPTIONS = (
    click.option(
        "--group",
        metavar="COL",
        help="Hold rows out by this column, such as a person or a recording. It is no input.",
    ),
    click.option(
        "--validation",
        type=PATH,
        multiple=True,
        help="Rows to make choices on, in place of some of the training rows.",
    ),
)

_DATA_OPTIONS = (
    click.option(
        "--label",
        metavar="COL",
        multiple=True,
        help="The column to predict; fanin build takes several. [default: label, class or target]",
    ),
    click.option("--label-by-file", is_flag=True, help="Each file holds the class of its name."),
    click.option(
        "--test",
        type=PATH,
        multiple=True,
        help="Rows to report accuracy on. They never steer training.",
    ),
    click.option("--task", type=choice("classify", "regress"), help="[default: from the labels]"),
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
    *_DIALECT_OPTIONS,
)

_STREAM_OPTIONS = (
    click.option(
        "--stream",
        type=choice("signal", "image"),
        help="Take one sample or pixel a clock, and answer once a frame.",
    ),
    click.option(
        "--window",
        type=int,
        metavar="N",
        help="Cut a log or long recordings into frames of N samples.",
    ),
    click.option(
        "--hop", type=int, metavar="N", help="Run without frames, and answer every N samples."
    ),
)

_TABLE_OPTIONS = (
    click.option(
        "--fan-in", type=int, metavar="K", help="In place of a family: plain K-input tables."
    ),
    click.option(
        "--false-positive-rate",
        metavar="RATE",
        callback=share,
        help="For two classes: the most negatives to call positive, such as 0.01 or 1%.",
    ),
    click.option(
        "--positive",
        metavar="LABEL",
        help="The positive class. [default: 1, true, or the rarer one]",
    ),
    click.option(
        "--augment", is_flag=True, help="Also train on distorted copies of images or signals."
    ),
    click.option(
        "--balance", is_flag=True, help="Give rare classes as much weight as common ones."
    ),
)

_EFFORT_OPTIONS = (
    click.option(
        "--effort", type=choice("quick", "normal", "thorough"), default="normal", show_default=True
    ),
    seed_option,
    jobs_option,
)


_STYLE_OPTIONS = (
    click.option("--name", default="fanin", show_default=True, help="The prefix of every module."),
    click.option(
        "--levels",
        type=int,
        default=2,
        show_default=True,
        help="Levels of logic between registers: 1 is fastest, and 0 is combinational.",
    ),
    click.option("--scores", is_flag=True, help="Add the class sums as an output."),
    click.option("--axi", is_flag=True, help="Add an AXI4-Stream wrapper that takes a row a beat."),
    click.option(
        "--axi-width", type=int, metavar="BITS", help="Add that wrapper, with beats of this width."
    ),
    click.option("--vhdl", is_flag=True, help="Write the top module in VHDL too."),
    click.option("--keep-rows", is_flag=True, help="Put up to 400 training rows into sim/."),
)


def pick[Kind](kind: type[Kind], given: Mapping[str, Any]) -> Kind:
    """A dataclass made from those of the options `given` that are its fields."""
    names = signature(kind).parameters
    return kind(**{name: value for name, value in given.items() if name in names})


def refuse_given(names: Collection[str], reason: str) -> None:
    """An option that would be silently ignored is an error."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if name in names and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} {reason}.")


def whole_numbers(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and word.isascii() and len(word) < 10 for word in words):
        raise click.BadParameter(f"write whole numbers such as 200,400,800, not {text!r}.")
    return list(map(int, words))


def _together(*options: _Decorator) -> _Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


verify_option = click.option(
    "--verify/--no-verify",
    "simulate",
    default=True,
    help="Check the result against Python. [default: verify]",
)
style_options = _together(*_STYLE_OPTIONS)
dialect_options = _together(*_DIALECT_OPTIONS)
holding_out_options = _together(*_HOLDING_OUT_OPTIONS)
data_argument = click.argument("data", type=PATH, nargs=-1, required=True)
reading_options = _together(*_DATA_OPTIONS)
effort_options = _together(*_EFFORT_OPTIONS)
training_options = _together(
    data_argument,
    reading_options,
    holding_out_options,
    *_STREAM_OPTIONS,
    family_option,
    *_TABLE_OPTIONS,
    effort_options,
    style_options,
)
