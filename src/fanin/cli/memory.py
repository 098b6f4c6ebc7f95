from collections import Counter
from pathlib import Path
from typing import Any

import click

from fanin.cli import memory_build
from fanin.cli.console import notify, showing_progress
from fanin.cli.options import (
    PATH,
    choice,
    dialect_options,
    jobs_option,
    raw_option,
    refuse_given,
    seed_option,
    share,
)
from fanin.cli.repeats import Command


@click.group("memory")
def command() -> None:
    """Store words, and recall one from a damaged or partial probe."""


command.add_command(memory_build.command)


@command.command(cls=Command)
@click.argument("data", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The memory file.")
@click.option("--add", is_flag=True, help="Add to the memory that is there.")
@click.option("--bits", type=click.IntRange(min=1), help="In each symbol. [default: by the words]")
@click.option("--words", type=click.IntRange(0, 10**9), default=0, help="Leave room for so many.")
@dialect_options
def store(
    data: Path, output: Path, add: bool, bits: int | None, words: int, **dialect: Any
) -> None:
    """Store DATA: a table of records, or a .hex file of words."""
    if add:
        refuse_given(["bits", "words"], "is for a new memory")
    from fanin.data.schema import Dialect
    from fanin.design.summary import row
    from fanin.memory import job
    from fanin.memory.risk import MOST_RISK

    with showing_progress():
        memory, notices = job.store(data, Dialect(**dialect), output, add, bits, words)
    notify(notices)
    shape = f"{memory.groups} x {1 << memory.bits} neurons"
    click.echo(
        row("Stored", f"{memory.count:,} words in {shape}; {memory.fill:.0%} of the links are set")
    )
    if memory.false_pass_rate > MOST_RISK / 100 or memory.fill > 0.6:
        notify(
            ["The memory is very full, so recall will often be unsure. Store again with --words."]
        )
    click.echo(row("Wrote", str(output)))


@command.command(cls=Command)
@click.argument("memory", type=PATH)
@click.argument("probes", type=PATH)
@click.option(
    "--distance",
    type=click.IntRange(min=0),
    help="The most wrong fields, or flipped bits of a hex word. [default: none in a probe with "
    "gaps; else one or two fields, or any bits]",
)
@click.option("--decoder", type=choice("exact", "winner", "threshold"), help="[default: exact]")
@click.option("--threshold", type=click.IntRange(min=0), help="ThOFF, for that decoder.")
@raw_option
@dialect_options
@jobs_option
def recall(
    memory: Path,
    probes: Path,
    distance: int | None,
    decoder: str | None,
    threshold: int | None,
    raw: bool,
    jobs: int,
    **dialect: Any,
) -> None:
    """Print the stored word for each of PROBES as CSV, with a status.

    An empty cell, or the hex digit ?, is unknown.
    """
    if decoder != "threshold":
        refuse_given(["threshold"], "is for --decoder threshold")
    from fanin.cli.output import csv_lines, print_bytes
    from fanin.data.schema import Dialect
    from fanin.memory import job

    options = {"decoder": decoder, "threshold": threshold, "n_jobs": jobs}
    with showing_progress():
        rows, notices = job.recall(memory, probes, Dialect(**dialect), distance, **options)
    print_bytes(csv_lines(rows, raw))
    notify(notices)
    counts = Counter(row[-2] for row in rows[1:]).most_common()
    click.echo(", ".join(f"{count:,} {status}" for status, count in counts), err=True)


@command.command(cls=Command)
@click.option("--words", type=click.IntRange(min=1), required=True, help="How many to store.")
@click.option("--word-bits", type=click.IntRange(4, 2048), default=56, show_default=True)
@click.option("--erased", metavar="SHARE", callback=share, help="Of each probe. [default: 50%]")
@click.option("--flips", type=click.IntRange(min=0), help="Wrong bits in each probe, instead.")
@click.option("--recall", "wanted", default="99%", show_default=True, callback=share)
@seed_option
def size(
    words: int, word_bits: int, erased: float | None, flips: int | None, wanted: float, seed: int
) -> None:
    """Find the smallest memory for so many random words and this damage, by simulation."""
    if flips is not None:
        refuse_given(["erased"], "does not go with --flips")
    from fanin._util.text_table import columns
    from fanin.memory.coprocessor.engines import why_not
    from fanin.memory.shapes import smallest_shape

    erased = erased or (0.5 if flips is None else 0.0)
    lines: list[tuple[str, ...]] = [
        ("Decoder", "Shape", "--bits", "ThOFF", "Recall", "RAM bits", "")
    ]
    names = {
        "exact": "exact (software)",
        "winner": "winner engine",
        "threshold": "threshold engine",
    }
    with showing_progress():
        for decoder, name in names.items():

            def buildable(groups: int, bits: int, decoder: str = decoder) -> bool:
                return decoder == "exact" or why_not(decoder, groups, bits) is None

            found = smallest_shape(
                decoder, words, word_bits, erased, flips or 0, wanted, seed, buildable
            )
            if found is None:
                lines.append((name, *"-----", "no shape of it can hold these"))
                continue
            shape, level = f"{found.groups} x {1 << found.bits}", found.threshold
            note = "" if found.recall >= wanted else "its best falls short"
            figures = f"{found.recall:.1%}", f"{found.ram_bits:,}"
            lines.append(
                (name, shape, str(found.bits), "-" if level is None else str(level), *figures, note)
            )
    lines.append(("a plain list", *"----", f"{words * word_bits:,}", "to be searched word by word"))
    click.echo(columns(lines))
