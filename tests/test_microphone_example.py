"""examples/microphone: the whole run to a bitstream."""

import subprocess
import sys
from pathlib import Path

from support import need, slow

SCRIPT = Path(__file__).parent.parent / "examples/microphone/run.py"


@slow
def test_from_sound_files_to_a_bitstream(tmp_path):
    need("yosys", "iverilog", "nextpnr-ice40", "icepack")
    done = subprocess.run(
        [sys.executable, SCRIPT, tmp_path], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    heard = done.stdout.split("agrees with fanin predict: ")[1].splitlines()[0].split(", ")
    assert heard[::2] == ["buzz", "hiss", "hum", "whistle"]
    assert bytes.fromhex("7eaa997e") in (tmp_path / "board.bin").read_bytes()[:1000]
