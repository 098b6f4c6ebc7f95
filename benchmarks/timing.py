"""Clocks for calls and for commands."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def best_seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


# A child starts out with its parent's peak memory, so a small process in between reads the peak.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


def run_python(*arguments: object, **environment: str) -> dict[str, float]:
    """Wall time, processor time and peak memory of a fresh Python process."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
    cpu_seconds, peak = map(float, done.stdout.split())
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {
        "seconds": round(seconds, 2),
        "cpu_seconds": round(cpu_seconds, 2),
        "megabytes": round(megabytes),
    }


def run_fanin(*arguments: object, **environment: str) -> dict[str, float]:
    return run_python("-m", "fanin", *arguments, **environment)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = [re.search(rf"{key}\s*: (.*)", text) for key in ("model name", "cpu family")]
    processor = (
        "{} (family {})".format(*(f[1] for f in found)) if all(found) else platform.machine()
    )
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"
