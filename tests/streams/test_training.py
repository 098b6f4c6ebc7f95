"""The estimators on streams, and the kernels under them."""

import numpy as np
import pytest
from stream_support import random_network, strokes, tones

import fanin
from fanin import FaninError, TableClassifier, TableRegressor
from fanin._util.workers import ONE_THREAD
from fanin.circuit.model_file import model_bytes
from fanin.data.rows import Rows
from fanin.models.lut.streams.cells import fit_entries, gain_of
from fanin.models.lut.streams.planes import Planes

QUICK = {"effort": "quick", "random_state": 0}


@pytest.mark.parametrize(("pins", "length"), [(1, 40), (2, 150), (3, 150), (4, 150), (5, 2500)])
def test_cells_are_counted_as_numpy_counts_them(pins, length):
    menu, rng = random_network((length,)).menu, np.random.default_rng(0)
    frames = rng.integers(4, size=(64, length, 2))
    taps = rng.integers(len(menu.taps), size=pins + 2)
    planes = Planes.of(
        Rows(frames.reshape(64, -1), np.zeros(64), np.ones(64)), menu, taps, ONE_THREAD
    )
    nodes = [
        menu.add(t.delay) if t.delay else menu.planes[t.plane] for t in (menu.taps[n] for n in taps)
    ]
    bits = menu.values(nodes, frames).reshape(len(taps), 64, -1)
    addresses = np.tensordot(1 << np.arange(pins), bits[:pins], 1)
    cells = addresses == np.arange(1 << pins)[:, None, None]
    expected = [(cells * on).sum(axis=2) for on in (*bits[pins:], 1)]
    assert np.array_equal(planes.cells(taps[:pins], taps[pins:]), expected)


@pytest.mark.parametrize("seed", range(5))
def test_entries_are_close_to_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(50, rng.dirichlet(np.ones(8), 200)).T.astype(np.float32)
    pull, curvature = rng.normal(size=200).astype(np.float32), np.full(200, 0.02, np.float32)
    pull, votes = pull - pull.mean(), np.empty(200, np.float32)
    entries, _ = fit_entries(
        counts[4:].copy(), counts[:4] + counts[4:], pull, curvature, 200, votes
    )
    gain = gain_of(votes, pull, curvature)
    every = (np.arange(256)[:, None] >> np.arange(8) & 1) @ counts
    centred = every - every.mean(axis=1, keepdims=True)
    gains = centred @ pull - centred**2 @ curvature / 2
    assert np.array_equal(votes, every[entries]) and gain == pytest.approx(gains[entries], abs=0.01)
    assert gain > 0.9 * gains.max()


@pytest.mark.parametrize(("kind", "make"), [("signal", tones), ("image", strokes)])
def test_a_pattern_is_found_wherever_it_comes(kind, make, tmp_path):
    models = [TableClassifier(220, stream=kind, n_jobs=n, **QUICK).fit(*make(400)) for n in (1, 2)]
    assert model_bytes(models[0].model_) == model_bytes(models[1].model_)
    (x, y), model = make(300, seed=1), models[0]
    assert model.score(x, y) > 0.9 and 200 < model.luts_ <= 220
    assert np.array_equal(model.predict_proba(x).argmax(axis=1), model.predict(x))
    model.save(tmp_path / "model.npz")
    assert np.array_equal(fanin.load(tmp_path / "model.npz").predict(x), model.predict(x))


@pytest.mark.parametrize("family", ["ecp5", "ice40", "gowin"])
def test_two_classes_fit_each_family(family):
    (x, y), (later, truth) = tones(200), tones(200, seed=1)
    model = TableClassifier(180, stream="signal", family=family, augment=True, **QUICK).fit(
        x, y == 1
    )
    assert model.score(later, truth == 1) > 0.9 and model.luts_ <= 180


@pytest.mark.parametrize("positive", [False, True])
def test_a_false_positive_rate_is_kept(positive):
    def noisy(frames, seed):
        x, y = tones(frames, 32, seed)
        return x + np.random.default_rng(seed).normal(0, 700, x.shape).astype(int), y == 1

    wishes = {"false_positive_rate": 0.03, "positive": positive, **QUICK}
    model = TableClassifier(150, stream="signal", **wishes).fit(*noisy(3000, 0))
    later, truth = noisy(4000, 1)
    found = model.predict(later) == positive
    assert 0.003 < found[truth != positive].mean() < 0.03 and model.luts_ <= 150
    assert found[truth == positive].mean() > 0.15


def test_a_number_is_learned():
    (x, y), (later, truth) = tones(400), tones(200, seed=1)
    model = TableRegressor(200, stream="signal", **QUICK).fit(x, 1000 - 37.5 * y)
    assert model.score(later, 1000 - 37.5 * truth) > 0.9


def test_a_hop_answers_along_a_recording():
    (x, y), (later, _) = tones(300), tones(5, seed=1)
    model = TableClassifier(260, stream="signal", hop=16, **QUICK).fit(x, y)
    answers = model.predict(later.reshape(-1, 2))
    assert len(answers) == 17 and np.array_equal(answers[::4], model.predict(later))


def test_large_shapes_are_found_in_a_large_image():
    x, y = strokes(200, (20, 22))
    x = x[..., 0].repeat(4, axis=1).repeat(4, axis=2)
    model = TableClassifier(260, stream="image", **QUICK).fit(x[:150], y[:150])
    assert model.score(x[150:], y[150:]) > 0.85


def test_without_a_budget_one_is_chosen():
    assert TableClassifier(stream="signal", **QUICK).fit(*tones(200)).held_out_score_ > 0.9


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_frames_that_never_change_do_no_harm():
    model = TableClassifier(150, stream="signal", **QUICK).fit(
        np.zeros((40, 20)), np.arange(40) % 2
    )
    assert len(set(model.predict(np.zeros((3, 20))))) == 1


@pytest.mark.parametrize(
    ("wishes", "shape", "message"),
    [
        ({"stream": "sound"}, (30, 20), "one of 'signal', 'image'"),
        ({"stream": "image"}, (30, 20), r"\(frames, height, width\)"),
        ({"stream": "signal"}, (30, 4), "too small"),
        ({"stream": "signal"}, (30, 10, 100), "Channels go last"),
        ({"stream": "image", "hop": 4}, (30, 8, 8), "for signals"),
        ({"stream": "signal", "hop": 0}, (30, 20), "from 1 to"),
        ({"hop": 4}, (30, 20), "for a stream"),
        ({"stream": "signal", "luts": 10}, (30, 20), "too small: the least"),
        ({"stream": "signal", "levels": 0}, (30, 20), "needs registers"),
    ],
)
def test_what_cannot_be_built_is_refused(wishes, shape, message):
    x = np.random.default_rng(0).integers(100, size=shape)
    with pytest.raises(FaninError, match=message):
        TableClassifier(**wishes).fit(x, np.arange(30) % 2)
