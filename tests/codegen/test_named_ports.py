"""The wrapper with named ports, driven by a testbench that knows only report.json."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import lint, need, refusal, run_ok

import fanin
from fanin.circuit.graph import Bit, Circuit, Input, Sum
from fanin.circuit.model import Model, Quantity
from fanin.codegen.interface import Style
from fanin.codegen.verilog.port_names import port_names
from fanin.codegen.verilog.reserved_words import RESERVED_WORDS
from fanin.data.fields import Field, Format, word_range
from fanin.data.port import Port
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.design.report import Facts
from fanin.targets.families import XC7
from fanin.tools.yosys import run_yosys

WRAPPER, SATURATOR = "fanin_top_ports.v", "fanin_top_ports_saturate.v"


def report_of(design):
    return json.loads((design / "report.json").read_text())


def write_echo(folder, fields, facts=None, **style):
    """A design that answers with the low 50 bits of in_data, so that a wrong word shows."""
    port = Port(tuple(fields), tuple(range(len(fields))), len(fields), named=not facts)
    inputs = [Input(word.width, word.signed) for word in port.formats]
    bits = [Bit(i, place) for i, word in enumerate(inputs) for place in range(word.width)][:50]
    places = range(len(bits))
    total = Sum(tuple(len(inputs) + p for p in places), tuple(1 << p for p in places))
    model = Model(port, Circuit((*inputs, *bits, total)), Quantity(0), "y", "xc7")
    return (
        ModelFolder(folder).hand_over(Fitted(model, Facts(**facts or {})), Style(**style)).to_json()
    )


def answers(design, parameters, signals):
    """out_data for each row. `signals` gives each port's width and its value in each row."""
    need("iverilog")
    report, rows = report_of(design), len(next(iter(signals.values()))[1])
    steps = [
        " ".join(f"{p} = {w}'d{int(values[row]) % 2**w};" for p, (w, values) in signals.items())
        + " tick(1);"
        for row in range(rows)
    ]
    (design / "own.v").write_text(f"""module own;
      reg clk = 0, rst = 1, v;
      {" ".join(f"reg [{width - 1}:0] {port};" for port, (width, _) in signals.items())}
      wire ok;
      wire [{report["out_width"] - 1}:0] y;
      {report["named_ports"]["top"]} #({", ".join(f".{k}({v})" for k, v in parameters.items())})
        dut(.clk(clk), .rst(rst), .in_valid(v), .out_valid(ok), .out_data(y),
            {", ".join(f".{port}({port})" for port in signals)});
      task tick(input valid); begin
        v = valid; #1 clk = 1; #1 clk = 0; if (ok) $display("%0d", y);
      end endtask
      initial begin
        tick(0); rst = 0; {" ".join(steps)}
        repeat ({report["latency"] - 1}) tick(0);
      end
    endmodule""")
    script = "iverilog -o own own.v rtl/*.v && vvp own"
    return list(map(int, subprocess.check_output(script, shell=True, cwd=design).split()))


def lint_with(design, parameters):
    need("verilator")
    command = ["verilator", "--lint-only", "-Wall", "--top-module", "fanin_top_ports"]
    command += [f"-G{name}={value}" for name, value in parameters.items()]
    subprocess.run([*command, *design.glob("rtl/*.v")], check=True)


def test_a_wide_converter_gives_the_classes_of_predict(tmp_path):
    adc = np.arange(0, 1000, 5)
    frame = pd.DataFrame({"adc": adc, "label": np.where(adc > 800, "overheat", "ok")})
    frame.to_csv(tmp_path / "adc.csv", index=False)
    design, readings = tmp_path / "design", [900, 1100, -5, 4095, 300]
    run_ok("build", tmp_path / "adc.csv", "--luts", 20, "--no-verify", "-o", design)
    found = answers(design, {"ADC_WIDTH": 13, "ADC_SIGNED": 1}, {"adc": (13, readings)})
    predicted = fanin.load(design).predict(pd.DataFrame({"adc": readings})).tolist()
    assert [report_of(design)["classes"][index] for index in found] == predicted
    assert predicted == ["overheat", "overheat", "ok", "overheat", "ok"]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("width", [1, 3, 4, 5, 7, 70])
