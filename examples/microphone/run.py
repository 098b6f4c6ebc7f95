"""From sound files to a bitstream, with a simulation from the microphone's pins on the way."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import sounds

HERE = Path(__file__).resolve().parent
FANIN = [sys.executable, "-m", "fanin"]
WINDOW, HOP = 128, 64


def output_of(folder, *command):
    return subprocess.check_output(list(map(str, command)), cwd=folder, text=True)


def train(folder, rng):
    sounds.save_classes(folder / "sounds", 30, 4 * WINDOW, rng)
    stream = ["--stream", "signal", "--window", WINDOW, "--hop", HOP, "--effort", "quick"]
    hardware = ["--family", "ice40", "--luts", 1200]
    print(output_of(folder, *FANIN, "build", "sounds", *stream, *hardware, "-o", "design"))


def simulate(folder, sources, rng):
    samples = sounds.save_medley(folder / "medley.wav", WINDOW, rng)
    (folder / "medley.hex").write_text("".join(f"{word:04x}\n" for word in samples.view(np.uint16)))
    sizes = {"SAMPLES": len(samples), "WINDOW": WINDOW, "HOP": HOP}
    options = [f"-Pbench.{name}={size}" for name, size in sizes.items()]
    output_of(folder, "iverilog", "-g2005", *options, "-o", "bench", HERE / "bench.v", *sources)
    lit = [
        int(line, 2).bit_length() - 1 for line in output_of(folder, "vvp", "-n", "bench").split()
    ]
    classes = json.loads((folder / "design/report.json").read_text(encoding="utf-8"))["classes"]
    heard = [classes[led] for led in lit]
    if heard != output_of(folder, *FANIN, "predict", "design", "medley.wav").split()[1:]:
        sys.exit(f"The simulated board heard {heard}, and fanin predict something else.")
    print(f"The simulated board agrees with fanin predict: {', '.join(heard)}")


def make_bitstream(folder, sources):
    output_of(folder, "yosys", "-q", "-p", "synth_ice40 -top board -json board.json", *sources)
    part = ["--up5k", "--package", "sg48", "--pcf", HERE / "icebreaker.pcf", "--freq", 12]
    files = ["--json", "board.json", "--asc", "board.asc", "--report", "routed.json"]
    output_of(folder, "nextpnr-ice40", "-q", *part, *files)
    output_of(folder, "icepack", "board.asc", "board.bin")
    used = json.loads((folder / "routed.json").read_text())["utilization"]["ICESTORM_LC"]["used"]
    print(f"{folder / 'board.bin'} takes {used} logic cells")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where everything is written")
    folder, rng = parser.parse_args().folder.resolve(), np.random.default_rng(0)
    for tool in ("iverilog", "yosys", "nextpnr-ice40", "icepack"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not installed. See README.md beside this script.")
    train(folder, rng)
    sources = [HERE / "board.v", HERE / "i2s_receiver.v", *sorted(folder.glob("design/rtl/*.v"))]
    simulate(folder, sources, rng)
    make_bitstream(folder, sources)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
