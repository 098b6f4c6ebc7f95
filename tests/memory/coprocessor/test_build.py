"""`fanin memory build`, and what users then do with the folder."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import need, refusal, run_ok, snapshot

import fanin
from fanin.memory.coprocessor.registers import markdown_table

DRIVER = r"""
#include <stdint.h>
/* A stand-in for the bus: the engine knows the last symbol, and leaves the first group empty. */
static uint32_t ram[1024], at, loaded_sum, polls;
static void put(uint32_t offset, uint32_t value);
static uint32_t get(uint32_t offset);
#define CAM_MEMORY_READ(base, offset) ((void)(base), get(offset))
#define CAM_MEMORY_WRITE(base, offset, value) ((void)(base), put(offset, value))
#include "cam_memory.h"
#include "cam_memory_image.h"

static void put(uint32_t offset, uint32_t value) {
  ram[offset / 4] = value;
  if (offset == CAM_MEMORY_LOAD_DATA) at++, loaded_sum += value;
  if (offset == CAM_MEMORY_CONTROL && value == CAM_MEMORY_CONTROL_START) polls = 3;
}
static uint32_t get(uint32_t offset) {
  if (offset == CAM_MEMORY_STATUS)
    return polls && polls-- ? CAM_MEMORY_STATUS_BUSY : 2u << CAM_MEMORY_STATUS_RESULT_SHIFT;
  if (offset == CAM_MEMORY_SYMBOLS) return CAM_MEMORY_SYMBOLS_ERASED;
  return offset == CAM_MEMORY_SYMBOLS + 4 * 3 && !polls ? 5 : ram[offset / 4];
}
int main(void) {
  uint16_t word[CAM_MEMORY_GROUPS] = {1, 2, 3, CAM_MEMORY_SYMBOLS_ERASED};
  if (cam_memory_load(0, 1, cam_memory_image, CAM_MEMORY_IMAGE_WORDS) != CAM_MEMORY_REFUSED)
    return 1;
  if (cam_memory_load(0, 0, cam_memory_image, CAM_MEMORY_IMAGE_WORDS)) return 2;
  if (at != CAM_MEMORY_IMAGE_WORDS || loaded_sum != IMAGE_SUM) return 3;
  if (cam_memory_recall(0, word) != CAM_MEMORY_NOT_FOUND) return 4;
  return word[0] == 1 && word[2] == 3 && word[3] == 5 ? 0 : 5;
}
"""


def saved(path, groups, bits, count):
    words = np.random.default_rng(0).integers(1 << bits, size=(count, groups))
    fanin.DilutedMemory(groups, bits).store(words).save(path)
    return path


def report_of(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coprocessor")
    options = ["--name", "cam", "--family", "ice40", "--no-verify", "-o", folder / "design"]
    run_ok("memory", "build", saved(folder / "m.npz", 4, 3, 6), *options)
    return folder / "design"


@pytest.fixture
def design(original, tmp_path):
    return shutil.copytree(original, tmp_path / "a design")


@pytest.mark.parametrize("engine", ["winner", "threshold"])
def test_a_build_is_verified_and_states_its_engines_recall(engine, tmp_path):
    need("iverilog")
    memory, folder = saved(tmp_path / "m.npz", 8, 4, 70), tmp_path / "out"
    output = run_ok("memory", "build", memory, "--engine", engine, "-o", folder).stdout
    report, first = report_of(folder), snapshot(folder)
    erased = report["recall"]["half_erased"]
    assert 0.05 < erased["engine"] < erased["exact"] and f"{erased['engine']:.1%}" in output
    assert "no mismatch" in output and sum(report["verification"]["rows"].values()) == 40
    run_ok("memory", "build", memory, "--engine", engine, "--no-verify", "-o", folder)
    changed = {name for name, content in snapshot(folder).items() if content != first[name]}
    assert changed == {"report.json", ".fanin-files.json"}


def test_an_empty_memory_can_be_built_for_loading_later(tmp_path):
    need("iverilog")
    output = run_ok("memory", "build", saved(tmp_path / "m.npz", 4, 2, 0), "-o", tmp_path / "out")
    assert "not measured" in output.stdout and "no mismatch" in output.stdout


def test_the_testbench_runs_as_it_stands(design):
    need("iverilog")
    command = "iverilog -o bench testbench.v ../rtl/*.v && vvp bench"
    done = subprocess.run(command, shell=True, cwd=design / "sim", capture_output=True, text=True)
    assert "PASS 40 rows" in done.stdout


@pytest.mark.parametrize(
    ("file", "sound", "faulty", "complaint"),
    [
        ("rtl/cam_memory.v", "9e3779b9", "9e3779b8", "does not match"),
        ("image.hex", "00000000", "00000100", "is not the image"),
        ("report.json", '"groups": 4', '"groups": 5', "differ in shape"),
        ("report.json", '"cam_memory"', '"cam; shell"', "is damaged"),
    ],
)
def test_verify_finds_a_changed_file(design, file, sound, faulty, complaint):
    need("iverilog")
    assert "10 probes" in str(fanin.verify(design, vectors=10))
    (design / file).write_text((design / file).read_text().replace(sound, faulty, 1))
    assert complaint in refusal("verify", design)
    assert file == "report.json" or "verification" not in report_of(design)


def test_synth_counts_block_ram(design):
    need("yosys")
    output, found = run_ok("synth", design).stdout, report_of(design)["synthesis"]
    assert found["block_rams"] == found["cells"]["SB_RAM40_4K"] >= 2 and "block RAMs" in output
    assert 0 < found["flip_flops"] < 1000


def test_the_driver_compiles_and_follows_the_protocol(design):
    need("gcc")
    total = sum(int(word, 16) for word in (design / "image.hex").read_text().split()) % 2**32
    (design / "main.c").write_text(DRIVER)
    gcc = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    (design / "plain.c").write_text('#include "cam_memory.h"\n')
    subprocess.run([*gcc, f"-DIMAGE_SUM={total}u", "main.c", "plain.c"], cwd=design, check=True)
    assert subprocess.run([design / "a.out"]).returncode == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--threshold", 3], "Add --engine threshold"),
        (["--engine", "threshold", "--threshold", 256], "0 to 255"),
        (["--name", "9x"], "cannot start an identifier"),
    ],
)
def test_bad_options_are_refused(options, complaint, tmp_path):
    memory = saved(tmp_path / "m.npz", 8, 4, 3)
    assert complaint in refusal("memory", "build", memory, "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_a_wrong_shape_and_data_are_refused(design, tmp_path):
    options = ["--engine", "threshold", "-o", tmp_path / "out"]
    assert "--engine winner" in refusal("memory", "build", design / "memory.npz", *options)
    assert "Give no data" in refusal("verify", design, "--data", design / "image.hex")


def test_the_manual_has_the_register_map():
    assert markdown_table() in (Path(__file__).parents[3] / "docs/coprocessor.md").read_text()
