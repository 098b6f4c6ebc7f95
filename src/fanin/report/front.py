"""The results of a sweep, as a table and as a plot."""

import io
from collections.abc import Mapping
from typing import Any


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
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


def front_plot(results: Mapping[str, Any]) -> bytes:
    """A PNG of accuracy against area."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()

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
    axes.set(xscale="log", xlabel="LUTs, whole design", ylabel="R²")
    if results["measure"] == "accuracy":
        axes.set_ylabel("Accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return picture.getvalue()
