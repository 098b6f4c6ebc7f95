"""report.html: one page, with no scripts and no outside files, made from report.json alone."""

import re
from functools import cache

import jinja2

from fanin.design.page import layout, pictures
from fanin.design.report import ModelReport
from fanin.design.summary import (
    describe_conversion,
    describe_frames,
    describe_held_out,
    describe_period,
    describe_trees,
)
from fanin.targets.families import family_named

_LONGEST_NAME = 60


def page_bytes(report: ModelReport) -> bytes:
    """Whatever the report lacks, the page leaves out."""
    text = _environment().get_template("page.html.j2").render(report=report, facts=report.facts)
    # The templates' indents would be a third of the file. Only the examples, in <pre>, keep theirs.
    return re.sub(r"(?m)^ +(?=<)", "", text).encode()


def _name(value: object) -> str:
    """A user's name or label, cut short, with what would be invisible spelled out."""
    text = str(value)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST_NAME])
    return shown + "…" * (len(text) > _LONGEST_NAME)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def _count(number: int, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}" if noun else f"{number:,}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fanin.design.page"),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "styled": format,
        "name": _name,
        "number": _number,
        "count": _count,
        "percent": lambda share, places=2: f"{share:.{places}%}",
    }
    environment.globals |= {"layout": layout, "pictures": pictures, "family_named": family_named}
    environment.globals["describe_conversion"] = describe_conversion
    environment.globals["describe_trees"] = describe_trees
    environment.globals["describe_frames"] = describe_frames
    environment.globals["describe_period"] = describe_period
    environment.globals["describe_held_out"] = describe_held_out
    return environment
