"""examples/uart: the whole run to a bitstream, and the host's side."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import encode, need, slow

from fanin.circuit.model_file import load_model
from fanin.codegen.verilog.testbench import to_hex

EXAMPLE = Path(__file__).parent.parent / "examples/uart"


@slow
@pytest.mark.parametrize(
    ("board", "tools", "bitstream", "start"),
    [
        # The word that starts an iCE40 configuration, and the one that starts a Gowin's, as text.
        ("icebreaker", ["nextpnr-ice40", "icepack"], "board.bin", bytes.fromhex("7eaa997e")),
        ("tangnano9k", ["gowin_pack"], "board.fs", f"{0xA5C3:b}".encode()),
    ],
)
def test_from_a_csv_file_to_a_bitstream(tmp_path, board, tools, bitstream, start):
    need("yosys", "iverilog", *tools)
    command = [sys.executable, EXAMPLE / "run.py", tmp_path, "--board", board]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all 45 answers equal fanin predict, despite a lost byte" in done.stdout
    assert start in (tmp_path / bitstream).read_bytes()[:1000]
    assert json.loads((tmp_path / "design/report.json").read_text())["test"]["accuracy"] > 0.85


def test_the_host_packs_rows_as_fanin_does(built, plants, tmp_path):
    host = runpy.run_path(str(EXAMPLE / "host.py"))
    rows = plants.copy()
    rows.loc[:1, ["height", "depth"]] = [[-5.0, -1000], [1e6, 1000]]
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    model, report = load_model(built), json.loads((built / "report.json").read_text())
    words = encode(model.port, path)
    expected = to_hex(words, [word.width for word in model.circuit.inputs]).split()
    packed = [host["pack"](row, report) for row in host["read_rows"](path)]
    assert [int.from_bytes(row, "little") for row in packed] == [int(row, 16) for row in expected]


def test_the_host_gives_up_on_a_silent_port(built, plants_csv):
    if not hasattr(os, "openpty"):
        pytest.skip("no pseudo-terminals here")
    board, port = os.openpty()
    report = built / "report.json"
    command = [sys.executable, EXAMPLE / "host.py", os.ttyname(port), report, plants_csv]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    os.set_blocking(board, False)
    sent = os.read(board, 1000)
    os.close(board)
    os.close(port)
    assert done.returncode == 1 and "did not answer in 3 tries" in done.stderr
    assert sent == sent[: -(-json.loads(report.read_text())["in_width"] // 8)] * 3
