"""Faults that MXNet's users reported, as they would meet them, against arithmetic by hand."""

import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd
from glueball.mxnet.gluon import nn

both_modes = pytest.mark.parametrize("active", [False, True])


def values(array):
    return array.asnumpy().tolist()


def chain(*blocks, init=None):
    net = nn.HybridSequential()
    net.add(*blocks)
    net.initialize(init)
    return net


def reimported(net, folder, names="data"):
    graph, weights = net.export(folder / "net")
    return gluon.SymbolBlock.imports(graph, names, weights)


def dtypes(net):
    return [np.dtype(each.dtype).name for each in net.collect_params().values()]


@both_modes
@pytest.mark.parametrize("sign", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_signs_broadcast(active, sign, tmp_path):
    block = nn.HybridLambda(lambda F, a, b: sign(a, b))
    block.hybridize(active)
    a, b = nd.array([1, 2, 3]), nd.array([8])
    wanted = sign(np.array([1, 2, 3]), 8).tolist()
    assert values(block(a, b)) == wanted
    assert values(reimported(block, tmp_path, ["data0", "data1"])(a, b)) == wanted


def square_a_view(F, x):
    y = x.reshape(-1)
    y *= y
    return x + y


def square_an_alias(F, x):
    y = x
    y *= y
    return x + y


def square_and_return_the_root(F, x):
    y = x.reshape(-1)
    y *= y
    return 2 * x


@both_modes
@pytest.mark.parametrize("array", [nd.array, mx.np.array])
@pytest.mark.parametrize("function", [square_a_view, square_an_alias, square_and_return_the_root])
def test_a_write_that_others_see_is_not_exported(active, array, function, tmp_path):
    block = nn.HybridLambda(function)
    block.hybridize(active)
    assert values(block(array([2, 3]))) == [8, 18]
    with pytest.raises(ValueError, match=r"reads data after changing it.*in place"):
        block.export(tmp_path / "net")
    assert not list(tmp_path.iterdir())


def test_a_write_that_nothing_else_sees_is_exported(tmp_path):
    def residual(F, x):
        y = (x * x).reshape(-1)
        y += x
        y /= 2
        return y

    block = nn.HybridLambda(residual)
    assert values(block(nd.array([2, 3]))) == [3, 6]
    assert values(reimported(block, tmp_path)(nd.array([2, 3]))) == [3, 6]


@both_modes
def test_a_block_returns_its_weight_its_input_and_one_value_twice(active):
    class Through(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.w = self.params.get("w", shape=(1,), init=mx.init.Constant(2))

        def hybrid_forward(self, F, x, w):
            y = x * w
            return w, x, y, y

    block, x = Through(), nd.array([5])
    block.initialize()
    block.hybridize(active)
    x.attach_grad()
    with autograd.record():
        w, same, y, again = block(x)
        loss = 3 * w + 7 * same + y + again
    loss.backward()
    assert (values(block.w.grad()), values(x.grad)) == ([3 + 2 * 5], [7 + 2 * 2])


@pytest.mark.parametrize(
    "flags", [{"active": False}, {}, {"static_alloc": True, "static_shape": True}]
)
def test_gradients_in_predict_mode_use_the_running_statistics(flags):
    net = chain(nn.Conv2D(1, 1), nn.BatchNorm(epsilon=3), init=mx.init.One())
    net.hybridize(**flags)
    x = nd.arange(96).reshape(2, 3, 4, 4)
    with autograd.record(train_mode=False):
        y = net(x)
    y.backward(train_mode=False)
    assert_allclose(net[0].weight.grad().asnumpy().ravel(), x.asnumpy().sum((0, 2, 3)) / 2)


def test_a_float16_weight_behind_a_cast_keeps_its_dtype(tmp_path):
    cast = nn.HybridLambda(lambda F, x: F.cast(x, "float16"))
    net = chain(cast, nn.Dense(1, dtype="float16"), init=mx.init.One())
    net(nd.array([[1, 2]]))
    loaded = reimported(net, tmp_path)
    y = loaded(nd.array([[1, 2]]))
    assert (dtypes(loaded), y.dtype, values(y)) == (["float16"] * 2, np.float16, [[3]])


@pytest.mark.parametrize(("dtype", "statistics"), [("float16", "float32"), ("float64", "float64")])
def test_an_export_after_a_cast_imports_with_each_dtype(tmp_path, dtype, statistics):
    net = chain(nn.Conv1D(1, 1, use_bias=False), nn.BatchNorm(epsilon=3), init=mx.init.One())
    net(nd.ones((1, 2, 1)))
    net.cast(dtype)
    net.hybridize()
    x = nd.array([[[1], [2]]], dtype=dtype)
    net(x)
    loaded = reimported(net, tmp_path)
    assert dtypes(loaded) == [dtype] + [statistics] * 4
    assert (np.dtype(loaded(x).dtype).name, values(loaded(x))) == (dtype, [[[1.5]]])


def test_indices_do_not_decide_the_dtype_of_an_embedding():
    ids, features = mx.sym.var("ids", dtype="int32"), mx.sym.var("features", dtype="float16")
    rows = mx.sym.Embedding(ids, input_dim=3, output_dim=2, name="table")
    block = gluon.SymbolBlock(rows + features.astype("float32"), [ids, features])
    block.initialize(mx.init.Constant(0.5))
    y = block(nd.array([0, 2], dtype="int32"), nd.ones((2, 2), dtype="float16"))
    assert (dtypes(block), values(y)) == (["float32"], [[1.5, 1.5]] * 2)


def test_an_import_takes_nested_arguments_in_the_order_of_the_call(tmp_path):
    block = nn.HybridLambda(lambda F, a, rest: F.broadcast_sub(rest[0], a))
    a, b = nd.array([2]), nd.array([3, 4, 5])
    block(a, [b])
    assert values(reimported(block, tmp_path, ["data0", "data1"])(a, [b])) == [1, 2, 3]


def test_an_import_accumulates_gradients_but_not_for_its_statistics(tmp_path):
    net = chain(nn.BatchNorm())
    x = nd.array([[1], [3]])
    net(x)
    loaded = reimported(net, tmp_path)
    loaded.collect_params().setattr("grad_req", "add")
    for _ in range(2):
        with autograd.record():
            y = loaded(x)
        y.backward()
    parameters = loaded.collect_params()
    assert values(parameters[net[0].beta.name].grad()) == [4]
    assert [each.grad_req for each in parameters.values()] == ["add", "add", "null", "null"]


def test_a_fixed_gamma_is_ignored_after_each_export(tmp_path):
    net = chain(nn.BatchNorm(scale=False, gamma_initializer=mx.init.Constant(0.2)))
    for _ in range(3):
        assert_allclose(values(net(nd.array([[5]]))), [[5]], rtol=1e-5)
        net = reimported(net, tmp_path)


def test_an_import_rounds_its_pooling_up_for_any_batch(tmp_path):
    net = chain(nn.MaxPool1D(2, ceil_mode=True), nn.Flatten())
    net(nd.ones((1, 1, 5)))
    x = nd.arange(1, 6).tile((3, 1, 1))
    assert values(reimported(net, tmp_path)(x)) == [[2, 4, 5]] * 3


def test_a_second_instance_loads_recurrent_layers(tmp_path):
    first, second = (chain(gluon.rnn.LSTM(2), gluon.rnn.LSTM(2)) for _ in range(2))
    wanted = values(first(nd.ones((3, 1, 2))))
    first.save_parameters(tmp_path / "net.params")
    second.load_parameters(tmp_path / "net.params")
    assert values(second(nd.ones((3, 1, 2)))) == wanted


class Tied(gluon.HybridBlock):
    def __init__(self, head=True, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.embed = nn.Embedding(3, 2)
            if head:
                self.head = nn.Dense(3, use_bias=False, in_units=2, params=self.embed.params)

    def hybrid_forward(self, F, x):
        return self.head(self.embed(x))


def test_a_model_without_its_tied_head_loads_the_weight(tmp_path):
    net, headless = Tied(), Tied(head=False)
    net.initialize(mx.init.Constant(2))
    # As in MXNet, this file has the weight only under its last path.
    net.save_parameters(tmp_path / "net.params", deduplicate=True)
    with pytest.raises(ValueError, match=r"head\.weight.*embed\.weight.*nothing was loaded"):
        headless.load_parameters(tmp_path / "net.params", ignore_extra=True)
    net.save_parameters(tmp_path / "net.params")
    headless.load_parameters(tmp_path / "net.params", ignore_extra=True)
    assert values(headless.embed.weight.data()) == [[2, 2]] * 3


@pytest.mark.parametrize(
    "share",
    [
        lambda net: Tied(params=net.collect_params()),
        lambda net: Tied().share_parameters(net.collect_params()),
    ],
)
def test_ties_hold_in_a_model_that_shares_them(share):
    first = Tied()
    second = share(first)
    first.initialize(mx.init.Constant(2))
    assert values(second(nd.array([0]))) == [[8, 8, 8]]
    assert list(second.collect_params().values()) == [first.embed.weight]


@both_modes
def test_statistics_freeze_apart_from_weights(active):
    net = chain(nn.BatchNorm(use_global_stats=True), nn.BatchNorm())
    net[1].collect_params().setattr("grad_req", "null")
    net.hybridize(active)
    with autograd.record():
        net(nd.array([[1], [3]]))
    assert values(net[0].running_mean.data()) == [0]
    assert_allclose(values(net[1].running_mean.data()), [0.2], rtol=1e-5)


@both_modes
def test_threads_serve_one_import(active, tmp_path):
    net = chain(nn.Dense(2), init=mx.init.One())
    net(nd.ones((1, 3)))
    loaded = reimported(net, tmp_path)
    loaded.hybridize(active)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: values(loaded(nd.full((1, 3), i))), range(800)))
    assert_array_equal(results, np.arange(800).repeat(2).reshape(800, 1, 2) * 3)
