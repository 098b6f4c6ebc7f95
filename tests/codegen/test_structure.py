"""The shape of the Verilog, and netlists that the mapper does not make yet."""

import re
import subprocess
from operator import and_, xor

import numpy as np
import pytest
from support import lint, need

from fanin.codegen.interface import Interface
from fanin.codegen.structure import joined
from fanin.codegen.verilog.writer import write_verilog
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, FlipFlop, Netlist
from fanin.mapping.pipeline import Registers, place_registers
from fanin.targets.families import FAMILIES, FPGAS
from fanin.targets.wiring import Bus, Constant, Slice
from fanin.tools.yosys import run_yosys

A, B, C, D = range(FIRST_INPUT, FIRST_INPUT + 4)
ROWS = [15, *np.random.default_rng(0).integers(16, size=60).tolist()]


def verilog(netlist, levels, family="xc7"):
    pipeline = place_registers(netlist, FAMILIES[family], Registers(levels))
    timing = pipeline.latency, pipeline.sums_stage
    core = Interface("t", netlist.input_width, len(netlist.answer), *timing, 0, 1, False, False)
    return write_verilog(pipeline, core), pipeline


def answers(netlist, levels, folder):
    """What Icarus gives for ROWS, from Verilog that lints."""
    need("iverilog")
    files, pipeline = verilog(netlist, levels)
    (folder / "rtl").mkdir()
    for name, text in files.items():
        (folder / "rtl" / name).write_text(text)
    lint(folder)
    clocks = [f'x = {row}; #1 $display("%0d", y); clk = 1; #1 clk = 0;' for row in ROWS * 2]
    (folder / "bench.v").write_text(
        f"module bench; reg clk = 0; reg [3:0] x; wire [{len(netlist.answer) - 1}:0] y;"
        "t dut (.clk(clk), .rst(1'b0), .in_valid(1'b1), .in_data(x), .out_data(y));"
        f"initial begin #1 {' '.join(clocks)} end endmodule"
    )
    command = "iverilog -o bench bench.v rtl/*.v && vvp bench"
    said = subprocess.check_output(command, shell=True, cwd=folder, text=True)
    return said.split()[pipeline.latency :][: len(ROWS)]


def sample_and_hold():
    """Bit 0 is a ^ b of the last earlier row that had c & d. Bit 1 is that bit ^ a."""
    netlist = Netlist(2, 4)
    held = netlist.flip_flop(netlist.gate(xor, A, B), enable=netlist.gate(and_, C, D))
    netlist.part = "counters"
    netlist.answer = [held, netlist.gate(xor, held, A)]
    netlist.sums = [netlist.answer]
    return merge_luts(netlist)


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_a_flip_flop_keeps_its_value_until_it_is_enabled(levels, tmp_path):
    held, expected = None, []
    for row in ROWS:
        expected.append("x" if held is None else str(held | (held ^ row & 1) << 1))
        held = (row ^ row >> 1) & 1 if row >> 2 == 3 else held
    assert answers(sample_and_hold(), levels, tmp_path) == expected


@pytest.mark.parametrize("family", FPGAS)
def test_an_enable_costs_no_lut_and_every_flip_flop_is_counted(family):
    need("yosys")
    files, pipeline = verilog(sample_and_hold(), 1, family)
    area = run_yosys({name: text.encode() for name, text in files.items()}, "t", FPGAS[family]).area
    placed = sum(isinstance(cell, FlipFlop) for cell in pipeline.netlist.cells)
    assert area.luts <= pipeline.netlist.area == 3
    assert (
        area.flip_flops
        == placed + pipeline.latency
        == sum(map(pipeline.flip_flops, range(pipeline.latency)))
    )


@pytest.mark.parametrize("levels", [0, 1, 3])
def test_any_part_may_read_any_earlier_cell(levels, tmp_path):
    netlist, chain = Netlist(2, 4), [A]
    parts = ["counters", "encoder", "argmax", "tables", "counters", "encoder", "argmax", "tables"]
    for netlist.part, other in zip(parts, [B, C, D, A] * 2, strict=True):
        chain.append(netlist.gate(xor, chain[-1], other))
    netlist.sums, netlist.answer = [[chain[1]], [chain[5]]], [chain[8], chain[2], D]
    bits = [[row >> place & 1 for place in range(4)] for row in ROWS]
    expected = [str(a + 2 * (a ^ b ^ c) + 4 * d) for a, b, c, d in bits]
    assert answers(netlist, levels, tmp_path) == expected


def test_only_bits_that_nothing_reads_are_called_unused():
    netlist = Netlist(6, 8)
    netlist.answer = [netlist.gate(xor, B, D)]
    netlist.sums = [netlist.answer]
    unused = re.findall(r"unused = .*\n +(.*)", verilog(netlist, 1)[0]["t_inputs.v"])
    assert unused == ["in_data[7:4], in_data[2], in_data[0]"]


def test_a_design_is_a_file_a_part_and_its_top_fits_a_screen(built):
    files = {path.stem: path.read_text() for path in built.glob("rtl/*.v")}
    parts = ["inputs", "encoder", "tables", "counters", "argmax"]
    others = ["cells", "ports", "ports_saturate"]
    assert set(files) == {"fanin_top", *(f"fanin_top_{name}" for name in parts + others)}
    body = files["fanin_top"].split("\n);\n")[1]
    assert re.findall(r"fanin_top_(\w+) ", body) == parts and body.count("\n") < 50


def test_a_table_is_a_parameter():
    netlist = Netlist(6, 6, part="tables")
    netlist.answer = [netlist.table(range(A, A + 6), 0x0123456789ABCDE7)]
    netlist.sums = [netlist.answer]
    assert "t_lut6 #(.ENTRIES(64'h0123456789abcde7))" in verilog(netlist, 1)[0]["t_tables.v"]


def test_neighbouring_bits_and_constants_are_joined():
    bus = Bus("b", 4)
    word = [*bus.bits[1:3], bus.bits[2], Constant(0), Constant(1)]
    assert joined(word) == [Slice(bus, 1, 2), Slice(bus, 2), Constant(2, 2)]
