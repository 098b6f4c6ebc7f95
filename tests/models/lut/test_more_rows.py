"""Distorted images, jittered rows, and teachers."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from support import encode

from fanin import FaninError, TableClassifier, TableRegressor
from fanin._util.workers import Workers
from fanin.data.frames import from_frame
from fanin.data.infer import infer_port
from fanin.data.rows import Rows
from fanin.models.lut.augmentation import batches, distort
from fanin.models.lut.augmentation.jitter import jitter

QUICK = {"effort": "quick", "random_state": 0}


@pytest.mark.parametrize("channels", [1, 3])
def test_warping_equals_scipy(channels):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (3, 9, 14, channels), dtype=np.uint8)
    amounts = np.float32([np.zeros(7), *rng.uniform(-1, 1, (2, 7))])
    copies = distort._warp(images, np.arange(3), amounts, 0, 255).reshape(images.shape)
    assert np.array_equal(copies[0], images[0])
    for image, copy, u in zip(images, copies, amounts, strict=True):
        cos, sin = np.cos(u[0] * distort._TURN), np.sin(u[0] * distort._TURN)
        matrix = np.array([[cos, sin], [u[3] * distort._SHEAR - sin, cos]])
        matrix *= 1 + u[1:3, None] * distort._STRETCH
        middle = np.array([4, 6.5])
        offset = middle + u[4:6] * distort._MOVE * (9, 14) - matrix @ middle
        for channel in range(channels):
            plane = image[..., channel] * (1.0 + u[6] * distort._DIM)
            expected = ndimage.affine_transform(plane, matrix, offset, order=1, mode="nearest")
            assert np.abs(copy[..., channel] - expected.clip(0, 255)).max() <= 0.51


def test_augmenting_helps_on_turned_images():
    X, y = load_digits(return_X_y=True)
    X = ndimage.zoom(X.reshape(-1, 8, 8) * 15, (1, 2, 2), order=1).astype(np.uint8)
    turned = ndimage.rotate(X[400:], 9, (1, 2), reshape=False, order=1)
    plain, augmented = (
        TableClassifier(300, augment=augment, **QUICK).fit(X[:400], y[:400]).score(turned, y[400:])
        for augment in (False, True)
    )
    assert augmented > plain + 0.03


def test_too_many_rows_come_in_batches_that_cover_them():
    following = batches.in_turn(Rows(np.arange(100)[:, None], np.zeros(100), np.ones(100)))
    seen = [following(40).words.ravel().tolist() for _ in range(3)]
    assert max(map(len, seen)) == 40 and set(np.concatenate(seen)) == set(range(100))


def test_jittered_rows_are_valid_and_near_their_origin(plants):
    data = from_frame(plants.drop(columns="label"))
    port = infer_port(data).port
    words, origin = encode(port, data), np.arange(3000) % 300
    copies = jitter(port, words, origin, np.random.default_rng(0), Workers())
    assert (copies >= words.min(axis=0)).all() and (copies <= words.max(axis=0)).all()
    assert not copies[copies[:, port.flags[3]] == 1, 3].any()
    assert 0.8 < np.corrcoef(copies[:, 0], words[origin, 0])[0, 1] < 0.999


def test_a_teacher_is_used_only_where_held_out_rows_show_a_gain(tmp_path):
    X, y = make_classification(
        3000, 10, n_informative=10, n_redundant=0, n_clusters_per_class=3, random_state=0
    )

    def taught(labels):
        model = TableClassifier(300, random_state=0).fit(X[:1500], labels[:1500])
        return model.write_design(tmp_path)["training"]["teacher"]

    assert taught(y)
    assert not taught(X[:, 0] >= 0)


@pytest.mark.parametrize("kind", ["labels", "probabilities", "values"])
def test_a_callable_teaches_what_few_rows_cannot(kind):
    X = np.random.default_rng(0).uniform(0, 1, (3000, 4))

    def rule(rows):
        return rows.sum(axis=1) if kind == "values" else np.where(rows.sum(axis=1) > 2, "hi", "lo")

    teacher = (
        (lambda rows: 1.0 * (rule(rows)[:, None] == ["hi", "lo"]))
        if kind == "probabilities"
        else rule
    )
    estimator = TableRegressor if kind == "values" else TableClassifier
    alone, taught = (
        1 - estimator(200, teacher=t, **QUICK).fit(X[:100], rule(X[:100])).score(X, rule(X))
        for t in (None, teacher)
    )
    assert taught < 0.7 * alone


def test_a_fitted_pipeline_sees_frames_like_the_training_data_and_survives_cloning(plants):
    X, y = plants.drop(columns="label").assign(shade=plants.index % 3 == 0), plants.label
    X = X.assign(soil=pd.Categorical(X.soil))
    encoder = make_column_transformer(
        (OrdinalEncoder(), ["soil", "shade"]), remainder="passthrough"
    )
    teacher = make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=30)).fit(X, y)
    model = clone(TableClassifier(90, teacher=teacher, **QUICK)).fit(X, y)
    assert model.teacher is teacher and model.score(X, y) > 0.95


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [
        (lambda X: np.zeros((len(X), 7)), "gave shape"),
        (lambda X: np.full(len(X), "oak"), "'oak'"),
        (lambda X: np.full((len(X), 3), np.nan), "not finite"),
        (lambda X: np.full((len(X), 3), 2.0), "softmax"),
    ],
)
def test_a_faulty_teacher_is_named(teacher, cause, plants):
    with pytest.raises(FaninError, match=cause):
        TableClassifier(50, teacher=teacher, **QUICK).fit(
            plants.drop(columns="label"), plants.label
        )
