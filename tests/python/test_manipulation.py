import numpy as np
import pytest
from hypothesis import given, strategies as st

import glueball as gb
from against_numpy import DTYPES, INTEGERS, arrays, assert_same, shapes, strided

# Each is written once, for either library. `x` has at least two axes, and `axis` is one of them.
CALLS = {
    "broadcast_arrays": lambda xp, x, axis: xp.broadcast_arrays(x, x[None])[0],
    "broadcast_to": lambda xp, x, axis: xp.broadcast_to(x, (2, *x.shape)),
    "concat": lambda xp, x, axis: xp.concat([x, xp.flip(x)], axis=axis),
    "concat_flat": lambda xp, x, axis: xp.concat((x, x.mT), axis=None),
    "expand_dims": lambda xp, x, axis: xp.expand_dims(x, axis=axis),
    "flip": lambda xp, x, axis: xp.flip(x, axis=axis),
    "moveaxis": lambda xp, x, axis: xp.moveaxis(x, axis, 0),
    "pad": lambda xp, x, axis: xp.pad(x, [(1, i) for i in range(x.ndim)], constant_values=1),
    "repeat": lambda xp, x, axis: xp.repeat(x, 2, axis=axis),
    "repeat_each": lambda xp, x, axis: xp.repeat(x, xp.arange(x.shape[axis]), axis=axis),
    "reshape": lambda xp, x, axis: xp.reshape(x, x.shape[::-1]).reshape(*x.shape).flatten(),
    "roll": lambda xp, x, axis: xp.roll(xp.roll(x, -2, axis=axis), 7),
    "split": lambda xp, x, axis: xp.split(x, [1, 3], axis=axis)[1],
    "squeeze": lambda xp, x, axis: xp.squeeze(x[None], axis=0).squeeze(),
    "stack": lambda xp, x, axis: xp.stack([x, xp.flip(x)], axis=axis),
    "tile": lambda xp, x, axis: xp.tile(x, (2, 3)),
    "transpose": lambda xp, x, axis: xp.matrix_transpose(x.T).swapaxes(0, axis).transpose(),
    "triangles": lambda xp, x, axis: xp.triu(xp.tril(x, k=1), k=axis),
    "like": lambda xp, x, axis: xp.stack([xp.zeros_like(x), xp.ones_like(x), xp.full_like(x, 1)]),
}


@pytest.mark.parametrize("name", CALLS)
@given(data=st.data())
def test_rearrangements_match_numpy(name, data):
    x = data.draw(arrays(DTYPES, data.draw(shapes(min_dims=2))))
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assert_same(CALLS[name](gb, data.draw(strided(x)), axis), CALLS[name](np, x, axis))


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
@given(width=st.tuples(st.integers(0, 11), st.integers(0, 11)), data=st.data())
def test_padding_modes_match_numpy(mode, width, data):
    x = data.draw(arrays(DTYPES, data.draw(shapes(min_dims=1, max_dims=2, min_side=1))))
    assert_same(gb.pad(data.draw(strided(x)), width, mode), np.pad(x, width, mode))


@given(data=st.data())
def test_gathers_and_scatters_match_numpy(data):
    x = data.draw(arrays(INTEGERS, data.draw(shapes(min_dims=1, min_side=1))))
    axis, tensor = data.draw(st.integers(0, x.ndim - 1)), data.draw(strided(x))
    indices = data.draw(arrays(["int32"], x.shape)) % x.shape[axis]
    assert_same(gb.take(tensor, indices, axis=axis), np.take(x, indices, axis))
    assert_same(gb.take_along_axis(tensor, indices, axis), np.take_along_axis(x, indices, axis))
    assert_same(gb.one_hot(indices, 9), np.eye(9, dtype="float32")[indices])
    places = list(np.indices(x.shape))
    places[axis] = indices
    expected = x.copy()
    np.add.at(expected, tuple(places), x)
    assert_same(gb.scatter_add(tensor, indices, x, axis), expected)
    assert_same(tensor, x)


