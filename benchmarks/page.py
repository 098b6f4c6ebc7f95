"""The stored results as docs/benchmarks.md and its picture."""

import io
from pathlib import Path
from statistics import mean

import jinja2
from accuracy import DATA_SETS
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

TITLES = {
    "mnist": "MNIST",
    "fashion": "Fashion-MNIST",
    "diamonds": "diamonds (R²)",
    "cifar10": "CIFAR-10",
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
STREAM_PEERS = [
    ("mnist", "DWN", 0.983, 4082, "Vivado"),
    ("mnist", "BinaryBrain", 0.986, 5444, "Vivado"),
    ("fashion", "DWN", 0.890, 7600, "Vivado"),
    ("cifar10", "DWN", 0.574, 16700, "Vivado"),
    ("cifar10", "FPGN", 0.581, 15336, "Vivado"),
    ("cifar10", "FINN", 0.795, 26072, "Vivado"),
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
    streams = [
        _titled(row["data"], row) | {"exact": row["synthesised"] == row["luts"][0]}
        for row in results["streams"]
    ]
    text = template.render(
        results,
        rows=rows,
        peers=[_beside(points, *peer) for peer in PEERS],
        stream_rows=streams,
        stream_peers=[_beside(streams, *peer) for peer in STREAM_PEERS],
    )
    return {
        "benchmarks.md": text.encode(),
        "accuracy-for-area.png": _plot(points, PEERS, ("mnist", "letter", "satimage")),
        "streams-for-area.png": _plot(streams, STREAM_PEERS, ("cifar10", "mnist", "fashion")),
    }


def _titled(data: str, row: dict) -> dict:
    title = TITLES.get(data, data) + ", --augment" * row["augment"]
    own = {"data": data, "title": title, "score": mean(row["scores"])}
    return row | own | ({"smaller": _titled(data, row["smaller"])} if "smaller" in row else {})


def _beside(rows: list[dict], data: str, tool: str, score: float, luts: int, counter: str) -> dict:
    """A peer, and our smallest design that is at least as accurate."""
    plain = tool in ("TreeLUT", "DWN, re-implemented")  # These train without augmentation.
    fair = [r for r in rows if r["data"] == data and not (r["augment"] and plain)]
    ours = min((r for r in fair if r["score"] >= score), key=lambda r: r["budget"], default=None)
    peer = {"title": TITLES.get(data, data), "tool": tool, "score": score, "luts": luts}
    return peer | {"counter": counter, "ours": ours}


def _plot(rows: list[dict], all_peers: list[tuple], names: tuple[str, ...]) -> bytes:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=(1.6, 1, 1))
    for axes, data in zip(panels, names, strict=True):
        for augment, style, label in ((False, "C0o-", "fanin"), (True, "C1D-", "fanin --augment")):
            if ours := [r for r in rows if r["data"] == data and r["augment"] == augment]:
                points = [max(r["luts"]) for r in ours], [100 * r["score"] for r in ours]
                axes.plot(*points, style, label=label)
        peers = [peer for peer in all_peers if peer[0] == data]
        axes.plot(
            [p[3] for p in peers],
            [100 * p[2] for p in peers],
            "x",
            color="0.35",
            label="others (quoted)",
        )
        for _, tool, score, luts, _ in peers:
            # FPGN stands right above DWN.
            up = 6 if tool == "FPGN" else -12
            look = {"xytext": (0, up), "textcoords": "offset points", "ha": "center", "size": 8}
            axes.annotate(tool, (luts, 100 * score), color="0.35", **look)
        axes.set(title=TITLES.get(data, data), xscale="log", xlabel="LUTs")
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
