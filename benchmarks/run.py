"""Measure everything in docs/benchmarks.md, and write that page again.

    python benchmarks/run.py DATA_FOLDER

The page says which files the folder must hold.
"""

import json
from pathlib import Path

import accuracy
import chip
import click
import coprocessor
import families
import memory
import networks
import page
import proof
import speed
import stream_speed
import streams
import sums
import timing
import trees
import width

from fanin._util.files import write_files
from fanin._util.folder import json_bytes

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results.json"
MEASURES = {
    "speed": speed.measure,
    "families": families.measure,
    "proof": proof.measure,
    "sums": sums.measure,
    "trees": trees.measure,
    "streams": streams.measure,
    "stream_clocks": streams.measure_clocks,
    "speakers": streams.measure_speakers,
    "stream_speed": stream_speed.measure,
    "networks": networks.measure,
    "chip": chip.measure,
    "memory": memory.measure,
    "coprocessor": coprocessor.measure,
    "width": width.measure,
}
PARTS = ("accuracy", *MEASURES)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([*PARTS, *accuracy.DATA_SETS, "page"]),
    help="Measure just this, and keep the other stored results.",
)
def main(data: Path, only: tuple[str, ...]) -> None:
    chosen = set(only or PARTS)
    names = [name for name in accuracy.DATA_SETS if chosen & {name, "accuracy"}]
    for name in [*names, *(("mnist", "letter") if "speed" in chosen else ())]:
        accuracy.files(data, name)
    for name in names:
        _store("accuracy", _stored().get("accuracy", {}) | {name: accuracy.measure(data, name)})
    for part in filter(chosen.__contains__, MEASURES):
        _store(part, MEASURES[part](data))
    pages = page.render(_stored())
    write_files({ROOT / "docs" / name: content for name, content in pages.items()})


def _stored() -> dict:
    return json.loads(RESULTS.read_text())


def _store(part: str, results: object) -> None:
    machines = _stored()["machines"] | {part: timing.machine()}
    write_files({RESULTS: json_bytes(_stored() | {part: results, "machines": machines})})


if __name__ == "__main__":
    main()
