import math

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.contrib import nn as contrib


def sample(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("float32")


def run(layer, x):
    layer.initialize(mx.init.Normal(1))
    return layer(mx.nd.array(x)).asnumpy()


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def windows(x):
    return x.reshape(2, 4, 2, 2, 3, 2)


def leaky(x, negative):
    return np.where(x > 0, x, negative)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: nn.Activation("softrelu"), lambda x: np.log1p(np.exp(x))),
        (lambda: nn.LeakyReLU(0.1), lambda x: leaky(x, 0.1 * x)),
        (nn.PReLU, lambda x: leaky(x, 0.25 * x)),
        (lambda: nn.ELU(0.5), lambda x: leaky(x, 0.5 * np.expm1(x))),
        (nn.SELU, lambda x: 1.05070098 * leaky(x, 1.67326324 * np.expm1(x))),
        (nn.GELU, lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2),
        (lambda: nn.Swish(2), lambda x: x / (1 + np.exp(-2 * x))),
        (nn.Flatten, lambda x: x.reshape(2, -1)),
        (lambda: nn.Dropout(0.5), lambda x: x),
        (lambda: nn.BatchNorm(epsilon=3), lambda x: x / 2),
        (lambda: nn.BatchNormReLU(epsilon=3), lambda x: leaky(x / 2, 0)),
        (lambda: contrib.SyncBatchNorm(4, 1, 0.9, 3), lambda x: x / 2),
        (nn.InstanceNorm, lambda x: standardized(x, (2, 3))),
        (lambda: nn.InstanceNorm(axis=-1), lambda x: standardized(x, (1, 2))),
        (nn.LayerNorm, lambda x: standardized(x, 3)),
        (lambda: nn.GroupNorm(2), lambda x: standardized(x.reshape(4, -1), 1).reshape(x.shape)),
        (nn.MaxPool2D, lambda x: windows(x).max((3, 5))),
        (nn.AvgPool2D, lambda x: windows(x).mean((3, 5))),
        (nn.GlobalAvgPool2D, lambda x: x.mean((2, 3), keepdims=True)),
        (lambda: nn.GlobalMaxPool2D("NHWC"), lambda x: x.max((1, 2), keepdims=True)),
        (lambda: nn.ReflectionPad2D(2), lambda x: np.pad(x, [[0], [0], [2], [2]], "reflect")),
    ],
)
def test_a_layer_computes_what_numpy_does_in_both_modes(make, expected):
    x, layer = sample(2, 4, 4, 6), make()
    y = run(layer, x)
    np.testing.assert_allclose(y, expected(x), atol=1e-5)
    layer.hybridize()
    np.testing.assert_array_equal(layer(mx.nd.array(x)).asnumpy(), y)


@pytest.mark.parametrize("flatten", [True, False])
def test_dense_reads_all_axes_but_the_first_or_only_the_last(flatten):
    x, layer = sample(2, 3, 4), nn.Dense(5, "tanh", flatten=flatten, bias_initializer="ones")
    y = run(layer, x)
    rows = x.reshape(2, 12) if flatten else x
    np.testing.assert_allclose(y, np.tanh(rows @ layer.weight.data().asnumpy().T + 1), atol=1e-5)


def test_a_convolution_and_its_transpose_slide_their_weight():
    x, forward, transposed = sample(1, 1, 6), nn.Conv1D(1, 3), nn.Conv1DTranspose(1, 3)
    for layer, slide, mode in [(forward, np.correlate, "valid"), (transposed, np.convolve, "full")]:
        y = run(layer, x).ravel()
        taps = layer.weight.data().asnumpy().ravel()
        np.testing.assert_allclose(y, slide(x.ravel(), taps, mode), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "weight", "output"),
    [
        (lambda: nn.Conv2D(6, (3, 1), 2, (1, 0), groups=2), (6, 2, 3, 1), (1, 6, 3, 4)),
        (lambda: nn.Conv2D(6, 2, dilation=2), (6, 4, 2, 2), (1, 6, 3, 6)),
        (lambda: nn.Conv2D(6, 3, layout="NHWC"), (6, 3, 3, 8), (1, 2, 3, 6)),
        (lambda: nn.Conv2DTranspose(6, 3, 2, 1, 1, 1, 2), (4, 3, 3, 3), (1, 6, 10, 16)),
    ],
)
def test_a_convolution_takes_its_weights_shape_from_the_first_input(make, weight, output):
    layer = make()
    assert run(layer, sample(1, 4, 5, 8)).shape == output
    assert layer.weight.shape == weight


def test_pooling_rounds_up_and_counts_padding_on_request():
    x = [[[1, 2, 3, 4, 5]]]
    assert run(nn.MaxPool1D(2, 2, 0, "NCW", True), x).tolist() == [[[2, 4, 5]]]
    assert run(nn.AvgPool1D(3, 2, 1), x).tolist() == [[[1, 3, 3]]]
    assert run(nn.AvgPool1D(3, 2, 1, count_include_pad=False), x).tolist() == [[[1.5, 3, 4.5]]]
    assert run(nn.AvgPool2D(2, 2, 0, True), sample(1, 1, 5, 5)).shape == (1, 1, 3, 3)


