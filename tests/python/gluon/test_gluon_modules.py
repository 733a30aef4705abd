"""Executors, `mx.mod`, `mx.model` and `mx.io`, against arithmetic in NumPy."""

from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glueball.mxnet as mx

S = mx.sym
Batch = namedtuple("Batch", ["data"])
X = np.random.default_rng(0).normal(size=(6, 4)).astype("float32")
W = np.random.default_rng(1).normal(size=(3, 4)).astype("float32")
Y = np.arange(6) % 3


def classifier():
    logits = S.FullyConnected(S.var("data"), num_hidden=3, no_bias=True, name="fc1")
    return S.SoftmaxOutput(logits, name="softmax")


def probabilities(x, w=W):
    powers = np.exp(x @ w.T)
    return powers / powers.sum(1, keepdims=True)


def gradient(x, y, w=W):
    return (probabilities(x, w) - np.eye(3)[y]).T @ x


def assert_close(actual, expected):
    assert_allclose(actual.asnumpy(), expected, rtol=1e-5, atol=1e-6)


@pytest.fixture
def prefix(tmp_path):
    mx.model.save_checkpoint(tmp_path / "m", 7, classifier(), {"fc1_weight": mx.nd.array(W)}, {})
    return tmp_path / "m"


def test_an_executor_reads_and_writes_the_arrays_that_it_is_bound_to():
    a, b = S.var("a"), S.var("b")
    arrays, gradients = [mx.nd.array([2]), mx.nd.array([3])], [mx.nd.ones(1), mx.nd.ones(1)]
    bound = S.Group([a * b, S.BlockGrad(a)]).bind(mx.cpu(), arrays, gradients, ["add", "write"])
    product = bound.outputs[0]
    bound.forward()
    assert product.asscalar() == 6
    arrays[1][:] = 5
    for is_train in (True, False):
        bound.forward(is_train)
        bound.backward([mx.nd.array([10]), mx.nd.array([1])])
    assert [x.asscalar() for x in (product, *gradients)] == [10, 101, 20]


def test_a_head_takes_its_gradient_from_its_label():
    bound = classifier().simple_bind(mx.cpu(), data=X.shape)
    bound.forward(True, data=X, fc1_weight=W, softmax_label=Y)
    bound.backward()
    assert_close(bound.grad_dict["fc1_weight"], gradient(X, Y))


def test_a_slope_has_the_gradient_of_its_input():
    net = S.LeakyReLU(S.var("x") * 1, act_type="prelu", name="p") * 1
    bound = net.simple_bind(mx.cpu(), x=(1, 1))
    bound.forward(True, x=np.array([[-2]]), p_gamma=np.array([0.25]))
    bound.backward()
    assert bound.grad_dict["p_gamma"].asscalar() == -2


def test_statistics_move_once_and_only_in_train_mode():
    bound = S.BatchNorm(S.var("x"), name="n").simple_bind(mx.cpu(), x=X.shape)
    bound.forward(x=X)
    assert_close(bound.aux_dict["n_moving_mean"], np.zeros(4))
    bound.forward(True)
    bound.backward()
    assert_close(bound.aux_dict["n_moving_mean"], X.mean(0) * 0.1)
    expected = (X - X.mean(0) * 0.1) / np.sqrt(X.var(0) * 0.1 + 1e-3)
    assert_close(bound.forward()[0], expected)


def test_a_reshaped_executor_shares_the_weights():
    bound = classifier().simple_bind(mx.cpu(), data=(1, 4))
    other = bound.reshape(data=(6, 4))
    bound.copy_params_from({"fc1_weight": mx.nd.array(W, dtype="float64")})
    assert_close(other.forward(data=X)[0], probabilities(X))
    assert_close(other.reshape(data=(2, 4)).forward()[0], probabilities(X[:2]))
    with pytest.raises(ValueError, match="fc1_weight"):
        bound.reshape(data=(1, 5))


def test_a_failed_copy_changes_nothing():
    bound = classifier().simple_bind(mx.cpu(), data=(1, 4))
    with pytest.raises(ValueError, match="fc1_weight"):
        bound.copy_params_from({"data": mx.nd.ones((1, 4)), "fc1_weight": mx.nd.ones((4, 3))})
    assert not bound.arg_dict["data"].asnumpy().any()


@pytest.mark.parametrize("allow_missing", [False, True])
def test_a_checkpoint_predicts_batches_of_any_size_without_labels(prefix, allow_missing):
    symbol, args, states = mx.model.load_checkpoint(prefix, 7)
    module = mx.mod.Module(symbol, context=mx.cpu(), label_names=None)
    module.bind([("data", (1, 4))], label_shapes=module._label_shapes)
    module.set_params(args, states, allow_missing)
    outputs = []
    for size in (1, 6, 2):
        module.forward(Batch([mx.nd.array(X[:size])]))
        outputs += module.get_outputs()
    assert_close(mx.nd.concat(*outputs, dim=0), probabilities(X[[0, *range(6), 0, 1]]))
    assert module.output_shapes == [("softmax_output", (2, 3))]


