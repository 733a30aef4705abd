import math

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, loss

ELEMENTWISE = [
    loss.L1,
    loss.L2,
    loss.Huber,
    loss.SigmoidCrossEntropy,
    loss.Hinge,
    loss.SquaredHinge,
    loss.Logistic,
    loss.Poisson,
]


def value_and_gradient(block, prediction, *rest, **keywords):
    prediction = gb.asarray(np.array(prediction, "float32"))
    prediction.attach_grad()
    with autograd.record():
        losses = block(prediction, *map(np.array, rest), **keywords)
    losses.backward()
    return losses.numpy(), prediction.grad.numpy()


@pytest.mark.parametrize("make", ELEMENTWISE)
def test_a_column_against_a_vector_is_reshaped_and_nothing_broadcasts(make):
    x, y = np.array([0.5, -2, 3], "float32"), np.array([1, 0, 1])
    expected = [make()(x[i : i + 1], y[i : i + 1]).item() for i in range(3)]
    assert make()(x[:, None], y).tolist() == expected
    assert make()(x, y[:, None]).tolist() == expected
    for shape in [(3,), (2, 1), (3, 2), ()]:
        with pytest.raises(ValueError, match=r"shape \(2, 3\), not"):
            make()(np.ones((2, 3)), np.ones(shape))


@pytest.mark.parametrize("make", ELEMENTWISE)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float64"])
def test_labels_of_any_dtype_take_that_of_the_predictions(make, dtype):
    x, y = np.array([[0.5, -2]], "float16"), np.array([[1, 0]])
    losses = make()(x, y.astype(dtype))
    assert losses.dtype == gb.float16
    assert losses.item() == np.float16(make()(x.astype("float32"), y.astype("float32")).item())


def test_a_sample_weight_follows_the_batch_even_when_the_last_axis_would_fit():
    x, y = np.array([[1.0, 3], [5, 7]]), np.zeros((2, 2))
    for weight in [np.array([1, 10]), np.array([[1], [10]]), np.array([[[1]], [[10]]])]:
        assert loss.L1()(x, y, weight).tolist() == [2, 60]
    assert loss.L1()(x, y, sample_weight=np.array([[1, 10]])).tolist() == [15.5, 37.5]
    assert loss.L1()(x, y, sample_weight=2).tolist() == [4, 12]
    with pytest.raises(ValueError, match=r"sample_weight of shape \(3,\)"):
        loss.L1()(x, y, np.ones(3))


@pytest.mark.parametrize(
    ("block", "inputs"),
    [
        (loss.SoftmaxCrossEntropy(), [np.eye(2), np.array([[0], [0]])]),
        (loss.Triplet(), [np.eye(2), np.ones((2, 2)), np.eye(2)]),
        (loss.CosineEmbedding(), [np.eye(2), np.ones((2, 2)), np.array([[1], [-1]])]),
        (loss.CTC(), [np.ones((2, 3, 2)), np.zeros((2, 1), "int32")]),
    ],
)
def test_losses_of_whole_samples_take_a_column_of_weights(block, inputs):
    plain = block(*inputs).numpy()
    assert plain.all()
    weighted = block(*inputs, sample_weight=np.array([[2], [4]]))
    np.testing.assert_array_equal(weighted, plain * [2, 4])


def test_extreme_logits_give_finite_sigmoid_losses():
    logits, labels = [1e30, -1e30, np.inf, -np.inf, 30], [0, 1, 1, 0, 1]
    losses, gradient = value_and_gradient(loss.SigmoidCrossEntropy(), logits, labels)
    np.testing.assert_allclose(losses, [1e30, 1e30, 0, 0, math.exp(-30)], rtol=1e-6)
    np.testing.assert_allclose(gradient, [1, -1, 0, 0, -math.exp(-30)], rtol=1e-6)


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (loss.SoftmaxCrossEntropy(sparse_label=False), math.log(2)),
        (loss.KLDivergence(from_log_softmax=False), 0.25 * math.log(0.5) + 0.75 * math.log(1.5)),
    ],
)
def test_a_masked_class_with_no_share_adds_nothing(block, expected):
    losses, gradient = value_and_gradient(block, [[0, 0, -np.inf]], [[0.25, 0.75, 0]])
    np.testing.assert_allclose(losses, [expected], rtol=1e-6)
    np.testing.assert_allclose(gradient, [[0.25, -0.25, 0]], atol=1e-7)


