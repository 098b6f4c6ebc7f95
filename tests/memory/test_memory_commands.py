import csv
import io

import numpy as np
import pytest
from support import refusal, run_ok

PARTS = """code,colour,size,maker
007,red,10,"Ada, Ltd"
7,red,12,Bolt
42,Grün,10,Bolt
=1+1,blue,12,Cog
"""


def recalled(memory, tmp_path, text, *options, name="probes.csv"):
    (tmp_path / name).write_text(text)
    said = run_ok("memory", "recall", memory, tmp_path / name, *options).stdout
    return list(csv.reader(io.StringIO(said)))


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "parts.csv").write_text(PARTS)
    run_ok("memory", "store", tmp_path / "parts.csv", "-o", tmp_path / "m.npz")
    return tmp_path / "m.npz"


def test_records_come_back_as_written_with_a_status(parts, tmp_path):
    probes = "MAKER;code;colour;size\n;007;;\nbolt;;;10.0\n;;red;\n"
    probes += "Cog;=1+1;bleu;12\nCog;42;;\nBolt;7;red;10\n"
    header, *rows = recalled(parts, tmp_path, probes)
    assert header == ["code", "colour", "size", "maker", "status", "distance"]
    assert rows[0] == ["007", "red", "10", "Ada, Ltd", "unique", "0"]
    assert rows[1] == ["42", "Grün", "10", "Bolt", "unique", "0"]
    assert rows[2][1::3] == ["red", "ambiguous"]
    assert rows[3] == ["'=1+1", "blue", "12", "Cog", "unique", "1"]
    assert rows[4] == ["42", "", "", "Cog", "not_found", ""]
    assert rows[5] == ["7", "red", "12", "Bolt", "unique", "1"]
    assert recalled(parts, tmp_path, probes, "--distance", 0)[6][4] == "not_found"


def test_records_can_be_added_but_a_memory_is_never_replaced(parts, tmp_path):
    (tmp_path / "more.csv").write_text("maker,size,colour,code\nDyn,14,red,9\n")
    command, before = ["memory", "store", tmp_path / "more.csv", "-o", parts], parts.read_bytes()
    assert "--add" in refusal(*command) and parts.read_bytes() == before
    run_ok(*command, "--add")
    assert recalled(parts, tmp_path, "size,code\n14,\n")[1] == [
        "9",
        "red",
        "14",
        "Dyn",
        "unique",
        "0",
    ]
    (tmp_path / "more.csv").write_text("maker,size,colour,code\nDyn,,red,9\n")
    assert "column 'size': the cell is empty" in refusal(*command, "--add")
    (tmp_path / "other.csv").write_text("a,b\nx,y\n")
    assert "memory's columns" in refusal("memory", "recall", parts, tmp_path / "other.csv")


def test_fields_with_thousands_of_values(tmp_path):
    rows = [f"name{n},{n * 7919 % 10_007},{n % 5}" for n in range(3000)]
    (tmp_path / "big.csv").write_text("\n".join(["name,key,kind", *rows]))
    run_ok("memory", "store", tmp_path / "big.csv", "-o", tmp_path / "m.npz")
    probes = "\n".join(["name,key,kind", *(f"name{n},," for n in range(0, 3000, 30))])
    found = recalled(tmp_path / "m.npz", tmp_path, probes)[1:]
    assert [",".join(row) for row in found] == [f"{row},unique,0" for row in rows[::30]]


def test_a_wide_field_and_a_narrow_one_count_alike(tmp_path):
    rows = [f"name{n},shelf{n // 2},{n % 2}" for n in range(2000)]
    (tmp_path / "big.csv").write_text("\n".join(["name,shelf,side", *rows]))
    run_ok("memory", "store", tmp_path / "big.csv", "-o", tmp_path / "m.npz")
    # Either the name or the side is wrong in the first, and only the name can be in the second.
    found = recalled(
        tmp_path / "m.npz", tmp_path, "name,shelf,side\nname8,shelf4,1\nname8,shelf9,1"
    )
    assert found[1][3:] == ["ambiguous", "1"] and found[2] == [
        "name19",
        "shelf9",
        "1",
        "unique",
        "1",
    ]


