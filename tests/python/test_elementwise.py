import math
import operator

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

import glueball as gb
from against_numpy import (
    DTYPES,
    FLOATS,
    INTEGERS,
    NUMBERS,
    arrays,
    assert_close,
    assert_same,
    broadcastable,
    floating,
    promoted,
    strided,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BITS = ["bool", *INTEGERS]
EXACT_UNARY = {
    **dict.fromkeys(["abs", "negative", "positive", "sign", "square"], NUMBERS),
    **dict.fromkeys(["ceil", "floor", "round", "trunc", "real", "imag", "conj"], NUMBERS),
    **dict.fromkeys(["isfinite", "isinf", "isnan", "logical_not"], DTYPES),
    **dict.fromkeys(["reciprocal", "signbit", "sqrt"], FLOATS),
    "bitwise_invert": BITS,
}
EXACT_BINARY = {
    **dict.fromkeys(["add", "multiply", "maximum", "minimum"], DTYPES),
    **dict.fromkeys(["subtract", "floor_divide", "remainder"], NUMBERS),
    **dict.fromkeys(["divide", "copysign", "nextafter"], FLOATS),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], BITS),
    **dict.fromkeys(["bitwise_left_shift", "bitwise_right_shift"], INTEGERS),
    **dict.fromkeys(["equal", "not_equal", "less", "less_equal"], DTYPES),
    **dict.fromkeys(["greater", "greater_equal"], DTYPES),
    **dict.fromkeys(["logical_and", "logical_or", "logical_xor"], DTYPES),
}
TRANSCENDENTAL = ["exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan"]
TRANSCENDENTAL += ["asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]


def operands(data, dtypes, count=2):
    return [data.draw(arrays(dtypes, shape)) for shape in data.draw(broadcastable(count))]


@pytest.mark.parametrize("name", EXACT_UNARY)
@given(data=st.data())
def test_exact_functions_of_one_argument_match_numpy(name, data):
    x = data.draw(arrays(EXACT_UNARY[name]))
    assert_same(getattr(gb, name)(data.draw(strided(x))), getattr(np, name)(x))


@pytest.mark.parametrize("name", EXACT_BINARY)
@given(data=st.data())
def test_exact_functions_of_two_arguments_match_numpy(name, data):
    a, b = operands(data, EXACT_BINARY[name])
    dtype = promoted(a.dtype, b.dtype)
    assume(dtype.kind != "f" or "bitwise" not in name)
    result = getattr(gb, name)(data.draw(strided(a)), data.draw(strided(b)))
    if name.startswith("logical") or (a.dtype.kind != "f" and b.dtype.kind != "f"):
        assert_same(result, getattr(np, name)(a, b))
    else:
        assert_same(result, getattr(np, name)(a.astype(dtype), b.astype(dtype)))


@pytest.mark.parametrize("name", TRANSCENDENTAL)
@given(data=st.data())
def test_transcendental_functions_are_within_a_few_ulp(name, data):
    x = data.draw(arrays(NUMBERS))
    dtype = floating(x.dtype)
    exact = getattr(np, name)(x.astype(dtype).astype("float64"))
    assert_close(getattr(gb, name)(data.draw(strided(x))), exact, dtype)


@pytest.mark.parametrize("name", ["atan2", "hypot", "logaddexp", "pow"])
@given(data=st.data())
def test_transcendental_functions_of_two_arguments_are_within_a_few_ulp(name, data):
    a, b = operands(data, FLOATS)
    exact = getattr(np, name)(a.astype("float64"), b.astype("float64"))
    result = getattr(gb, name)(data.draw(strided(a)), data.draw(strided(b)))
    cancels = name == "logaddexp"
    assert_close(result, exact, promoted(a.dtype, b.dtype), scale=1.0 if cancels else 0.0)


@given(data=st.data())
def test_integer_powers_wrap(data):
    a, b = operands(data, [data.draw(st.sampled_from(INTEGERS))])
    b = np.maximum(b, 0)
    assert_same(gb.asarray(a) ** b, a**b)


@given(data=st.data())
def test_where_and_clip_broadcast_three_operands(data):
    a, b, c = operands(data, [data.draw(st.sampled_from(NUMBERS))], 3)
    x = data.draw(strided(a))
    assert_same(gb.where(x > 0, b, c), np.where(a > 0, b, c))
    assert_same(gb.clip(x, b, c), np.clip(a, b, c))
    assert_same(x.clip(min=b), np.clip(a, b, None))
    assert_same(x.clip(max=c), np.clip(a, None, c))


@given(x=arrays(), dtype=st.sampled_from(DTYPES))
def test_casts_match_numpy_where_it_defines_them(x, dtype):
    if x.dtype.kind == "f" and dtype in INTEGERS:
        info = np.iinfo(dtype)
        finite = np.nan_to_num(x.astype("float64")).ravel()
        clamped = [min(max(int(value), info.min), info.max) for value in finite]
        expected = np.array(clamped, dtype).reshape(x.shape)
    else:
        expected = x.astype(dtype)
    assert_same(gb.asarray(x).astype(dtype), expected)


SIGNS = ["add", "sub", "mul", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", [*SIGNS, "eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("other", [3, np.int16(3), np.array([3, 1, 2], "int16")])
def test_a_sign_takes_numbers_and_arrays_on_either_side(name, other):
    x = np.array([7, 1, 2], "int16")
    sign = getattr(operator, name)
    assert_same(sign(gb.asarray(x), other), sign(x, other))
    assert_same(sign(other, gb.asarray(x)), sign(other, x))


@pytest.mark.parametrize("name", [*SIGNS, "truediv", "matmul"])
@pytest.mark.parametrize("side", [2, 100])
def test_an_in_place_sign_changes_that_object_alone(name, side):
    dtype = "float64" if name == "truediv" else "int32"
    before = (np.arange(side * side).reshape(side, side) % 7 + 1).astype(dtype)
    x = alias = gb.asarray(before)
    view, exported = x[...], x.numpy()
    assert getattr(operator, "i" + name.rstrip("_"))(x, before.T) is alias
    assert_same(alias, getattr(operator, name)(before, before.T))
    assert_same(view, before)
    np.testing.assert_array_equal(exported, before)


@pytest.mark.parametrize("sign", [operator.iadd, operator.ifloordiv])
def test_an_in_place_sign_keeps_the_dtype_and_the_shape(sign):
    x = gb.asarray([4, 6])
    with pytest.raises(TypeError, match="int64"):
        sign(x, 0.5)
    with pytest.raises(ValueError, match="shape"):
        sign(x, [[1], [2]])
    assert x.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [
        ("bool", True, "bool"),
        ("bool", 1, "int64"),
        ("bool", 1.0, "float32"),
        ("uint8", 1, "uint8"),
        ("uint64", 2**63, "uint64"),
        ("int8", 1.5, "float32"),
        ("float16", 1.5, "float16"),
        ("bfloat16", 1, "bfloat16"),
        ("float32", np.sqrt(2.0), "float32"),
        ("int8", np.int64(1), "int8"),
    ],
)
def test_numbers_are_weakly_typed(dtype, number, expected):
    x = gb.ones(2, dtype)
    assert (x * number).dtype == (number * x).dtype == gb.result_type(x, number) == expected


def test_a_number_keeps_its_precision_beside_float64():
    assert (gb.zeros((), "float64") + 0.1).item() == 0.1


def test_a_number_that_does_not_fit_raises_but_compares():
    x = gb.asarray([200], "uint8")
    with pytest.raises(gb.Error, match="300"):
        x + 300
    with pytest.raises(gb.Error, match="64 bits"):
        x + 2**64
    assert (x < 300).tolist() == (x > -1).tolist() == [True]


def test_a_foreign_object_gets_its_turn():
    class Foreign:
        def __radd__(self, other):
            return "mine"

    x = gb.ones(2)
    assert x + Foreign() == "mine"
    assert (x == None) is False  # noqa: E711
    with pytest.raises(TypeError, match="unsupported operand"):
        x - "a"


def exact_gelu(x):
    gate = np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2
    return x * gate, gate, x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi), x * x / 2


