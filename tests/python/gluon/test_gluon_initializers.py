import logging

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import init
from glueball.mxnet.gluon import nn


def filled(initializer, shape, name="fc_weight", **attrs):
    array = mx.nd.full(shape, 7.0)
    initializer(init.InitDesc(name, attrs), array)
    return array.asnumpy()


# These weights have fans of 144 and 576. A uniform's variance is a third of its bound squared.
@pytest.mark.parametrize(
    ("initializer", "variance", "bounded"),
    [
        (init.Uniform(), 0.07**2 / 3, True),
        (init.Normal(), 0.01**2, False),
        (init.Xavier(), 1 / 360, True),
        (init.Xavier(factor_type="in", magnitude=6), 2 / 144, True),
        (init.Xavier("gaussian", "out", 2), 2 / 576, False),
        (init.MSRAPrelu("in", 0.5), 1.6 / 144, False),
    ],
)
def test_random_weights_have_mxnets_spread(initializer, variance, bounded):
    mx.random.seed(0)
    weight = filled(initializer, (64, 16, 3, 3))
    assert np.square(weight).mean() == pytest.approx(variance, rel=0.05)
    assert (np.abs(weight).max() <= 1.0001 * np.sqrt(3 * variance)) == bounded


def test_the_seed_decides_the_weights():
    def drawn(seed):
        mx.random.seed(seed)
        return filled(init.Xavier(), (3, 3)).tolist()

    assert drawn(1) == drawn(1) != drawn(2)


def test_orthogonal_rows_have_the_scale_as_their_length():
    rows = filled(init.Orthogonal(2), (3, 2, 4)).reshape(3, 8)
    np.testing.assert_allclose(rows @ rows.T, 4 * np.eye(3), atol=1e-5)


def test_bilinear_fills_every_filter():
    taps = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 16
    np.testing.assert_array_equal(
        filled(init.Bilinear(), (2, 3, 4, 4)), np.tile(taps, (2, 3, 1, 1))
    )


def test_an_own_initializer_outranks_the_name():
    bias = filled(init.One(), (8,), "i2h_bias", __init__=init.LSTMBias(2).dumps())
    assert bias.tolist() == [0, 0, 2, 2, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("a_weight", 5), ("a_bias", 0), ("a_gamma", 1), ("a_beta", 0), ("a_moving_var", 1)],
)
def test_the_end_of_a_name_chooses_the_value(name, value):
    assert filled(init.Constant(5), (1,), name) == value


def test_a_users_subclass_is_found_by_name_and_fills_a_deferred_layer():
    @init.register
    class Counting(init.Initializer):
        def _init_weight(self, name, arr):
            arr[:] = mx.nd.arange(arr.size).reshape(arr.shape)

    layer = nn.Dense(2, weight_initializer="counting")
    layer.initialize(init.Zero())
    assert layer(mx.nd.ones((1, 3))).asnumpy().tolist() == [[3, 12]]


def test_dumps_is_mxnets_json_and_creates_the_same_initializer():
    assert init.Normal(0.5).dumps() == '["normal", {"sigma": 0.5}]'
    assert init.create('{"initializer": "normal", "sigma": 0.5}') == init.Normal(0.5)
    for each in (init.MSRAPrelu("in"), init.Zero(), init.Constant(mx.nd.array([1, 2]))):
        assert init.create(each.dumps()) == each != init.One()
    assert filled(init.create('["constant", {"value": [1, 2]}]'), (2,)).tolist() == [1, 2]


def test_load_and_mixed_choose_by_name_in_a_block(tmp_path):
    path = str(tmp_path / "saved.params")
    mx.nd.save(path, {"arg:a_weight": mx.nd.array([[4]])})
    net = nn.Sequential()
    net.add(*(nn.Dense(1, in_units=1, prefix=prefix) for prefix in ("a_", "b_", "c_")))
    net.initialize(init.Load(path, init.Mixed(["b_", ".*"], [init.Constant(2), init.Constant(3)])))
    assert [layer.weight.data().asscalar() for layer in net] == [4, 2, 3]


def test_verbosity_logs_each_array(caplog):
    with caplog.at_level(logging.INFO):
        filled(init.Constant(-3).set_verbosity(True), (2, 2))
    assert caplog.messages == ["Initialized fc_weight: 3.0"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: init.create("glorot"), "no initialiser is named 'glorot'"),
        (lambda: init.Xavier("normal"), "rnd_type is 'normal'"),
        (lambda: filled(init.Xavier(), (3,)), r"fc_weight: Xavier needs two axes"),
        (lambda: filled(init.One(), (3,), "scale"), "scale: the name does not end in"),
        (lambda: filled(init.Mixed(["x"], [init.One()]), (3,)), "fc_weight: no pattern"),
        (lambda: filled(init.Load({}), (3,)), "fc_weight: no array has this name"),
        (lambda: filled(init.Load({"fc_weight": mx.nd.ones(1)}), (3,)), r"\(1,\), not \(3,\)"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
