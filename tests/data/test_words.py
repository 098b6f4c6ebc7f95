"""Columns to the words of the input port."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import encode

from fanin import FaninError
from fanin.data.dataset import Dataset
from fanin.data.fields import Format
from fanin.data.frames import from_frame
from fanin.data.infer import infer_port

finite = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)


def table(**columns):
    return from_frame(pd.DataFrame(columns))


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=1),
    st.integers(1, 53),
    st.booleans(),
    st.integers(0, 30),
)
def test_a_word_is_floored_and_saturated(values, width, signed, frac_bits):
    word = Format(width, signed, frac_bits)
    port = infer_port(table(a=values), {"a": str(word)}).port
    low, high = word.range
    exact = [min(max(math.floor(Fraction(v) * 2**frac_bits), low), high) for v in values]
    assert encode(port, table(a=values)).ravel().tolist() == exact


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=9))
def test_an_inferred_word_covers_the_training_range(values):
    word = Format.infer(np.array(values))
    for value in values:
        assert word.range[0] <= math.floor(math.ldexp(value, word.frac_bits)) <= word.range[1]


@given(
    st.lists(st.integers(-(2**51), 2**51), min_size=1, max_size=9)
    | st.lists(st.integers(-65535, 65535), min_size=1)
)
def test_whole_numbers_keep_every_bit(values):
    assert encode(infer_port(table(a=values)).port, table(a=values)).ravel().tolist() == values


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (0, 1e-9), (1e6, 1), (-5, 1e7)])
def test_fractions_get_twelve_bits_across_their_spread_despite_an_outlier(offset, scale):
    values = offset + scale * np.random.default_rng(0).random(500)
    word = Format.infer(np.append(values, offset + 1e4 * scale))
    assert np.ptp(values) * 2.0**word.frac_bits >= 2**12


def test_the_port_layout():
    data = table(a=[-3, 4], b=["x", None], c=[0.5, np.nan])
    port = infer_port(data, {"c": "u6.2"}).port
    plain = {"signed": False, "frac_bits": 0}
    assert port.describe() == [
        {"name": "a", "lsb": 0, "width": 4, "signed": True, "frac_bits": 0},
        {"name": "b", "lsb": 4, "width": 1, **plain, "categories": ["x"], "missing_bit": 11},
        {"name": "c", "lsb": 5, "width": 6, "signed": False, "frac_bits": 2, "missing_bit": 12},
    ]
    assert encode(port, data).tolist() == [[-3, 0, 2, 0, 0], [4, 0, 0, 1, 1]]


def test_arrays_of_any_type_give_the_same_words():
    train = np.array([[0, 3], [200, 1]])
    later = np.array([[255, 255], [7, 2]])
    for kind in (np.uint8, np.int16, np.float32, float):
        port = infer_port(Dataset.from_array(train.astype(kind))).port
        assert encode(port, Dataset.from_array(later.astype(kind))).tolist() == [[255, 3], [7, 2]]


def test_the_pixels_of_an_image_share_one_word():
    images = np.zeros((2, 3, 3), np.uint8)
    images[0, 1, 1] = 255
    assert set(infer_port(Dataset.from_array(images)).port.formats) == {Format(8)}


def test_columns_are_matched_by_name_and_case_only_when_unique():
    port = infer_port(table(Size=[1, 2], kind=["hAd", "had"], tone=["Red", "blue"])).port
    later = table(extra=[0], TONE=["RED"], kind=["had"], size=[2])
    assert encode(port, later).tolist() == [[2, 1, 0]]
    with pytest.raises(FaninError, match=r"row 1, column 'kind'.*'HAD'"):
        encode(port, table(Size=[1], kind=["HAD"], tone=["Red"]))
    with pytest.raises(FaninError, match="no column 'kind'"):
        encode(port, table(Size=[1], tone=["Red"]))
    with pytest.raises(FaninError, match=r"row 2, column 'Size'.*missing"):
        encode(port, table(Size=[1, None], kind=["had"] * 2, tone=["Red"] * 2))


def test_one_column_cannot_stand_for_two():
    with pytest.raises(FaninError, match="one column for 'a', 'A'"):
        encode(infer_port(table(a=[1], A=[2])).port, table(a=[1]))


def test_spellings_that_coexist_stay_apart_with_a_notice():
    reading = infer_port(table(kind=["hAd", "had"]))
    assert reading.port.fields[0].categories == ("hAd", "had") and "'hAd'" in reading.notices[0]


def test_dates_and_identifiers_are_left_out_unless_given_a_format():
    rows = np.arange(40)
    data = table(
        id=rows,
        name=[f"p{row}x" for row in rows],
        day=[f"2024-03-{1 + row % 9:02}" for row in rows],
        size=rows * 7 % 40,
    )
    assert list(infer_port(data).ignored) == ["id", "name", "day"]
    assert list(infer_port(data, {"id": "u8"}, {"size": "as asked"}).ignored) == [
        "name",
        "day",
        "size",
    ]


@pytest.mark.parametrize(
    "cells", [["1", "2", "3o"], ["12%", "7%", "9%"], ["1.5 kg", "2kg", "3kg"], ["4-", "7-", "1"]]
)
def test_numbers_never_silently_become_categories(cells):
    with pytest.raises(FaninError, match=r"is not a number.*a=category"):
        infer_port(table(a=cells))
    assert len(infer_port(table(a=cells), {"a": "category"}).port.fields[0].categories) == 3


@pytest.mark.parametrize("text", ["16", "s0", "u99", "f32", "s16.4.1"])
def test_bad_formats_are_refused(text):
    with pytest.raises(FaninError, match=r"not a format|cannot be used"):
        Format.parse(text)