def exact_gelu_tanh(x):
    t = math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)
    gate, rest = 1 / (1 + np.exp(-t)), 1 / (1 + np.exp(t))
    return x * gate, gate, x * gate * rest * math.sqrt(8 / math.pi) * (1 + 0.134145 * x * x), abs(t)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "exact"), [("gelu", exact_gelu), ("gelu_tanh", exact_gelu_tanh)])
def test_gelu_and_its_slope_keep_their_digits_in_the_tail(name, exact, dtype):
    points = np.linspace(-9, 9, 4001).astype(dtype)
    x = gb.asarray(np.concatenate([points, np.array([-1e30, 1e30, np.nan], dtype)]))
    x.attach_grad()
    with gb.autograd.record():
        y = getattr(gb, name)(x)
    y.backward()
    value, gate, rise, exponent = exact(points.astype("float64"))
    # The exponential magnifies the rounding of its argument.
    bound = np.finfo(dtype).eps * (4 + 3 * exponent * (points < 0))
    assert (abs(y.numpy()[:-3] - value) <= bound * abs(value)).all()
    assert (abs(x.grad.numpy()[:-3] - gate - rise) <= bound * (gate + abs(rise))).all()
    np.testing.assert_array_equal(y.numpy()[-3:], np.array([0, 1e30, np.nan], dtype))
    np.testing.assert_array_equal(x.grad.numpy()[-3:], [0, 1, np.nan])
