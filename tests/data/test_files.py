"""A file as people save it reads like the clean one, or is refused with the cause."""

import re

import numpy as np
import pandas as pd
import pytest

from fanin import FaninError
from fanin.data import labels
from fanin.data.dataset import Dataset, Text
from fanin.data.files.read import read_file
from fanin.data.guess_task import guess_task
from fanin.data.schema import Dialect, Hints
from fanin.models.job import Source, read_job


def understood(path, **options):
    examples = read_job(Source([path], **options)).examples
    fields = [(f.format, f.categories, f.may_be_missing) for f in examples.port.fields]
    return (
        fields,
        examples.rows.words.tolist(),
        examples.rows.target.tolist(),
        examples.task.classes,
    )


def european(text):
    return text.replace(",", ";").replace(".", ",")


def every_cell(text, template):
    return "\n".join(",".join(map(template.format, line.split(","))) for line in text.split())


SAVED = {
    "semicolons and decimal commas": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.replace("height", "Höhe").encode("cp1252"),
    "title": lambda text: "Plants, spring 2024\n\n" + text,
    "title with commas": lambda text: "Plants, spring, 2024\n" + text,
    "padded title": lambda text: "Plants;;;;\n;;;;\n" + european(text),
    "excel hint": lambda text: "sep=;\n" + european(text),
    "empty rows": lambda text: text.replace("fern\n", "fern\n\n,,,,\n") + "\n\n",
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "quotes": lambda text: every_cell(text, '"{}"'),
    "spaces": lambda text: every_cell(text, " {} "),
    "header case": lambda text: text.replace("label", "LABEL"),
    "no header": lambda text: text.split("\n", 1)[1],
    "NA": lambda text: text.replace(",,", ",NA,"),
    "question marks": lambda text: text.replace(",,", ",?,"),
    "unicode minus": lambda text: text.replace("-", "\u2212"),
    "row numbers": lambda text: "".join(
        f"{i or ''},{line}\n" for i, line in enumerate(text.split())
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(way, plants_csv, tmp_path):
    content = SAVED[way](plants_csv.read_text())
    (tmp_path / "p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert understood(tmp_path / "p.csv") == understood(plants_csv)


def test_workbooks_and_parquet(plants, plants_csv, tmp_path):
    plants.to_parquet(tmp_path / "p.parquet")
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        plants.to_excel(book, index=False, startrow=3, startcol=1)
        book.sheets["Sheet1"]["A1"] = "A title"
    assert understood(tmp_path / "p.parquet") == understood(plants_csv)
    assert understood(tmp_path / "p.xlsx") == understood(plants_csv)


def test_npz_images(tmp_path):
    x = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
    np.savez(tmp_path / "d.npz", x=x, y=["b", "a", "b", "a"])
    examples = read_job(Source([tmp_path / "d.npz"])).examples
    assert examples.image_shape == (2, 3) and examples.task.classes == ("a", "b")
    assert np.array_equal(examples.rows.words, x.reshape(4, 6))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('a,b\n"1,234.5",x\n"$2,000",y\n', [1234.5, 2000]),
        ("a;b\n1.234;0,5\n987;1,5\n", [1234, 987]),
        ("a;b\n1,234;0,5\n2,000;1,5\n", [1.234, 2]),
        ("a;b\n1 234,5;x\n-2;y\n", [1234.5, -2]),
    ],
)
def test_thousands_and_decimal_marks(text, values, tmp_path):
    (tmp_path / "d.csv").write_text(text)
    assert (
        labels.as_targets(read_file(tmp_path / "d.csv", Hints(Dialect())).table).tolist() == values
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.csv", b"", "is empty"),
        ("d.csv", b"a,label\n", "no rows"),
        ("d.csv", b"a,a,label\n1,2,x\n", "more than one column called 'a'"),
        ("d.csv", b'a,label\n"1,234",x\n"2,500",y\n', "decimals or thousands"),
        ("d.csv", b"a,label\n1,x\ninf,y\n", "row 2 (line 3), column 'a': infinity"),
        ("d.csv", b"a,label\n1,x\n2,\n", "row 2 (line 3), column 'label': the label is missing"),
        ("d.csv", b"a,label\n1,x\n2,y,z\n3,x\n", "line 3"),
        ("d.csv", b"a,b,label\n1,2,x\n2,y\n3,4,x\n", "line 3"),
        ("d.csv", b'a,label\n1,"x\n2,y\n', "not a regular table"),
        ("d.csv", b"a,b\n1,2\n", "--label"),
        ("d.csv", b"a:label\n1:x\n", "only the column"),
        ("d.csv", b"a,b,label\n0.5,1,2,x\n1.5,3,4,y\n", "line 2 has too many cells"),
        ("d.csv", bytes(range(256)), "not text"),
        ("d.xlsx", b"a,label\n", "not a readable workbook"),
        ("d.parquet", b"a,label\n", "not readable as Parquet"),
        ("d.npz", b"a,label\n", "not a readable .npz"),
    ],
)
def test_refused_with_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FaninError, match=re.escape(cause)):
        understood(tmp_path / name)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["10", "9", "10"], (9, 10)),
        (["007", "1.0", "20"], ("1.0", "007", "20")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["None", "mild"], ("None", "mild")),
    ],
)
def test_labels_stay_as_written(cells, classes, tmp_path):
    (tmp_path / "d.csv").write_text("a,label\n" + "".join(f"5,{cell}\n" for cell in cells))
    assert understood(tmp_path / "d.csv", task="classify")[3] == classes


@pytest.mark.parametrize(
    ("column", "task"),
    [
        (Text.of(["a", "b"]), "classify"),
        (np.array([3, 7, 9] * 5), "classify"),
        (np.arange(300) % 100, "classify"),
        (np.arange(300) % 60 + 18, "regress"),
        (np.arange(300), "regress"),
        (np.array([0.5, 1.5, 2.25] * 5), "regress"),
    ],
)
def test_the_task_follows_from_the_labels(column, task):
    assert guess_task(Dataset(("y",), [column]), np.zeros((len(column), 1)))[0] == task