PRODUCTS = {
    "matmul": lambda xp, a, b: xp.matmul(a, b.mT),
    "matmul_vector": lambda xp, a, b: a @ xp.ones(a.shape[-1], dtype=b.dtype),
    "vecdot": lambda xp, a, b: xp.vecdot(a, b, axis=-2),
    "tensordot": lambda xp, a, b: xp.tensordot(a, b, axes=([0, -1], [0, -1])),
    "outer": lambda xp, a, b: xp.tensordot(a, b, axes=0),
    "einsum": lambda xp, a, b: xp.einsum("...ij,...kj->k...i", a, b),
    "einsum_implicit": lambda xp, a, b: xp.einsum("...ij,...ij", a, b),
}


@pytest.mark.parametrize("name", PRODUCTS)
@given(dtype=st.sampled_from([*INTEGERS, "float32", "float64"]), data=st.data())
def test_products_of_whole_numbers_are_exact(name, dtype, data):
    shape = data.draw(shapes(min_dims=2))
    whole = arrays([dtype], shape) if dtype in INTEGERS else arrays(["int8"], shape)
    a, b = (data.draw(whole).astype(dtype) for _ in range(2))
    result = PRODUCTS[name](gb, data.draw(strided(a)), data.draw(strided(b)))
    assert_same(result, PRODUCTS[name](np, a, b))


@pytest.mark.parametrize(
    "create",
    [
        lambda xp: xp.arange(5),
        lambda xp: xp.arange(7, -3, -4, dtype="int8"),
        lambda xp: xp.arange(0.5, 2, 0.25, dtype=xp.float64),
        lambda xp: xp.eye(2, 4, k=1, dtype=int),
        lambda xp: xp.linspace(1, 2, 4, dtype="float32", endpoint=False),
        lambda xp: xp.full((2, 0), True),
        lambda xp: xp.full(3, 0.1, dtype=np.float64, device="cpu"),
        lambda xp: xp.ones(np.array([2, 3]), dtype=np.dtype("uint16")),
        lambda xp: xp.stack(xp.meshgrid(xp.arange(2), xp.arange(3))),
        lambda xp: xp.stack(xp.meshgrid(xp.arange(2), xp.arange(3), indexing="ij")),
        lambda xp: xp.unstack(xp.eye(3, dtype=bool), axis=1)[2],
    ],
)
def test_new_tensors_match_numpy(create):
    assert_same(create(gb), create(np))


def test_spatial_functions_pass_each_option_on():
    x = gb.arange(1.0, 6).reshape(1, 1, 5)
    taps = gb.asarray([[[1.0, 10]]])
    assert gb.convolution(x, taps, stride=2, padding=1, dilation=3).tolist() == [[[30, 52]]]
    assert gb.convolution_transpose(x[..., :2], taps, stride=3, output_padding=1).tolist() == [
        [[1, 10, 0, 2, 20, 0]]
    ]
    assert gb.max_pool(x, 2, ceil_mode=True).tolist() == [[[2, 4, 5]]]
    assert gb.average_pool(x, 2, padding=1, count_include_pad=False).tolist() == [[[1, 2.5, 4.5]]]
    mean, variance = gb.channel_moments(x)
    assert (mean.item(), variance.item()) == (3, 2)
    normalized = gb.batch_norm(x, mean, variance, [4.0], [1.0], epsilon=2)
    assert normalized.tolist() == [[[-3, -1, 1, 3, 5]]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: gb.pad(x, 1, "mirror"), "mode must be one of 'constant'.*is 'mirror'"),
        (lambda x: gb.pad(x, 1, "edge", constant_values=1), "constant_values"),
        (lambda x: gb.pad(x, (1, 2, 3)), "pair"),
        (lambda x: gb.roll(x, (1, 2)), "axis"),
        (lambda x: gb.reshape(x.T, -1, copy=False), "copy"),
        (lambda x: gb.zeros((2**70,)), "int64"),
    ],
)
def test_an_option_that_cannot_be_honoured_raises(call, message):
    with pytest.raises(gb.errors.ValueError, match=message):
        call(gb.arange(6).reshape(2, 3))
