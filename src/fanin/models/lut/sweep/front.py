"""The results of a sweep, as a table and as a plot."""

from collections.abc import Mapping
from typing import Any

from fanin._util.figures import new_figure, png_bytes
from fanin._util.text_table import columns


def front_table(results: Mapping[str, Any]) -> str:
    style = ".2%" if results["measure"] == "accuracy" else ".4f"
    lines = [("Budget", "LUTs", "Held out", "Range over seeds", "Test", "On the front")]
    for row in results["budgets"]:
        lines.append(
            (
                f"{row['budget']:,}",
                f"{row['luts']:,}",
                format(row["held_out"], style),
                f"{row['lowest']:{style}} to {row['highest']:{style}}",
                "-" if row["test"] is None else format(row["test"], style),
                "yes" if row["on_front"] else "no",
            )
        )
    return columns(lines)


def front_plot(results: Mapping[str, Any]) -> bytes:
    """A PNG of accuracy against area."""
    from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

    figure, axes = new_figure("LUTs, whole design", "R²")

    def draw(rows: list[Any], key: str, style: str, **look: Any) -> None:
        axes.plot([max(row["luts"], 1) for row in rows], [row[key] for row in rows], style, **look)

    front = [row for row in results["budgets"] if row["on_front"]]
    draw(results["points"], "held_out", ".", color="0.65", label="each seed, held out")
    draw(front, "held_out", "o-", color="C0", label="front: mean, held out")
    if front[0]["test"] is not None:
        draw(results["budgets"], "test", "s--", color="C1", markersize=4, label="mean, test rows")
    if results["wanted"] is not None:
        axes.axhline(results["wanted"], color="C2", linestyle=":", label="wanted")
    if results["chosen"] is not None:
        draw([results["chosen"]], "held_out", "*", color="C2", markersize=14, label="chosen")
    axes.set_xscale("log")
    if results["measure"] == "accuracy":
        axes.set_ylabel("Accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(loc="lower right")
    return png_bytes(figure)
