"""The geometry of the page's pictures. Colours are left to the style sheet."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

SHADES = 8


def shade(value: float, most: float) -> int:
    """0 for nothing, else 1 to SHADES. The square root keeps small counts visible."""
    return math.ceil(SHADES * math.sqrt(value / most)) if value else 0


def heat_map(cells: Iterable[Sequence[int]]) -> dict[int, str]:
    """For each shade, a path of unit strokes through its (x, y, value) cells.

    Short relative moves keep 20,000 cells to about 100 kB, a tenth of what rectangles take.
    """
    filled = [cell for cell in cells if cell[2]]
    most = max((value for _, _, value in filled), default=0)
    steps: dict[int, list[str]] = defaultdict(list)
    pens: dict[int, tuple[int, int]] = {}
    for x, y, value in filled:
        # Logarithmic, since a few cells often hold most of the total.
        level = 1 + round((SHADES - 1) * math.log(value, most)) if most > 1 else SHADES
        pen_x, pen_y = pens.get(level, (0, 0))
        steps[level].append(f"m{x - pen_x} {y - pen_y}h1")
        pens[level] = x + 1, y
    return {level: "M0 .5" + "".join(steps[level]) for level in sorted(steps)}


def pixels(reads: Sequence[int], shape: Sequence[int]) -> list[tuple[int, int, int]]:
    """(x, y, reads) for each pixel, with its channels added up."""
    width, channels = shape[1], math.prod(shape[2:])
    totals = (sum(reads[at : at + channels]) for at in range(0, len(reads), channels))
    return [(index % width, index // width, total) for index, total in enumerate(totals)]
