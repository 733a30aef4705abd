"""Gradients of `NDArray`s."""

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import autograd, nd


def listed(array):
    return array.asnumpy().tolist()


def variable(values, grad_req="write"):
    x = nd.array(values)
    x.attach_grad(grad_req)
    return x


def test_the_gradient_is_one_array_through_updates_by_hand():
    x = variable([1, 2])
    gradient = x.grad
    assert listed(gradient) == [0, 0]
    for _ in range(2):
        with autograd.record():
            y = x * x
        y.backward()
        x[:] = x - 0.25 * gradient
    assert x.grad is gradient
    assert (listed(gradient), listed(x)) == ([1, 2], [0.25, 0.5])


def test_gradients_add_up_until_they_are_overwritten():
    x = variable([1, 2], "add")
    with autograd.record():
        y = 3 * x
    y.backward(nd.array([1, 10]), retain_graph=True)
    x.grad[1] = 0
    y.backward()
    assert listed(x.grad) == [6, 3]


def test_marked_variables_fill_the_given_arrays():
    x, dx = nd.array([3]), nd.ones(1)
    autograd.mark_variables([x], [dx], "add")
    with autograd.record():
        autograd.backward([x * x, 2 * x], [None, nd.array([10])])
    assert listed(dx) == [27]


def test_grad_gives_second_derivatives():
    x = variable([2])
    with autograd.record():
        (slope,) = autograd.grad(x**3, [x], create_graph=True)
    assert (listed(slope), listed(x.grad)) == ([12], [0])
    slope.backward()
    assert listed(x.grad) == [12]


def test_gradients_pass_through_views_and_writes():
    x = variable([1, 2, 3, 4])
    with autograd.record():
        rows = nd.zeros((2, 2))
        rows[0] = x[:2] * 2
        rows[1][1] = x[3] * x[3].detach()
        rows += x.reshape(2, 2)
        flat = rows.reshape(-1)
    flat.backward()
    assert listed(x.grad) == [3, 3, 1, 5]


def test_a_view_that_becomes_a_variable_is_still_a_view():
    whole = nd.arange(4)
    x = whole[2:]
    x.attach_grad()
    whole += 1
    with autograd.record():
        y = x * x
    y.backward()
    x -= x.grad
    assert listed(whole) == [1, 2, -3, -4]


def test_a_view_from_outside_the_recording_passes_no_gradient():
    x = variable([1, 2])
    first = x[:1]
    x += 1
    with autograd.record():
        y = x * first
    y.backward()
    assert listed(x.grad) == [2, 2]


def test_a_variable_cannot_change_while_recording():
    x = variable([1])
    with autograd.record(), pytest.raises(mx.MXNetError, match="in place while recording"):
        x *= 2


def test_batch_norm_moves_its_statistics_only_in_training():
    mean, variance = nd.zeros(1), nd.ones(1)
    for mode in (autograd.predict_mode, autograd.train_mode):
        with mode():
            nd.BatchNorm(nd.array([[0], [4]]), nd.ones(1), nd.zeros(1), mean, variance)
    np.testing.assert_allclose(listed(mean) + listed(variance), [0.2, 1.3], rtol=1e-6)


def test_modes_can_be_set_without_a_scope():
    with autograd.pause():
        assert (autograd.set_recording(True), autograd.set_training(True)) == (False, False)
        assert (autograd.is_recording(), autograd.is_training()) == (True, True)
    assert not autograd.is_recording()


def test_each_call_of_a_function_keeps_what_it_saved():
    class Rounded(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x)
            return nd.round(x)

        def backward(self, dy):
            return dy * self.saved_tensors[0]

    x, rounded = variable([1.25]), Rounded()
    with autograd.record():
        y = rounded(x) + rounded(2 * x)
    y.backward()
    assert (listed(y), listed(x.grad)) == ([4], [1.25 + 2 * 2.5])


def test_a_parameters_array_stays_its_own_through_attach_grad():
    parameter = mx.gluon.Parameter("w", shape=(1,), init="ones", grad_req="null")
    parameter.initialize()
    data = parameter.data()
    with autograd.record():
        data += 1  # As a layer keeps a running statistic.
    data.attach_grad()
    with autograd.record():
        y = data * data
    y.backward()
    data -= data.grad
    assert listed(parameter.data()) == [-2]


@pytest.mark.parametrize("hybridized", [False, True])
def test_an_index_in_a_hybrid_block_picks_an_element(hybridized):
    class First(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, a):
            return a[0]

    block = First()
    block.hybridize(hybridized)
    assert listed(block(nd.ones((10,)))) == [1.0]
    assert listed(block(mx.np.ones((10,)))) == 1.0
