"""report.html, read back as a browser would read it."""

import json
import os
import re
import subprocess
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from msgspec import to_builtins
from support import need

from fanin.data.task import Classification, Regression
from fanin.design.page import render
from fanin.design.report import ModelReport
from fanin.tools import programs

NAMES = [
    *("module", "a b", "*/", "<script>", "=1+1", "温度", "had", "hAd", "&amp;", "{{ 7 * 7 }}"),
    *("<img src=x onerror=alert(1)>", "</table></pre>", '"><b id="x">', "<!--"),
]


def page_bytes(report):
    return render.page_bytes(ModelReport.from_json(report))


class Page(HTMLParser):
    """The document as a tree. A tag that is left open or closed twice fails."""

    def __init__(self, content):
        super().__init__()
        self.builder, self.open = TreeBuilder(), []
        self.feed(content.decode())
        assert not self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        if tag == "meta":
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)

    def find(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def text(self, name=None):
        return words(self.find(name) if name else self.root.find("body"))

    def rows(self, name):
        return [[words(cell) for cell in row] for row in self.find(name).iter("tr")][1:]


def words(element):
    return " ".join("".join(element.itertext()).split())


def ports(**widths):
    return [
        {"name": name, "direction": "out" if "out" in name else "in", "width": w, "meaning": "Text"}
        for name, w in widths.items()
    ]


def made_up(classes=("fern", "moss", "tree"), inputs=("height", "depth"), stages=3, **changes):
    """A report with every usual field. Without `classes`, it is for regression."""
    rng = np.random.default_rng(0)
    if classes:
        count = len(classes)
        truth = rng.integers(0, count, 5000)
        predicted = np.where(rng.random(5000) < 0.8, truth, rng.integers(0, count, 5000))
        output = {"classes": list(classes)}
    else:
        truth = rng.normal(50, 9, 5000)
        predicted, output = truth + rng.normal(0, 2, 5000), {"output": {"width": 9, "frac_bits": 2}}
    parts = {"encoder": 210, "tables": 1500, "glue": 77}
    return {
        "version": 1,
        "sums_stage": 0,
        "top": "plant_top",
        "family": "ice40",
        "label": "kind",
        "luts": 1787,
        "luts_by_part": parts,
        "budget": 2000,
        "flip_flops": 432,
        "latency": stages,
        "levels": 2,
        "in_width": 8 * len(inputs),
        "out_width": 2,
        "inputs": [
            {"name": name, "lsb": 8 * index, "width": 8, "signed": index % 2 > 0, "frac_bits": 0}
            for index, name in enumerate(inputs)
        ],
        "input_reads": rng.integers(1, 50, len(inputs)).tolist(),
        "stages": [
            {"luts": {list(parts)[3 * s // stages]: 9 + s}, "flip_flops": 5} for s in range(stages)
        ],
        "ports": ports(clk=1, in_data=8 * len(inputs), out_data=2),
        "held_out": to_builtins(
            (Classification(classes) if classes else Regression()).measure(truth, predicted)
        ),
        **output,
        **changes,
    }


EVERYTHING = {
    "scores": {"count": 3, "width": 7, "signed": True},
    "stream": {
        "top": "plant_stream",
        "beat_width": 8,
        "beats": 2,
        "word_width": 8,
        "words": 1,
        "error_value": -128,
        "latency": 6,
        "ports": ports(aclk=1, s_axis_tdata=8),
    },
    "operating_point": {
        "positive": "moss",
        "wanted": 0.0001,
        "false_positive_rate": 0.00005,
        "recall": 0.75,
        "negatives": 20_000,
    },
    "proof": {"module": "plant_top", "signals": ["out_data", "out_valid"], "tool": "Yosys 0.23"},
    "verification": {"simulator": "icarus", "rows": {"real": 400, "random": 900}},
    "synthesis": {
        "tool": "Yosys 0.23",
        "luts": 1780,
        "flip_flops": 430,
        "cells": {},
        "stream": {"luts": 41, "flip_flops": 52},
        "netlist_check": {
            "simulator": "verilator",
            "rows": {"extreme": 102},
            "proof": {"module": "plant_top", "signals": ["out_data", "out_valid"], "tool": "Yosys"},
        },
        "route": {"tool": "nextpnr-ice40", "device": "HX8K", "mhz": 123.44},
    },
}


def test_a_real_build(built):
    report = json.loads((built / "report.json").read_text())
    page, held = Page(page_bytes(report)), report["held_out"]
    assert page.rows("scores")[0][1:] == [str(held["rows"]), f"{held['accuracy']:.2%}"]
    assert page.rows("recall") == [
        [name, "", f"{recall:.1%}", str(rows)]
        for name, recall, rows in zip(
            report["classes"], held["recall"], held["class_rows"], strict=True
        )
    ]
    assert [sum(int(n or 0) for n in row[1:]) for row in page.rows("confusion")] == held[
        "class_rows"
    ]
    for row, field in zip(page.rows("fields"), report["inputs"], strict=True):
        assert row[:2] == [f"[{field['lsb'] + field['width'] - 1}:{field['lsb']}]", field["name"]]
    assert f"missing if bit {report['inputs'][3]['missing_bit']}" in page.text("fields")
    for part, luts in report["luts_by_part"].items():
        assert (f"{part} {luts}" in page.text("area")) == (luts > 0)


def test_every_optional_part():
    page = Page(page_bytes(made_up(**EVERYTHING)))
    expected = {
        "operating-point": ["0.01%", "0.005%", "75.0%", "20,000", "moss"],
        "area": ["1,787 LUTs", "budget of 2,000", "spare 213", "glue 77", "1,780. The", "41 LUTs"],
        "ports": ["wire [15:0] in_data;", "plant_top u_plant_top (", "3 sums", "signed, 7 bits"],
        "stream": ["2 beats of 8 bits", ".aclk(aclk), .s_axis_tdata(s_axis_tdata) );"],
        "checks": ["1,300 rows: 400 real, 900 random", "1,780 LUTs", "102 rows", "123.4 MHz"],
    }
    for name, phrases in expected.items():
        assert [phrase for phrase in phrases if phrase not in page.text(name)] == []
    assert page.rows("stages")[1] == ["tables", "", "10", ""]
    assert "Not " not in page.text("checks") and "Never run on a board" in page.text("checks")


def test_it_says_what_was_not_checked():
    text = Page(page_bytes(made_up())).text("checks")
    for phrase in (
        "Not proved",
        "Not simulated",
        "Not synthesised",
        "Netlist not checked",
        "Not routed",
    ):
        assert phrase in text


def test_regression_and_test_rows():
    report = made_up(classes=None)
    report["test"] = report["held_out"] | {"rows": 77, "r2": 0.5, "rmse": 12345.6, "mae": 0.25}
    page = Page(page_bytes(report))
    assert page.rows("scores")[0] == ["Test rows", "77", "0.5000", "12,346", "0.25"]
    assert "0.5000on 77 test rows" in page.text()
    assert page.find("scatter") is not None and page.find("residuals") is not None


@pytest.mark.parametrize("classes", [("a", "b"), None])
def test_parts_that_a_report_lacks_are_left_out(classes):
    report = made_up(classes)
    for key in ("stages", "ports", "input_reads", "levels", "budget"):
        del report[key]
    for key in ("mistakes", "scatter", "residuals"):
        report["held_out"].pop(key, None)
    page = Page(page_bytes(report))
    assert not any(page.find(n) is not None for n in ("confusion", "scatter", "stages", "inputs"))
    unscored = page_bytes(report | {"held_out": None, "budget": None})
    assert "Not measured" in Page(unscored).text("accuracy")
    del report["held_out"]
    assert page_bytes(report) == unscored


def test_an_empty_combinational_design():
    empty = {"luts": 0, "luts_by_part": {"tables": 0}, "budget": None, "input_reads": [0, 0]}
    page = Page(page_bytes(made_up(stages=0, family="lut5", **empty)))
    assert "Combinational" in page.text("pipeline") and "5-input LUTs" in page.text()
    assert page.text("unused").endswith("height depth")


def test_pixels_are_drawn_where_they_are():
    reads = np.zeros((2, 4, 3), int)
    reads[0, 3, 2] = reads[1, 1, 0] = reads[1, 1, 1] = 32
    reads[1, 2, 0] = 64
    report = made_up(
        inputs=list(map(str, range(24))), image_shape=[2, 4, 3], input_reads=reads.ravel().tolist()
    )
    picture = Page(page_bytes(report)).find("inputs").find(".//svg")
    assert picture.get("viewbox") == "0 0 4 2"
    paths = {path.get("class"): path.get("d") for path in picture.iter("path")}
    assert paths == {"s7": "M0 .5m3 0h1", "s8": "M0 .5m1 1h1m0 0h1"}


def test_neighbours_of_one_format_share_a_row():
    report = made_up(inputs=[f"x{index}" for index in range(784)])
    for field in report["inputs"]:
        field["signed"] = field["name"] == "x783"
    rows = Page(page_bytes(report)).rows("fields")
    assert [row[:2] for row in rows] == [["[6263:0]", "x0 to x782"], ["[6271:6264]", "x783"]]


@pytest.mark.parametrize("shape", [None, [100, 200]])
def test_the_largest_reports_stay_small(shape):
    names = [f"{index}{'W' * 500}" for index in range(20_000)]
    content = page_bytes(made_up(names[:1000], names, stages=60, image_shape=shape))
    page = Page(content)
    assert len(content) < 250_000
    assert "other 19,940 fields" in page.text("ports") and "936 more" in page.text("classes")
    assert len(page.rows("recall")) == len(page.rows("mistakes")) == 20


def awkward():
    report = made_up(
        NAMES, NAMES, **EVERYTHING, label=NAMES[-3], ignored=dict.fromkeys(NAMES, "id")
    )
    report["inputs"][0]["categories"] = NAMES
    report["input_reads"][7:] = [0] * len(NAMES[7:])
    return report | {"operating_point": EVERYTHING["operating_point"] | {"positive": "<script>"}}


def check_names(page):
    assert [row[0] for row in page.rows("recall")] == NAMES
    assert [row[1] for row in page.rows("fields")] == NAMES
    assert all(name in page.text("ignored") for name in NAMES)
    for element in page.root.iter():
        assert element.tag not in ("script", "img", "link") and element.get("id") != "x"
        assert not {"src", "href"} & set(element.attrib)


def test_names_stay_text():
    content = page_bytes(awkward())
    check_names(Page(content))
    assert content == page_bytes(json.loads(json.dumps(awkward())))
    assert not re.search(rb"url\(|@import", content)


def test_invisible_characters_are_spelled_out():
    page = Page(page_bytes(made_up(["a\nb", "\0", "\u202e", "\ud800"])))
    assert [row[0] for row in page.rows("recall")] == [r"a\nb", r"\x00", r"\u202e", r"\ud800"]


def test_names_stay_text_in_a_browser(tmp_path):
    need("chromium")
    path = tmp_path / "report.html"
    path.write_bytes(page_bytes(awkward()))
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags += [f"--disable-{feature}" for feature in off]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [programs.find("chromium"), *flags, "--dump-dom", path.as_uri()]
    check_names(Page(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout))
