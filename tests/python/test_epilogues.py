"""What follows a product gives NumPy's bits, in registers, as a chain or in the evaluator."""

import numpy as np
import pytest

import glueball as gb

SPECIALS = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 6, -1e-40])


def maximum(x, y):
    """NumPy's, but with -0 below +0."""
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y)).astype(x.dtype)


class Plain:
    """The library's functions in NumPy."""

    @staticmethod
    def relu(x):
        return maximum(x, np.float32(0))

    @staticmethod
    def clip(x, low, high):
        return -maximum(-maximum(x, np.float32(low)), -np.float32(high))

    @staticmethod
    def leaky_relu(x, slope):
        return np.where(x > 0, x, x * slope)

    @staticmethod
    def batch_norm(x, mean, variance, epsilon):
        # A scale that is a power of two makes the fused multiply-add exact.
        return (x - mean[:, None, None]) / np.sqrt(variance[:, None, None]) + np.float32(epsilon)


def normalized(f, y, c):
    return f.batch_norm(y, c[:, 0, 0], c[:, 0, 0] * 0 + 0.25, epsilon=0)


# Each takes the functions, a product, a value for each channel and one for each element.
TAILS = {
    "bias": lambda f, y, c, e: [y + c],
    "prelu": lambda f, y, c, e: [f.leaky_relu(y + c, c)],
    "numbers": lambda f, y, c, e: [f.leaky_relu(y * 3 + 1, 0.5)],
    "relu6": lambda f, y, c, e: [f.clip(normalized(f, y, c), 0, 6)],
    "residual": lambda f, y, c, e: [f.relu(normalized(f, y, c) + e)],
    "residual that dies": lambda f, y, c, e: [f.clip(y + f.relu(e)[::-1][::-1], -1, 2)],
    "kept values": lambda f, y, c, e: [y, (s := e + y), f.relu(s * c)],
    "signed zeros": lambda f, y, c, e: [f.clip(y * 0, 0, 1)],
    "special values": lambda f, y, c, e: [f.clip(e * -1, 0, 6), f.leaky_relu(e, c)],
    "zero above": lambda f, y, c, e: [f.clip(y * 0, -1, 0)],
    "minus zero below": lambda f, y, c, e: [f.clip(y * 0, -0.0, 1)],
    "crossed bounds": lambda f, y, c, e: [f.clip(y, 2, 1)],
    "nan bound": lambda f, y, c, e: [f.clip(y, np.nan, 1)],
    "used twice": lambda f, y, c, e: [f.relu(y) + y],
    "by position": lambda f, y, c, e: [f.relu(y + e[0, 0] + c)],
    "by sample": lambda f, y, c, e: [f.relu(y + f.relu(e)[0])],
}

# The input's shape, the weight's, and the options.
LAYERS = {
    "stem": ((2, 3, 21, 19), (10, 3, 3, 3), {"stride": 2, "padding": 1}),
    "pointwise": ((2, 24, 13, 11), (147, 24, 1, 1), {}),
    "deep": ((1, 790, 5, 3), (83, 790, 1, 1), {}),
    "one pixel": ((1, 9, 1, 1), (200, 9, 1, 1), {}),
    "depthwise": ((2, 43, 9, 13), (43, 1, 3, 3), {"padding": 1, "groups": 43}),
    "grouped": ((2, 6, 7, 5), (22, 3, 2, 2), {"groups": 2}),
}


@pytest.fixture(params=[target.name for target in gb.simd_targets()])
def target(request):
    gb.set_simd_target(request.param)
    yield
    gb.set_simd_target(gb.simd_targets()[0].name)


def bits(x):
    return np.where(np.isnan(x), np.float32(np.nan), x).view(np.uint32)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("layer", LAYERS)
def test_an_epilogue_has_the_bits_of_its_operators(layer):
    random = np.random.default_rng(0)
    *shapes, options = LAYERS[layer]
    x, weight = (gb.asarray(random.standard_normal(shape, np.float32)) for shape in shapes)
    y = gb.convolution(x, weight, **options).numpy()
    by_channel = random.standard_normal((y.shape[1], 1, 1), np.float32)
    last = random.standard_normal(y.transpose(0, 2, 3, 1).shape, np.float32)
    last.flat[::5] = random.choice(SPECIALS, last.flat[::5].shape)
    operands = gb.asarray(by_channel), gb.permute_dims(gb.asarray(last), (0, 3, 1, 2))
    for name, tail in TAILS.items():

        def run(tail=tail):
            return tail(gb, gb.convolution(x, weight, **options), *operands)

        with np.errstate(all="ignore"):
            expected = tail(Plain, y, by_channel, last.transpose(0, 3, 1, 2))
        for results in run(), gb.hybridize(run)():
            for result, wanted in zip(results, expected, strict=True):
                np.testing.assert_array_equal(bits(result.numpy()), bits(wanted), name)
