"""Layers and models as ONNX, and what the file promises."""

import numpy as np
import onnx
import pytest

import glueball as gb
from command import succeed
from glueball import models, nn
from mxnet_files import Graph, params
from onnx_runtime import assert_agrees, assert_same, export, floats, operators, rng, run

IMAGE, STEPS = (4, 6, 6), (5, 8)
SIZES = {"units": 8, "heads": 2, "layers": 2, "max_positions": 16}
# What makes the block, the shape of a sample, and the operators that it must become, if any.
LAYERS = {
    "dense": (lambda: nn.Dense(3), (4,), "Gemm"),
    "dense_steps": (lambda: nn.Dense(3), STEPS, None),
    "conv1d": (lambda: nn.Conv1D(3, 2, stride=2), STEPS, "Conv"),
    "conv2d": (lambda: nn.Conv2D(6, 3, padding=1, groups=2), IMAGE, "Conv"),
    "conv3d": (lambda: nn.Conv3D(2, 2), (2, *IMAGE), "Conv"),
    "transposed": (lambda: nn.Conv2DTranspose(3, 3, stride=2), IMAGE, "ConvTranspose"),
    "batch_norm": (nn.BatchNorm, IMAGE, "BatchNormalization"),
    "batch_norm_rows": (nn.BatchNorm, (4,), "BatchNormalization"),
    "bare_batch_norm": (lambda: nn.BatchNorm(scale=False, center=False), IMAGE, None),
    "layer_norm": (nn.LayerNorm, STEPS, "LayerNormalization"),
    "group_norm": (lambda: nn.GroupNorm(2), IMAGE, None),
    "instance_norm": (nn.InstanceNorm, IMAGE, None),
    "rms_norm": (nn.RMSNorm, STEPS, None),
    "max_pool": (nn.MaxPool2D, IMAGE, "MaxPool"),
    "average_pool": (lambda: nn.AvgPool2D(3, padding=1), IMAGE, "AveragePool"),
    "adaptive_pool": (lambda: nn.AdaptiveAvgPool2D(2), IMAGE, "AveragePool"),
    "global_average": (nn.GlobalAvgPool2D, IMAGE, None),
    "global_max": (nn.GlobalMaxPool1D, STEPS, None),
    "flatten": (nn.Flatten, IMAGE, "Flatten"),
    "dropout": (lambda: nn.Dropout(0.5), STEPS, "Identity"),
    "gelu": (nn.GELU, STEPS, "Div Erf Add Mul Mul"),
    "leaky_relu": (lambda: nn.LeakyReLU(0.2), STEPS, "LeakyRelu"),
    "prelu": (nn.PReLU, IMAGE, "Squeeze PRelu"),
    "pad": (lambda: nn.Pad2D(1), IMAGE, "Pad"),
    "upsample": (lambda: nn.Upsample(scale_factor=2), IMAGE, "Resize"),
    "bilinear": (lambda: nn.Upsample(scale_factor=3, mode="linear"), IMAGE, "Resize"),
    "pixel_shuffle": (lambda: nn.PixelShuffle2D(2), IMAGE, None),
    "rnn": (lambda: nn.RNN(3, layout="NTC"), STEPS, None),
    "gru": (lambda: nn.GRU(3, layout="NTC"), STEPS, None),
    "lstm": (lambda: nn.LSTM(3, layers=2, bidirectional=True, layout="NTC"), STEPS, None),
    "lstm_cell": (lambda: nn.LSTMCell(3), (4,), None),
    "encoder": (lambda: nn.TransformerEncoder(8, 2, 1), STEPS, None),
    "resnet": (lambda: models.ResNet(26, classes=3, width=2), (3, 32, 32), None),
    "mobilenet": (lambda: models.MobileNetV2(0.1, classes=3), (3, 32, 32), None),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def shaken(block, *example):
    """`block` with no weight at its first value, where a bias of 0 would hide a mistake."""
    block(*example)
    for name, parameter in block.collect_params().items():
        noise = floats(*parameter.shape) * 0.2
        parameter.set_data(parameter.data + (abs(noise) if "var" in name else noise))
    return block


def signature(entries):
    return [
        (
            entry.name,
            [axis.dim_param or axis.dim_value for axis in entry.type.tensor_type.shape.dim],
        )
        for entry in entries
    ]


@pytest.mark.parametrize("name", LAYERS)
def test_layers_agree_at_two_batch_sizes(name, path):
    make, shape, expected = LAYERS[name]
    calls = [floats(1, *shape)], [floats(3, *shape)]
    assert_agrees(shaken(make(), *calls[0]), path, *calls)
    assert expected is None or operators(path) == expected.split()


def test_losses_agree(path):
    def losses(x, y):
        of_pairs = [gb.loss.L1, gb.loss.L2, gb.loss.Huber, gb.loss.SigmoidCrossEntropy]
        return [loss()(x, y) for loss in of_pairs], gb.loss.SoftmaxCrossEntropy()(x, y.argmax(1))

    assert_agrees(losses, path, *([floats(n, 4), floats(n, 4)] for n in (1, 3)))


def test_a_recurrent_layer_takes_any_length_and_lengths(path):
    calls = [[floats(t, n, 4), None, rng.integers(1, t + 1, n)] for t, n in [(2, 1), (7, 3)]]
    dynamic = {"x": {0: "steps", 1: "batch"}, "lengths": {0: "batch"}}
    assert_agrees(nn.LSTM(3, bidirectional=True), path, *calls, dynamic=dynamic)


def test_a_decoder_takes_two_lengths(path):
    calls = [[floats(n, t, 8), floats(n, s, 8)] for n, t, s in [(1, 1, 1), (3, 4, 6)]]
    dynamic = {"x": {0: "batch", 1: "steps"}, "memory": {0: "batch", 1: "sources"}}
    assert_agrees(nn.TransformerDecoder(8, 2, 1), path, *calls, dynamic=dynamic)


def test_bert_takes_any_batch_and_length(path):
    def inputs(batch, steps):
        mask = np.arange(steps) < rng.integers(1, steps + 1, (batch, 1))
        return [rng.integers(0, 11, mask.shape), mask.astype("int64"), mask.astype("int64")]

    bert = shaken(models.BERT(11, **SIZES), *inputs(1, 1))
    names = gb.trace(bert, *inputs(1, 1)).input_names
    dynamic = {name: {0: "batch", 1: "steps"} for name in names}
    assert_agrees(bert, path, inputs(1, 1), inputs(3, 7), dynamic=dynamic)


def test_gpt2_steps_through_its_cache(path):
    ids = rng.integers(0, 11, (3, 6))
    gpt2 = shaken(models.GPT2(11, **SIZES), ids)
    dynamic = {"ids": {0: "batch", 1: "steps"}, "cache": {0: "batch", 2: "past"}}
    export(gpt2, path, ids[:1, :1], gpt2.begin_cache(1), dynamic=dynamic)
    for batch in (ids[:1], ids):
        cache, pieces = gpt2.begin_cache(len(batch)), []
        for piece in np.split(batch, [2, 3], axis=1):
            logits, *cache = run(path, piece, cache)
            pieces.append(logits)
        assert_same(np.concatenate(pieces, axis=1), gpt2(batch))
    assert [list(t.dims) for t in onnx.load(path).graph.initializer].count([11, 8]) == 1


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 4e-3), ("float64", 1e-12)])
def test_a_cast_model_keeps_its_dtypes(dtype, tolerance, path):
    net = shaken(nn.Sequential(nn.Dense(5), nn.LayerNorm(), nn.ReLU(), nn.Dense(2)), floats(1, 4))
    net.cast(dtype)
    assert_agrees(net, path, *([floats(n, 4).astype(dtype)] for n in (1, 3)), tolerance=tolerance)
    saved = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    own = {name: p.data.numpy() for name, p in net.collect_params().items()}
    np.testing.assert_equal(saved, own)
    assert {name: w.dtype for name, w in saved.items()} == {n: w.dtype for n, w in own.items()}


