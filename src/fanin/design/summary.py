"""The plain-text accounts that `fanin build` prints."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fanin._util.errors import listing
from fanin.data.examples import Streaming
from fanin.data.fields import Field
from fanin.data.infer import Reading
from fanin.data.metrics import Scores
from fanin.design.report import (
    Conversion,
    Frames,
    ImportedTrees,
    ModelReport,
    OperatingPoint,
    Report,
    Synthesis,
    Verification,
)
from fanin.targets.families import family_named
from fanin.tools.programs import install_hint

_MOST_CLASSES_SHOWN = 40
_HELD_OUT = {
    "rows": "training {}, before they were used",
    "runs": "training {} in unbroken runs, before they were used",
    "groups": "training {} in whole groups or recordings, before they were used",
    "validation": "validation {}",
}


def row(title: str, text: str) -> str:
    return textwrap.fill(
        text,
        100,
        initial_indent=f"{title:<11}",
        subsequent_indent=" " * 11,
        break_long_words=False,
        break_on_hyphens=False,
    )


def warning(doubt: str) -> str:
    return row("Warning", doubt)


def describe_columns(reading: Reading) -> str:
    """One line for each way in which columns were read."""
    groups: dict[str, list[str]] = defaultdict(list)
    for field in reading.port.fields:
        groups[_kind(field)].append(field.name)
    for name, reason in reading.ignored.items():
        groups[f"left out ({reason})"].append(name)
    return "\n".join(
        row("" if line else "Columns", f"{kind}: {listing(names, 10)}")
        for line, (kind, names) in enumerate(groups.items())
    )


def _kind(field: Field) -> str:
    kind = f"number {field.format}"
    if field.categories is not None:
        kind = f"{len(field.categories)} categories"
    return kind + (", may be missing" if field.may_be_missing else "")


def describe_design(report: ModelReport) -> str:
    facts, rows = report.facts, f"{report.example}s"
    lines = list(map(warning, facts.doubts or ()))
    if held := facts.held_out:
        lines.append(row("Held out", f"{held} on {held.rows:,} {describe_held_out(held, rows)}"))
    elif facts.outputs and (held := facts.outputs[0].held_out):
        scores = "; ".join(f"{own.name!r} {own.held_out}" for own in facts.outputs)
        lines.append(row("Held out", f"{scores}; on {held.rows:,} {describe_held_out(held, rows)}"))
    elif facts.training and not facts.conversion:
        lines.append(row("Held out", f"nothing: there are too few different {rows} or groups"))
    if test := facts.test:
        unfit = sum((test.saturated or {}).values())
        saturated = f"; {unfit:,} saturated values" if unfit else ""
        lines.append(row("Test", f"{test} on {test.rows:,} {rows}{saturated}"))
    for own in facts.outputs or ():
        if own.test:
            lines.append(row("Test", f"{own.name!r} {own.test} on {own.test.rows:,} {rows}"))
    if (judged := test or held) and report.classes:
        lines.append(row("Recall", _recall(report.classes, judged.recall)))
    if facts.conversion:
        lines.append(row("Converted", describe_conversion(facts.conversion, bool(report.classes))))
    if facts.trees:
        lines.append(row("Trees", describe_trees(facts.trees)))
    if facts.operating_point:
        lines.append(row("Threshold", _operating_point(facts.operating_point)))
    parts = ", ".join(f"{part} {area:,}" for part, area in report.luts_by_part.items())
    budget = f" of {facts.budget:,}" if facts.budget else ""
    clocks = f"{report.latency} clock{'s' * (report.latency > 1)}"
    timing = f"{clocks}, one {report.item} a clock, {report.flip_flops:,} flip-flops"
    lines += [
        row("Area", f"{report.luts:,}{budget} LUTs on {report.family}: {parts}"),
        row("Latency", timing if report.latency else "none: the design is combinational"),
    ]
    if report.frames:
        text = f"It answers {describe_frames(report.frames)}, from {len(report.planes)} bit planes."
        lines.append(row("Frames", text))
    if report.over_budget and facts.budget:
        lines.append(warning(describe_excess(report.luts, facts.budget)))
    if facts.as_good_as:
        text = f"It is as good on held-out rows as a design trained for {facts.as_good_as:,} LUTs."
        lines.append(row("Size", text))
    if stream := report.stream:
        beats = f"{stream.beats:,} beat{'s' * (stream.beats > 1)}"
        text = f"{stream.top} takes a {report.item} in {beats} of {stream.beat_width:,} bits"
        lines.append(row("Stream", f"{text}. Its own area comes on top; fanin synth counts it."))
    return "\n".join(lines)


def describe_frames(frames: Frames) -> str:
    size = Streaming(frames.shape, frames.hop, frames.sample_rate)
    return (
        f"every {frames.hop:,} samples, on the last {size}"
        if frames.hop
        else f"each frame of {size}"
    )


def describe_held_out(scores: Scores, rows: str) -> str:
    return _HELD_OUT.get(scores.method or "", _HELD_OUT["rows"]).format(rows)


def describe_conversion(change: Conversion, classifies: bool) -> str:
    before, after = change.before, change.after
    if classifies:
        scores = f"{after:.2%} against {before:.2%} ({100 * (after - before):+.2f} points)"
    else:
        scores = f"R2 {after:.4f} against {before:.4f} ({after - before:+.4f})"
    source = f"the {change.source} in floats"
    return f"the hardware scores {scores} for {source}, on the {change.rows} rows"


def describe_trees(trees: ImportedTrees) -> str:
    bits = f"with leaves of up to {trees.leaf_bits} bit{'s' * (trees.leaf_bits != 1)}"
    text = f"{trees.count:,} from {trees.library}, of {trees.splits:,} splits in all, "
    text += "as the teacher" if trees.leaf_bits is None else bits
    agreements = trees.agreements()
    counts = " and ".join(f"{a.differing:,} of {a.rows:,} {kind} rows" for kind, a in agreements)
    margin = "" if trees.tolerance is None else f"by over {trees.tolerance:.3g} "
    text += f". The hardware differs from them {margin}on {counts}"
    if trees.tolerance is not None:
        text += f", and by at most {max((a.largest or 0 for _, a in agreements), default=0):.3g}"
    return text + ". report.json lists the rows" * any(a.differing for _, a in agreements) + "."


def describe_network(sizes: Sequence[int], fan_in: int) -> str:
    layers = "-".join(map(str, sizes))
    return row("Network", f"{layers} units, each with at most {fan_in:,} inputs")


def describe_checks(checked: Verification) -> str:
    lines = [row("Verified" if checked.simulator else "Verilog", str(checked))]
    if checked.proof:
        lines.insert(0, row("Proved", str(checked.proof)))
    elif checked.unproved:
        lines.append(row("Not proved", checked.unproved))
    if checked.vhdl_unchecked:
        lines.append(row("VHDL", f"not simulated. Get GHDL with {install_hint('ghdl')}."))
    return "\n".join(lines)


def describe_synthesis(result: Synthesis, report: Report) -> str:
    area = f"{result.luts:,} LUTs"
    if report.luts is not None:
        area += f" (planned: {report.luts:,})"
    if result.block_rams:
        area += f", {result.block_rams:,} block RAM{'s' * (result.block_rams > 1)}"
    tools = result.tool + (f" and {result.packer}" if result.packer else "")
    lines = [
        row("Area", f"{area} and {result.flip_flops:,} flip-flops under {tools}"),
        row("Cells", ", ".join(f"{kind} {count:,}" for kind, count in result.cells.items())),
    ]
    if added := result.stream:
        text = f"its wrapper adds {added.luts:,} LUTs and {added.flip_flops:,} flip-flops"
        lines.append(row("Stream", text))
    lines += map(warning, _area_doubts(result, report))
    if checked := result.netlist_check:
        proof = f"proved: {checked.proof}" if checked.proof else f"not proved: {checked.unproved}"
        lines += [row("Netlist", proof), row("", str(checked))]
    else:
        lines.append(row("Netlist", "not checked"))
    if cells := result.standard_cells:
        text = (
            f"area {cells.area:,.1f} in {sum(cells.cells.values()):,} cells of {cells.library!r}; "
        )
        text += describe_period(cells.period_ns)
        check = f"not proved; {result.standard_cells_check or 'not simulated'}"
        lines += [row("ASIC", text), row("", check)]
    if route := result.route:
        text = f"{route.mhz} MHz on the {route.device} ({route.tool})"
        if (clocks := (report.stream or report).latency) is not None:
            # Without registers, the whole design is one clock period long.
            text += f"; an answer takes {1000 * max(clocks, 1) / route.mhz:,.1f} ns"
        lines.append(row("Clock", text))
    return "\n".join(lines)


def describe_period(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return "no timing, which needs OpenSTA (sta)"
    return f"a clock period of {nanoseconds:g} ns in OpenSTA, without wires"


def _area_doubts(result: Synthesis, report: Report) -> Iterator[str]:
    nextpnr, budget = family_named(report.family).nextpnr, report.facts.budget
    if nextpnr and report.luts is not None and not result.packer:
        yield (
            f"{nextpnr.program} is not installed, so this leaves out the cells that its packer "
            "adds. The planned figure counts them."
        )
    if budget is not None and result.luts > budget:
        yield describe_excess(result.luts, budget)


def describe_excess(luts: int, budget: int) -> str:
    return (
        f"At {luts:,} LUTs it is over its budget of {budget:,}. It was trained for other "
        "registers, or by an earlier fanin. To meet the budget, train it again with the levels "
        "and scores that you want."
    )


def _operating_point(point: OperatingPoint) -> str:
    text = (
        f"finds {point.recall:.1%} of {listing([point.positive])}, with false positives on "
        f"{point.false_positive_rate:.2%} of {point.negatives:,} held-out negatives"
    )
    if (test := point.test) and test.negatives:
        text += f" and on {test.false_positive_rate:.2%} of {test.negatives:,} test negatives"
    return f"{text} (wanted: at most {100 * point.wanted:g}%)"


def _recall(classes: list[Any], recall: list[float | None]) -> str:
    known = [
        (name, value) for name, value in zip(classes, recall, strict=True) if value is not None
    ]
    prefix = ""
    if len(known) > _MOST_CLASSES_SHOWN:
        known = sorted(known, key=lambda pair: pair[1])[:_MOST_CLASSES_SHOWN]
        prefix = "the lowest: "
    # repr() keeps control characters in labels away from the terminal.
    return prefix + ", ".join(f"{repr(str(name))[1:-1][:40]}={value:.1%}" for name, value in known)
