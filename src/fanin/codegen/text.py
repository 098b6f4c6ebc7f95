"""Filling in templates, with users' text kept as text."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache

import jinja2


def comment(text: object) -> str:
    """Escape whatever a Verilog tool could take for the end of a comment, a macro or a pragma."""
    unsafe = r"[^A-Za-z0-9 _.,:;()\[\]<>=+#%&!?'\"-]"
    return re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", str(text))


def wrapped(items: Iterable[str], indent: int = 4, start: str = "") -> str:
    """A comma-separated list on indented lines, the first of which may have its own `start`."""
    margin = " " * indent
    return textwrap.fill(
        ", ".join(items),
        100,
        initial_indent=start or margin,
        subsequent_indent=margin,
        break_long_words=False,
    )


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Verilog uses braces and # freely.
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
    )
    environment.filters |= {"comment": comment, "wrapped": wrapped, "weight": lambda n: str(1 << n)}
    return environment


def render(template: str, package: str | None, /, **values: object) -> str:
    return _environment(str(package)).get_template(template).render(values)
