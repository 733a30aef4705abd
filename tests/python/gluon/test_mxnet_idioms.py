"""What old programs do beyond the layers and the arrays."""

import gzip
import struct

import numpy as np
import pytest

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd


class Scale(mx.operator.CustomOp):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0].asnumpy() * self.factor + is_train)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * out_data[0])


@mx.operator.register("scale")
class ScaleProp(mx.operator.CustomOpProp):
    def __init__(self, factor):
        super().__init__()
        assert factor == "3"
        self.factor = float(factor)

    def create_operator(self, ctx, shapes, dtypes):
        return Scale(self.factor)


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_custom_operator_has_its_own_gradient(hybridized):
    block = gluon.nn.HybridLambda(lambda F, x: 2 * F.Custom(data=x, factor=3, op_type="scale"))
    block.hybridize(hybridized)
    x = nd.array([1, 2])
    x.attach_grad()
    assert block(x).asnumpy().tolist() == [6, 12]
    with autograd.record():
        y = block(x)
    y.backward()
    assert y.asnumpy().tolist() == x.grad.asnumpy().tolist() == [8, 14]


def test_a_custom_operator_names_what_is_wrong():
    with pytest.raises(gb.Error, match="registered as 'shift'"):
        nd.Custom(nd.ones(1), op_type="shift")
    with pytest.raises(gb.Error, match="inputs of 'scale' are data"):
        nd.Custom(label=nd.ones(1), factor=3, op_type="scale")


class SaysSym(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = gluon.nn.Dense(1, weight_initializer="ones")

    def hybrid_forward(self, F, x):
        return self.dense(mx.sym.concat(mx.sym.relu(data=x), mx.sym.ones((1, 1)), dim=1))


def test_a_hybridized_block_may_say_sym_for_f(tmp_path):
    block, x = SaysSym(), nd.array([[-1, 2]])
    block.initialize()
    block.hybridize()
    assert block(x).asnumpy().tolist() == [[3]]
    graph, weights = block.export(tmp_path / "a")
    assert gluon.SymbolBlock.imports(graph, "data", weights)(x).asnumpy().tolist() == [[3]]
    assert isinstance(mx.sym.ones(1), mx.sym.Symbol)


def test_the_interval_sampler_rolls_over():
    assert list(gluon.contrib.data.IntervalSampler(5, 2)) == [0, 2, 4, 1, 3]
    assert len(gluon.contrib.data.IntervalSampler(5, 2, rollover=False)) == 3


def test_get_mnist_reads_the_files_that_are_there(tmp_path):
    for part, level in (("train", 255), ("t10k", 51)):
        images = struct.pack(">4I", 2051, 1, 28, 28) + bytes([level] * 784)
        labels = struct.pack(">2IB", 2049, 1, level % 10)
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    mnist = mx.test_utils.get_mnist(tmp_path)
    assert np.array_equal(mnist["test_data"], np.full((1, 1, 28, 28), 0.2, np.float32))
    assert (mnist["train_label"].tolist(), mnist["test_label"].tolist()) == ([5], [1])


def test_download_names_the_file_after_its_source(tmp_path):
    (tmp_path / "a.txt").write_text("words")
    mx.test_utils.download((tmp_path / "a.txt").as_uri(), dirname=tmp_path / "new")
    assert (tmp_path / "new/a.txt").read_text() == "words"


def test_an_array_keeps_its_value_when_its_parameter_is_made_anew():
    parameter = gluon.Parameter("weight", shape=1)
    parameter.initialize(mx.init.One())
    first = parameter.data()
    parameter.initialize(mx.init.Constant(0.1), force_reinit=True)
    second = parameter.data()
    parameter.cast("float16")
    assert (first.asscalar(), second.asscalar()) == (1, np.float32(0.1))
    assert parameter.data().asscalar() == np.float16(0.1)


def test_a_gradient_penalty_through_tanh_is_the_second_derivative():
    weight, x = nd.array([0.5]), nd.array([2])
    weight.attach_grad()
    x.attach_grad()
    with autograd.record():
        slope = autograd.grad((weight * x).tanh(), [x], create_graph=True)[0]
    slope.backward()
    expected = (1 - np.tanh(1) ** 2) * (1 - 2 * np.tanh(1))
    assert weight.grad.asscalar() == pytest.approx(expected, rel=1e-5)
