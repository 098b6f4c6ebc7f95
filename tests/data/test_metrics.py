"""The scores and summaries that report.json stores."""

import json

import numpy as np
import pytest
from msgspec import to_builtins
from sklearn.metrics import confusion_matrix

from fanin.data.metrics import MATRIX_CLASSES, ClassScores, QuantityScores
from fanin.design.page import layout


@pytest.mark.parametrize("classes", [2, 7, MATRIX_CLASSES])
def test_the_confusion_matrix_can_be_rebuilt(classes):
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(-1, classes, 20_000), rng.integers(0, classes, 20_000)
    matrix = layout.confusion(ClassScores.of(classes, truth, predicted))
    assert matrix == confusion_matrix(truth, predicted, labels=range(classes)).tolist()


def test_many_classes_keep_only_the_commonest_mistakes():
    truth, predicted = np.random.default_rng(0).integers(0, 1000, (2, 5000), np.int16)
    truth[:9], predicted[:9] = 999, 3
    mistakes = ClassScores.of(1000, truth, predicted).mistakes
    assert len(mistakes) == 100 and mistakes[0] == [999, 3, 9]


def test_an_outlier_does_not_squeeze_the_residuals():
    truth = np.linspace(0, 10, 500)
    predicted = truth + np.linspace(0.5, 1, 500)
    predicted[0] = 1000
    metrics = QuantityScores.of(truth, predicted)
    residuals = metrics.residuals
    assert residuals.reach == pytest.approx(1, abs=0.01)
    assert not any(residuals.counts[:30]) and 0 < residuals.beyond <= 5
    assert metrics.scatter.cells == [[0, 0, 499], [0, 35, 1]]


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ([0.0], [0.0]),
        ([3.0, 3.0], [3.0, 3.0]),
        ([0.0] * 500, [0.0] * 499 + [1.0]),
        ([1.7e308, -1.7e308], [-1.7e308, 1.7e308]),
        ([5e-324, 0.0], [0.0, 0.0]),
    ],
)
def test_regression_summaries_are_finite_and_count_every_row(truth, predicted):
    metrics = QuantityScores.of(np.array(truth), np.array(predicted))
    assert json.dumps(to_builtins(metrics), allow_nan=False)
    assert sum(metrics.residuals.counts) + metrics.residuals.beyond == len(truth)
    assert sum(rows for _, _, rows in metrics.scatter.cells) == len(truth)


@pytest.mark.parametrize("rows", range(2, 30))
def test_a_constant_that_is_missed_scores_0(rows):
    assert QuantityScores.of(np.full(rows, 0.1), np.full(rows, 0.3)).r2 == 0