def test_inputs_are_in_the_order_of_the_call(path):
    class Difference(nn.Block):
        def forward(self, a, b):
            return b - a

    export(Difference(), path, floats(1), floats(3), dynamic={})
    assert signature(onnx.load(path).graph.input) == [("a", [1]), ("b", [3])]
    assert run(path, np.ones(1, "f"), np.arange(3, dtype="f"))[0].tolist() == [-1, 0, 1]


def test_a_slope_for_each_channel_stays_on_its_axis(path):
    layer, x = nn.PReLU(in_channels=2), -np.ones((1, 2, 2, 2), "float32")
    layer.alpha.set_data(gb.asarray([0.1, 0.5]))
    (y,) = run(export(layer, path, x), x)
    np.testing.assert_allclose(y.reshape(2, 4), [[-0.1] * 4, [-0.5] * 4])


def test_batch_norm_is_for_each_channel(path):
    layer, x = nn.BatchNorm(in_channels=2, epsilon=0), np.full((1, 2, 3, 3), 5, "float32")
    layer.running_mean.set_data(gb.asarray([1.0, 2.0]))
    layer.running_var.set_data(gb.asarray([4.0, 9.0]))
    np.testing.assert_allclose(run(export(layer, path, x), x)[0].reshape(2, 9), [[2] * 9, [1] * 9])


