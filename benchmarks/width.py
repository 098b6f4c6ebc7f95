"""Every command and public call: on a first run, warm, and at ten times the size."""

import json
import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from timing import run_fanin, run_python

ROWS, LUTS, WORDS, EVALUATIONS = 5000, 200, 2000, 1000

# In order: later ones read what earlier ones wrote. Each name in braces is ten times larger too.
COMMANDS = [
    "--help",
    "build rows.csv --luts {luts} -o tables",
    "predict tables rows.csv",
    "verify tables",
    "synth tables",
    "export tables --c model.c -o exported --levels 1 --no-verify",
    "sweep rows.csv --luts 100,200 --seeds 1 --effort quick -o {fresh}",
    "build rows.csv --model network --hidden 4 --bits 6 -o network",
    "convert mlp.pkl --allow-pickle --fan-in 4 -o converted.npz",
    "tune rows.csv --device harsh --evaluations {evaluations} -o {fresh}",
    "memory store words.hex -o {fresh}",
    "memory recall memory.npz probes.hex",
    "memory size --words {words}",
    "memory build small.npz -o coprocessor",
]
# Each is the lines that get it ready, and the call.
CALLS = [
    ("", "fanin.TableClassifier({luts}).fit(X, y)"),
    ("", "fanin.TableRegressor({luts}).fit(X[:, 1:], X[:, 0])"),
    ("", "fanin.load('tables')"),
    ("tables = fanin.load('tables')", "tables.predict(X)"),
    ("tables = fanin.load('tables')", "tables.write_design('again', X)"),
    ("", "fanin.NetworkClassifier(16, fan_in=4).fit(X, y)"),
    ("", "fanin.NetworkRegressor(16).fit(X[:, 1:], X[:, 0])"),
    ("mlp = joblib.load('mlp.pkl')", "fanin.convert(mlp, fan_in=4)"),
    ("network = fanin.load('converted.npz')", "network.predict(X)"),
    ("network = fanin.load('converted.npz')", "network.quantise(X)"),
    ("", "fanin.tune(fanin.SimulatedChip((16, 16, 6)), X / 20, y, evaluations={evaluations})"),
    ("", "fanin.DilutedMemory(8, 8).store(words)"),
    ("memory = fanin.DilutedMemory(8, 8).store(words)", "memory.recall(words, [True, False] * 4)"),
    ("", "fanin.Hopfield(256).store(bits[:12]).recall(bits)"),
]
_SCRIPT = """
import json, time, joblib, numpy, fanin
X, y, words, bits = numpy.load('arrays.npz').values()
{ready}
times = []
for _ in range(2):
    start = time.perf_counter()
    {call}
    times.append(time.perf_counter() - start)
open('times.json', 'w').write(json.dumps(times))
"""


def measure(data: Path) -> list[dict]:
    first, usual, large = _run(1, cold=True), _run(1), _run(10)
    return [{"name": n, "first": first[n], "usual": usual[n], "large": large[n]} for n in usual]


def _run(scale: int, cold: bool = False) -> dict:
    sizes = {"luts": LUTS * scale, "words": WORDS * scale, "evaluations": EVALUATIONS * scale}
    results = {}
    with TemporaryDirectory() as folder, chdir(folder):
        _write_inputs(scale)
        for turn, case in enumerate([*COMMANDS, *CALLS]):
            environment = {"NUMBA_CACHE_DIR": f"{folder}/cache{turn}"} if cold else {}
            if isinstance(case, str):
                arguments = shlex.split(case.format(fresh=f"out{turn}", **sizes))
                name, cost = case.split(" -o")[0], run_fanin(*arguments, **environment)
            else:
                script = _SCRIPT.format(ready=case[0], call=case[1].format(**sizes))
                name, cost = case[1].replace("fanin.", ""), run_python("-c", script, **environment)
                cost["seconds"] = json.loads(Path("times.json").read_text())[not cold]
            results[name.format(luts="L", words="W", evaluations="E")] = cost
            print(scale, cold, name, cost, flush=True)
    return results


def _write_inputs(scale: int) -> None:
    import joblib
    from sklearn.neural_network import MLPClassifier

    import fanin

    rng = np.random.default_rng(0)
    X, y = make_classification(ROWS * scale, 16, n_informative=12, n_classes=6, random_state=0)
    pd.DataFrame(X.round(3)).add_prefix("x").assign(label=y).to_csv("rows.csv", index=False)
    joblib.dump(MLPClassifier(4 * scale).partial_fit(X, y, classes=range(6)), "mlp.pkl")
    words = rng.integers(256, size=(WORDS * scale, 8))
    np.savez("arrays.npz", X, y, words, rng.choice(np.int8([-1, 1]), (len(words), 256)))
    lines = [word.astype(np.uint8).tobytes().hex() for word in words]
    Path("words.hex").write_text("\n".join(lines))
    Path("probes.hex").write_text("\n".join(line[:10] + "?" * 6 for line in lines))
    run_fanin("memory", "store", "words.hex", "-o", "memory.npz")
    fanin.DilutedMemory(8, 4 + scale // 5).store(words[: 30 * scale] % (16 << scale // 5)).save(
        "small.npz"
    )
