import copy
import pickle

import numpy as np
import pytest

import glueball as gb
from glueball import autograd, nn


def counting(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def test_pixel_shuffle_interleaves_channels_along_one_and_three_axes():
    assert nn.PixelShuffle1D(2)(counting(1, 2, 3)).tolist() == [[[0, 3, 1, 4, 2, 5]]]
    x = counting(2, 12, 2, 3, 2)
    y = nn.PixelShuffle3D((2, 1, 3))(x).numpy()
    assert y.shape == (2, 2, 4, 3, 6)
    for n, c, d, h, w in np.ndindex(y.shape):
        assert y[n, c, d, h, w] == x[n, 6 * c + 3 * (d % 2) + w % 3, d // 2, h, w // 3]


def test_adaptive_windows_are_right_for_every_pair_of_sizes():
    for length in range(1, 13):
        x = np.random.default_rng(length).normal(size=(1, 1, length))
        for size in range(1, 13):
            bounds = [(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
            windows = [x[0, 0, start:stop] for start, stop in bounds]
            assert gb.adaptive_max_pool(x, size).tolist() == [[[w.max() for w in windows]]]
            means = gb.adaptive_average_pool(x, size).numpy()[0, 0]
            np.testing.assert_allclose(means, [w.mean() for w in windows], atol=1e-15)


def test_a_nan_spoils_only_the_adaptive_windows_that_hold_it():
    x = np.array([[[1, np.nan, 2, 4, np.inf, 3]]], "float32")
    np.testing.assert_array_equal(gb.adaptive_max_pool(x, 4), [[[np.nan, np.nan, np.inf, np.inf]]])
    np.testing.assert_array_equal(gb.adaptive_average_pool(x, 3), [[[np.nan, 3, np.inf]]])


def test_nearest_upsampling_keeps_the_integers_of_a_mask():
    mask = np.array([[[7, 2**40 + 1]]])
    assert nn.Upsample(size=3)(mask).tolist() == [[[7, 7, 2**40 + 1]]]


def test_one_width_pads_both_ends_of_every_spatial_axis():
    x = counting(1, 2, 3, 4)
    for widths, pairs in [(2, [(2, 2), (2, 2)]), ((1, 0), [(1, 1), (0, 0)])]:
        expected = np.pad(x, [(0, 0), (0, 0), *pairs], mode="reflect")
        np.testing.assert_array_equal(nn.Pad2D(widths, mode="reflect")(x), expected)


def test_prelu_takes_its_channels_from_the_first_input():
    layer = nn.PReLU(in_channels=None)
    assert layer(-np.ones((1, 3, 2), "float32")).tolist() == [[[-0.25] * 2] * 3]
    assert layer.alpha.shape == (3,)


def test_a_slice_of_a_concatenate_still_concatenates():
    both = nn.Concatenate(nn.Identity(), nn.Lambda(gb.negative), nn.ReLU(), axis=0)
    assert both[:2](np.array([1.0])).tolist() == [1, -1]


SPATIAL = [
    lambda: nn.Conv2DTranspose(2, 3, stride=2, output_padding=1),
    lambda: nn.AdaptiveAvgPool2D((2, 3)),
    lambda: nn.AdaptiveMaxPool2D(3),
    nn.GlobalAvgPool2D,
    nn.GlobalMaxPool2D,
    lambda: nn.Pad2D(1, mode="edge"),
    lambda: nn.PixelShuffle2D(2),
    lambda: nn.Upsample(scale_factor=2),
    lambda: nn.Upsample(scale_factor=(2, 3), mode="linear"),
    lambda: nn.Upsample(size=6, mode="linear", align_corners=True),
    lambda: nn.PReLU(in_channels=None),
    lambda: nn.Concatenate(nn.Swish(2), nn.Activation("mish"), nn.Lambda(gb.sin), axis=1),
]


def images(batch, height=5, width=7):
    return np.random.default_rng(0).normal(size=(batch, 4, height, width)).astype("float32")


@pytest.mark.parametrize("make", SPATIAL)
def test_a_sample_does_not_depend_on_its_batch_which_may_be_empty(make):
    layer, x = make(), images(3)
    whole = layer(x).numpy()
    assert layer(x[1:2]).numpy().tobytes() == whole[1:2].tobytes()
    assert layer(x[:0]).shape == (0, *whole.shape[1:])


@pytest.mark.parametrize("make", SPATIAL)
def test_copies_keep_the_settings(make):
    layer, x = make(), images(1)
    expected = layer(x).tolist()
    for other in [copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))]:
        assert repr(other) == repr(layer)
        assert other(x).tolist() == expected


@pytest.mark.parametrize("make", SPATIAL)
def test_a_layer_keeps_16_bits_and_does_not_cut_the_graph(make):
    net = nn.Sequential(nn.Tanh(), make(), nn.Tanh())
    expected = net(images(2)).numpy()
    net.cast("float16")
    net.hybridize()
    x = images(2).astype("float16")
    before = gb.hybrid.statistics().runs
    y = net(x)
    assert gb.hybrid.statistics().runs == before + 1
    assert y.dtype == gb.float16
    np.testing.assert_allclose(y.numpy(), expected, atol=4e-3)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("'rleu'; choose from elu, gelu", lambda: nn.Activation("rleu")),
        ("slope must be finite", lambda: nn.LeakyReLU(np.nan)),
        (r"alpha to have shape \(4,\)", lambda: nn.PReLU(in_channels=3)(images(1))),
        ("axis 1", lambda: nn.PReLU(in_channels=3)(counting(3))),
        ("only for a transposed", lambda: nn.Conv2D(1, 1, output_padding=1)),
        ("less than the stride", lambda: nn.Conv2DTranspose(1, 1, output_padding=1)(images(1))),
        ("3 groups", lambda: nn.Conv2DTranspose(3, 1, groups=3)(images(1))),
        ("output_size must be positive", lambda: nn.AdaptiveAvgPool2D(0)),
        ("GlobalMaxPool1D: it takes 3 axes", lambda: nn.GlobalMaxPool1D()(images(1))),
        (r"spatial shape \(0, 7\)", lambda: nn.AdaptiveMaxPool2D(2)(images(1, 0))),
        ("none negative", lambda: nn.Pad1D(-1)),
        ("one or two for each of 2", lambda: nn.Pad2D((1, 2, 3))),
        ("only for the constant mode", lambda: nn.Pad1D(1, mode="edge", value=1)),
        ("either a size or a scale_factor", lambda: nn.Upsample(size=2, scale_factor=2)),
        ("cubic", lambda: nn.Upsample(size=2, mode="cubic")),
        ("only for the linear mode", lambda: nn.Upsample(size=2, align_corners=True)(images(1))),
        ("scale_factor 0.1 gives", lambda: nn.Upsample(scale_factor=0.1)(images(1))),
        ("scale_factor nan gives", lambda: nn.Upsample(scale_factor=np.nan)(images(1))),
        ("each spatial axis", lambda: nn.Upsample(size=(1, 2, 3))(images(1))),
        ("int64", lambda: nn.Upsample(size=2, mode="linear")(np.ones((1, 1, 1), "int64"))),
        ("4 channels do not divide", lambda: nn.PixelShuffle2D(3)(images(1))),
        ("no branches", lambda: nn.Concatenate()(images(1))),
        ("takes a function", lambda: nn.Lambda("tanh")),
    ],
)
def test_impossible_settings_and_inputs_are_refused(message, call):
    with pytest.raises(gb.Error, match=message):
        call()


