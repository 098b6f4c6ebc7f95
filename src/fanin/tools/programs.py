"""Finding and running the outside programs."""

import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fanin._util.errors import FaninError

_TIMEOUT_SECONDS = 3600


def install_hint(package: str) -> str:
    brew = {"iverilog": "icarus-verilog"}.get(package, package)
    return f"sudo apt-get install {package} (Debian, Ubuntu) or brew install {brew} (macOS)"


def find(program: str) -> str | None:
    """Look on PATH, then beside this Python, where pip puts the YoWASP programs."""
    found = shutil.which(program) or shutil.which(program, path=sysconfig.get_path("scripts"))
    return found and str(Path(found).absolute())


def has_either(program: str) -> bool:
    return bool(find(program) or find(f"yowasp-{program}"))


def find_either(program: str, named: str | None) -> str:
    """The program that the user `named`, or else the system's, or else YoWASP's build of it."""
    for name in [named] if named else [program, f"yowasp-{program}"]:
        if found := find(name):
            return found
    system = f"Get it with {install_hint(program)}, or run" if program == "yosys" else "Run"
    raise FaninError(
        f'{named or program} is not installed. {system} pip install ".[yowasp]" in the fanin '
        "checkout."
    )


@contextmanager
def workspace(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A scratch folder that holds `files`. Tools then see short relative paths and nothing else."""
    with TemporaryDirectory(prefix="fanin-") as name:
        for file, content in files.items():
            (Path(name) / file).parent.mkdir(exist_ok=True)
            (Path(name) / file).write_bytes(content)
        yield Path(name)


def run(command: list[str], folder: Path, log: str | None = None) -> str:
    """The program's output, or that in its `log` file. A failure or a hang raises with it."""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=_TIMEOUT_SECONDS)
            problem = f"failed with status {process.returncode}" if process.returncode else None
        except subprocess.TimeoutExpired:
            _stop(process)
            output, _ = process.communicate()
            problem = f"was stopped after {_TIMEOUT_SECONDS} s"
        except BaseException:
            _stop(process)
            raise
    if log and (folder / log).exists():
        output = (folder / log).read_text(errors="replace") + output
    if problem:
        tail = "\n".join(output.splitlines()[-15:])
        raise FaninError(f"{Path(command[0]).name} {problem}. Its log ends:\n{tail}")
    return output


def _stop(process: subprocess.Popen[str]) -> None:
    """Compilers start children, which would hold the pipe open."""
    if hasattr(os, "killpg"):
        os.killpg(process.pid, signal.SIGKILL)
    else:
        process.kill()
