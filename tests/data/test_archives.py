"""Files as instruments and archives keep them."""

import bz2
import gzip
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import refusal, run_ok

from fanin import FaninError
from fanin._util import limits
from fanin.models.job import Source, read_job

RNG = np.random.default_rng(0)
A, B = RNG.normal(5, 2, (2, 80)).round(2)
Y = 1 * (A > 5)
CSV = pd.DataFrame({"a": A, "b": B, "label": Y}).to_csv(index=False)
BODY = CSV.split("\n", 1)[1]


def read(*paths, **options):
    job = read_job(Source(paths, **options))
    port, rows = job.examples.port, job.examples.rows
    assert np.allclose(port.values_of(rows.words), np.column_stack([A, B]), atol=0.01)
    assert rows.target.tolist() == Y.tolist()
    return [field.name for field in port.fields]


def numbered(text, template):
    return "".join(template.format(n, line) for n, line in enumerate(text.splitlines(), 1))


ARFF = "% made up\n@RELATION r\n@attribute a real\n@attribute 'b' numeric\n@attribute kind{0,1}\n"
KEPT = {
    "spaces": CSV.replace(",", "   "),
    "aligned": "".join(f"{a:>7}{b:>7}{y:>7}\n" for a, b, y in (r.split(",") for r in CSV.split())),
    "spaces and tabs": CSV.replace(",", " \t ").replace("\n", " \n"),
    "runs of tabs": re.sub(r"(?m)^(\d\.\d),", "\\1\t,", CSV).replace(",", "\t"),
    "spaces and decimal commas": CSV.replace(",", " ").replace(".", ","),
    "numpy": "# " + CSV.replace(",", " "),
    "units": "a,b,label\nVolt,Volt,\n" + BODY,
    "units in brackets": "a b label\n[V] [m/s] [-]\n" + BODY.replace(",", " "),
    "no units": "a,b,label\n-,-,\n" + BODY,
    "preamble": "Model,DS1054\nSample rate,1000\nLabel,bench 3\n\n" + CSV,
    "r": '"a"\t"b"\t"label"\n' + numbered(BODY.replace(",", "\t"), '"{}"\t{}\n'),
    "r with spaces": "a b label\n" + numbered(BODY.replace(",", " "), "car{} {}\n"),
    "row numbers": "n,a,b,label\n" + numbered(BODY, "{},{}\n"),
}


@pytest.mark.parametrize("way", KEPT)
def test_text_as_it_is_kept(way, tmp_path):
    (tmp_path / "d.txt").write_text(KEPT[way])
    assert read(tmp_path / "d.txt") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        BODY.replace(",", "  "),
        numbered(BODY, "{},{}\n"),
        "Run 7\n" + BODY,
        BODY.replace("\n", ",\n"),
    ],
    ids=["spaces", "row numbers", "title", "trailing"],
)
def test_without_a_header(text, tmp_path):
    (tmp_path / "d.data").write_text(text)
    assert len(read(tmp_path / "d.data")) == 2


@pytest.mark.parametrize(("module", "suffix"), [(gzip, "GZ"), (bz2, "bz2"), (lzma, "xz")])
@pytest.mark.parametrize("kind", ["csv", "arff"])
def test_compressed(module, suffix, kind, tmp_path):
    path = tmp_path / f"d.{kind}.{suffix}"
    text = CSV if kind == "csv" else f"{ARFF}\n@data\n% a remark\n{BODY}"
    path.write_bytes(module.compress(text.encode()))
    assert read(path) == ["a", "b"]
    path.write_bytes(path.read_bytes()[:-20])
    assert "cannot be unpacked" in refusal("build", path, "-o", tmp_path / "d")


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("data/train.csv", CSV)
        archive.writestr("__MACOSX/data/._train.csv", "\0")
    assert read(tmp_path / "d.zip") == ["a", "b"]
    with zipfile.ZipFile(tmp_path / "d.zip", "a") as archive:
        archive.writestr("data/test.csv", CSV)
    assert "'data/test.csv'" in refusal("build", tmp_path / "d.zip", "-o", tmp_path / "d")


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 10_000)
    (tmp_path / "d.gz").write_bytes(gzip.compress(CSV.encode() * 20))
    assert "over the limit" in refusal("build", tmp_path / "d.gz", "-o", tmp_path / "d")


def test_arff_declares_its_categories(tmp_path):
    top = "@relation r\n@attribute 'a b' {1,02,3}\n@attribute c {'x, y',z}\n@attribute d {7,8,9}\n"
    (tmp_path / "d.arff").write_text(top + "@data\n1, 'x, y',7\n02,?,8 % odd\n3,z,9\n")
    examples = read_job(Source([tmp_path / "d.arff"])).examples
    assert [f.categories for f in examples.port.fields] == [("02", "1", "3"), ("x, y", "z")]
    assert examples.task.classes == (7, 8, 9) and examples.port.fields[1].may_be_missing


