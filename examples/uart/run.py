"""From a CSV file to an iCE40 bitstream, with a simulation of the whole board on the way."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import host
import wine
from simulation import simulated_port

HERE = Path(__file__).resolve().parent
TOOLS = ["iverilog", "vvp", "yosys", "nextpnr-ice40", "icepack"]
FANIN = [sys.executable, "-m", "fanin"]


def run(folder, *command, **options):
    return subprocess.run(command, cwd=folder, check=True, text=True, **options)


def train(folder):
    wine.save(folder)
    data = ["train.csv", "--test", "test.csv", "--label", "cultivar"]
    hardware = ["--family", "ice40", "--luts", "200", "--axi-width", "8"]
    run(folder, *FANIN, "build", *data, *hardware, "-o", "design")


def simulate(folder, sources):
    report = json.loads((folder / "design/report.json").read_text(encoding="utf-8"))
    predicted = run(folder, *FANIN, "predict", "design", "test.csv", stdout=subprocess.PIPE)
    with simulated_port(sources, folder) as port:
        port.lose = 1
        answers = [host.classify(port, row, report) for row in host.read_rows(folder / "test.csv")]
    if answers != predicted.stdout.splitlines()[1:] or port.time_outs != 1:
        sys.exit(f"The simulated board answered {answers}, with {port.time_outs} time-outs.")
    print(f"Simulated board: all {len(answers)} answers equal fanin predict, despite a lost byte")


def make_bitstream(folder, sources):
    run(folder, "yosys", "-q", "-p", "synth_ice40 -top board -json board.json", *sources)
    chip = ["--up5k", "--package", "sg48", "--pcf", HERE / "icebreaker.pcf", "--freq", "12"]
    files = ["--json", "board.json", "--asc", "board.asc", "--report", "routed.json"]
    run(folder, "nextpnr-ice40", "-q", *chip, *files)
    run(folder, "icepack", "board.asc", "board.bin")
    routed = json.loads((folder / "routed.json").read_text())
    cells, (clock,) = routed["utilization"]["ICESTORM_LC"], routed["fmax"].values()
    print(
        f"{folder / 'board.bin'}: {cells['used']} of {cells['available']} logic cells, "
        f"up to {clock['achieved']:.0f} MHz (the board has 12)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where everything is written")
    folder = parser.parse_args().folder.resolve()
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        sys.exit(f"Not installed: {', '.join(missing)}. See README.md beside this script.")
    folder.mkdir(parents=True, exist_ok=True)
    train(folder)
    sources = [HERE / name for name in ("board.v", "uart_rx.v", "uart_tx.v")]
    sources += sorted(folder.glob("design/rtl/*.v"))
    simulate(folder, sources)
    make_bitstream(folder, sources)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