def test_summary_lists_each_call_and_counts_shared_parameters_once(capsys):
    square, tied = nn.Dense(40), nn.Dense(40, use_bias=False)
    tied.weight = square.weight
    net = nn.Sequential(square, nn.Sequential(nn.BatchNorm(), nn.ReLU()), tied)
    net.summary(np.ones((2, 40), "float32"))
    assert capsys.readouterr().out.splitlines() == [
        "Layer            Output           Parameters  Bytes",
        "Sequential       float32 (2, 40)",
        "0 (Dense)        float32 (2, 40)       1,640  6,560",
        "1 (Sequential)   float32 (2, 40)",
        "1.0 (BatchNorm)  float32 (2, 40)         160    640",
        "1.1 (ReLU)       float32 (2, 40)",
        "2 (Dense)        float32 (2, 40)                     1,600 shared",
        "",
        "Total                                  1,800  7,200",
        "Trainable                              1,720  6,880",
    ]


class Restless(nn.Block):
    """Trains and draws in any mode, and has layers that it never calls."""

    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm()
        self.spare = nn.Dense(2, in_units=3)
        self.unshaped = nn.Dense(2, use_bias=False)

    def forward(self, x, fail=False):
        with autograd.train_mode():
            y = self.norm(x + gb.random.normal(x.shape))
        if fail:
            raise RuntimeError("on purpose")
        return y


def test_summary_moves_no_statistic_and_no_draw_even_if_the_block_raises(capsys):
    net = Restless()
    gb.random.seed(3)
    expected = gb.random.uniform((4,)).tolist()
    gb.random.seed(3)
    with pytest.raises(RuntimeError, match="on purpose"):
        net.summary(counting(3, 2), fail=True)
    net.summary(counting(3, 2))
    assert gb.random.uniform((4,)).tolist() == expected
    assert net.norm.running_mean.data.tolist() == [0, 0]
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Blocks that did not run 8 32" in rows
    assert "Total 16 64 and 1 with no value yet" in rows
    net(counting(3, 2))
    assert net.norm.running_mean.data.tolist() != [0, 0]