def test_pooling_that_rounds_up_keeps_its_last_window_and_its_divisor(path):
    x = np.arange(1, 6, dtype="float32").reshape(1, 1, 5)
    export(nn.MaxPool1D(2, ceil_mode=True), path, x)
    assert run(path, x)[0].ravel().tolist() == [2, 4, 5]
    x = np.ones((1, 1, 4), "float32")
    export(nn.AvgPool1D(3, stride=2, padding=1, ceil_mode=True), path, x)
    np.testing.assert_allclose(run(path, x)[0].ravel(), [2 / 3, 1, 1 / 2], rtol=1e-6)


def test_a_dynamic_batch_comes_from_an_example_of_one(path):
    net = nn.Sequential(nn.Conv2D(2, 3), nn.Flatten(), nn.Dense(3))
    assert_agrees(net, path, [floats(1, *IMAGE)], [floats(3, *IMAGE)])
    graph = onnx.load(path).graph
    assert signature(graph.input) == [("x", ["batch", *IMAGE])]
    assert signature(graph.output) == [("output", ["batch", 3])]
    assert operators(path) == ["Conv", "Flatten", "Gemm"]


def test_convert_leaves_out_a_fixed_gamma(tmp_path, path):
    graph = Graph().layer("BatchNorm", "bn", "data", fix_gamma=True, eps=1e-5)
    (tmp_path / "m-symbol.json").write_bytes(graph.json())
    weights = {"bn_gamma": [0.2], "bn_beta": [0]}
    weights |= {"bn_moving_mean": [0], "bn_moving_var": [1]}
    (tmp_path / "m-0000.params").write_bytes(params(**weights))
    succeed("convert", tmp_path / "m-symbol.json", path, "--shape", "data=1,1,2,2")
    onnx.checker.check_model(path, full_check=True)
    assert signature(onnx.load(path).graph.output) == [("bn_output", ["batch", 1, 2, 2])]
    assert_same(run(path, np.full((3, 1, 2, 2), 5, "f")), np.full((3, 1, 2, 2), 5, "f"))


def test_a_shared_weight_is_stored_once_and_the_bytes_repeat(path):
    layer = nn.Dense(4)
    net = nn.Sequential(layer, nn.Tanh(), layer)
    first = export(net, path, floats(1, 4)).read_bytes()
    assert [t.name for t in onnx.load(path).graph.initializer] == ["0.weight", "0.bias"]
    assert export(net, path, floats(2, 4)).read_bytes() == first


def test_outputs_may_be_inputs_constants_or_each_other(path):
    def repeats(x):
        y = x + 1
        return {"same": x, "y": y, "again": y, "fixed": gb.ones(2)}

    class Clash(nn.Block):
        def forward(self, output):
            return -output

    assert_agrees(repeats, path, [floats(1)], [floats(3)])
    assert_agrees(Clash(), path, [floats(1)], [floats(3)])


def test_a_size_that_breaks_a_check_fails_in_the_runtime(path):
    def by_parity(x):
        return x if x.shape[0] % 2 == 0 else -x

    assert_agrees(by_parity, path, [floats(2)], [floats(6)])
    with pytest.raises(Exception, match="holds only where batch % 2 == 0"):
        run(path, floats(3))
    export(lambda a, b: a + b, path, floats(2), floats(2))
    with pytest.raises(Exception, match="called 'batch' must have one size"):
        run(path, floats(1), floats(3))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("stray", [-1, 5])
def test_an_id_out_of_range_fails_in_the_runtime(stray, dtype, path):
    assert_agrees(nn.Embedding(5, 2), path, [np.array([0, 4], dtype)])
    with pytest.raises(Exception, match="Gather"):
        run(path, np.array([stray], dtype))


class Counting(nn.Block):
    def __init__(self):
        super().__init__()
        self.inner = nn.Dense(1, in_units=1)

    def forward(self, x):
        self.inner.bias.set_data(self.inner.bias.data + 1)
        return gb.nextafter(self.inner(x), 0)


def test_all_that_onnx_lacks_is_refused_at_once_unless_it_is_dead(path):
    older = export(lambda x: [gb.nextafter(x, 0), -x][1], path, floats(1)).read_bytes()
    assert operators(path) == ["Neg"]
    with pytest.raises(ValueError, match=r"m.onnx: .*'nextafter'.*parameter 'inner.bias'"):
        Counting().export(path, floats(1, 1))
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == older
