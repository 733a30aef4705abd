"""The public operators in ONNX Runtime, at the example's sizes and at others."""

import numpy as np
import pytest

import glueball as gb
from glueball import nn
from onnx_runtime import assert_agrees, export, floats, rng, run

UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh elu erf erfc exp expm1 floor gelu
gelu_tanh hard_sigmoid hard_swish isfinite isinf isnan log log10 log1p log2 log_sigmoid log_softmax
logical_not mish negative reciprocal relu round selu sigmoid sign signbit silu sin sinh softmax
softplus softsign sqrt square tan tanh trunc"""
BINARY = """add atan2 copysign divide equal floor_divide greater greater_equal hypot less less_equal
logaddexp logical_and logical_or logical_xor maximum minimum multiply not_equal pow remainder
subtract"""
ON_INTEGERS = """add bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
divide equal floor_divide less maximum minimum multiply remainder subtract"""
REDUCTIONS = "all any argmax argmin count_nonzero logsumexp max mean min prod std sum var"
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
KERNEL, PICKS, GAMMA = floats(4, 2, 3, 2), np.array([[2, -1], [0, 0]]), floats(4)


def assigned(x, index, values):
    x = x + 0
    x[index] = values
    return x


def boxes(x):
    corners = x.reshape(x.shape[0], -1, 2)[:, :12]
    return gb.concat([corners, corners + 1 + abs(corners)], axis=-1)


def regions(x):
    return boxes(x)[0, :3] * 2, gb.asarray([0, -1, 0])


def ids(x, count):
    return (abs(x) * 100).astype("int64") % count


def growing(state, item):
    return gb.concat([state, item[:1]]), item * state.shape[0]


# Each takes an array of (batch, 4, height, width), where all but the 4 are dynamic.
CASES = {
    "clip": lambda x: (gb.clip(x, -0.5, 0.5), gb.clip(x, x[:1] - 1, 0.3)),
    "promotion": lambda x: (x + ids(x, 5), ids(x, 5) * 0.5, ids(x, 9).astype("uint8") < 300),
    "bools": lambda x: ((x > 0) + (x < -1), (x > 0) * (x < 1), gb.where(x, x > 0, True), ~(x > 0)),
    "sizes": lambda x: (x / x.shape[0], gb.asarray((x.shape[2] - 9) // 2 + x.shape[3] % -4)),
    "creation": lambda x: (gb.zeros(x.shape), gb.full_like(x, 3), gb.eye(x.shape[2]), gb.ones(3)),
    "arange": lambda x: (gb.arange(x.shape[2]), gb.arange(x.shape[3], -1.5, -0.7)),
    "reshape": lambda x: (x.reshape(-1, 2), x.reshape(x.shape[2], -1), x[:0].reshape(2, 0)),
    "flatten": lambda x: [
        gb.flatten(x, *axes) for axes in [(0, 3), (1, 3), (1, 2), (2, 3), (0, 1)]
    ],
    "axes": lambda x: (gb.moveaxis(x, 1, -1), gb.squeeze(x[:, :1], 1), gb.expand_dims(x, -2)),
    "broadcast": lambda x: (gb.broadcast_arrays(x[:1], x[:, :1]), gb.tile(x, (2, 1))),
    "join": lambda x: (gb.concat([x, x > 0], axis=-1), gb.stack([x, -x], axis=2)),
    "split": lambda x: (gb.split(x, 2, 1), gb.split(x, [1, -1], 2), gb.unstack(x, axis=1)),
    "roll": lambda x: (gb.roll(x, (2, -9), axis=(2, 3)), gb.roll(x, x.shape[0]), gb.flip(x)),
    "repeat": lambda x: (gb.repeat(x, 2, axis=2), gb.repeat(x, ids(x[0, :, 0, 0], 3), axis=1)),
    "triangles": lambda x: (gb.tril(x), gb.triu(x, k=1), gb.diagonal(x), gb.diff(x)),
    "pad": lambda x: [gb.pad(x, [(0, 0), (0, 0), (1, 2), (3, 0)], m) for m in ["edge", "reflect"]],
    "wide_pad": lambda x: [
        gb.pad(x, [(0, 0), (9, 5), (1, 2), (0, 0)], m) for m in ["wrap", "reflect"]
    ],
    "constant_pad": lambda x: gb.pad(x, 1, constant_values=x.shape[0]),
    "slices": lambda x: (x[-1, 1:, None, ::2], x[..., ::-2], x[:, -9::-1], x[:, :, 3:-9:-1, 0]),
    "sized_slices": lambda x: (x[:, :, : x.shape[0]], x[..., x.shape[0] :: -x.shape[0]]),
    "index_tensors": lambda x: (x[:, PICKS], x[:, PICKS, :, PICKS[0]], x[:, None, PICKS, 1]),
    "masks": lambda x: (x[x > 0], x[:, x[0, :, 0, 0] > 0], x[True], gb.nonzero(x > 1)),
    "assign": lambda x: (assigned(x, np.s_[:, 1::2, 0], 7), assigned(x, x < 0, x.sum())),
    "assign_by_tensors": lambda x: assigned(x, np.s_[:, PICKS[0], ..., PICKS[0]], x[:, 0, :, 0]),
    "take": lambda x: (
        gb.take(x, PICKS, axis=2),
        gb.take_along_axis(x[:1], ids(x[:, :1], 3), axis=3),
    ),
    "scatter": lambda x: (gb.index_add(x, PICKS[1], 2.0, 1), gb.scatter_add(x, ids(x, 3), x, 2)),
    "labels": lambda x: (gb.one_hot(ids(x, 3), 3), gb.sequence_mask(ids(x, 3), x.shape[2])),
    "embedding": lambda x: gb.embedding(ids(x, 4), KERNEL.reshape(4, -1), padding_index=1),
    "running": lambda x: (gb.cumulative_sum(x > 0, axis=2), gb.cumulative_prod(x, axis=-1)),
    "sort": lambda x: (gb.sort(x), gb.argsort(ids(x, 3), descending=True), *gb.topk(x, 2, 2)),
    "search": lambda x: [
        gb.searchsorted(gb.arange(3), ids(x, 5), side=s) for s in ["left", "right"]
    ],
    "unique": lambda x: tuple(gb.unique_all(ids(x, 7))),
    "unbiased": lambda x: gb.var(x, axis=(0, 2), correction=1),
    "matmul": lambda x: (x @ x.mT, x[0, 0, 0] @ x[0, 0].T, x @ x[0, 0].T, x @ x[0, 0, 0]),
    "integer_matmul": lambda x: ids(x, 5) @ ids(x, 3).mT,
    "einsum": lambda x: (gb.einsum("nchw,ndhw->cd", x, x), gb.tensordot(x, x, axes=4)),
    "convolution": lambda x: gb.convolution(
        x, KERNEL, stride=(2, 1), padding=(1, 0, 2, 1), dilation=(1, 2), groups=2
    ),
    "convolution_transpose": lambda x: gb.convolution_transpose(
        x, KERNEL, stride=(2, 3), padding=(1, 0), output_padding=(1, 2), groups=2
    ),
    "adaptive": lambda x: (gb.adaptive_max_pool(x, (4, 9)), gb.adaptive_average_pool(x, (1, 4))),
    "norms": lambda x: (gb.layer_norm(x), gb.layer_norm(x, GAMMA, axis=1), gb.rms_norm(x)),
    "statistics": lambda x: gb.batch_norm(x, *gb.channel_moments(x)),
    "nearest": lambda x: [gb.interpolate(x, scale_factor=f) for f in [2, (3, 1), 1.7]],
    "resize": lambda x: [gb.interpolate(x, size=(4, 11), mode=m) for m in ["nearest", "linear"]],
    "linear": lambda x: [
        gb.interpolate(y, scale_factor=2, mode="linear", align_corners=corners)
        for corners in [False, True]
        for y in [x, x[:, :, 0], x[:, :, None]]
    ],
    "to_one_pixel": lambda x: gb.interpolate(x, size=1, mode="linear", align_corners=True),
    "grid_sample": lambda x: gb.grid_sample(x, gb.moveaxis(x[:, :2], 1, -1)),
    "attention": lambda x: gb.scaled_dot_product_attention(x, x, x, causal=True),
    "suppression": lambda x: gb.non_max_suppression(
        boxes(x),
        x[:, :, :3, 0].reshape(-1, 12),
        iou_threshold=0.1,
        score_threshold=-1,
        classes=gb.arange(12) % 2,
        candidates=9,
    ),
    "matching": lambda x: (*gb.greedy_match(x, threshold=0.5), *gb.greedy_match(x, limit=2)),
    "roi_align": lambda x: [gb.roi_align(x, *regions(x), (2, 3), aligned=a) for a in [True, False]],
    "roi_max_pool": lambda x: gb.roi_max_pool(x, *regions(x), 2, spatial_scale=1.5),
    "ctc": lambda x: gb.ctc_loss(x[:, 0], ids(x[:, 1, 0, :2], 3)),
    "cond": lambda x: [gb.cond(s * x.sum() > 0, lambda: x, lambda: -x[:, :2]) for s in [1, -1]],
    "while_loop": lambda x: gb.while_loop(
        lambda s: abs(s[1]).sum() > 1, lambda s: (s[0] + 1, gb.concat([s[1], s[1]]) / 9), (0, x)
    ),
    "limited_loop": lambda x: gb.while_loop(
        lambda s: s.sum() < 1e9, lambda s: s + x, x, max_iterations=x.shape[2]
    ),
    "scan": lambda x: gb.scan(lambda s, i: (s / 2 + i, s * i), x[..., 0], x, axis=-1, reverse=True),
    "growing_scan": lambda x: gb.scan(growing, x[:, :, 0], x, axis=2, reverse=True),
    "nested_flow": lambda x: gb.scan(
        lambda s, i: (gb.cond(i.sum() > 0, lambda: s + i, lambda: s), s), x[0], x
    ),
}


def agrees_at_any_size(function, folder):
    dynamic = {"x": {0: "batch", 2: "height", 3: "width"}}
    calls = [floats(1, 4, 5, 6)], [floats(3, 4, 8, 7)]
    assert_agrees(nn.Lambda(lambda x: function(x)), folder / "m.onnx", *calls, dynamic=dynamic)


@pytest.mark.parametrize("name", CASES)
def test_operators(name, tmp_path):
    agrees_at_any_size(CASES[name], tmp_path)


@pytest.mark.parametrize("name", UNARY.split())
def test_functions_of_one_float(name, tmp_path):
    function, special = getattr(gb, name), np.array([[0, 1, -1, 0.5, -2.5]], "float32")
    calls = [floats(1, 5)], [floats(3, 5)], [special]
    assert_agrees(function, tmp_path / "m.onnx", *calls)


@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_tiny_arguments_keep_their_precision(name, tmp_path):
    assert_agrees(getattr(gb, name), tmp_path / "m.onnx", [floats(9) * 1e-9], [floats(9) * 1e-6])


@pytest.mark.parametrize("name", BINARY.split())
def test_functions_of_two_floats(name, tmp_path):
    special = np.array([0, 1, -1, 2.5, -3, np.inf, -np.inf, np.nan], "float32")
    calls = [floats(1, 8), floats(1, 1)], [np.tile(special, (8, 1)), special[:, None]]
    assert_agrees(getattr(gb, name), tmp_path / "m.onnx", *calls)


def test_host_numbers_meet_float16_as_they_do_here(tmp_path):
    def each(x):
        return x == 0.1, x < 0.1, x * 1e-7, x / 1e5, gb.clip(x, 0.1, 1e6), gb.where(x > 1, 0.1, x)

    x = np.array([0.1, 0.2, 1000, 6e4], "float16")
    assert_agrees(each, tmp_path / "m.onnx", [x], tolerance=1e-3)


def test_a_scan_over_no_steps_does_not_crash_the_runtime(tmp_path):
    def running(x):
        return gb.cumulative_prod(x, axis=1)

    path = export(running, tmp_path / "m.onnx", floats(2, 3), dynamic={"x": {1: "steps"}})
    with pytest.raises(Exception, match="Scan"):
        run(path, floats(2, 0))


def test_suppression_takes_no_boxes(tmp_path):
    def best(x):
        return gb.non_max_suppression(x, x[:, 0], count=2)

    assert_agrees(best, tmp_path / "m.onnx", [floats(3, 4)], [floats(0, 4)])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_functions_of_integers(dtype, tmp_path):
    def each(a, b):
        results = [getattr(gb, name)(a, b) for name in ON_INTEGERS.split()]
        return results, -a, abs(a), ~a, gb.sign(a), gb.relu(a), a**2, a.sum(), a.max(), a.argmin()

    calls = [[rng.integers(-m, m, (n, 9)).astype(dtype) for m in (120, 5)] for n in (1, 9)]
    assert_agrees(each, tmp_path / "m.onnx", *calls)


@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_reductions(name, tmp_path):
    def each(x):
        forms = [(None, False), (-1, True), (1, False), ((3, 0), True), ((1, 2), False)]
        return [getattr(gb, name)(gb.relu(x + 1), axis=a, keepdims=keep) for a, keep in forms]

    agrees_at_any_size(each, tmp_path)


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize(
    ("size", "stride", "padding", "dilation"),
    [(2, 2, 0, 1), (3, 2, 1, 1), (2, 3, 1, 1), (3, 3, (0, 1, 2, 0), 1), (2, 2, 2, 2), (2, 1, 1, 3)],
)
def test_pooling(size, stride, padding, dilation, ceil_mode, tmp_path):
    options = {"stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": ceil_mode}

    def each(x):
        means = [gb.average_pool(x, size, **options, count_include_pad=c) for c in [True, False]]
        return means, gb.max_pool(x, size, **options)

    agrees_at_any_size(each, tmp_path)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_every_float_dtype_gives_a_valid_file(dtype, tmp_path):
    def each(x):
        functions = [getattr(gb, name) for name in UNARY.split()] + list(CASES.values())
        return [function(x.astype(dtype)) for function in functions]

    export(each, tmp_path / "m.onnx", floats(1, 4, 5, 6))


def test_draws_have_their_distributions(tmp_path):
    def draws(x):
        integers = gb.random.integers(x.shape, -2, 3)
        return gb.random.normal(x.shape), gb.random.uniform(x.shape), integers, gb.dropout(x, 0.25)

    path = export(draws, tmp_path / "m.onnx", floats(1))
    normal, uniform, integers, dropped = run(path, np.ones(100_000, "float32"))
    found = [normal.mean(), normal.std(), uniform.mean(), integers.mean(), (dropped == 0).mean()]
    np.testing.assert_allclose(found, [0, 1, 0.5, 0, 0.25], atol=0.04)
    assert set(integers) == {-2, -1, 0, 1, 2}
