"""The stored results as docs/benchmarks.md and its picture."""

import io
from pathlib import Path
from statistics import mean

import jinja2
from accuracy import DATA_SETS
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

TITLES = {
    ("mnist", False): "MNIST",
    ("mnist", True): "MNIST, --augment",
    ("fashion", False): "Fashion-MNIST",
    ("letter", False): "letter",
    ("satimage", False): "satimage",
    ("shuttle", False): "shuttle",
    ("diamonds", False): "diamonds (R²)",
}

# Quoted, not measured here: (data, tool, accuracy, LUTs, the tool that counted them).
PEERS = [
    ("mnist", "DWN", 0.971, 692, "Vivado"),
    ("mnist", "DWN", 0.979, 1413, "Vivado"),
    ("mnist", "DWN, re-implemented", 0.979, 3118, "Vivado"),
    ("mnist", "DWN", 0.983, 4082, "Vivado"),
    ("mnist", "NeuraLUT-Assemble", 0.986, 5037, "Vivado"),
    ("mnist", "TreeLUT", 0.966, 6470, "Yosys"),
    ("letter", "TreeLUT", 0.907, 5575, "Yosys"),
    ("letter", "HGQ2", 0.9475, 21137, "Yosys"),
    ("satimage", "TreeLUT", 0.881, 1090, "Yosys"),
    ("satimage", "TreeLUT", 0.898, 2555, "Yosys"),
    ("satimage", "HGQ2", 0.893, 5257, "Yosys"),
    ("shuttle", "TreeLUT", 0.9989, 153, "Yosys"),
    ("shuttle", "TreeLUT", 0.9994, 328, "Yosys"),
]


def render(results: dict) -> dict[str, bytes]:
    rows = [_titled(data, row) for data in DATA_SETS for row in results["accuracy"][data]]
    points = [point for row in rows for point in (row.get("smaller"), row) if point]
    template = jinja2.Template(
        (Path(__file__).parent / "page.md.j2").read_text(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    text = template.render(results, rows=rows, peers=[_beside(points, *peer) for peer in PEERS])
    return {"benchmarks.md": text.encode(), "accuracy-for-area.png": _plot(points)}


def _titled(data: str, row: dict) -> dict:
    own = {"data": data, "title": TITLES[data, row["augment"]], "score": mean(row["scores"])}
    return row | own | ({"smaller": _titled(data, row["smaller"])} if "smaller" in row else {})


def _beside(rows: list[dict], data: str, tool: str, score: float, luts: int, counter: str) -> dict:
    """A peer, and our smallest design that is at least as accurate."""
    plain = tool in ("TreeLUT", "DWN, re-implemented")  # These train without augmentation.
    fair = [r for r in rows if r["data"] == data and not (r["augment"] and plain)]
    ours = min((r for r in fair if r["score"] >= score), key=lambda r: r["budget"], default=None)
    peer = {"title": TITLES[data, False], "tool": tool, "score": score, "luts": luts}
    return peer | {"counter": counter, "ours": ours}


def _plot(rows: list[dict]) -> bytes:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=(1.6, 1, 1))
    for axes, data in zip(panels, ("mnist", "letter", "satimage"), strict=True):
        for augment, style, label in ((False, "o-", "fanin"), (True, "D-", "fanin --augment")):
            if ours := [r for r in rows if r["data"] == data and r["augment"] == augment]:
                points = [max(r["luts"]) for r in ours], [100 * r["score"] for r in ours]
                axes.plot(*points, style, label=label)
        peers = [peer for peer in PEERS if peer[0] == data]
        axes.plot(
            [p[3] for p in peers],
            [100 * p[2] for p in peers],
            "x",
            color="0.35",
            label="others (quoted)",
        )
        for _, tool, score, luts, _ in peers:
            look = {"xytext": (0, -12), "textcoords": "offset points", "ha": "center", "size": 8}
            axes.annotate(tool, (luts, 100 * score), color="0.35", **look)
        axes.set(title=TITLES[data, False], xscale="log", xlabel="LUTs")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.16)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Test accuracy, %")
    panels[0].legend(loc="upper left", fontsize=8)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    return picture.getvalue()
