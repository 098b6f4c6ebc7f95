"""Each training kernel against plain NumPy."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from fanin.data.rows import Rows, canonical
from fanin.models.lut.network import Tables
from fanin.models.lut.search.losses import CrossEntropy, SquaredError
from fanin.models.lut.search.refit import (
    Prices,
    Search,
    _histogram,
    _merits,
    refit_table,
    refit_terms,
    refit_votes,
)
from fanin.models.lut.search.sampling import draw_rows, needy_rows
from fanin.models.lut.search.signals import Signals, transpose, vote_change

SEARCH = Search(fan_in=6, swaps=6, phase=0.3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def bits(rng):
    bits = rng.integers(0, 2, (2048, 64), dtype=np.uint8)
    bits[:, 0] = 1
    return bits


def prices(cost=0, price=0.0, room=99):
    uses = np.zeros(64, np.int32)
    uses[0] = 99
    return Prices(
        np.broadcast_to(cost, 64).astype(np.int32),
        uses,
        price * np.broadcast_to(cost, 64),
        np.array([room]),
    )


def cells_of(bits, pins):
    return bits[:, pins].astype(int) @ (1 << np.arange(6))


def output(bits, pins, entries):
    return np.array([int(entries) >> cell & 1 for cell in range(64)])[cells_of(bits, pins)]


def packed(bits):
    return np.packbits(np.ascontiguousarray(bits), axis=1, bitorder="little").view(np.uint64)


def test_merits_equal_trying_every_swap(bits, rng):
    pins, rows = np.arange(1, 7), np.flatnonzero(rng.random(2048) < 0.7).astype(np.uint32)
    whole = rng.integers(-20, 21, len(rows)).astype(np.int16)
    totals, sums, merit = (
        np.empty(64, np.int16),
        np.empty((64, 64), np.int16),
        np.empty(64, np.int16),
    )
    _histogram(packed(bits), cells_of(bits, pins).astype(np.uint8), rows, whole, totals, sums)
    for pin in range(6):
        _merits(totals, sums, pin, merit)
        swapped = (np.where(np.arange(6) == pin, signal, pins) for signal in range(64))
        assert merit.tolist() == [
            np.abs(np.bincount(cells_of(bits[rows], p), whole)).sum() for p in swapped
        ]


def test_a_refit_finds_a_planted_rule(bits):
    rule = bits[:, [9, 30, 41]].sum(axis=1) >= 2
    pins = np.zeros(6, np.int64)
    entries = refit_table(packed(bits), np.float32(rule - 0.5), pins, prices(), SEARCH)
    assert set(pins) - {0} == {9, 30, 41}
    assert np.array_equal(output(bits, pins, entries), rule)


@pytest.mark.parametrize(
    ("price", "room", "bought"), [(1.0, 9, True), (400.0, 9, False), (1.0, 1, False)]
)
def test_a_comparator_is_bought_only_if_it_pays_and_fits(bits, price, room, bought):
    pins, offer = np.zeros(6, np.int64), prices(2 * (np.arange(64) == 9), price, room)
    refit_table(packed(bits), np.float32(bits[:, 9] - 0.5), pins, offer, SEARCH)
    assert (9 in pins) == bought and offer.room[0] == room - 2 * bought


def test_a_vote_is_on_where_its_cell_gains(bits, rng):
    target, logit = np.float32(rng.random(2048) < 0.4), rng.normal(size=2048)
    pins, entries, odds = np.arange(1, 7)[None], np.zeros(1, np.uint64), np.float32(np.exp(logit))
    refit_votes(
        packed(bits), np.ones(2048, np.float32), target, odds, 0.7, pins, entries, prices(), SEARCH
    )
    cells, on = cells_of(bits, pins[0]), output(bits, pins[0], entries[0])
    assert np.array_equal(on, (np.bincount(cells, target - expit(logit + 0.35)) > 0)[cells])
    assert np.allclose(odds, np.exp(logit + 0.7 * on), rtol=1e-5)


def test_regression_tables_find_their_weights(bits):
    residual = np.float32(64.0 * bits[:, 5] + 8.0 * (bits[:, 7] & bits[:, 8]))
    tables = Tables.blank(np.zeros(2))
    parts = tables.pins, tables.entries, tables.shift
    refit_terms(packed(bits), np.ones(2048, np.float32), residual, *parts, 8, prices(), SEARCH)
    assert tables.shift.tolist() == [6, 3] and np.ptp(residual) == 0


def test_samples_are_unbiased_and_favour_need(rng):
    need, weight = (
        np.float32(rng.exponential(size=3000) ** 3 + 0.05),
        np.float32(rng.random(3000) + 1),
    )
    estimate = np.zeros(3000)
    for phase in np.arange(8000) / 8000:
        rows, weights = draw_rows(need, weight, 500, phase)
        assert 450 <= len(set(rows)) == len(rows) <= 501 and need.argmax() in rows
        estimate[rows] += weights / 8000
    assert np.allclose(estimate, weight, rtol=0.05)
    assert needy_rows(need) == pytest.approx(need.sum() ** 2 / (need**2).sum(), rel=1e-3)


def test_the_board_holds_the_same_bits_both_ways(rng):
    bits = rng.integers(0, 2, (64 * 37, 128), dtype=np.uint8)
    loaded = Signals(np.arange(128), packed(bits.T), np.empty((len(bits), 2), np.uint64))
    transpose(loaded.planes, loaded.by_row, 0, 2, 0, 37)
    rows = np.sort(rng.choice(len(bits), 192, replace=False))
    assert np.array_equal(loaded.by_row, packed(bits))
    assert np.array_equal(loaded.planes_of(rows), packed(bits[rows].T))


def test_vote_changes(bits, rng):
    def some_tables():
        pins, entries = rng.integers(0, 64, (70, 6)), rng.integers(0, 2**64, 70, np.uint64)
        tables = Tables(pins, entries, np.zeros(70, int), rng.integers(0, 9, 70))
        return tables, sum(
            output(bits, p, e) << s for p, e, s in zip(pins, entries, tables.shift, strict=True)
        )

    (old, before), (new, after) = some_tables(), some_tables()
    assert np.array_equal(vote_change(packed(bits.T), old, new, 2000), (after - before)[:2000])


def test_cross_entropy_follows_its_sums(rng):
    sums, change = rng.integers(0, 9, (4, 50)), rng.integers(-2, 3, (4, 50))
    target, weight = np.float32(rng.dirichlet(np.ones(4), 50).T.copy()), np.float32(rng.random(50))
    loss = CrossEntropy(np.float32(np.exp(0.5 * sums)), target, weight, 0.5)
    before, after = (log_softmax(0.5 * s, axis=0) for s in (sums, sums + change))
    saved = weight * (target * (after - before)).sum(axis=0)
    assert np.allclose(loss.saving(np.arange(4), change), saved, atol=1e-5)
    for unit in range(4):
        loss.settle(loss.move(unit, change[unit]))
    assert np.allclose(loss.powers / loss.totals, np.exp(after), atol=1e-6)
    odds = after[1] - np.log1p(-np.exp(after[1]))
    worst = np.maximum(*(abs(target[1] - expit(odds + reach)) for reach in (-0.75, 0.75)))
    assert np.allclose(loss.need(1), weight * worst, atol=1e-4)


def test_squared_error_savings(rng):
    residual, change = np.float32(rng.normal(size=50)), rng.integers(-3, 4, (1, 50))
    saving = SquaredError(residual, np.ones(50, np.float32), 8).saving(np.zeros(1), change)
    assert np.allclose(saving, (residual**2 - (residual - change[0]) ** 2) / 2, atol=1e-5)


def test_equal_rows_merge_and_no_others(rng):
    table = rng.integers(0, 4, (3000, 5))
    merged, index = canonical(Rows(table[:, :4] << 40, table[:, 4], np.ones(3000)))
    distinct, counts = np.unique(table, axis=0, return_counts=True)
    found = np.column_stack([merged.words >> 40, merged.target])
    order = np.lexsort(found.T[::-1])
    assert np.array_equal(found[order], distinct)
    assert np.array_equal(np.bincount(index)[order], counts)
    assert np.allclose(merged.weight[order], counts / counts.mean())
