"""How long the proof takes, and whether it catches faults that are planted at random."""

import random
import re
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from accuracy import files
from timing import run_fanin

from fanin import FaninError, verify
from fanin.circuit.model_file import load_model
from fanin.design.model_folder import ModelFolder
from fanin.design.proving import prove_design
from fanin.design.vectors import DEFAULT_COUNT, checking_rows, stack
from fanin.tools import programs

BUDGETS = (1400, 10_000)
FAULTS = {"A table entry": 120, "Two wires swapped": 60, "A register dropped": 20}
PARTS = ("encoder", "tables", "counters", "argmax")
# Yosys takes minutes to turn so many look-ups into gates.
_TABLES_AS_LUTS = r"""
module \$shiftx (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTVAL_A_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = A_WIDTH != 1 << B_WIDTH || !(&_TECHMAP_CONSTMSK_A_);
  \$lut #(.WIDTH(B_WIDTH), .LUT(_TECHMAP_CONSTVAL_A_)) lut (.A(B), .Y(Y));
endmodule
"""


def measure(data: Path) -> dict:
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(budget) for budget in BUDGETS]
        times = [_time(data, *pair) for pair in zip(BUDGETS, folders, strict=True)]
        print(times, flush=True)
        _as_blif(folders[0])
        kinds = [kind for kind, count in FAULTS.items() for _ in range(count)]
        runs = (joblib.delayed(_try)(folders[0], kind, seed) for seed, kind in enumerate(kinds))
        faults = defaultdict(Counter)
        for kind, outcome in zip(kinds, joblib.Parallel(-1)(runs), strict=True):
            faults[kind].update(outcome)
    return {"times": times, "faults": faults}


def _time(data: Path, budget: int, folder: Path) -> dict:
    options = ["--luts", budget, "--effort", "normal" if budget < 5000 else "quick", "--no-verify"]
    run_fanin("build", files(data, "letter")[0], *options, "-o", folder)
    design, model = ModelFolder(folder), load_model(folder)
    rows = stack(checking_rows(model.circuit, np.zeros((0, 16)), DEFAULT_COUNT))
    start = time.perf_counter()
    prove_design(model, design.report(), design.rtl(), rows, None)
    seconds = time.perf_counter() - start
    whole = run_fanin("verify", folder)["seconds"]
    return {"luts": design.report().luts, "proof": round(seconds, 2), "verify": whole}


def _try(sound: Path, kind: str, seed: int) -> dict[str, int]:
    with TemporaryDirectory() as scratch:
        folder = Path(
            shutil.copytree(
                sound, Path(scratch) / "design", ignore=shutil.ignore_patterns("*.blif")
            )
        )
        plant(folder, kind, random.Random(seed))
        complaint = _complaint(folder)
        passed, undecided = not complaint, "could not be proved" in complaint
        # The judge must be able to say no.
        assert seed % 40 or "The row is" not in complaint or not _equal_by_abc(sound, folder)
        print(kind, seed, complaint.splitlines()[1:2], flush=True)
        return {
            "planted": 1,
            "shown": "The row is" in complaint,
            "undecided": undecided,
            "passed": passed,
            "equal": passed and _equal_by_abc(sound, folder),
            # A swapped wire or a dropped register shows on most rows.
            "missed": kind == "A table entry" and not passed and _passes_simulation(folder),
        }


def plant(folder: Path, kind: str, rng: random.Random) -> None:
    texts = {path: path.read_text() for part in PARTS for path in folder.glob(f"rtl/*_{part}.v")}
    pattern = {
        "A table entry": r"ENTRIES\((\d+)'h(\w+)\)",
        "Two wires swapped": r"(\w+\[\d+\]),(\s+(?://.*\s+)?)(\w+\[\d+\])(?=[,}\s])",
        "A register dropped": r"always @\(posedge clk\) (\w+) <=",
    }[kind]
    # The list of unused bits has wires too, but no function.
    live = {path: text.split("wire unused")[0] for path, text in texts.items()}
    path, match = rng.choice([(p, m) for p in texts for m in re.finditer(pattern, live[p])])
    if kind == "A table entry":
        new = f"ENTRIES({match[1]}'h{int(match[2], 16) ^ 1 << rng.randrange(int(match[1])):x})"
    else:
        new = match.expand(r"\3,\2\1" if kind == "Two wires swapped" else r"always @(*) \1 =")
    path.write_text(texts[path][: match.start()] + new + texts[path][match.end() :])


def _complaint(folder: Path) -> str:
    try:
        verify(folder)
    except FaninError as error:
        return str(error)
    return ""


def _passes_simulation(folder: Path) -> bool:
    find = programs.find
    programs.find = lambda name: None if "yosys" in name else find(name)
    try:
        return not _complaint(folder)
    finally:
        programs.find = find


def _equal_by_abc(sound: Path, changed: Path) -> bool:
    command = f"dsec -T 60 {_as_blif(sound)} {_as_blif(changed)}"
    return b"Networks are equivalent" in subprocess.check_output(["yosys-abc", "-c", command])


def _as_blif(folder: Path) -> Path:
    if not (path := folder / "design.blif").exists():
        (folder / "tables.v").write_text(_TABLES_AS_LUTS)
        script = (
            "read_verilog -DFANIN_PORTABLE rtl/*.v; hierarchy -top fanin_top; proc; "
            "setattr -mod -unset keep_hierarchy; flatten; opt_clean; techmap -map tables.v; "
            f"techmap t:* t:$lut %d; opt_clean -purge; setundef -zero -init; write_blif {path.name}"
        )
        subprocess.run(["yosys", "-q", "-p", script], cwd=folder, check=True)
    return path
