"""Imported trees: how often they agree with their library, and their area beside conifer's."""

import json
import logging
import re
import subprocess
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from accuracy import DATA_SETS, files
from threadpoolctl import threadpool_limits
from timing import run_fanin

import fanin
from fanin.data.fields import Format
from fanin.targets.families import family_named
from fanin.tools.yosys import run_yosys

AGREEMENT = 0.999
# XGBoost's rounds and depth, for the models that both tools convert.
BESIDE_CONIFER = {"shuttle": (10, 3), "satimage": (20, 4), "letter": (5, 4), "diamonds": (30, 4)}
# The share of cells that are emptied, for the models that are tried with gaps.
GAPS = 0.05


def measure(data: Path) -> dict:
    logging.getLogger("conifer").setLevel(logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return {
            "versions": {n: version(n) for n in ("conifer", "xgboost", "lightgbm", "scikit-learn")},
            "beside_conifer": [_beside(data, name, *size) for name, size in BESIDE_CONIFER.items()],
            "agreement": [_agreement(data, *case) for case in _cases()],
        }


def _cases() -> list[tuple[str, bool, str, object]]:
    """The data, whether it gets gaps, a title, and the model."""
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn import ensemble, tree
    from xgboost import XGBClassifier, XGBRegressor

    alone, seeded = {"n_jobs": 1}, {"random_state": 0}
    pixels = XGBClassifier(n_estimators=10, max_depth=5, **alone)
    prices = XGBRegressor(n_estimators=50, enable_categorical=True, **alone)
    leafwise = LGBMClassifier(n_estimators=20, verbose=-1, **alone)
    plain = ensemble.GradientBoostingClassifier(n_estimators=30, **seeded)
    histograms = ensemble.HistGradientBoostingRegressor(max_iter=50, **seeded)
    return [
        ("mnist", False, "XGBoost, 10 rounds of depth 5", pixels),
        ("satimage", True, "LightGBM, 20 rounds", leafwise),
        ("satimage", False, "GradientBoosting, 30 rounds", plain),
        ("satimage", False, "A random forest of 10", ensemble.RandomForestClassifier(10, **seeded)),
        ("letter", False, "One decision tree", tree.DecisionTreeClassifier(**seeded)),
        ("diamonds", True, "XGBoost, 50 rounds", prices),
        ("diamonds", False, "LightGBM, 100 rounds", LGBMRegressor(verbose=-1, **alone)),
        ("diamonds", True, "HistGradientBoosting, 50 rounds", histograms),
    ]


def _tables(data: Path, name: str) -> tuple[list[pd.DataFrame], list[np.ndarray]]:
    """The training and test rows, with words as categories, and the labels as numbers."""
    if (label := DATA_SETS[name][0]) is None:
        parts = list(map(np.load, files(data, name)))
        pixels = (part["x"].reshape(len(part["y"]), -1) for part in parts)
        return [pd.DataFrame(own).add_prefix("p") for own in pixels], [p["y"] for p in parts]
    frames = list(map(pd.read_csv, files(data, name)))
    words = frames[0].select_dtypes(exclude="number")
    kinds = {column: pd.CategoricalDtype(sorted(set(words[column]))) for column in words}
    frames = [frame.astype(kinds) for frame in frames]
    labels = [frame.pop(label) for frame in frames]
    return frames, [(y.cat.codes if label in kinds else y).to_numpy() for y in labels]


def _agreement(data: Path, name: str, gaps: bool, title: str, model) -> dict:
    frames, labels = _tables(data, name)
    if gaps:
        rng = np.random.default_rng(0)
        frames = [frame.mask(rng.random(frame.shape) < GAPS) for frame in frames]
    model.fit(frames[0], labels[0])
    return {"data": name, "gaps": gaps, "model": title} | _imported(model, frames, labels)


def _imported(model, frames: list[pd.DataFrame], labels: list[np.ndarray], *given: object) -> dict:
    """By the command. The library itself gives the answers to compare with."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        frames[0].assign(label=labels[0]).to_csv(folder / "train.csv", index=False)
        if hasattr(model, "booster_"):
            model.booster_.save_model(file := folder / "model.txt")
        elif hasattr(model, "save_model"):
            model.save_model(file := folder / "model.ubj")
        else:
            joblib.dump(model, file := folder / "model.pkl")
        options = "--data", folder / "train.csv", "--allow-pickle", "--jobs", 1, *given
        cost = run_fanin("convert", file, *options, "-o", folder / "design")
        report = json.loads((folder / "design/report.json").read_text())
        found = fanin.load(folder / "design").predict(frames[1])
        synthesis = fanin.synthesise(folder / "design", verify=False)
    trees = report["trees"]
    return {
        "splits": trees["splits"],
        "leaf_bits": trees["leaf_bits"],
        "tolerance": trees.get("tolerance", 0),
        "rows": len(found),
        "differing": _differing(model.predict(frames[1]), found, trees.get("tolerance", 0)),
        "planned": report["luts"],
        "luts": synthesis.luts,
        "flip_flops": synthesis.flip_flops,
        "latency": report["latency"],
        "tool": synthesis.tool,
        "proved": "proof" in report,
        "seconds": cost["seconds"],
    }


def _differing(wanted: np.ndarray, found: np.ndarray, tolerance: float) -> int:
    return int(np.count_nonzero(np.abs(wanted.astype(float) - found) > tolerance))


def _beside(data: Path, name: str, rounds: int, depth: int) -> dict:
    from xgboost import XGBClassifier, XGBRegressor

    frames, labels = _tables(data, name)
    # conifer takes no categories, and misreads a base score for each of several classes.
    frames = [f.apply(lambda c: c.cat.codes if c.dtype == "category" else c) for f in frames]
    settings = {"n_estimators": rounds, "max_depth": depth, "n_jobs": 1}
    classifies = name != "diamonds"
    model = XGBClassifier(base_score=0.5, **settings) if classifies else XGBRegressor(**settings)
    ours = _imported(model.fit(frames[0], labels[0]), frames, labels)
    wanted = model.predict(frames[1])

    def differing(scores: np.ndarray) -> int:
        found = scores.argmax(axis=1) if classifies else scores[:, 0]
        return _differing(wanted, found, ours["tolerance"])

    def agrees(bits: int) -> bool:
        found = fanin.convert(model, data=frames[0], bits=bits).predict(frames[1])
        return _differing(wanted, found, ours["tolerance"]) <= (1 - AGREEMENT) * len(found)

    fewest = _imported(model, frames, labels, "--bits", next(filter(agrees, range(1, 33))))
    theirs = _conifer(model, frames[1], pd.concat(frames), differing)
    designs = {"fanin": ours, "fewest_bits": fewest, "conifer": theirs}
    return {"data": name, "rounds": rounds, "depth": depth} | designs


class _Rounding:
    """Stands in for conifer's converter, which needs Xilinx's headers. It rounds to nearest."""

    def __init__(self, kind: str) -> None:
        self.width, self.integer_bits = map(int, re.findall(r"\d+", kind))
        self.fractional_bits = self.width - self.integer_bits

    def to_int(self, value: float) -> int:
        word, half = (
            int(np.floor(float(value) * 2**self.fractional_bits + 0.5)),
            2 ** (self.width - 1),
        )
        return (word + half) % (2 * half) - half

    def from_int(self, word: int) -> float:
        return word / 2**self.fractional_bits


def _conifer(model, test: pd.DataFrame, every: pd.DataFrame, differing: Callable) -> dict:
    """Its VHDL, at the narrowest type that agrees on the test rows themselves in GHDL."""
    import conifer

    largest = max(every.abs().max().max(), np.abs(model.predict(every, output_margin=True)).max())
    whole = int(largest).bit_length() + 1
    for fraction in range(32 - whole):
        with (
            TemporaryDirectory() as folder,
            patch("conifer.backends.vhdl.writer.FixedPointConverter", _Rounding),
        ):
            kind = f"ap_fixed<{whole + fraction},{whole}>"
            config = conifer.backends.vhdl.auto_config() | {"OutputDir": folder, "Precision": kind}
            design = conifer.converters.convert_from_xgboost(model, config)
            design.compile()
            scores = design.decision_function(test.to_numpy(float))
            if (missed := differing(scores)) <= (1 - AGREEMENT) * len(test):
                top = _narrow_inputs(every, whole, fraction, scores.shape[1])
                return {"type": kind, "differing": missed} | _area(folder, top)
    raise RuntimeError("conifer agrees at no precision")


def _narrow_inputs(rows: pd.DataFrame, whole: int, fraction: int, scores: int) -> str:
    """conifer has one type for everything. Tie off the input bits that a column never uses."""
    ports, wires = [], []
    for index, (_, column) in enumerate(rows.items()):
        low, high = float(column.min()), float(column.max())
        word = Format.covering(low, high, fraction * bool((column % 1).any()))
        ports.append(f"input {'signed' * word.signed} [{word.width - 1}:0] in{index}")
        shift = fraction - word.frac_bits
        wires.append(f"wire [{whole + fraction - 1}:0] x{index} = in{index} << {shift};")
    joined = ", ".join(f"x{index}" for index in range(len(ports)))
    return f"""module top(input clk, input valid, {", ".join(ports)},
        output [{scores * (whole + fraction) - 1}:0] y, output [{scores - 1}:0] done);
        {" ".join(wires)}
        BDTTop core(.clk(clk), .X({{{joined}}}), .X_vld(valid), .y(y), .y_vld(done));
        endmodule"""


def _area(folder: str, top: str) -> dict:
    command = ["ghdl", "--synth", "--std=08", "--work=BDT", "--out=verilog", "BDTTop"]
    core = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    # GHDL leaves the adder tree's padding open, where the VHDL declares it as 0.
    sources = {"core.v": core.replace(b"'bZ", b"'b0"), "top.v": top.encode()}
    area = run_yosys(sources, "top", family_named("xc7")).area
    delays = sum(count for cell, count in area.cells.items() if cell.startswith("SRL"))
    return {"luts": area.luts, "shift_registers": delays, "flip_flops": area.flip_flops}
