import math

import numpy as np
import pytest

import glueball as gb
from glueball import metric

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(size=(50, 4))
PROBABILITIES = np.exp(SCORES) / np.exp(SCORES).sum(1, keepdims=True)
CLASSES = np.where(RANDOM.random(50) < 0.5, SCORES.argmax(1), RANDOM.integers(0, 4, 50))
CHOSEN = PROBABILITIES[np.arange(50), CLASSES]
VALUES = SCORES + RANDOM.normal(size=(50, 4))


def f1(labelled, predicted):
    both = (labelled & predicted).sum()
    return 2 / (predicted.sum() / both + labelled.sum() / both)


def one_hot_correlation(a, b):
    a, b = (np.eye(4)[x] - np.eye(4)[x].mean(0) for x in (a, b))
    return (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())


BEST = SCORES.argmax(1)
CASES = [
    (metric.Accuracy, CLASSES, SCORES, (BEST == CLASSES).mean()),
    (metric.Accuracy, CLASSES[:, None].astype("float32"), BEST, (BEST == CLASSES).mean()),
    (
        lambda: metric.Accuracy(axis=1),
        CLASSES.reshape(25, 2),
        SCORES.reshape(25, 2, 4).swapaxes(1, 2),
        (BEST == CLASSES).mean(),
    ),
    (
        lambda: metric.TopKAccuracy(2),
        CLASSES,
        SCORES,
        (SCORES.argsort(1)[:, 2:] == CLASSES[:, None]).any(1).mean(),
    ),
    (metric.F1, CLASSES > 1, BEST > 1, f1(CLASSES > 1, BEST > 1)),
    (
        lambda: metric.F1(macro=True),
        CLASSES,
        SCORES,
        np.mean([f1(c == CLASSES, c == BEST) for c in range(4)]),
    ),
    (metric.MCC, CLASSES > 1, BEST > 1, np.corrcoef(CLASSES > 1, BEST > 1)[0, 1]),
    (metric.MCC, CLASSES, SCORES, one_hot_correlation(CLASSES, BEST)),
    (metric.MAE, VALUES, SCORES, np.abs(VALUES - SCORES).mean()),
    (metric.MSE, VALUES[:, 0], SCORES[:, :1], np.square(VALUES - SCORES)[:, 0].mean()),
    (metric.Pearson, VALUES, SCORES, np.corrcoef(VALUES.ravel(), SCORES.ravel())[0, 1]),
    (metric.Perplexity, CLASSES, PROBABILITIES, np.exp(-np.log(CHOSEN).mean())),
    (
        lambda: metric.Perplexity(from_logits=True, ignore_label=-1),
        np.where(CLASSES == 0, -1, CLASSES),
        SCORES,
        np.exp(-np.log(CHOSEN[CLASSES != 0]).mean()),
    ),
]


@pytest.mark.parametrize(("make", "labels", "predictions", "expected"), CASES)
def test_a_metric_matches_numpy_however_the_batches_are_cut(make, labels, predictions, expected):
    meter = make()
    meter.update(labels, predictions)
    whole = meter.get()
    assert whole == pytest.approx(expected, rel=1e-12)
    meter.reset()
    assert math.isnan(meter.get())
    for part in [slice(0, 0), slice(0, 1), slice(1, 17), slice(17, None)]:
        meter.update(labels[part], predictions[part])
    assert meter.get() == whole


def test_the_first_of_equal_scores_wins_and_a_nan_is_wrong():
    for meter in [metric.Accuracy(), metric.TopKAccuracy(1)]:
        meter.update([0, 1, 0, 0], [[1.0, 1], [1, 1], [np.nan, 0], [1, np.nan]])
        assert meter.get() == 0.25


def test_one_class_alone_gives_zero():
    for meter in [metric.F1(), metric.MCC()]:
        meter.update([0, 0], [0, 0])
        assert meter.get() == 0


def test_pearson_survives_a_large_mean():
    meter = metric.Pearson()
    meter.update(np.array([1, 2, 3]) + 1e12, np.array([1, 3, 2]) + 1e12)
    assert meter.get() == 0.5


def test_a_metric_reads_pending_and_16_bit_tensors():
    meter = metric.Perplexity()
    gb.hybridize(lambda x: meter.update([1], x / 4))(gb.asarray([[3, 1]], dtype="bfloat16"))
    assert meter.get() == pytest.approx(4)


@pytest.mark.parametrize(
    ("make", "labels", "predictions", "message"),
    [
        (metric.Accuracy, SCORES, CLASSES, "labels come first"),
        (metric.Accuracy, [0, 2], np.eye(2), "from 0 to 1, but one is 2"),
        (metric.Accuracy, [0, 0.5], [0, 1], "0.5"),
        (metric.Accuracy, [0, 1], [[0.2], [0.9]], "score > 0.5"),
        (lambda: metric.TopKAccuracy(1), [0, -1], np.eye(2), "-1"),
        (metric.F1, [1, 2], [1, 1], "set macro"),
        (metric.MCC, [0, 1], [[1, 0], [np.nan, 0]], "NaN"),
        (metric.MSE, np.ones(2), np.ones((2, 2)), r"\(2, 2\), not \(2,\)"),
        (metric.Perplexity, [0, 0], [[0.5, 0.5], [3, 1]], "from_logits"),
    ],
)
def test_a_refused_batch_leaves_no_trace(make, labels, predictions, message):
    meter = make()
    with pytest.raises(gb.Error, match=message):
        meter.update(labels, predictions)
    assert math.isnan(meter.get())
