"""A later file is read by what the model knows: one answer for each row, or a message."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier
from support import need, refusal, run_ok

import fanin
from fanin.data.dataset import as_text
from fanin.data.files.read import read_file
from fanin.data.schema import Dialect, Hints, Schema

QUICK = "--luts", 40, "--effort", "quick", "--no-verify"


def rows(count=300):
    rng = np.random.default_rng(0)
    a, hue = rng.normal(size=count).round(2), rng.choice(["red", "blue", "pink", "007", "7"], count)
    return pd.DataFrame({"a": a, "hue": hue, "label": np.where(a > 0, "pos", "neg")})


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("models"), rows()
    gaps = table.assign(a=table.a.mask(table.index % 9 == 0), hue=table.hue.mask(table.index < 9))
    texts = {
        "named": table.to_csv(index=False),
        "bare": table.to_csv(index=False, header=False),
        "gaps": gaps.to_csv(index=False),
        "units": table.to_csv(index=False).replace("\n", "\nticks,,\n", 1),
        "whole": table.assign(a=(table.a * 900 + 2000).abs().round()).to_csv(index=False),
    }
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
        run_ok("build", folder / f"{name}.csv", *QUICK, "-o", folder / name)
    return folder


def predicted(model, text, tmp_path, *options):
    (tmp_path / "new.csv").write_text(text)
    result = run_ok("predict", model, tmp_path / "new.csv", *options)
    return [row[0] for row in csv.reader(io.StringIO(result.stdout))][1:], result.stderr


@pytest.mark.parametrize("model", ["named", "bare", "gaps"])
@pytest.mark.parametrize(
    "text",
    [
        "1.5,red\n-1.5,blue\n1.5,007\n",
        "1.5,red,pos\n-1.5,blue,neg\n1.5,007,pos",
        "a,hue\n1.5,red\n\n-1.5,blue\n1.5,7\n\n",
        "New readings\n\n1,5;red\n-1,5;blue\n1,5;7\n",
        "Bench 3,\n1.5,red\n-1.5,blue\n1.5,7\n",
        "a,hue\n(V),\n1.5,red\n-1.5,blue\n1.5,7\n",
        " 1.5  red\n-1.5  blue\n 1.5  7\n",
    ],
)
def test_three_rows_get_three_answers(models, model, text, tmp_path):
    assert predicted(models / model, text, tmp_path)[0] == ["pos", "neg", "pos"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1.5,\n-1.5,red\n1.5,red\n", 3),
        (",red\n-1.5,red\n", 2),
        (",\nNA,NA\n-1.5,red\n,\n", 4),
        ("a,hue\n1.5,red\n,\n\n-1.5,red\n", 3),
        ("1.5,\n-1.5,\n", 2),
    ],
)
def test_rows_with_gaps_are_rows(models, text, count, tmp_path):
    assert len(predicted(models / "gaps", text, tmp_path)[0]) == count


def test_an_empty_row_that_can_have_no_answer_is_named(models, tmp_path):
    answers, said = predicted(models / "named", "a,hue\n1.5,red\n,\n-1.5,red\n", tmp_path)
    assert answers == ["pos", "neg"] and "line 3" in said


def test_a_units_row_is_known_from_training_and_a_failed_reading_is_not_one(models, tmp_path):
    assert predicted(models / "units", "a,hue\nticks,\n1.5,red\n", tmp_path)[0] == ["pos"]
    (tmp_path / "new.csv").write_text("a,hue\nERR,\n1.5,red\n")
    assert "(line 2), column 'a'" in refusal("predict", models / "units", tmp_path / "new.csv")


def test_other_names_are_never_matched_by_position(models, tmp_path):
    (tmp_path / "new.csv").write_text("b,colour\n1.5,red\n")
    assert "no column 'a'" in refusal("predict", models / "named", tmp_path / "new.csv")


def test_keep_going_leaves_just_those_answers_empty(models, tmp_path):
    text = "a,hue\n1.5,red\n1.5,mauve\n,red\n,\n-1.5,red\n"
    answers, said = predicted(models / "named", text, tmp_path, "--keep-going")
    assert answers == ["pos", "", "", "", "neg"] and "3 of the rows" in said
    assert "--keep-going" in refusal("predict", models / "named", tmp_path / "new.csv")
    frame = pd.read_csv(tmp_path / "new.csv")
    masked = fanin.load(models / "named").predict(frame, keep_going=True)
    assert masked.tolist() == ["pos", None, None, None, "neg"]


@pytest.mark.parametrize("separator", ";\t")
def test_a_point_that_may_group_thousands_is_refused(models, separator, tmp_path):
    text = "a;hue\n950;red\n2.500;red\n".replace(";", separator)
    assert predicted(models / "whole", text, tmp_path, "--decimal", "comma")[0] == ["neg", "pos"]
    assert predicted(models / "whole", text, tmp_path, "--decimal", "point")[0] == ["neg", "neg"]
    message = refusal("predict", models / "whole", tmp_path / "new.csv")
    assert "'2.500' is ambiguous" in message and "--decimal" in message


def test_such_a_point_is_found_far_down_a_file(models, tmp_path):
    (tmp_path / "new.csv").write_text("a;hue\n" + "950;red\n" * 500 + "2.500;red\n")
    assert "line 502" in refusal("predict", models / "whole", tmp_path / "new.csv")


def test_values_that_do_not_fit_are_counted(models, tmp_path):
    need("iverilog")
    text = "a,hue,label\n900,red,neg\n99000,red,pos\n-5,red,neg\n"
    answers, said = predicted(models / "whole", text, tmp_path)
    assert answers == ["neg", "pos", "neg"] and "2 values do not fit the words of 'a'" in said
    options = ["--test", tmp_path / "new.csv", *QUICK, "-o", tmp_path / "d"]
    assert "2 saturated values" in run_ok("build", models / "whole.csv", *options).stdout
    assert "2 values" in run_ok("verify", tmp_path / "d", "--data", tmp_path / "new.csv").stderr


@pytest.mark.parametrize("kind", [np.uint8, np.int64, np.float32])
def test_the_library_counts_them_too(kind):
    X = np.random.default_rng(0).integers(16, size=(200, 3))
    model = fanin.TableClassifier(20, effort="quick").fit(X, X.sum(axis=1) > 22)
    with pytest.warns(UserWarning, match="3 values do not fit the words of 'x2', 'x0'"):
        model.predict(np.array([[16, 15, 99], [15, 0, 16]], kind))


@pytest.mark.parametrize("make", [pl.from_pandas, pa.table, lambda X: pl.from_pandas(X).lazy()])
def test_any_data_frame_is_matched_by_name(make):
    table = rows().assign(b=lambda table: np.roll(table.a, 1) + 5)
    X, y = table[["a", "hue", "b"]], table.label
    for model in (fanin.TableClassifier(40, effort="quick"), fanin.NetworkClassifier(4, epochs=20)):
        expected = model.set_params(random_state=0).fit(X, y).predict(X)
        assert (model.predict(make(X[["b", "hue", "a"]])) == expected).all()
        assert (model.fit(make(X), y).predict(X[["hue", "b", "a"]]) == expected).all()


def test_a_teacher_and_a_chip_get_their_columns_by_name():
    X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    y, frame = X.a > 0.5, pl.from_pandas(X)
    tree = DecisionTreeClassifier().fit(frame, y)
    assert fanin.TableClassifier(30, teacher=tree, effort="quick").fit(frame, y).score(X, y) > 0.95
    tuned = fanin.tune(fanin.SimulatedChip((2, 3, 1), "ideal"), X, y, evaluations=0)
    assert (tuned.predict(frame.select("b", "a")) == y).mean() > 0.9


cells = st.tuples(
    st.sampled_from(["", "NA", "0", "1", "2", "-3.5", "1e3"]),
    st.sampled_from(["", "red", "blue", "mauve", "007"]),
)


@given(st.lists(cells, min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_every_row_is_read_or_the_file_is_refused(tmp_path_factory, table, separator, header):
    schema = Schema(["a", "hue"], [None, ["red", "blue", "007"]], True, 2, {2: (0, 1)})
    path = tmp_path_factory.getbasetemp() / "rows.txt"
    path.write_text("".join(f"{separator.join(r)}\n" for r in [("a", "hue")] * header + table))
    try:
        read = read_file(path, Hints(Dialect(), schema, keep_empty_rows=True)).table
    except fanin.FaninError as error:
        assert not header and ("--no-header" in str(error) or "is empty" in str(error))
    else:
        hues = as_text(read.column(1))
        assert [hues.values[code] for code in hues.codes] == [hue for _, hue in table]


@pytest.mark.parametrize(
    "text",
    [
        "a,hue\n90,1.5,red\n80,-1.5,red\n",
        "a,hue\n-,-\n1.5,red\n",
        "ERR,\n1.5,red\n",
        "NA\n1.5,red\n",
    ],
)
def test_an_odd_row_is_never_shifted_or_skipped(models, text, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    assert "line " in refusal("predict", models / "named", tmp_path / "new.csv")


def test_a_stated_decimal_mark_is_not_overruled(models, tmp_path):
    (tmp_path / "new.csv").write_text("a;hue\n2.500;red\n90.5;red\n")
    assert "'90.5'" in refusal("predict", models / "whole", tmp_path / "new.csv", "--decimal", ",")
