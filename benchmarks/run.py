"""Measure everything in docs/benchmarks.md, and write that page again.

    python benchmarks/run.py DATA_FOLDER

The page says which files the folder must hold.
"""

import json
from pathlib import Path

import accuracy
import click
import page
import speed

from fanin.files import write_files
from fanin.folder import json_bytes

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results.json"
PARTS = ("speed", "accuracy")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([*PARTS, *accuracy.DATA_SETS, "page"]),
    help="Measure just this, and keep the other stored results.",
)
def main(data: Path, only: tuple[str, ...]) -> None:
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    chosen = set(only or PARTS)
    names = [name for name in accuracy.DATA_SETS if chosen & {name, "accuracy"}]
    for name in [*names, *(("mnist", "letter") if "speed" in chosen else ())]:
        accuracy.files(data, name)
    for name in names:
        results.setdefault("accuracy", {})[name] = accuracy.measure(data, name)
        write_files({RESULTS: json_bytes(results)})
    if "speed" in chosen:
        results["speed"] = speed.measure(data)
        write_files({RESULTS: json_bytes(results)})
    write_files({ROOT / "docs" / name: content for name, content in page.render(results).items()})


if __name__ == "__main__":
    main()
