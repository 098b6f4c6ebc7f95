"""What an experiment is given and what it finds, as text and as a plot."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fanin._util.arrays import Array
from fanin._util.figures import new_figure
from fanin._util.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Setup:
    seed: int
    workers: Workers
    # Labelled rows for the experiments on real data, and what they are.
    x: Array
    y: Array
    data_name: str

    def trials[Outcome](
        self, count: int, trial: Callable[[np.random.Generator], Outcome]
    ) -> list[Outcome]:
        """Each trial has a generator of its own, so threads do not change the result."""
        return self.workers.map(
            trial, (np.random.default_rng([self.seed, n]) for n in range(count))
        )


@dataclass(frozen=True)
class Comparison:
    case: str
    # None where the paper gives no figure, or where no trial succeeded.
    paper: float | None
    measured: float | None
    note: str = ""


@dataclass(frozen=True)
class Result:
    title: str
    # What the figures are.
    unit: str
    rows: Sequence[Comparison]
    # Each claim, and whether these figures bear it out.
    claims: dict[str, bool]
    # In place of the plot of paper against measured.
    figure: Figure | None = None

    def text(self) -> str:
        table = [(self.unit, "paper", "measured", "")]
        table += [(r.case, _number(r.paper), _number(r.measured), r.note) for r in self.rows]
        width = max(len(line[0]) for line in table)
        lines = [f"  {a:<{width}}  {b:>8}  {c:>8}  {d}".rstrip() for a, b, c, d in table]
        lines += [f"  {'HOLDS' if holds else 'FAILS'}: {c}" for c, holds in self.claims.items()]
        return "\n".join([self.title, *lines])

    def plot(self) -> Figure:
        figure = self.figure or self._bars()
        figure.suptitle(self.title, fontsize=11, wrap=True)
        return figure

    def _bars(self) -> Figure:
        figure, axes = new_figure(self.unit, "", size=(8, 1.5 + 0.36 * len(self.rows)))
        places = np.arange(len(self.rows))
        both = any(row.paper is not None for row in self.rows)
        for name, colour, shift in [("paper", "0.65", -0.2)] * both + [
            ("measured", "C0", 0.2 * both)
        ]:
            values = [getattr(row, name) for row in self.rows]
            bars = axes.barh(
                places + shift, [v or 0 for v in values], 0.38, color=colour, label=name
            )
            axes.bar_label(
                bars, ["" if v is None else _number(v) for v in values], padding=3, fontsize=8
            )
        axes.set_yticks(places, [row.case for row in self.rows])
        axes.set_ylim(len(places) - 0.5, -0.5)
        axes.margins(x=0.1)
        axes.grid(False, axis="y")
        axes.set_axisbelow(True)
        figure.legend(loc="outside lower right", ncols=2, frameon=False)
        return figure


def within(rows: Iterable[Comparison], share: float) -> bool:
    """Whether every measured figure is this near to the paper's."""
    return all(
        row.measured is not None and abs(row.measured - row.paper) <= share * row.paper
        for row in rows
        if row.paper is not None
    )


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