def test_dropout_shares_its_mask_along_axes():
    mx.random.seed(0)
    with mx.autograd.train_mode():
        y = run(nn.Dropout(0.5, axes=(1,)), np.ones((32, 3)))
    assert {tuple(row) for row in y} == {(0, 0, 0), (2, 2, 2)}


def test_an_embedding_that_was_cast_looks_up_rows_of_that_dtype():
    layer = nn.Embedding(4, 3)
    layer.cast("float64")
    y = run(layer, [3, 0])
    assert y.dtype == np.float64
    np.testing.assert_array_equal(y, layer.weight.data().asnumpy()[[3, 0]])


def test_batch_norm_keeps_running_statistics_and_learns_what_it_is_told_to():
    layer = nn.BatchNorm(momentum=0.75, center=False)
    with mx.autograd.record():
        np.testing.assert_allclose(run(layer, [[1], [7]]), [[-1], [1]], atol=1e-5)
    assert (layer.running_mean.data().asscalar(), layer.running_var.data().asscalar()) == (1, 3)
    assert [each.grad_req for each in layer.params.values()] == ["write", "null", "null", "null"]


@pytest.mark.parametrize(("dtype", "kept"), [("float16", np.float32), ("float64", np.float64)])
def test_batch_norm_is_never_cast_below_float32(dtype, kept):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(2, 1), nn.BatchNorm())
    net.initialize()
    net.cast(dtype)
    assert net(mx.nd.ones((1, 3, 2, 2), dtype=dtype)).dtype == np.dtype(dtype)
    assert {each.data().dtype for each in net[1].params.values()} == {kept}


@pytest.mark.parametrize("container", [contrib.Concurrent, contrib.HybridConcurrent])
def test_concurrent_branches_are_joined(container):
    net = container(axis=0)
    net.add(contrib.Identity(), nn.Activation("relu"))
    assert run(net, [[-1, 2]]).tolist() == [[-1, 2], [0, 2]]


@pytest.mark.parametrize("factors", [(3,), (2, 3), (2, 3, 4)])
def test_pixel_shuffle_moves_channels_into_space(factors):
    rank = len(factors)
    x = sample(1, 2 * math.prod(factors), *(3, 2, 2)[:rank])
    y = run(getattr(contrib, f"PixelShuffle{rank}D")(factors), x)
    for index, offsets in enumerate(np.ndindex(factors)):
        grid = [slice(offset, None, step) for offset, step in zip(offsets, factors, strict=True)]
        np.testing.assert_array_equal(y[(..., *grid)], x[:, index :: math.prod(factors)])


def test_names_and_reprs_are_mxnets():
    net = nn.HybridSequential(prefix="n_")
    with net.name_scope():
        net.add(nn.Conv2D(4, 3, padding=1, use_bias=False, activation="relu"), nn.BatchNorm())
        net.add(nn.MaxPool2D(), nn.Activation("tanh"), nn.Dense(2))
    assert net(mx.sym.var("data")).get_internals().list_outputs() == [
        *("data", "n_conv0_weight", "n_conv0_fwd_output", "n_conv0_relu_fwd_output"),
        *(f"n_batchnorm0_{name}" for name in ("gamma", "beta", "running_mean", "running_var")),
        *("n_batchnorm0_fwd_output", "n_pool0_fwd_output", "n_tanh0_fwd_output"),
        *("n_dense0_weight", "n_dense0_bias", "n_dense0_fwd_output"),
    ]
    assert [repr(layer) for layer in net] == [
        "Conv2D(None -> 4, kernel_size=(3, 3), stride=(1, 1), padding=(1, 1), bias=False, "
        "Activation(relu))",
        "BatchNorm(axis=1, eps=1e-05, momentum=0.9, fix_gamma=False, use_global_stats=False, "
        "in_channels=None)",
        "MaxPool2D(size=(2, 2), stride=(2, 2), padding=(0, 0), ceil_mode=False, "
        "global_pool=False, pool_type=max, layout=NCHW)",
        "Activation(tanh)",
        "Dense(None -> 2, linear)",
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Conv2D(4, (3, 3, 3)), r"Conv2D: kernel_size is \(3, 3, 3\)"),
        (lambda: nn.Conv2D(4, 3, padding=3 / 2), "padding is 1.5, but must be one integer"),
        (lambda: nn.Conv1D(4, 3, groups=3), "groups=3 must divide"),
        (lambda: nn.MaxPool2D(layout="NCW"), "not NCHW or NHWC"),
        (lambda: nn.LeakyReLU(-1), "must not be negative"),
        (lambda: nn.Embedding(4, 2, sparse_grad=True), "sparse_grad=True"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