@pytest.mark.parametrize("header", [True, False])
def test_one_file_a_class(header, tmp_path):
    for part in ("train", "test"):
        (tmp_path / part).mkdir()
        for label, name in enumerate(["low", "high"]):
            table = pd.DataFrame({"x": A, "y": B})[label == Y]
            table = table[["y", "x"]] if header and not label else table
            table.to_csv(tmp_path / part / f"{name}.csv", index=False, header=header)
    for data in ([tmp_path / "train"], sorted(tmp_path.glob("train/*"))):
        job = read_job(Source(data, test=[tmp_path / "test/low.csv"]))
        values = job.examples.port.values_of(job.examples.rows.words)
        assert job.examples.task.classes == ("high", "low") and set(job.test.target) == {1}
        assert ((values[:, 0] > 5) == (job.examples.rows.target == 0)).all() and len(values) == 80


def test_parts_with_labels_are_joined_and_a_bad_cell_names_its_file(tmp_path):
    lines = CSV.splitlines(keepends=True)
    first, second = tmp_path / "monday.csv", tmp_path / "tuesday.csv"
    first.write_text("".join(lines[:31]))
    second.write_text("".join(lines[:1] + lines[31:]))
    assert read(first, second) == ["a", "b"]
    assert "not their folder" in refusal("build", tmp_path, "-o", tmp_path / "d")
    assert "comes twice" in refusal("build", first, first, "-o", tmp_path / "d")
    second.write_text("a,b,label\n1,2,0\n1,2o,1\n")
    assert "tuesday.csv, row 2 (line 3)" in refusal("build", first, second, "-o", tmp_path / "d")


def test_bare_files_that_may_hold_their_labels_are_asked_about(tmp_path):
    paths = [tmp_path / "one.csv", tmp_path / "two.csv"]
    for path in paths:
        path.write_text(BODY)
    assert "--label-by-file or --label x2" in refusal("build", *paths, "-o", tmp_path / "d")
    assert read_job(Source(paths, label_by_file=True)).examples.task.classes == ("one", "two")
    assert read_job(Source(paths, label="x2")).examples.task.classes == (0, 1)


def test_a_short_row_between_spaces_is_refused(tmp_path):
    (tmp_path / "d.txt").write_text(KEPT["spaces"] + "4.5   1\n")
    assert "line 82 has too few cells" in refusal("build", tmp_path / "d.txt", "-o", tmp_path / "d")


def test_words_alone_show_whether_there_is_a_header(tmp_path):
    table = pd.DataFrame(RNG.choice(list("fsxy"), (200, 3)), columns=["cap", "gill", "label"])
    for header in (True, False):
        table.to_csv(tmp_path / "d.csv", index=False, header=header)
        assert len(read_job(Source([tmp_path / "d.csv"])).examples.rows) == 200


@pytest.mark.parametrize("first", ["0,1,2", "ERR,3,1"])
def test_a_first_row_that_could_be_either_is_asked_about(first, tmp_path):
    body = "".join(f"{a},{b},{c}\n" for a, b, c in RNG.integers(4, size=(99, 3)))
    (tmp_path / "d.csv").write_text(f"{first}\n{body}")
    with pytest.raises(FaninError, match="--header or --no-header"):
        read_job(Source([tmp_path / "d.csv"]))
    label = first.split(",")[-1]
    assert len(read_job(Source([tmp_path / "d.csv"], label, header=True)).examples.rows) == 99


def test_labels_without_a_header_stay_as_written(tmp_path):
    (tmp_path / "d.csv").write_text(
        "".join(f"{n % 3},{['1.1', '1.10', '007'][n % 3]}\n" for n in range(90))
    )
    run_ok("build", tmp_path / "d.csv", "--luts", 20, "--no-verify", "-o", tmp_path / "d")
    said = run_ok("predict", tmp_path / "d", tmp_path / "d.csv").stdout
    assert said.split()[1:4] == ["1.1", "1.10", "007"]


@pytest.mark.parametrize("ordered", [True, False])
def test_many_whole_labels_are_asked_about_where_the_inputs_disagree(ordered, tmp_path):
    codes = RNG.integers(40, size=2000)
    x = (np.arange(40) if ordered else RNG.permutation(40))[codes] + RNG.normal(size=2000)

    def job(labels):
        pd.DataFrame({"x": x, "label": labels}).to_csv(tmp_path / "d.csv", index=False)
        return read_job(Source([tmp_path / "d.csv"]))

    assert (job(codes * 3 + 100 if ordered else codes).examples.task.name == "regress") == ordered
    with pytest.raises(FaninError, match="--task regress or --task classify"):
        job(codes if ordered else codes * 3 + 100)
    assert "--task regress" in job(codes // 8).notices[0]


def test_a_count_that_starts_again_in_each_file_is_left_out(tmp_path):
    for name, part in (("walk", A[:50]), ("run", A[50:])):
        (tmp_path / f"{name}.txt").write_text(numbered("\n".join(map(str, part)), "{} {}\n"))
    assert list(read_job(Source([tmp_path])).reading.ignored) == ["x0"]
