"""The quick ways to words give what the plain ones give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fanin import FaninError
from fanin._util.workers import ONE_THREAD
from fanin.data.fields import Field, Format
from fanin.data.files import in_parts
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows
from fanin.data.port import Port
from fanin.data.schema import Dialect, Hints
from fanin.models.arguments import as_dataset

FIELDS = (
    Field("a", Format(30, True, 9), may_be_missing=True),
    Field("kind", Format(2), ("007", "a, b", "é"), may_be_missing=True),
    Field("b", Format(8)),
)
PORT = Port(FIELDS, (0, 1, 2), 3, True)
NUMBERS = st.one_of(
    st.integers(-300, 300).map(str),
    st.floats(-1e6, 1e6).map(repr),
    st.sampled_from(["+7", " 3 ", ".5", "5.", "1E3", "1e-400", "0012", "1" * 25, "-0.375"]),
)
ODD = st.sampled_from(["", "NA", "-", "1e", "1.2.3", "inf", '"4"', "1 000", "5%", "1,5", '"', "\r"])
KINDS = st.sampled_from(["007", '"a, b"', "é", " é", "", "NA"])
LINES = st.tuples(NUMBERS | ODD, st.sampled_from(["x", '"y;,"']), KINDS, NUMBERS)


def words_of(parts):
    try:
        return np.vstack([InputRows(PORT, part).words() for part in parts()]).tolist()
    except FaninError as error:
        return str(error).split(",")[:2]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(LINES, max_size=4), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_a_file_in_parts_reads_as_it_does_whole(tmp_path, monkeypatch, lines, separator, end):
    monkeypatch.setattr(in_parts, "_PART_BYTES", 100)
    rows = [("A", "note", "kind", "b"), *[("1.5", "x", "é", "2")] * 220, *lines]
    text = "\ufeffA title" + end + "".join(separator.join(row) + end for row in rows) + end
    (path := tmp_path / "rows.csv").write_bytes(text.encode())
    hints = Hints(Dialect(), PORT.schema)
    try:
        quick = words_of(lambda: in_parts.read_in_parts(path, hints, ONE_THREAD, []))
    except in_parts.NotPlainError:
        assert lines
    else:
        assert quick == words_of(lambda: [read_file(path, hints).table])


@pytest.mark.parametrize("kind", ["u1", "i1", "i2", "u4", "i8", "u8", "f2", "f4", "f8", ">i4"])
@pytest.mark.parametrize("frac_bits", [0, 2])
def test_every_type_and_order_gives_the_same_words(kind, frac_bits):
    formats = [Format(6, False, frac_bits), Format(7, True, frac_bits), Format(12)]
    port = Port(tuple(Field(f"x{i}", own) for i, own in enumerate(formats)), (0, 1, 2), 3, False)
    x = np.random.default_rng(0).uniform(-99 * ("u" not in kind), 99, (2500, 3)).astype(kind)
    exact = np.floor(x.astype(float) * port.scales)
    wanted = exact.clip(*port.ranges)
    native = x.astype(x.dtype.newbyteorder("="))
    frames = pd.DataFrame(native), pl.DataFrame(native, ["x0", "x1", "x2"], orient="row")
    for given_as in (x, np.asfortranarray(x), x.repeat(2, axis=0)[::2], *frames):
        rows = InputRows(port, as_dataset(given_as, 1))
        assert np.array_equal(rows.words(), wanted)
        assert sum(rows.saturated.values()) == np.count_nonzero(exact != wanted)


@pytest.mark.parametrize("order", "CF")
def test_a_gap_or_infinity_in_an_array_is_named(order):
    port = Port((Field("x0", Format(8)), Field("x1", Format(8))), (0, 1), 2, False)
    for value, cause in ((np.nan, "missing"), (-np.inf, "infinity")):
        x = np.ones((3000, 2), np.float32, order)
        x[2000, 1] = value
        with pytest.raises(FaninError, match=f"row 2001, column 'x1': .*{cause}"):
            InputRows(port, as_dataset(x, 1)).words()
