"""Which columns are inputs, and that none loses its resolution."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import encode, need

import fanin
from fanin.data.dataset import Dataset
from fanin.data.frames import from_frame
from fanin.data.infer import infer_port

RNG = np.random.default_rng(0)
ROWS = np.arange(200)


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("up_to_date", RNG.choice(["yes", "no", "unknown"], 200), True),
        ("days_since_due_date", RNG.integers(60, size=200), True),
        ("timestamp", RNG.normal(size=200), True),
        ("air_index", RNG.integers(100_000, size=200), True),
        ("sensor_id", RNG.integers(8, size=200), True),
        ("time", RNG.random(200), True),
        ("date", 20240101 + RNG.integers(28, size=200), False),
        ("timestamp", 1.7e9 + RNG.integers(10**6, size=200), False),
        ("time_s", ROWS / 50, False),
        ("customer_id", RNG.integers(10**9, size=200), False),
        ("sample", ROWS + 1001, False),
        ("n", RNG.permutation(200), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_decide_and_never_the_name_alone(name, values, kept):
    reading = infer_port(from_frame(pd.DataFrame({name: values, "a": RNG.normal(size=200)})))
    assert (name not in reading.ignored) == kept


def test_row_numbers_are_left_out_of_arrays_unless_they_are_all_there_is():
    assert list(infer_port(Dataset.from_array(np.c_[ROWS % 3, ROWS + 1])).ignored) == ["x1"]
    assert not infer_port(Dataset.from_array(ROWS[:, None])).ignored


@given(st.floats(1e7, 1e308), st.sampled_from([-1, 1]), st.sampled_from([0, 2]), st.integers(1, 60))
def test_a_wild_value_costs_no_resolution_and_stays_apart(size, sign, decimals, count):
    values = np.random.default_rng(0).normal(20, 2, 300).round(decimals)
    values[:count] = sign * size
    data = Dataset.from_array(values[:, None])
    words = encode(infer_port(data).port, data)
    assert len(np.unique(words)) == len(np.unique(values))


def problem(kind, rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(20, 2, (rows, 2))
    if kind == "decades":
        X[:, 0] = 10 ** rng.uniform(-9, 0, rows)
        y = X[:, 0] > 3e-8
    else:
        X[:, 0] += 100_000 * (kind == "dropout")
        y = X[:, 0] > 20 + 100_000 * (kind == "dropout")
        X[7, 0] = {"overload": 9.9e37, "sentinel": -9999, "dropout": 0}[kind]
    X[11::50, 0] = np.nan
    return X[:, ::-1], y


@pytest.mark.parametrize("kind", ["decades", "overload", "sentinel", "dropout"])
def test_tables_and_networks_learn_such_a_column(kind, tmp_path):
    need("iverilog")
    (X, y), test = problem(kind, 1000), problem(kind, 2000)
    assert fanin.TableClassifier(60, effort="quick", random_state=0).fit(X, y).score(*test) > 0.97
    fanin.NetworkClassifier(4, random_state=0).fit(X, y).save(tmp_path / "n.npz")
    network = fanin.load(tmp_path / "n.npz")
    circuit = network.quantise(X)
    assert network.score(*test) > 0.97 and circuit.score(*test) > network.score(*test) - 0.01
    circuit.write_design(tmp_path / "d")
    fanin.verify(tmp_path / "d", vectors=200)


def test_a_quantity_that_is_linear_in_such_a_column_stays_so():
    x = 10 ** RNG.uniform(-9, 0, (1000, 1))
    assert not fanin.NetworkRegressor(4, epochs=1).fit(x, x[:, 0]).model_.warps
    assert fanin.NetworkRegressor(4, epochs=1).fit(x, np.log(x[:, 0])).model_.warps


@pytest.mark.parametrize("model", [fanin.TableRegressor(100), fanin.NetworkRegressor(4)], ids=str)
def test_a_wild_label_does_not_flatten_the_rest(model):
    X = RNG.normal(size=(800, 2))
    y = X[:, 0] + 0.3 * X[:, 1]
    with pytest.warns(UserWarning, match="9.9e\\+37 in row 6"):
        model.set_params(random_state=0).fit(X, np.where(np.arange(800) == 5, 9.9e37, y))
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("model", [fanin.TableRegressor(200), fanin.NetworkRegressor(8)], ids=str)
def test_many_large_labels_are_real(model):
    X = np.random.default_rng(0).random((3000, 2))
    y = np.where(X[:, 0] > 0.96, 1000 + 500 * X[:, 1], X[:, 1])
    assert model.set_params(random_state=0).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize("model", [fanin.TableClassifier(100), fanin.NetworkClassifier(8)], ids=str)
def test_many_large_inputs_are_real_and_one_among_few_levels_is_not(model):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=3000), rng.integers(10, size=3000)])
    X[::12, 0] = rng.uniform(2000, 8000, 250)
    y = np.where(X[:, 0] > 100, 2 + (X[:, 0] > 4000), X[:, 0] + X[:, 1] / 3 > 1.5)
    X[5, 1] = 9999
    right = model.set_params(random_state=0).fit(X, y).predict(X) == y
    assert right[y < 2].mean() > 0.9 and right[y >= 2].mean() > 0.85
