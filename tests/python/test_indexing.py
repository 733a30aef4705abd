import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import glueball as gb
from against_numpy import DTYPES, arrays, assert_same, shapes, strided
from glueball import autograd

thorough = settings(max_examples=settings().max_examples * 8)


@st.composite
def keys(draw, shape):
    """Any mixture of NumPy's indices for `shape`. Its arrays do not always broadcast."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    bounds = st.none() | st.integers(-10, 10)
    entries, axis, has_ellipsis = [], 0, False
    kinds = ["slice", "array", "integer", "mask", "array", "new", "ellipsis", "bool"]
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5)):
        size = shape[axis] if axis < len(shape) else None
        if kind == "new":
            entries.append(None)
        elif kind == "bool":
            entries.append(bool(random.random() < 0.8))
        elif kind == "ellipsis" and not has_ellipsis:
            entries.append(...)
            has_ellipsis = True
            axis = draw(st.integers(axis, len(shape)))
        elif kind == "mask" and size is not None:
            rank = draw(st.integers(1, len(shape) - axis))
            entries.append(random.random(shape[axis : axis + rank]) < 0.5)
            axis += rank
        elif kind in ("integer", "array") and size:
            extents = draw(st.sampled_from([(2,), (3, 1), (1,), (), (3, 2), (0,)]))
            positions = random.integers(-size, size, extents if kind == "array" else None)
            entries.append(positions if kind == "array" else int(positions))
            axis += 1
        elif size is not None:
            steps = st.sampled_from([None, -1, 2, -3])
            entries.append(slice(draw(bounds), draw(bounds), draw(steps)))
            axis += 1
    if has_ellipsis:
        entries += [slice(None)] * (len(shape) - axis)
    return tuple(entries)


@st.composite
def cases(draw, dtypes):
    x = draw(arrays(dtypes, draw(shapes(max_dims=4)), edges=False))
    return x, draw(keys(x.shape))


def as_tensors(key):
    return tuple(gb.asarray(entry) if isinstance(entry, np.ndarray) else entry for entry in key)


def is_valid(x, key):
    try:
        x[key]
    except IndexError:
        return False
    return True


@thorough
@given(case=cases(DTYPES), data=st.data())
def test_reading_matches_numpy(case, data):
    x, key = case
    tensor = data.draw(strided(x))
    for spelling in (key, as_tensors(key)):
        if is_valid(x, key):
            assert_same(tensor[spelling], x[key])
        else:
            with pytest.raises(IndexError):
                tensor[spelling]


@thorough
@given(case=cases(DTYPES).filter(lambda case: is_valid(*case)), data=st.data())
def test_assigning_matches_numpy_and_reaches_no_other_tensor(case, data):
    x, key = case
    target = x[key].shape
    values = data.draw(arrays([x.dtype.name], target[data.draw(st.integers(0, len(target))) :]))
    tensor = data.draw(strided(x))
    view = tensor[...] if data.draw(st.booleans()) else gb.asarray(x)
    expected = x.copy()
    expected[key] = values
    tensor[key] = data.draw(strided(values))
    assert_same(tensor, expected)
    assert_same(view, x)


@thorough
@given(case=cases(["float64"]).filter(lambda case: is_valid(*case)), data=st.data())
def test_gradients_go_back_to_where_each_element_came_from(case, data):
    x, key = case
    # Numbering the elements shows NumPy's answer to where each came from.
    places = np.arange(x.size).reshape(x.shape)
    picked = np.asarray(places[key])
    sources = places.copy()
    sources[key] = x.size + np.arange(picked.size).reshape(picked.shape)

    tensor, values = data.draw(strided(x)), gb.ones(picked.shape, "float64")
    tensor.attach_grad()
    values.attach_grad()
    with autograd.record():
        read = tensor[key]
        written = tensor[...]
        written[key] = values

    def totals(origins, count):
        return np.bincount(origins.ravel(), np.arange(1.0, origins.size + 1), count).astype(float)

    def weights(head):
        return np.arange(1.0, head.size + 1).reshape(head.shape)

    (by_read,) = autograd.grad(read, [tensor], [weights(read)])
    assert_same(by_read, totals(picked, x.size).reshape(x.shape))
    by_old, by_values = autograd.grad(written, [tensor, values], [weights(written)])
    expected = totals(sources, x.size + picked.size)
    assert_same(by_old, expected[: x.size].reshape(x.shape))
    assert_same(by_values, expected[x.size :].reshape(picked.shape))


@pytest.mark.parametrize(
    "key",
    [
        [],
        [2, 0],
        [[0], [1]],
        [True, False, True],
        ((0, 1), (1, 0)),
        range(2),
        np.uint8(1),
        np.True_,
        (np.int64(1), slice(np.int32(1), None)),
        slice(-(10**30), 10**30),
        slice(None, None, -(10**30)),
        np.array([1, 2], ">u2"),
        (),
    ],
    ids=repr,
)
def test_every_spelling_of_an_index_means_what_it_does_in_numpy(key):
    x = np.arange(6).reshape(3, 2)
    assert_same(gb.asarray(x)[key], x[key])


@pytest.mark.parametrize(
    "key", [3, -4, 2**70, [3], (0, 0, 0), (..., ...), 1.0, [0.5], "a", [True, False]], ids=repr
)
def test_a_bad_index_raises_and_changes_nothing(key):
    x = gb.zeros((3, 2))
    with pytest.raises(gb.errors.IndexError):
        x[key]
    with pytest.raises(gb.errors.IndexError):
        x[key] = 1
    assert not x.any()


def test_a_write_that_would_be_lost_raises():
    x = gb.zeros((2, 2))
    with pytest.raises(TypeError, match="would be lost"):
        x[0][1] = 5
    with pytest.raises(TypeError, match="would be lost"):
        x[0][1] += 5
    with pytest.raises(TypeError, match="would be lost"):
        x.T[0] = 5


def test_writes_to_whatever_has_a_name_work():
    x = gb.zeros((2, 2))
    x[0] += 1
    row = x[0]
    row[1] = 5
    held = {"x": gb.zeros(2)}
    held["x"][0] = 7
    assert (x.tolist(), row.tolist(), held["x"].tolist()) == ([[1, 1], [0, 0]], [1, 5], [7, 0])


def test_a_tensor_can_be_assigned_from_itself():
    x = gb.arange(5)
    x[1:] = x[:-1]
    x[::-1] = x
    assert x.tolist() == [3, 2, 1, 0, 0]


def test_an_unshared_tensor_is_written_in_place():
    x = gb.zeros(100_000).contiguous()
    address = x.numpy().ctypes.data
    x[5] = 1
    x[[1, 2]] += 1
    assert x.numpy().ctypes.data == address


def test_an_assigned_list_is_read_in_the_dtype_of_the_tensor():
    x = gb.zeros(2, "float64")
    x[:] = [0.1, 0.2]
    assert x.tolist() == [0.1, 0.2]


def test_a_tensor_iterates_over_the_rows_it_had():
    x = gb.arange(3)
    seen = []
    for row in x:
        x[2] = 9
        seen.append(row.item())
    assert seen == [0, 1, 2]
    assert [row.item() for row in reversed(x)] == [9, 1, 0]
    assert (len(x), 9 in x, 2 in x) == (3, True, False)
    for call in (len, iter):
        with pytest.raises(TypeError, match="rank 0"):
            call(x[0])
