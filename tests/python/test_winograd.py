"""What docs/numerics.md says of the convolutions that use Winograd's algorithm."""

import numpy as np
import pytest

import glueball as gb
from glueball import autograd


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def derivatives(x, weight, dtype):
    """The output, both gradients of a loss, and both gradients of those gradients' squares."""
    x, weight = gb.asarray(x.astype(dtype)), gb.asarray(weight.astype(dtype))
    x.attach_grad()
    weight.attach_grad()
    with autograd.record():
        y = gb.convolution(x, weight, padding=1)
        first = autograd.grad((y * y).mean(), [x, weight], create_graph=True)
        penalty = sum((gradient * gradient).sum() for gradient in first)
    return [each.numpy() for each in (y, *first, *autograd.grad(penalty, [x, weight]))]


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(("batch", "channels", "side"), [(1, 128, 28), (1, 200, 7), (9, 37, 11)])
def test_two_orders_of_gradient_stay_close_to_float64(batch, channels, side, hybridized):
    x, weight = normal(batch, channels, side, side), normal(40, channels, 3, 3)
    with gb.hybrid.region() if hybridized else gb.force_eager():
        results = derivatives(x, weight, "float32")
    for actual, exact in zip(results, derivatives(x, weight, "float64"), strict=True):
        assert np.abs(actual - exact).max() < 5e-6 * np.abs(exact).max()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_stays_in_the_tiles_that_read_it(value):
    x, weight = normal(2, 32, 12, 12), gb.asarray(normal(32, 32, 3, 3))
    expected = gb.convolution(gb.asarray(x), weight, padding=1).numpy()
    x[0, 3, 5, 7] = value
    actual = gb.convolution(gb.asarray(x), weight, padding=1).numpy()
    assert not np.isfinite(actual[0, :, 4:7, 6:9]).any()
    elsewhere = np.ones(actual.shape, bool)
    elsewhere[0, :, 4:8, 4:12] = False
    np.testing.assert_array_equal(actual[elsewhere], expected[elsewhere])
