import numpy as np
import pytest
from hypothesis import given, strategies as st

import glueball as gb
from against_numpy import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    arrays,
    assert_close,
    assert_same,
    floating,
    shapes,
    strided,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def one_axis(x):
    return st.integers(-x.ndim, x.ndim - 1) if x.ndim else st.none()


def any_axes(x):
    several = st.lists(st.integers(0, x.ndim - 1), unique=True) if x.ndim else st.just([])
    return st.one_of(one_axis(x), several.map(tuple), st.none())


def with_an_axis(dtypes, **options):
    return shapes(min_dims=1).flatmap(lambda shape: arrays(dtypes, shape, **options))


@pytest.mark.parametrize("name", ["all", "any", "count_nonzero", "max", "min", "argmax", "argmin"])
@given(x=arrays(), keepdims=st.booleans(), data=st.data())
def test_selections_match_numpy(name, x, keepdims, data):
    axis = data.draw(one_axis(x) | st.none() if name.startswith("arg") else any_axes(x))
    tensor = data.draw(strided(x))
    try:
        expected = getattr(np, name)(x, axis=axis, keepdims=keepdims)
    except ValueError:
        with pytest.raises(ValueError, match=name):
            getattr(tensor, name)(axis, keepdims=keepdims)
    else:
        assert_same(getattr(tensor, name)(axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("name", ["sum", "prod"])
@given(x=arrays(["bool", *INTEGERS]), dtype=st.sampled_from([None, *INTEGERS]), data=st.data())
def test_integer_totals_wrap_as_numpys_do(name, x, dtype, data):
    options = {"axis": data.draw(any_axes(x)), "dtype": dtype}
    assert_same(
        getattr(gb, name)(data.draw(strided(x)), **options), getattr(np, name)(x, **options)
    )


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
@given(x=arrays(FLOATS, edges=False), odd=st.sampled_from([1, np.nan, np.inf]), data=st.data())
def test_float_statistics_are_close(name, x, odd, data):
    x.flat[:1] = odd
    options = {"axis": data.draw(any_axes(x)), "keepdims": data.draw(st.booleans())}
    if name in ("var", "std"):
        options["correction"] = data.draw(st.sampled_from([0, 1]))
    exact = getattr(np, name)(x.astype("float64"), **options)
    result = getattr(gb, name)(data.draw(strided(x)), **options)
    assert_close(result, exact, x.dtype, scale=3 * x.size**0.5)


@given(x=with_an_axis(NUMBERS, edges=False), data=st.data())
def test_softmax_and_logsumexp_follow_their_formulas(x, data):
    axis = data.draw(one_axis(x))
    tensor, dtype, wide = data.draw(strided(x)), floating(x.dtype), x.astype("float64")
    total = np.log(np.exp(wide).sum(axis, keepdims=True))
    assert_close(gb.logsumexp(tensor, axis, keepdims=True), total, dtype, scale=8)
    assert_close(gb.log_softmax(tensor, axis), wide - total, dtype, scale=8)
    assert_close(gb.softmax(tensor, axis), np.exp(wide - total), dtype, scale=1)


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@given(x=with_an_axis(["bool", *INTEGERS, "float64"]), initial=st.booleans(), data=st.data())
def test_scans_match_numpy(name, x, initial, data):
    options = {"axis": data.draw(one_axis(x)), "include_initial": initial}
    assert_same(
        getattr(gb, name)(data.draw(strided(x)), **options), getattr(np, name)(x, **options)
    )


@given(x=with_an_axis(["bool", *NUMBERS]), n=st.integers(1, 3), data=st.data())
def test_differences_match_numpy(x, n, data):
    options = {"axis": data.draw(one_axis(x)), "n": n}
    options |= {end: x for end in ("prepend", "append") if data.draw(st.booleans())}
    assert_same(gb.diff(data.draw(strided(x)), **options), np.diff(x, **options))


@given(x=with_an_axis(["bool", *NUMBERS]), data=st.data())
def test_sorting_is_stable_with_nan_last(x, data):
    axis, tensor = data.draw(one_axis(x)), data.draw(strided(x))
    assert_same(gb.sort(tensor, axis=axis), np.sort(x, axis, stable=True))
    assert_same(gb.argsort(tensor, axis=axis), np.argsort(x, axis, stable=True))
    descending = np.flip(np.sort(x, axis), axis)
    assert_same(gb.sort(tensor, axis=axis, descending=True), descending)
    k = data.draw(st.integers(0, x.shape[axis]))
    top = gb.topk(tensor, k, axis)
    assert_same(top.values, descending.take(range(k), axis))
    assert_same(top.values, np.take_along_axis(x, top.indices.numpy(), axis))


@given(x=with_an_axis(NUMBERS), side=st.sampled_from(["left", "right"]), data=st.data())
def test_searches_match_numpy(x, side, data):
    tensor = data.draw(strided(x))
    for found, expected in zip(gb.nonzero(tensor), np.nonzero(x), strict=True):
        assert_same(found, expected)
    table = data.draw(arrays([x.dtype.name], (7,)))
    options = {"side": side, "sorter": np.argsort(table)}
    assert_same(gb.searchsorted(table, tensor, **options), np.searchsorted(table, x, **options))


@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
@given(x=arrays(["bool", *INTEGERS]))
def test_unique_elements_match_numpy(name, x):
    result, expected = getattr(gb, name)(x), np.unique_all(x)
    assert result._fields == getattr(np, name)(x)._fields
    for field in result._fields:
        assert_same(getattr(result, field), getattr(expected, field))
    assert_same(gb.unique_values(x), expected.values)
