"""Gluon's `export`, and `SymbolBlock`."""

import copy
import pickle

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd, sym
from glueball.mxnet.gluon import nn


def values(array):
    return array.asnumpy().tolist()


def images(size=6, dtype="float32"):
    return nd.array(np.random.default_rng(0).normal(size=(2, 3, size, size)), dtype=dtype)


@pytest.fixture
def net():
    mx.random.seed(0)
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dense(3))
    net.initialize()
    net(images())
    return net


@pytest.fixture
def imported(net, tmp_path):
    graph, weights = net.export(tmp_path / "net")
    return gluon.SymbolBlock.imports(graph, "data", weights)


@pytest.mark.parametrize(("dtype", "statistics"), [("float64", "float64"), ("float16", "float32")])
def test_a_cast_resnet_loads_with_its_own_dtypes(tmp_path, dtype, statistics):
    mx.random.seed(0)
    resnet = gluon.model_zoo.vision.resnet18_v1(classes=10)
    resnet.initialize(mx.init.Xavier())
    resnet.cast(dtype)
    resnet.hybridize()
    expected = resnet(images(32, dtype))
    graph, weights = resnet.export(tmp_path / "resnet")

    block = gluon.SymbolBlock(sym.load(graph), sym.var("data", dtype=dtype))
    for name, parameter in block.collect_params().items():
        assert np.dtype(parameter.dtype) == (statistics if "batchnorm" in name else dtype), name
    block.collect_params().load(weights)
    output = block(images(32, dtype))
    assert output.dtype == np.dtype(dtype)
    assert 0 < np.abs(output.asnumpy()).max() < np.inf
    assert values(output) == values(expected)


def test_export_tags_the_weights_and_its_block_loads_them(net, tmp_path):
    _, weights = net.export(tmp_path / "net", epoch=7)
    assert weights.endswith("net-0007.params")
    assert {"arg:net_conv0_weight", "aux:net_batchnorm0_running_var"} <= set(nd.load(weights))
    expected = values(net(images()))
    net.initialize(force_reinit=True)
    net.load_parameters(weights)
    assert values(net(images())) == expected


@pytest.mark.parametrize("active", [False, True])
def test_an_imported_model_trains_as_its_source_does(net, imported, active):
    imported.hybridize(active)
    for model in (net, imported):
        model.collect_params().setattr("grad_req", "add")
        for _ in range(2):
            with autograd.record():
                output = model(images())
            output.backward()
    assert values(imported.params["net_conv0_weight"].grad()) == values(net[0].weight.grad())
    mean = imported.params["net_batchnorm0_running_mean"]
    assert mean.grad_req == "null"
    assert values(mean.data()) == values(net[1].running_mean.data()) != [0] * 4


def test_an_imported_model_casts_nests_and_exports_again(net, imported, tmp_path):
    outer = nn.HybridSequential()
    outer.add(imported, nn.HybridLambda("negative"))
    for model in (net, outer):
        model.cast("float16")
    x = images(dtype="float16")
    assert values(outer(x)) == values(-net(x))
    graph, weights = outer.export(tmp_path / "outer")
    assert values(gluon.SymbolBlock.imports(graph, "data", weights)(x)) == values(-net(x))


def test_an_imported_model_copies(net, imported):
    expected = values(imported(images()))
    for twin in (copy.deepcopy(imported), pickle.loads(pickle.dumps(imported))):
        assert values(twin(images())) == expected


def test_inner_values_share_the_weights(net):
    data = sym.var("data")
    inner = net(data).get_internals()
    outputs = [inner["net_conv0_fwd_output"], inner["net_relu0_fwd_output"]]
    block = gluon.SymbolBlock(outputs, data, params=net.collect_params())
    net[0].bias.data()[:] = 1
    assert list(map(values, block(images()))) == [values(net[:n](images())) for n in (1, 3)]


def test_undecided_dtypes_come_from_a_load_or_the_first_call():
    data = sym.var("data")
    graph = sym.FullyConnected(data, num_hidden=1, no_bias=True, name="fc")
    loaded, fresh = gluon.SymbolBlock(graph, data), gluon.SymbolBlock(graph, data)
    loaded.params.load_dict({"arg:fc_weight": nd.ones((1, 2), dtype="float64")})
    fresh.initialize(mx.init.One())
    for block in (loaded, fresh):
        assert values(block(nd.ones((1, 2), dtype="float64"))) == [[2]]
        assert block.params["fc_weight"].dtype == np.float64


def test_a_head_predicts_without_its_label():
    data = sym.var("data")
    block = gluon.SymbolBlock(sym.SoftmaxOutput(data, name="softmax"), data)
    assert values(block(nd.zeros((1, 2)))) == [[0.5, 0.5]]


def test_inputs_are_numbered_in_the_order_of_the_call(tmp_path):
    block = nn.HybridLambda(lambda F, a, rest, k: (rest[0] - a * k, [a]))
    block(nd.ones(1), [nd.ones(1)], 2)
    graph, weights = block.export(tmp_path / "net")
    again = gluon.SymbolBlock.imports(graph, ["data0", "data1"], weights)
    assert list(map(values, again(nd.array([2]), nd.array([7])))) == [[3], [2]]


class Affine(gluon.HybridBlock):
    def __init__(self, finish):
        super().__init__()
        self.dense = nn.Dense(2)
        self.gain = gluon.Parameter(shape=(1, 2), init=mx.init.Constant(3))
        self.finish = finish

    def forward(self, x):
        return self.finish(self.dense(x) * self.gain.data())


@pytest.mark.parametrize("total", [lambda x: x.sum(axis=1), lambda x: nd.sum(x, axis=1)])
def test_forward_exports_if_it_runs_on_symbols(tmp_path, total):
    block = Affine(total)
    block.initialize(mx.init.One())
    block(nd.ones((1, 4)))
    graph, weights = block.export(tmp_path / "net")
    assert values(gluon.SymbolBlock.imports(graph, "data", weights)(nd.ones((2, 4)))) == [24, 24]


@mx.use_np
def test_forward_with_np_and_npx_exports(tmp_path):
    class Net(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(2)
            self.weight = gluon.Parameter(shape=(1, -1), allow_deferred_init=True)

        def forward(self, x):
            y = mx.np.concatenate([self.dense(x)[:, :1], mx.np.negative(x)], axis=1)
            y, weight = mx.npx.relu(y), self.weight.data()
            return mx.npx.fully_connected(y, weight, num_hidden=1, no_bias=True)[0]

    block = Net()
    block.initialize(mx.init.One())
    x = mx.np.array([[5, -2]])
    assert values(block(x)) == [5]
    graph, weights = block.export(tmp_path / "net")
    output = gluon.SymbolBlock.imports(graph, "data", weights)(x)
    assert isinstance(output, mx.np.ndarray)
    assert values(output) == [5]


def test_an_export_that_cannot_be_made_says_why_and_writes_nothing(tmp_path):
    block = Affine(lambda x: x / x.shape[0])
    block.initialize()
    with pytest.raises(RuntimeError, match="call the block once"):
        block.export(tmp_path / "net")
    block(nd.ones((1, 4)))
    with pytest.raises(mx.MXNetError, match=r"export runs the block on symbols.*shape"):
        block.export(tmp_path / "net")
    assert not list(tmp_path.iterdir())


def test_an_index_that_means_another_thing_on_symbols_is_not_exported(tmp_path):
    block = nn.HybridLambda(lambda F, a: a[0])
    block(nd.ones((10,)))
    with pytest.raises(ValueError, match=r"had the shapes \[\(1,\)\], but on symbols"):
        block.export(tmp_path / "net")
