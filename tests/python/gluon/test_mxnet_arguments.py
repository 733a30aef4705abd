"""Rare arguments do what they say, or raise an error that names them."""

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import gluon, nd


def test_signum_decays_by_wd_lh_without_a_momentum():
    weight = nd.array([8])
    rule = mx.optimizer.Signum(learning_rate=0.5, momentum=0, wd_lh=0.25)
    mx.optimizer.get_updater(rule)(0, nd.array([3]), weight)
    assert weight.asscalar() == 8 * (1 - 0.5 * 0.25) - 0.5


def test_a_constant_yields_only_to_an_initializer_that_is_given_for_it():
    constant = gluon.Constant("c", [1, 2])
    constant.initialize(default_init=mx.init.Constant(5))
    assert constant.data().asnumpy().tolist() == [1, 2]
    constant.initialize(mx.init.Constant(5), force_reinit=True)
    assert constant.data().asnumpy().tolist() == [5, 5]


def test_numpys_arguments_keep_their_places():
    assert mx.np.identity(2, "int32").dtype == np.int32
    assert mx.np.eye(2).flatten(order="C").tolist() == [1, 0, 0, 1]


def test_a_metric_is_made_again_from_its_settings():
    made = mx.metric.create(mx.metric.Perplexity(ignore_label=3, axis=0).get_config())
    assert (made.ignore_label, made.axis) == (3, 0)


def test_an_executor_refuses_to_differentiate_statistics_in_another_mode():
    executor = mx.sym.BatchNorm(mx.sym.var("x")).simple_bind(mx.cpu(), x=(2, 1))
    executor.forward(is_train=True)
    with pytest.raises(mx.MXNetError, match=r"backward\(is_train=False\)"):
        executor.backward(nd.ones((2, 1)), is_train=False)
    executor.aux_arrays[1][:] = 4 - 1e-3  # Epsilon makes the variance 4.
    executor.forward(is_train=False)
    executor.backward(nd.ones((2, 1)), is_train=False)
    np.testing.assert_allclose(executor.grad_dict["x"].asnumpy(), [[0.5], [0.5]], rtol=1e-6)


def identity():
    return gluon.SymbolBlock(mx.sym.var("x") + 0, mx.sym.var("x"))


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: mx.np.eye(2).flatten("F"), "order"),
        (lambda: mx.np.eye(2).ravel("F"), "order"),
        (lambda: nd.ones(6).reshape((2, 3), 1), "shape"),
        (lambda: mx.metric.MAE(average="micro"), "average"),
        (lambda: mx.metric.create("loss", axis=1), "axis"),
        (lambda: identity()(nd.ones(1), mask=nd.ones(1)), "mask"),
        (lambda: gluon.loss.CTCLoss(label_layout="NC"), "CTCLoss: label_layout"),
        (lambda: mx.io.NDArrayIter(np.ones(2), last_batch_handle="keep"), "last_batch_handle"),
    ],
)
def test_what_would_be_ignored_is_named(call, named):
    with pytest.raises((TypeError, ValueError), match=named):
        call()
