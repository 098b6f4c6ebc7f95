"""Sums of input words: their circuit, their rounding, and when training buys them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import fanin
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.model import input_nodes
from fanin.data.fields import Field, Format
from fanin.data.port import Port
from fanin.models.lut.schedule import Schedule
from fanin.models.lut.sums.rounding import RealSum
from fanin.models.lut.sums.word_sum import Term, WordSum


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) @ (np.eye(columns) + rng.normal(0, 0.4, (columns,) * 2))
    along = x @ rng.normal(size=(columns, 3))
    return x * rng.uniform(0.1, 30, columns) + 9, along / along.std(axis=0), rng


@given(st.integers(0, 10**6))
def test_a_sum_is_the_same_in_training_and_in_its_circuit(seed):
    rng = np.random.default_rng(seed)
    formats = [Format(int(rng.integers(1, 14)), bool(rng.integers(2))) for _ in range(3)]
    fields = tuple(Field(f"x{i}", word, None, i == 1) for i, word in enumerate(formats))
    port, terms = Port(fields, (0, 1, 2), 3, False), []
    for field in rng.integers(3, size=5).tolist():
        power, fill = rng.integers(1 - formats[field].width, 3), rng.choice(formats[field].range)
        terms.append(Term(field, int(rng.choice([-1, 1])), int(power), int(fill)))
    own = WordSum(port, tuple(terms), int(rng.integers(-99, 99)), int(rng.integers(3)))
    builder, words = (
        CircuitBuilder(input_nodes(port)),
        rng.integers(*port.ranges, (50, 4), endpoint=True),
    )
    circuit = builder.build({"sum": builder.add(own.node(builder, 2))})
    assert np.array_equal(Evaluator(circuit).sums(words)[:, 0], 2 * own.values(words))


def test_a_higher_price_buys_fewer_terms():
    real = RealSum(np.array([0.7, -0.26, 0.001]), 1e4 * np.eye(3), 1, np.full(3, 12), np.ones(3))
    cheap, dear = (real.rounded(1, price).terms for price in (1e-4, 3))
    assert {column for column, *_ in dear} == {0, 1} and len(cheap) > len(dear)
    assert sum(sign * 2.0**power for column, sign, power in cheap if not column) == pytest.approx(
        0.7, abs=0.004
    )


@pytest.mark.parametrize(("classes", "family", "luts"), [(2, "xc7", 300), (3, "ice40", 1200)])
def test_a_linear_rule_is_learned_as_well_as_by_a_linear_model(classes, family, luts):
    x, along, rng = correlated(9000, 14)
    y = (4 * along[:, :classes] + rng.gumbel(size=(len(x), classes))).argmax(axis=1)
    model = fanin.TableClassifier(luts, family=family, effort="quick", random_state=0)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression().fit(scaled[:2000], y[:2000]).score(scaled[2000:], y[2000:])
    assert model.fit(x[:2000], y[:2000]).score(x[2000:], y[2000:]) > peer - 0.01
    assert model.luts_ <= luts


def test_a_smooth_number_with_gaps_becomes_a_design(tmp_path):
    x, along, rng = correlated(1500, 8)
    x[rng.random(len(x)) < 0.002, 3] = x[0, 3] = np.nan
    model = fanin.TableRegressor(250, effort="quick", random_state=0).fit(x[:800], along[:800, 0])
    assert model.score(x[800:], along[800:, 0]) > 0.998 and model.luts_ <= 250
    model.write_design(tmp_path / "d")
    assert fanin.verify(tmp_path / "d").proof


def test_comparators_read_a_sum_where_no_linear_rule_holds():
    x, along, _ = correlated(6000, 8)
    y = np.abs(along[:, 0]) < 0.7
    model = fanin.TableClassifier(150, random_state=0).fit(x[:1200], y[:1200])
    assert model.score(x[1200:], y[1200:]) > 0.97 and model.luts_ <= 150


def test_sums_that_do_not_pay_leave_no_trace(monkeypatch):
    x = np.random.default_rng(0).integers(16, size=(900, 5))
    y = (x[:, 0] > 5) & (x[:, 1] < 11) | (x[:, 2] == 3)
    fitted = fanin.TableClassifier(80, effort="quick", random_state=0).fit(x, y)
    monkeypatch.setattr("fanin.models.lut.sums.trial._MOST_COLUMNS", 0)
    assert fitted.model_ == fanin.TableClassifier(**fitted.get_params()).fit(x, y).model_


def test_a_wild_reading_does_not_turn_the_sum():
    x, along, _ = correlated(1500, 8)
    x[5, 0] += 50 * x[:, 0].std()
    model = fanin.TableRegressor(effort="quick", random_state=0).fit(x[:800], along[:800, 0])
    assert model.score(x[800:], along[800:, 0]) > 0.995


def test_last_passes_that_do_harm_are_undone(monkeypatch):
    def ruin(_, trainer, rows, explore):
        trainer.load(rows)
        trainer.network.voting.entries[:] = 0

    monkeypatch.setattr(Schedule, "finish", ruin)
    monkeypatch.setattr("fanin.models.lut.trainer._MOST_REPAIRS", 0)
    x = np.random.default_rng(0).integers(16, size=(600, 3))
    model = fanin.TableClassifier(40, effort="quick", random_state=0).fit(x, x[:, 0] > 6)
    assert model.score(x, x[:, 0] > 6) == model.held_out_score_ == 1
