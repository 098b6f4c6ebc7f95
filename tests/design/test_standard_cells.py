import json
import shutil

import pytest
from support import need, refusal, run_ok

TABLE = 'cell_rise(scalar) {values("0.1");} cell_fall(scalar) {values("0.1");}'
SLEWS = 'rise_transition(scalar) {values("0.01");} fall_transition(scalar) {values("0.01");}'
SETUP = 'rise_constraint(scalar) {values("0");} fall_constraint(scalar) {values("0");}'
AREAS = {"BUF": 1, "NOT": 1, "NAND": 2, "NOR": 2, "DFF": 10}


def cell(name, inputs, function, state=""):
    setup = f'timing() {{related_pin: "C"; timing_type: setup_rising; {SETUP}}}'
    pins = "".join(
        f"pin({pin}) {{direction: input; capacitance: 0.01; {setup * (pin == 'D')}}}\n"
        for pin in inputs
    )
    kind = "timing_type: rising_edge;" if state else ""
    arcs = "".join(
        f'timing() {{related_pin: "{pin}"; {kind} {TABLE} {SLEWS}}}\n'
        for pin in inputs[: 1 if state else None]
    )
    output = f'pin(Y) {{direction: output; function: "{function}";\n{arcs}}}'
    return f"cell({name}) {{\narea: {AREAS[name]};\n{state}\n{pins}{output}\n}}\n"


def library(flip_flop=True):
    cells = cell("BUF", "A", "A") + cell("NOT", "A", "!A")
    cells += cell("NAND", "AB", "!(A&B)") + cell("NOR", "AB", "!(A|B)")
    cells += cell("DFF", "CD", "IQ", 'ff(IQ, IQN) {clocked_on: "C"; next_state: "D";}') * flip_flop
    units = 'delay_model: table_lookup;\ntime_unit: "1ns";\ncapacitive_load_unit(1, pf);\n'
    for edge in ("rise", "fall"):
        for kind, share in [("input", 50), ("output", 50), ("slew_lower", 20), ("slew_upper", 80)]:
            units += f"{kind}_threshold_pct_{edge}: {share};\n"
    return f"library(tiny) {{\n{units}{cells}}}\n"


@pytest.fixture
def design(built, tmp_path):
    need("yosys")
    return shutil.copytree(built, tmp_path / "design")


def test_area_timing_and_simulation(design, tmp_path):
    need("iverilog", "sta")
    (path := tmp_path / "my cells; exit.lib").write_text(library())
    said = run_ok("synth", design, "--liberty", path).stdout
    report = json.loads((design / "report.json").read_text())
    found = report["synthesis"]["standard_cells"]
    assert found["area"] == sum(AREAS[name] * count for name, count in found["cells"].items())
    # Every cell takes a tenth of a nanosecond.
    assert 0.2 < found["period_ns"] == round(found["period_ns"], 1) < 5
    assert report["synthesis"]["standard_cells_check"]["simulator"] and "not proved" in said
    assert "standard cells" in (design / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "not a file"), ("a,b\n1,2\n", "no Liberty file"), (library(False), "flip-flops")],
    ids=["missing", "other", "no flip-flop"],
)
def test_bad_libraries(design, tmp_path, text, said):
    if text:
        (tmp_path / "cells.lib").write_text(text)
    assert said in refusal("synth", design, "--no-verify", "--liberty", tmp_path / "cells.lib")