def test_an_inner_layer_ignores_the_weights_after_it():
    module = mx.mod.Module(classifier().get_internals()["fc1_output"], label_names=None)
    module.bind([("data", X.shape)], for_training=False)
    with pytest.raises(RuntimeError, match="fc1_weight"):
        module.set_params({}, {})
    for weight in (W, 2 * W):
        module.set_params({"fc1_weight": mx.nd.array(weight), "fc7_weight": mx.nd.ones(1)}, {})
        for _ in range(4):  # Enough for the weight to be packed and the plan replayed.
            assert_close(module.predict(X), X @ weight.T)


@pytest.mark.parametrize("is_train", [False, True])
def test_labels_change_their_size_with_the_batch(prefix, is_train):
    module = mx.mod.Module.load(prefix, 7)
    module.bind([("data", (6, 4))], [("softmax_label", (6,))], inputs_need_grad=True)
    for size in (6, 2, 5):
        x, y = X[:size], Y[:size]
        module.forward(mx.io.DataBatch([mx.nd.array(x)], [mx.nd.array(y)]), is_train)
        module.backward()
        assert_close(module.get_outputs()[0], probabilities(x))
        assert_close(module.get_input_grads()[0], (probabilities(x) - np.eye(3)[y]) @ W)


def test_names_with_dots_and_slashes_are_bound():
    net = S.FullyConnected(S.var("in/put"), S.var("a.b"), S.var("a.b.c"), num_hidden=3)
    arrays = {"in/put": mx.nd.array(X), "a.b": mx.nd.array(W), "a.b.c": mx.nd.ones(3)}
    assert_close(net.eval(**arrays)[0], X @ W.T + 1)


def test_prediction_drops_the_padding(prefix):
    batches = mx.io.NDArrayIter(X, probabilities(X).argmax(1), batch_size=4)
    module = mx.mod.Module.load(prefix, 7)
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    assert_close(module.predict(batches), probabilities(X))
    assert module.score(batches, "acc") == [("accuracy", 1.0)]


def test_feed_forward_predicts_numpy_arrays(prefix):
    model = mx.model.FeedForward.load(prefix, 7, ctx=mx.cpu(), numpy_batch_size=4)
    for x in (X[:1], X.astype("float64")):
        assert_allclose(model.predict(x), probabilities(x), atol=1e-6)
    with pytest.raises(mx.MXNetError, match=r"FeedForward\.fit"):
        model.fit(X, Y)
    extra = model.arg_params | {"fc7_weight": mx.nd.ones(1)}
    with pytest.raises(ValueError, match="fc7_weight"):
        mx.model.FeedForward(model.symbol, arg_params=extra).predict(X)


def test_fit_resumes_with_its_momentum(tmp_path):
    batches, options = mx.io.NDArrayIter(X, Y, 3), {"learning_rate": 0.5, "momentum": 0.9}
    first = mx.mod.Module(classifier())
    save = mx.callback.module_checkpoint(first, tmp_path / "m", save_optimizer_states=True)
    start = {"arg_params": {"fc1_weight": mx.nd.array(W)}, "epoch_end_callback": save}
    first.fit(batches, optimizer_params=options, num_epoch=1, **start)
    second = mx.mod.Module.load(tmp_path / "m", 1, load_optimizer_states=True)
    with pytest.warns(UserWarning, match="force_init"):
        second.fit(batches, optimizer_params=options, begin_epoch=1, num_epoch=2)
    weight, velocity = W, 0
    for rows in [slice(3), slice(3, 6)] * 2:
        velocity = 0.9 * velocity - 0.5 * gradient(X[rows], Y[rows], weight) / 3
        weight = weight + velocity
    assert_close(second.get_params()[0]["fc1_weight"], weight)


@pytest.mark.parametrize(
    ("handling", "expected"),
    [
        ("pad", [([0, 1, 2], 0), ([3, 4, 0], 1)] * 2),
        ("discard", [([0, 1, 2], 0)] * 2),
        ("roll_over", [([0, 1, 2], 0), ([3, 4, 0], 2), ([1, 2, 3], 0)]),
    ],
)
def test_the_last_batch(handling, expected):
    batches, seen = mx.io.NDArrayIter(np.arange(5), None, 3, last_batch_handle=handling), []
    for _ in range(2):
        seen += [(batch.data[0].asnumpy().tolist(), batch.pad) for batch in batches]
        batches.reset()
    assert seen == expected


def test_shuffling_keeps_samples_with_their_labels():
    np.random.seed(0)
    (batch,) = mx.io.NDArrayIter({"x": np.arange(9)}, -np.arange(9), 9, shuffle=True)
    order = batch.data[0].asnumpy()
    assert sorted(order) == list(range(9)) != order.tolist()
    assert_array_equal(batch.label[0].asnumpy(), -order)
    with pytest.raises(ValueError, match="as many samples"):
        mx.io.NDArrayIter(X, Y[:5])