def test_readings_of_any_format_equal_predict(tmp_path, width, signed):
    formats = {"a": "u4", "b": "s4.2", "c": "u1", "d": "s1", "e": "s6.-1"}
    formats = {name: Format.parse(text) for name, text in formats.items()}
    write_echo(tmp_path, [Field(name, word) for name, word in formats.items()])
    low, high = word_range(width, signed)
    readings = [low, high, (high + 1) // 2, *range(max(low, -70), min(high, 70))]
    parameters = {f"{name.upper()}_WIDTH": width for name in formats}
    parameters |= {f"{name.upper()}_SIGNED": f"1'b{signed:d}" for name in formats}
    values = {name: [r / 2**word.frac_bits for r in readings] for name, word in formats.items()}
    found = answers(tmp_path, parameters, dict.fromkeys(formats, (width, readings)))
    assert found == fanin.load(tmp_path).predict(pd.DataFrame(values)).tolist()
    lint_with(tmp_path, parameters)


def test_categories_and_missing_values(tmp_path):
    soils = ("clay", "loam", "sand")
    fields = [Field("soil", Format(2), soils, True), Field("water", Format(3), None, True)]
    write_echo(tmp_path, fields)
    signals = {
        "soil": (8, [0, 1, 2, 0, 4, 129]),
        "soil_missing": (1, [0, 0, 0, 1, 0, 0]),
        "water": (5, [0, 9, 3, 31, 0, 0]),
        "water_missing": (1, [1, 0, 0, 0, 0, 0]),
    }
    found = answers(tmp_path, {"SOIL_WIDTH": 8, "WATER_WIDTH": 5}, signals)
    frame = pd.DataFrame({"soil": [*soils, None], "water": [np.nan, 9, 3, 31]})
    assert found == [*fanin.load(tmp_path).predict(frame), 3, 3]
    assert '2 = "sand"' in (tmp_path / "rtl" / WRAPPER).read_text()


@pytest.mark.parametrize("width", [10, 12])
def test_inputs_tied_to_constants_are_seen(tmp_path, width):
    need("iverilog")
    write_echo(tmp_path, [Field("adc", Format(10))], levels=0)
    (tmp_path / "own.v").write_text(f"""module own;
      fanin_top_ports #(.ADC_WIDTH({width})) dut(.adc({width}'d700));
      initial #1 $display("%0d", dut.out_data);
    endmodule""")
    script = "iverilog -o own own.v rtl/*.v && vvp own"
    assert int(subprocess.check_output(script, shell=True, cwd=tmp_path)) == 700


def test_an_image_has_one_bus(tmp_path):
    pixels = [Field(f"x{index}", Format(8)) for index in range(6)]
    report = write_echo(tmp_path, pixels, {"image_shape": [2, 3]})
    assert [(i["port"], i["words"]) for i in report["named_ports"]["inputs"]] == [("pixels", 6)]
    images = np.random.default_rng(0).integers(-200, 500, (20, 6))
    bus = [sum(int(p) % 1024 << 10 * i for i, p in enumerate(image)) for image in images]
    parameters = {"PIXEL_WIDTH": 10, "PIXEL_SIGNED": 1}
    found = answers(tmp_path, parameters, {"pixels": (60, bus)})
    assert found == fanin.load(tmp_path).predict(images).tolist()
    assert fanin.verify(tmp_path, vectors=10).named_port_rows
    lint_with(tmp_path, parameters)


def test_pixels_that_differ_get_a_port_each(tmp_path):
    pixels = [Field("x0", Format(8)), Field("x1", Format(8), may_be_missing=True)]
    report = write_echo(tmp_path, pixels, {"image_shape": [1, 2]})
    assert [named["port"] for named in report["named_ports"]["inputs"]] == ["x0", "x1"]


NAMES = {
    "hAd": "had_2",
    "had": "had",
    "a b": "a_b_2",
    "a_b": "a_b",
    "温度": "col_4",
    "Größe (cm)": "grosse_cm",
    "petalLength": "petal_length",
    "2nd": "col_2nd",
    "clk": "col_clk",
    "out_data": "col_out_data",
    "fanin_top_ports": "col_fanin_top_ports",
    "u_core": "col_u_core",
    "Module": "col_module",
    "gap_missing": "gap_missing_2",
    "gap": "gap",
    "had__word": "had_word",
    "HAD_WIDTH": "had_width",
    "*/ `x\nverilator lint_off\\": "x_verilator_lint_off",
    "w" * 300: "w" * 48,
    # These name things in other modules of the design.
    **{name: name for name in ("aclk", "valid", "core", "i", "words", "y", "in0", "verilator")},
}


def test_awkward_names_become_legal_and_distinct(tmp_path):
    need("iverilog")
    fields = [Field(name, Format(2), may_be_missing=name == "gap") for name in NAMES]
    fields += [Field("kind", Format(5), tuple(NAMES))]
    fields += [Field(word, Format(1)) for word in sorted(RESERVED_WORDS)]
    inputs = write_echo(tmp_path, fields, axi=True)["named_ports"]["inputs"]
    assert {named["column"]: named["port"] for named in inputs[: len(NAMES)]} == NAMES
    assert fanin.verify(tmp_path, vectors=10).named_port_rows
    lint(tmp_path)
    lint_with(tmp_path, {"I_WIDTH": 5})


def test_many_equal_names_are_numbered():
    names = port_names([Field(f"温{'度' * (n % 9)} t", Format(1)) for n in range(20_000)], ())
    assert len(set(names)) == 20_000 and names[:2] == ["t", "t_2"]


@pytest.mark.parametrize("order", [sorted, lambda paths: sorted(paths, reverse=True)])
def test_two_wrappers_lint_in_either_order(built, tmp_path, order):
    need("verilator")
    run_ok("export", built, "--axi", "--scores", "--no-verify", "-o", tmp_path)
    sources = order(tmp_path.glob("rtl/*.v"))
    subprocess.run(["verilator", "--lint-only", "-Wall", *sources], check=True)


def test_the_default_widths_cost_nothing(built):
    need("yosys")
    area = run_yosys(ModelFolder(built).rtl(), "fanin_top_ports", XC7).area
    report = report_of(built)
    assert area.luts == report["luts"] and area.flip_flops <= report["flip_flops"]


@pytest.fixture
def design(built, tmp_path):
    need("iverilog")
    return shutil.copytree(built, tmp_path / "design")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (SATURATOR, "fits_ ? ", "1'b1 ? "),
        (SATURATOR, "{WORD_WIDTH{negative_}}", "{WORD_WIDTH{1'b0}}"),
        (SATURATOR, "~LEAST", "~LEAST - 1'b1"),
        (SATURATOR, " && (READING_SIGNED != 0) == (WORD_SIGNED != 0)", ""),
        (WRAPPER, "DEPTH_SIGNED = 1", "DEPTH_SIGNED = 0"),
        (WRAPPER, "(HEIGHT_SIGNED)", "(WATER_SIGNED)"),
        (WRAPPER, "water_missing, water__word", "1'b0, water__word"),
        (WRAPPER, ".rst(rst)", ".rst(1'b0)"),
        (WRAPPER, ".out_data(out_data)", ".out_data()"),
    ],
)
def test_a_planted_fault_fails(design, file, old, new):
    path = design / "rtl" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert "fanin_top_ports" in refusal("verify", design, "--vectors", 10)


def test_a_report_that_misstates_a_port_fails(design):
    report = report_of(design)
    report["named_ports"]["inputs"][0]["port"] = "other"
    (design / "report.json").write_text(json.dumps(report))
    assert "misstates the named ports" in refusal("verify", design, "--vectors", 10)


def test_a_folder_from_before_the_wrapper_still_verifies_and_synthesises(design):
    need("yosys")
    report = report_of(design)
    del report["named_ports"]
    (design / "report.json").write_text(json.dumps(report))
    for file in (WRAPPER, SATURATOR):
        (design / "rtl" / file).unlink()
    assert fanin.verify(design, vectors=10).named_port_rows == 0
    assert fanin.synthesise(design, verify=False).luts == report["luts"]


def test_the_page_connects_the_ports_and_cuts_a_wide_table_short(built, tmp_path):
    page = (built / "report.html").read_text()
    assert ".DEPTH_WIDTH(7), .DEPTH_SIGNED(1)," in page
    assert ".water(water), .water_missing(water_missing)," in page
    write_echo(tmp_path, [Field(f"x{index}", Format(2)) for index in range(100)])
    page = (tmp_path / "report.html").read_text()
    assert ".x15(x15)" in page and ".x16(" not in page and "and 84 more" in page