@pytest.mark.parametrize("name", ["words.hex", "words.txt"])
def test_hex_words(tmp_path, name):
    numbers = np.random.default_rng(0).integers(2**56, size=500).tolist()
    words = [f"{number:014x}" for number in numbers]
    (tmp_path / name).write_text("\r\n".join(f"0x{word.upper()}" for word in words))
    run_ok("memory", "store", tmp_path / name, "-o", tmp_path / "m.npz")
    lines = [
        f"{numbers[0] ^ 0x10000400002:014x} // three flips",
        words[1][:8] + "??xxXX",
        "0123456789????",
    ]
    assert recalled(tmp_path / "m.npz", tmp_path, "\n".join(lines), name=name) == [
        ["word", "status", "distance"],
        [words[0], "unique", "3"],
        [words[1], "unique", "0"],
        [lines[2], "not_found", ""],
    ]
    (tmp_path / name).write_text("12\nxyz\n")
    assert "line 2" in refusal("memory", "recall", tmp_path / "m.npz", tmp_path / name)


def test_size_compares_the_decoders_and_a_list():
    lines = run_ok("memory", "size", "--words", 2000).stdout.splitlines()
    exact, winner, threshold, plain = (" ".join(line.split()) for line in lines[1:])
    assert "10 x 64" in exact and " x " in winner and "falls short" not in exact + winner
    assert "falls short" in threshold or "no shape" in threshold
    assert "112,000" in plain


def stored(tmp_path, text, *options, name="records.csv"):
    (tmp_path / name).write_text(text)
    return run_ok("memory", "store", tmp_path / name, "-o", tmp_path / "m.npz", *options)


@pytest.mark.parametrize(
    ("first", "more"),
    [
        ("R100,470,A1\nR101,220,A2\nR102,330,B1\n", "R103,680,C1\n"),
        ("R100,A1\nR101,A2\nR102,B1\n", "R103,C1\n"),
        ("bolt,red\nnut,blue\ncog,red\n", "pin,blue\n"),
    ],
)
def test_records_without_a_header_are_all_stored(tmp_path, first, more):
    assert "3 words" in stored(tmp_path, first).stdout
    assert "4 words" in stored(tmp_path, more, "--add").stdout


def test_a_header_that_nothing_confirms_is_named(tmp_path):
    text = "bolt,red\nnut,blue\ncog,green\n"
    assert "--no-header" in stored(tmp_path, text).stderr
    (tmp_path / "m.npz").unlink()
    assert "3 words" in stored(tmp_path, text, "--no-header").stdout


def test_no_value_is_merged_with_one_that_is_spelt_otherwise(tmp_path):
    stored(tmp_path, "part,firmware,bin\nA1,1.1,7\nB2,2.0,12\nC3,1.2,30\n")
    memory, header = tmp_path / "m.npz", "part,firmware,bin\n"
    assert recalled(memory, tmp_path, header + ",1.10,\n")[1][3] == "not_found"
    stored(tmp_path, header + "a1,1.10,007\n", "--add")
    found = recalled(memory, tmp_path, header + "a1,,\n,1.10,\n,,\n,,7\n")[1:]
    assert found[0] == found[1] == ["a1", "1.10", "007", "unique", "0"]
    assert found[2][3] == "ambiguous" and found[3][:3] == ["A1", "1.1", "7"]


def test_a_misspelt_column_is_refused(parts, tmp_path):
    (tmp_path / "p.csv").write_text("code,color\n007,blue\n")
    assert "'color'" in refusal("memory", "recall", parts, tmp_path / "p.csv")


def test_hex_words_as_readmemh_takes_them(tmp_path):
    text = "@00\n12ab 34cd /* two\nlines */ 5678\n@10 9a_bc // end\n"
    assert "4 words" in stored(tmp_path, text, name="w.mem").stdout
    assert recalled(tmp_path / "m.npz", tmp_path, "9a??", name="p.hex")[1][0] == "9abc"
