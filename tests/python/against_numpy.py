"""Strategies for arrays, and the comparison of a tensor with NumPy's answer."""

import numpy as np
from hypothesis import strategies as st

import glueball as gb

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
NUMBERS = INTEGERS + FLOATS
DTYPES = ["bool", *NUMBERS]


def shapes(min_dims=0, max_dims=3, min_side=0):
    # Sizes of 0 and 1 are rarer than the others, or most arrays would be trivial.
    sides = st.sampled_from([side for side in (3, 2, 4, 3, 2, 5, 9, 1, 0) if side >= min_side])
    return st.lists(sides, min_size=min_dims, max_size=max_dims).map(tuple)


def edge_values(dtype):
    if dtype == "bool":
        return [False, True]
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return [0, 1, 2, info.bits, info.max, info.max - 1, info.min, max(info.min, -1)]
    info = np.finfo(dtype)
    edges = [0.0, 0.5, 1.0, 2.5, np.inf, info.max, info.smallest_subnormal]
    return [np.nan, *edges, *(-edge for edge in edges)]


@st.composite
def arrays(draw, dtypes=DTYPES, shape=None, edges=True):
    """An array of moderate values, a third of them replaced by edge cases if `edges` is set."""
    dtype = draw(st.sampled_from(dtypes))
    shape = draw(shapes()) if shape is None else shape
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    if dtype in FLOATS:
        values = random.normal(0, 3, shape)
    else:
        values = random.integers(-9 if dtype in SIGNED else 0, 2 if dtype == "bool" else 9, shape)
    values = np.asarray(values).astype(dtype)
    if edges and draw(st.booleans()):
        special = random.choice(np.array(edge_values(dtype), dtype), shape)
        values = np.where(random.random(shape) < 1 / 3, special, values)
    return values


@st.composite
def strided(draw, array):
    """A tensor equal to `array`, whose axes lie in any order, reversed or with gaps."""
    order = draw(st.permutations(range(array.ndim)))
    steps = [draw(st.sampled_from([1, -1, 2])) for _ in order]
    window = tuple(slice(None, None, step) for step in steps)
    permuted = array.transpose(order)
    memory = np.ones([n * abs(s) for n, s in zip(permuted.shape, steps, strict=True)], array.dtype)
    memory[window] = permuted
    return gb.permute_dims(gb.asarray(memory)[window], [order.index(i) for i in range(array.ndim)])


@st.composite
def broadcastable(draw, count):
    """`count` shapes that broadcast together."""
    base = draw(shapes())
    ones = st.lists(st.booleans(), min_size=len(base), max_size=len(base))
    result = []
    for _ in range(count):
        shape = tuple(1 if one else side for side, one in zip(base, draw(ones), strict=True))
        result.append(shape[draw(st.integers(0, len(base))) :])
    return result


def promoted(*dtypes):
    """NumPy's promotion, except that an integer with a float gives that float."""
    floats = [dtype for dtype in dtypes if np.dtype(dtype).kind == "f"]
    return np.result_type(*(floats or dtypes))


def floating(dtype):
    return np.dtype(dtype if np.dtype(dtype).kind == "f" else "float32")


def assert_same(tensor, expected):
    expected = np.asarray(expected)
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


def assert_close(tensor, exact, dtype, ulps=4, scale=0.0):
    """`tensor` is of `dtype`, and within `ulps` of `exact` or of the magnitude `scale`."""
    assert (tensor.dtype, tensor.shape) == (dtype, np.shape(exact))
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        expected = np.asarray(exact).astype(dtype).astype("float64")
    np.testing.assert_allclose(
        tensor.numpy().astype("float64"),
        expected,
        rtol=ulps * float(info.eps),
        atol=ulps * (float(info.eps) * scale + float(info.smallest_subnormal)),
    )
