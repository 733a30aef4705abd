import gc
import threading
import weakref

import numpy as np
import pytest

import glueball as gb
from glueball import autograd


def variable(values, grad_req="write"):
    x = gb.asarray(values, "float64")
    x.attach_grad(grad_req)
    return x


def modes():
    return autograd.is_recording(), autograd.is_training()


def test_modes_nest_and_survive_an_exception():
    seen = []
    with pytest.raises(KeyError), autograd.record():  # noqa: PT012
        for context in (
            autograd.pause(),
            autograd.pause(train_mode=True),
            autograd.predict_mode(),
            autograd.record(train_mode=False),
        ):
            with context, context:
                seen.append(modes())
        seen.append(modes())
        raise KeyError
    assert seen == [(False, False), (False, True), (True, False), (True, False), (True, True)]
    with autograd.train_mode():
        assert modes() == (False, True)
    assert modes() == (False, False)


def test_another_thread_does_not_record():
    seen = []
    with autograd.record():
        thread = threading.Thread(target=lambda: seen.append(modes()))
        thread.start()
        thread.join()
    assert seen == [(False, False)]


@pytest.mark.parametrize(("grad_req", "expected"), [("write", [2, 40]), ("add", [4, 80])])
def test_backward_overwrites_or_accumulates(grad_req, expected):
    x = variable([1, 2], grad_req)
    assert x.grad is None
    with autograd.record():
        y = x * x
    y.backward([1.0, 10.0], retain_graph=True)
    autograd.backward([y], [np.array([1.0, 10.0])])
    assert x.grad.tolist() == expected
    with pytest.raises(gb.Error, match="retain_graph"):
        y.backward()


def test_backward_without_a_tape_says_how_to_get_one():
    with pytest.raises(RuntimeError, match="record"):
        (variable(1) * 2).backward()


def test_grad_takes_several_heads_and_leaves_no_trace():
    x = variable(3)
    with autograd.record():
        square = x * x
        heads = [square * x.detach(), gb.asarray([x, 5 * x])]
    gradients = autograd.grad(heads, [x, square], [10.0, None])
    assert [gradient.item() for gradient in gradients] == [10 * 18 + 6, 30]
    assert x.grad is None


def test_gradients_go_to_any_order():
    x = variable(2)
    with autograd.record():
        y = x**4
    derivatives = []
    for _ in range(5):
        (y,) = autograd.grad(y, x, create_graph=True)
        derivatives.append(y.item())
    assert derivatives == [32, 48, 48, 24, 0]


def test_a_variable_stays_one_through_updates_outside_record():
    x = variable([8, 4])
    for _ in range(2):
        with autograd.record():
            loss = (x * x).sum()
        loss.backward()
        x -= 0.25 * x.grad
        x[1] = 1
    assert (x.tolist(), x.grad.tolist()) == ([2, 1], [8, 2])


class Exponential(autograd.Function):
    def forward(self, x):
        y = gb.exp(x)
        self.save_for_backward(y)
        return y

    def backward(self, dy):
        (y,) = self.saved_tensors
        return dy * y


class ScaleAndRound(autograd.Function):
    def forward(self, x, scale):
        self.save_for_backward(scale)
        return x * scale, gb.round(x)

    def backward(self, d_scaled, d_rounded):
        (scale,) = self.saved_tensors
        return d_scaled * scale + d_rounded, None


@pytest.mark.parametrize("wrap", [lambda function: function, gb.hybridize])
def test_a_custom_function_uses_its_own_gradient(wrap):
    x, scale = variable([1.25]), variable([3])
    with autograd.record():
        scaled, rounded = wrap(ScaleAndRound())(x, scale)
        y = scaled + 10 * rounded
    assert [g.item() for g in autograd.grad(y, [x, scale])] == [13, 0]


def test_a_custom_function_can_be_reused_and_differentiated_twice():
    x, exponential = variable(0), Exponential()
    with autograd.record():
        y = exponential(exponential(x))
    (first,) = autograd.grad(y, x, create_graph=True)
    (second,) = autograd.grad(first, x)
    assert (first.item(), second.item()) == pytest.approx((np.e, 2 * np.e), rel=1e-15)


def test_an_error_in_a_custom_gradient_reaches_the_caller():
    class Forward(autograd.Function):
        def forward(self, x):
            return x

    class Failing(Forward):
        def backward(self, dy):
            raise ZeroDivisionError("mine")

    for function, error, message in (
        (Forward(), gb.Error, "Forward: this function has no gradient"),
        (Failing(), ZeroDivisionError, "mine"),
    ):
        with autograd.record():
            y = function(variable(1))
        with pytest.raises(error, match=message):
            y.backward()


def test_a_custom_function_is_freed_with_its_tape():
    function = Exponential()
    function.payload = np.zeros(1)
    payload = weakref.ref(function.payload)
    x = variable(1)
    with autograd.record():
        y = function(x)
    autograd.grad(y, x, create_graph=True)
    del function, y
    gc.collect()
    assert payload() is None