def test_an_ignored_place_may_hold_anything_and_unsigned_labels_still_work():
    block = loss.SoftmaxCrossEntropy(ignore_label=-1)
    losses, gradient = value_and_gradient(block, [[[0, 0], [np.nan, -np.inf]]], [[1, -1]])
    np.testing.assert_allclose(losses, [math.log(2)], rtol=1e-6)
    assert gradient.tolist() == [[[0.5, -0.5], [0, 0]]]
    assert block(np.zeros((1, 2)), np.array([1], "uint8")).item() == pytest.approx(math.log(2))
    with pytest.raises(IndexError, match="-2"):
        block(np.zeros((1, 2)), np.array([-2]))


def test_a_zero_vector_has_a_cosine_of_zero():
    losses, gradient = value_and_gradient(loss.CosineEmbedding(), [[0, 0]], [[1, 2]], [1])
    assert losses.tolist() == [1]
    assert np.isfinite(gradient).all()


def test_ctc_of_too_few_frames_is_infinite_and_spoils_no_gradient():
    losses, gradient = value_and_gradient(loss.CTC(), np.zeros((2, 2, 3)), [[0, 0], [0, 1]])
    np.testing.assert_allclose(losses, [np.inf, math.log(9)], rtol=1e-6)
    assert not gradient[0].any()
    np.testing.assert_allclose(gradient[1], 1 / 3 - np.eye(2, 3), atol=1e-6)


def test_ctc_ignores_whatever_pads_the_frames_and_the_labels():
    logits = np.random.default_rng(0).normal(size=(1, 5, 4))
    expected, expected_gradient = value_and_gradient(loss.CTC(), logits, [[2, 1]])
    padded = np.concatenate([logits, np.full((1, 20, 4), np.nan)], 1)
    losses, gradient = value_and_gradient(loss.CTC(), padded, [[2, 1] + [99] * 15], [5], [2])
    assert losses.tolist() == expected.tolist()
    assert gradient[:, :5].tolist() == expected_gradient.tolist()
    assert not gradient[:, 5:].any()


def test_ctc_takes_masked_classes_and_empty_axes():
    only_blank_then_label = [[[-np.inf, 0], [0, -np.inf]]]
    losses, gradient = value_and_gradient(loss.CTC(), only_blank_then_label, [[0]])
    assert losses.tolist() == [0]
    assert not gradient.any()
    no_labels = np.zeros((1, 0), "int64")
    assert gb.ctc_loss(np.zeros((1, 3, 2)), no_labels).item() == pytest.approx(math.log(8))
    assert gb.ctc_loss(np.zeros((2, 0, 2)), [[-1], [0]]).tolist() == [0, np.inf]
    assert gb.ctc_loss(np.zeros((0, 3, 2)), no_labels.T).shape == (0,)


LOGITS = np.zeros((1, 3, 4))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "predictions come first", lambda: loss.L2()(np.array([1]), np.array([1.0]))),
        (ValueError, "rho must be positive", lambda: loss.Huber(0)),
        (ValueError, "label_smoothing", lambda: loss.SoftmaxCrossEntropy(label_smoothing=2)),
        (
            ValueError,
            "only for sparse",
            lambda: loss.SoftmaxCrossEntropy(sparse_label=False, ignore_label=0),
        ),
        (IndexError, "axis 3", lambda: loss.KLDivergence(axis=3)(LOGITS, LOGITS)),
        (
            ValueError,
            "pos_weight of shape",
            lambda: loss.SigmoidCrossEntropy(pos_weight=[1, 2])(np.ones((2, 1)), np.ones(2)),
        ),
        (ValueError, "batch, frames, classes", lambda: gb.ctc_loss(LOGITS[0], [[0]])),
        (ValueError, r"labels of shape \(1, 1\)", lambda: gb.ctc_loss(LOGITS, [[0], [1]])),
        (ValueError, "blank 4", lambda: gb.ctc_loss(LOGITS, [[0]], blank=4)),
        (TypeError, "labels must be integers", lambda: gb.ctc_loss(LOGITS, [[0.0]])),
        (IndexError, "not the blank, 3", lambda: gb.ctc_loss(LOGITS, [[3]])),
        (IndexError, "sample 0 has 4", lambda: gb.ctc_loss(LOGITS, [[4]])),
        (IndexError, "sample 0 has -1", lambda: gb.ctc_loss(LOGITS, [[-1, 0]])),
        (IndexError, "input_lengths", lambda: gb.ctc_loss(LOGITS, [[0]], input_lengths=[4])),
        (IndexError, "label_lengths", lambda: gb.ctc_loss(LOGITS, [[0]], label_lengths=[-1])),
    ],
)
def test_impossible_settings_and_inputs_are_refused(error, message, call):
    with pytest.raises(error, match=message):
        call()
