"""A plain-text table."""

from collections.abc import Sequence


def columns(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(map(str.rjust, line, widths, strict=True)).rstrip() for line in lines
    )
