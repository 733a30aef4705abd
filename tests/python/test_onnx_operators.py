"""What ONNX's own cases leave out: older opsets, options together, gradients and dynamic axes."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import glueball as gb
from glueball import autograd, nn

onnxruntime.set_default_logger_severity(4)
RNG = np.random.default_rng(0)


def real(*shape):
    return RNG.standard_normal(shape).astype("float32")


def ints(*values):
    return np.array(values, "int64")


def floats(*values):
    return np.array(values, "float32")


@dataclass
class Node:
    """One operator. Its first operand is the model's input, and the others are initialisers."""

    name: str
    opset: int
    operands: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1

    def __str__(self):
        return "-".join([self.name, str(self.opset), *map(str, self.attributes.values())])

    def save(self, folder, dtype=None):
        def typed(array):
            return array.astype(dtype) if dtype and array.dtype == "float32" else array

        names = ["" if value is None else f"x{i}" for i, value in enumerate(self.operands)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        data = typed(self.operands[0])
        sizes = [f"n{axis}" for axis in range(data.ndim)]
        graph = helper.make_graph(
            [helper.make_node(self.name, names, outputs, **self.attributes)],
            "graph",
            [
                helper.make_tensor_value_info(
                    "x0", helper.np_dtype_to_tensor_dtype(data.dtype), sizes
                )
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [
                numpy_helper.from_array(typed(value), name)
                for name, value in zip(names[1:], self.operands[1:], strict=True)
                if name
            ],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "m.onnx")
        return folder / "m.onnx"


def node(name, opset, *operands, outputs=1, **attributes):
    return Node(
        name, opset, [None if x is None else np.asarray(x) for x in operands], attributes, outputs
    )


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


CUBE = real(2, 3, 4)
IMAGE = real(2, 4, 7, 6)
FILTERS = real(4, 2, 3, 2)
WHOLE = ints(-7, -6, -1, 0, 5, 7)
NOTHING = floats()
LAST = 2**63 - 1
REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]

OLDER = [
    *(
        node(name, 11, CUBE, axis=axis)
        for name in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in (0, 1, -1)
    ),
    node("Softmax", 9, CUBE),
    *(node(f"Reduce{name}", 11, CUBE, axes=[0, -1], keepdims=0) for name in REDUCTIONS),
    node("ReduceMean", 13, CUBE, axes=[1]),
    node("ReduceSum", 9, CUBE),
    node("ArgMax", 9, CUBE, axis=1),
    node("Slice", 9, CUBE, starts=[1, -3], ends=[LAST, -1], axes=[1, 2]),
    node("Slice", 9, CUBE, starts=[1], ends=[2]),
    node("Squeeze", 11, real(1, 3, 1), axes=[-1]),
    node("Squeeze", 9, real(1, 3, 1)),
    node("Unsqueeze", 11, CUBE, axes=[-1, 0]),
    node("Split", 11, CUBE, axis=-1, split=[1, 3], outputs=2),
    node("Split", 9, CUBE, axis=2, outputs=2),
    node("Clip", 9, CUBE, min=-0.5, max=0.25),
    node("Clip", 9, CUBE, min=0.0),
    node("Pad", 9, CUBE, pads=[0, 1, 2, 0, 0, 1], value=1.5),
    node("Pad", 9, CUBE, pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    node("TopK", 9, CUBE, k=2, axis=1, outputs=2),
    node("TopK", 10, CUBE, ints(3), outputs=2),
    node("Dropout", 9, CUBE, ratio=0.3),
    node("Gemm", 9, real(3, 2), real(4, 3), real(4), transA=1, transB=1, alpha=0.5, beta=2.0),
    node("BatchNormalization", 9, IMAGE, real(4), real(4), real(4), abs(real(4))),
    node("GroupNormalization", 21, IMAGE, real(4), real(4), num_groups=2),
    node("Scatter", 9, real(3, 3), ints([1, 0], [2, 2]), real(2, 2)),
    node("OneHot", 11, WHOLE, ints(6), floats(-1, 2), axis=0),
    node(
        "RoiAlign", 10, IMAGE, floats([0, 1, 5, 4.5], [2, 2, 2.5, 2.5]), ints(1, 0), output_height=2
    ),
    node("GridSample", 16, IMAGE, real(2, 3, 3, 2), mode="bilinear"),
    node("DFT", 17, real(2, 6, 3, 1), np.int64(8), onesided=1),
    node("HammingWindow", 17, np.int64(9)),
    node("QuantizeLinear", 10, CUBE, np.float32(0.01), np.int8(3)),
    *(
        node(name, opset, IMAGE, floats(1, 1, *scales), mode=mode)
        for mode in ("nearest", "linear")
        for name, opset, scales in [
            ("Upsample", 9, (2, 3)),
            ("Upsample", 9, (1.5, 2.3)),
            ("Resize", 10, (1.7, 2)),
            ("Resize", 10, (0.6, 0.7)),
        ]
    ),
    node("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 2.0]),
    node(
        "Resize",
        11,
        IMAGE,
        NOTHING,
        NOTHING,
        ints(2, 4, 5, 9),
        coordinate_transformation_mode="tf_half_pixel_for_nn",
    ),
]


def recurrent(name, gates, states, **attributes):
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = [real(ways, gates * 2, 4), real(ways, gates * 2, 2), real(ways, gates * 4)]
    rest = [real(ways, 3, 2) for _ in range(states)] + [real(ways, 6)] * (states - 1)
    lengths = np.array([5, 2, 3], "int32")
    return node(
        name,
        14,
        real(5, 3, 4),
        *weights,
        lengths,
        *rest,
        outputs=1 + states,
        hidden_size=2,
        **attributes,
    )


TRANSFORMATIONS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]

COMBINED = [
    node("Div", 14, WHOLE, ints([2], [-3])),
    *(node("Mod", 13, WHOLE, ints([2], [-3]), fmod=fmod) for fmod in (0, 1)),
    node("Pow", 15, CUBE, np.float32(2)),
    node("Pow", 15, CUBE, np.int64(3)),
    node("ReduceMean", 18, WHOLE.reshape(2, 3), ints(1)),
    node("Slice", 13, CUBE, ints(-9, LAST), ints(-LAST, -LAST), ints(1, 2), ints(-1, -2)),
    node("Pad", 13, CUBE, ints(0, -1, 2, 0, 1, -1), np.float32(3)),
    node("Pad", 13, CUBE, ints(0, 0, -1, 0, 1, 2), mode="edge"),
    node("Expand", 13, real(3, 1), ints(2, 1, 4)),
    node("GatherElements", 13, CUBE, ints([[3, -1], [0, 0]]), axis=2),
    *(
        node(
            "ScatterElements",
            18,
            real(2, 3),
            ints([0, 2, 0, 0, -1, 0]),
            real(1, 6),
            axis=1,
            reduction=how,
        )
        for how in ("add", "mul", "max", "min")
    ),
    node("LRN", 13, IMAGE, size=3, alpha=0.5),
    node("LayerNormalization", 17, CUBE, real(4), real(3, 1), axis=1),
    node("Det", 11, real(3, 4, 4)),
    node("Unique", 11, ints([1, 0], [0, 2], [1, 0], [0, 1]), axis=0, sorted=0, outputs=4),
    node("MaxRoiPool", 9, IMAGE, floats([1, 0, 1, 4, 5]), pooled_shape=[2, 2]),
    node("Conv", 11, IMAGE, FILTERS, real(4), group=2, pads=[0, 2, 1, 0], dilations=[2, 1]),
    node(
        "ConvTranspose",
        11,
        IMAGE,
        FILTERS,
        real(4),
        group=2,
        strides=[2, 3],
        pads=[1, 0, 0, 1],
        output_padding=[1, 2],
    ),
    node("ConvTranspose", 11, IMAGE, FILTERS, strides=[2, 2], output_shape=[12, 11]),
    *(
        case
        for how in ("SAME_UPPER", "SAME_LOWER", "VALID")
        for case in [
            node("Conv", 11, IMAGE, FILTERS, group=2, auto_pad=how, strides=[2, 1]),
            node("ConvTranspose", 11, IMAGE, FILTERS, auto_pad=how, strides=[2, 1]),
            node("AveragePool", 11, IMAGE, kernel_shape=[2, 3], auto_pad=how, strides=[2, 2]),
        ]
    ),
    *(
        node(
            name,
            19,
            IMAGE,
            kernel_shape=[3, 2],
            strides=[2, 3],
            pads=[1, 1, 0, 1],
            ceil_mode=up,
            **more,
        )
        for up in (0, 1)
        for name, more in [
            ("AveragePool", {"count_include_pad": 1}),
            ("LpPool", {"p": 3}),
            ("MaxPool", {"dilations": [2, 1], "outputs": 2}),
            ("MaxPool", {"storage_order": 1, "outputs": 2}),
        ]
    ),
    *(
        node("Resize", 19, IMAGE, None, *target, mode=mode, coordinate_transformation_mode=how)
        for mode, how in product(("nearest", "linear", "cubic"), TRANSFORMATIONS)
        for target in ([floats(1, 1, 1.6, 0.6)], [None, ints(2, 4, 3, 11)])
    ),
    *(
        node(
            "GridSample",
            20,
            IMAGE,
            real(2, 5, 5, 2),
            mode="cubic",
            padding_mode=how,
            align_corners=aligned,
        )
        for how, aligned in product(("zeros", "border", "reflection"), (0, 1))
    ),
    recurrent("LSTM", 4, 2, direction="bidirectional"),
    recurrent("LSTM", 4, 2, clip=0.7, input_forget=1),
    recurrent(
        "LSTM",
        4,
        2,
        activations=["HardSigmoid", "LeakyRelu", "Softsign"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
    recurrent("GRU", 3, 1, direction="bidirectional", linear_before_reset=1),
    recurrent("GRU", 3, 1, direction="reverse", clip=0.7),
    recurrent("RNN", 1, 1, direction="bidirectional", activations=["Relu", "Tanh"]),
]


@pytest.mark.parametrize("case", OLDER + COMBINED, ids=str)
def test_an_operator_agrees_with_onnx_runtime(case, tmp_path):
    path = case.save(tmp_path)
    expected = onnxruntime.InferenceSession(path).run(None, {"x0": case.operands[0]})
    outputs = as_tuple(nn.SymbolBlock.imports(path)(case.operands[0]))
    for got, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(got.numpy(), wanted, rtol=1e-4, atol=1e-5, strict=True)


# Each of these is differentiable, and takes its input at other sizes on the axes that it lists.
FLEXIBLE = [
    (node("Conv", 11, IMAGE, FILTERS, real(4), group=2, auto_pad="SAME_UPPER"), [0, 2, 3]),
    (node("ConvTranspose", 11, IMAGE, FILTERS, strides=[2, 2], auto_pad="SAME_LOWER"), [0, 2, 3]),
    (node("MaxPool", 12, IMAGE, kernel_shape=[2, 2], pads=[1, 1, 1, 1], outputs=2), [0, 2, 3]),
    (
        node(
            "LpPool", 18, IMAGE, kernel_shape=[2, 2], pads=[1, 1, 0, 0], strides=[2, 2], ceil_mode=1
        ),
        [0, 2, 3],
    ),
    (node("GlobalAveragePool", 9, IMAGE), [0, 2, 3]),
    (node("BatchNormalization", 15, IMAGE, real(4), real(4), real(4), abs(real(4))), [0, 2, 3]),
    (node("InstanceNormalization", 9, IMAGE, real(4), real(4)), [0, 2]),
    (node("LayerNormalization", 17, CUBE, real(4), real(4)), [0, 1]),
    (node("LRN", 13, IMAGE, size=3), [0, 2, 3]),
    (node("Resize", 13, IMAGE, None, floats(1, 1, 2, 1.5), mode="cubic"), [0, 2, 3]),
    (node("Resize", 18, IMAGE, None, None, ints(5, 6), axes=[2, 3], mode="linear"), [0, 2, 3]),
    (node("Resize", 10, IMAGE, floats(1, 1, 2, 2)), [0, 2, 3]),
    (node("DepthToSpace", 13, IMAGE, blocksize=2), [0, 2, 3]),
    (node("Gemm", 13, real(3, 4), real(5, 4), real(5), transB=1), [0]),
    (node("Softmax", 11, CUBE), [0, 1, 2]),
    (node("Flatten", 13, CUBE, axis=2), [0, 1, 2]),
    (node("Reshape", 14, CUBE, ints(0, -1, 2)), [0, 1]),
    (node("Expand", 13, CUBE, ints(2, 1, 1, 1)), [0, 1, 2]),
    (node("Slice", 13, CUBE, ints(-1), ints(-LAST), ints(1), ints(-2)), [0, 1]),
    (node("Split", 18, CUBE, axis=1, num_outputs=2, outputs=2), [0, 1]),
    (node("CenterCropPad", 18, CUBE, ints(2), axes=[1]), [0, 1]),
    (node("ReduceL2", 18, CUBE, ints(1)), [0, 1]),
    (node("ReduceMax", 18, CUBE, ints(1)), [0, 1]),
    (node("CumSum", 14, CUBE, np.int64(1), exclusive=1, reverse=1), [0, 1]),
    (node("Trilu", 14, CUBE), [0, 1, 2]),
    (node("Det", 11, real(2, 3, 3)), [0]),
    (node("DFT", 20, real(2, 5, 2)), [0, 1]),
    (node("Attention", 23, real(2, 4, 3, 2), real(2, 2, 5, 2), real(2, 2, 5, 3), is_causal=1), [2]),
    (node("LSTM", 14, real(5, 3, 4), real(1, 8, 4), real(1, 8, 2), real(1, 16), outputs=3), [0, 1]),
    (
        node("GRU", 14, real(5, 3, 4), real(2, 6, 4), real(2, 6, 2), direction="bidirectional"),
        [0, 1],
    ),
]


def resized(case, axes, size):
    return real(*(size if axis in axes else n for axis, n in enumerate(case.operands[0].shape)))


@pytest.mark.parametrize(("case", "axes"), FLEXIBLE, ids=str)
def test_an_operator_exports_again_with_dynamic_axes(case, axes, tmp_path):
    model = nn.SymbolBlock.imports(case.save(tmp_path))
    dynamic = {"x0": {axis: f"size{axis}" for axis in axes}}
    model.export(tmp_path / "m.glueball", gb.asarray(resized(case, axes, 1)), dynamic=dynamic)
    again = nn.SymbolBlock.imports(tmp_path / "m.glueball")
    for size in (2, 5):
        x = resized(case, axes, size)
        for got, wanted in zip(as_tuple(again(x)), as_tuple(model(x)), strict=True):
            np.testing.assert_array_equal(got.numpy(), wanted.numpy(), strict=True)


@pytest.mark.parametrize("case", [case for case, _ in FLEXIBLE], ids=str)
def test_a_gradient_agrees_with_finite_differences(case, tmp_path):
    model = nn.SymbolBlock.imports(case.save(tmp_path, "float64"))
    start = case.operands[0].astype("float64")
    direction = np.random.default_rng(1).standard_normal(start.shape)

    def loss(x):
        return gb.sum(gb.sin(as_tuple(model(x))[0]))

    x = gb.asarray(start)
    x.attach_grad()
    with autograd.record():
        value = loss(x)
    value.backward()
    step = 1e-6
    slope = (loss(start + step * direction) - loss(start - step * direction)).item() / (2 * step)
    assert np.vdot(x.grad.numpy(), direction) == pytest.approx(slope, rel=1e-5, abs=1e-7)


def test_batch_normalization_in_training_mode_updates_its_state_only_in_training(tmp_path):
    ones, zeros = np.ones(4, "float32"), np.zeros(4, "float32")
    case = node(
        "BatchNormalization", 15, IMAGE, ones, zeros, zeros, ones, training_mode=1, outputs=3
    )
    model = nn.SymbolBlock.imports(case.save(tmp_path))
    model(IMAGE)
    np.testing.assert_array_equal(model.collect_params()["x3"].data.numpy(), zeros)
    with autograd.record():
        model(IMAGE)
    mean = model.collect_params()["x3"].data.numpy()
    np.testing.assert_allclose(mean, 0.1 * IMAGE.mean((0, 2, 3)), atol=1e-7)


MANY = np.full((100, 200), 0.25, "float32")


@pytest.mark.parametrize(
    ("case", "mean", "deviation"),
    [
        (node("RandomNormalLike", 9, MANY, mean=2.0, scale=3.0), 2, 3),
        (node("RandomUniformLike", 9, MANY, low=1.0, high=4.0), 2.5, 0.75**0.5),
        (node("Bernoulli", 15, MANY), 0.25, 3**0.5 / 4),
        (node("Multinomial", 9, np.log(floats([3, 1])), sample_size=20000), 0.25, 3**0.5 / 4),
        (node("Dropout", 13, MANY, np.float32(0.2), np.True_), 0.25, 0.125),
    ],
    ids=str,
)
def test_a_random_operator_draws_afresh_from_its_distribution(case, mean, deviation, tmp_path):
    gb.random.seed(0)
    model = nn.SymbolBlock.imports(case.save(tmp_path))
    first, second = (model(case.operands[0]).numpy() for _ in range(2))
    assert first.mean() == pytest.approx(mean, abs=0.03 * deviation)
    assert first.std() == pytest.approx(deviation, rel=0.03)
    assert (first != second).any()


def test_a_seed_decides_the_draws_of_its_node(tmp_path):
    def draw(seed):
        path = node("RandomNormalLike", 9, CUBE, seed=seed).save(tmp_path)
        return nn.SymbolBlock.imports(path)(CUBE).numpy().tobytes()

    assert draw(1.0) == draw(1.0) != draw(2.0)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (node("Conv", 11, IMAGE, FILTERS, group=2, strides=[1]), "'strides' must have 2 elements"),
        (node("Conv", 11, IMAGE, FILTERS, group=2, strides=[0, 1]), "'strides'"),
        (node("Conv", 11, IMAGE, FILTERS, real(1), group=2), "4 channels"),
        (node("Conv", 11, IMAGE, FILTERS, group=2, kernel_shape=[3, 3]), "kernel_shape"),
        (node("MaxPool", 12, CUBE, kernel_shape=[2, 2]), "must have 4 axes"),
        (node("Split", 13, CUBE, ints(1, 2), axis=2, outputs=2), "do not make up an axis of 4"),
        (node("Slice", 13, CUBE, ints(0, 0), ints(1)), "'ends' must have 2 elements"),
        (node("Pad", 13, CUBE, ints(1, 1)), "'pads' must have 6 elements"),
        (node("Pad", 13, CUBE, ints(-2, 0, 0, -1, 0, 0)), "remove more than axis 0"),
        (node("Expand", 13, CUBE, ints(5)), "broadcast"),
        (node("Resize", 13, IMAGE), "exactly one of"),
        (node("Resize", 13, IMAGE, None, floats(1, 1, -1, 1)), "a scale must be above 0"),
        (node("Resize", 13, IMAGE, None, floats(1, 1, 2, 2), mode="area"), "mode"),
        (node("LSTM", 14, CUBE, real(1, 8, 5), real(1, 8, 2)), "its input 'W' has the shape"),
        (node("RNN", 14, CUBE, real(1, 2, 4), real(1, 2, 2), activations=["Sine"]), "activations"),
        (node("SoftmaxCrossEntropyLoss", 13, real(2, 3), ints(0, -1)), "-1"),
        (node("Relu", 14, CUBE, slope=0.5), "slope"),
    ],
    ids=str,
)
def test_a_node_that_makes_no_sense_is_an_error_that_names_it(case, message, tmp_path):
    with pytest.raises(gb.Error, match=message) as raised:
        nn.SymbolBlock.imports(case.save(tmp_path))(case.operands[0])
    assert case.name in str(raised.value)
