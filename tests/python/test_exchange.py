import array
import copy
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import glueball as gb
from against_numpy import arrays, assert_same, strided


def unaligned(x):
    return np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: np.flip(x)[...] if x.ndim else x,
    "broadcast": lambda x: np.broadcast_to(x, (2, *x.shape)),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()).T,
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@given(x=arrays())
def test_asarray_keeps_the_values_and_dtype_of_any_array(layout, x):
    source = LAYOUTS[layout](x)
    assert_same(gb.asarray(source), source.astype(x.dtype))


@given(x=arrays(), data=st.data())
def test_every_way_out_and_back_keeps_the_elements(x, data):
    tensor = data.draw(strided(x))
    assert_same(gb.asarray(np.asarray(tensor)), x)
    assert_same(gb.from_dlpack(np.from_dlpack(tensor)), x)
    assert_same(gb.from_dlpack(np.from_dlpack(tensor, copy=False)), x)
    assert_same(pickle.loads(pickle.dumps(tensor)), x)
    assert_same(gb.asarray(tensor.tolist(), x.dtype).reshape(x.shape), x)


@pytest.mark.parametrize(
    ("source", "dtype", "values"),
    [
        (True, "bool", True),
        ([True, 2], "int64", [1, 2]),
        ([(1, 2.5)], "float32", [[1, 2.5]]),
        ([[], []], "float32", [[], []]),
        (range(2), "int64", [0, 1]),
        (np.float64(0.1), "float64", 0.1),
        ([np.uint8(1), np.uint8(2)], "uint8", [1, 2]),
        ([np.array([0.1]), gb.ones(1)], "float64", [[0.1], [1]]),
        (array.array("h", [1, -2]), "int16", [1, -2]),
    ],
)
def test_asarray_chooses_the_dtype(source, dtype, values):
    x = gb.asarray(source)
    assert (x.dtype, x.tolist()) == (dtype, values)


def test_asarray_loses_nothing_on_the_way_to_a_wide_dtype():
    assert gb.asarray([0.1], "float64").item() == 0.1
    assert gb.asarray([2**64 - 1], "uint64").item() == 2**64 - 1
    assert gb.asarray([-(2**63), 2**53 + 1]).tolist() == [-(2**63), 2**53 + 1]


def list_that_holds_itself():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("source", "dtype", "error"),
    [
        ([[1, 2], [3]], None, ValueError),
        ([[1], 2], None, ValueError),
        ([1, [2]], None, ValueError),
        ([[], 1], None, ValueError),
        (list_that_holds_itself(), None, ValueError),
        (256, "uint8", ValueError),
        (-1, "uint64", ValueError),
        (2**63, None, ValueError),
        (float("nan"), "int32", ValueError),
        ("1", None, TypeError),
        ([1, None], None, TypeError),
        (np.zeros(1, complex), None, TypeError),
        (np.array(["a"]), None, TypeError),
        (np.array([None]), None, TypeError),
        (np.zeros(1, "datetime64[s]"), None, TypeError),
    ],
)
def test_asarray_refuses_what_it_cannot_hold(source, dtype, error):
    with pytest.raises(error, match="asarray") as caught:
        gb.asarray(source, dtype)
    assert isinstance(caught.value, gb.Error)


@pytest.mark.parametrize("take", [gb.asarray, gb.from_dlpack])
def test_an_import_copies(take):
    source = np.zeros(3)
    x = take(source)
    source[0] = 1
    assert x.tolist() == [0, 0, 0]
    with pytest.raises((ValueError, BufferError), match="cop"):
        take(source, copy=False)


def test_an_export_is_read_only_or_a_copy():
    x = gb.arange(3)
    for view in (x.numpy(), np.asarray(x), np.from_dlpack(x, copy=False)):
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    for private in (np.array(x), np.from_dlpack(x)):
        assert not np.shares_memory(private, x.numpy())
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_an_exported_array_outlives_the_tensor_and_misses_its_writes():
    x = gb.arange(3)
    exported = x.numpy()
    x[0] = 7
    del x
    reuses_memory = gb.arange(3) + 1
    assert (exported.tolist(), reuses_memory.tolist()) == ([0, 1, 2], [1, 2, 3])


def test_bfloat16_leaves_by_every_way_but_numpys_dtypes():
    x = gb.asarray([1.5, -2], "bfloat16")
    with pytest.raises(TypeError, match=r'astype\("float32"\)'):
        x.numpy()
    assert np.asarray(x, "float32").tolist() == x.tolist() == [1.5, -2]
    for back in (pickle.loads(pickle.dumps(x)), gb.from_dlpack(x.__dlpack__())):
        assert (back.dtype, back.tolist()) == ("bfloat16", [1.5, -2])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, gb.asarray, lambda x: +x])
def test_a_copy_is_independent(duplicate):
    x = gb.arange(2)
    y = duplicate(x)
    y[0] = 5
    assert (x.tolist(), y.tolist()) == ([0, 1], [5, 1])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol_works(protocol):
    x, generator = pickle.loads(pickle.dumps([gb.arange(2), gb.random.Generator(7)], protocol))
    assert (x.tolist(), generator.state) == ([0, 1], (7, 0))


def test_a_tensor_that_was_never_initialised_raises():
    hollow = gb.Tensor.__new__(gb.Tensor)
    for call in (repr, len, gb.asarray, lambda x: x + 1):
        with pytest.raises(TypeError):
            call(hollow)


def test_a_damaged_pickle_raises():
    damaged = pickle.dumps(gb.arange(2, dtype="int32")).replace(b"int32", b"int64")
    with pytest.raises(gb.errors.FormatError, match="pickle"):
        pickle.loads(damaged)


def test_one_element_converts_to_a_number():
    assert [type(gb.ones((), dtype).item()) for dtype in (bool, int, float)] == [bool, int, float]
    x = gb.asarray([-2.75])
    assert (int(x), float(x), bool(x), f"{x:.1e}") == (-2, -2.75, True, "-2.8e+00")
    assert "abc"[gb.asarray(1)] == "b"
    with pytest.raises(TypeError, match="rank 0"):
        "abc"[x[0]]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(gb.ones(2))


def test_printing_is_numpys():
    x = gb.asarray([[1.5, 2], [3, 40]])
    assert str(x) == f"{x}" == "[[ 1.5  2. ]\n [ 3.  40. ]]"
    assert repr(x) == "Tensor([[ 1.5,  2. ],\n        [ 3. , 40. ]], dtype=float32)"
    assert repr(x[:0]) == "Tensor([], shape=(0, 2), dtype=float32)"
    assert repr(gb.asarray(True)) == "Tensor(True, dtype=bool)"


def test_a_dtype_equals_its_name_and_numpys():
    dtype = gb.ones(1).dtype
    assert dtype is gb.float32 is pickle.loads(pickle.dumps(dtype))
    assert str(dtype) == f"{dtype}" == dtype == "float32"
    assert dtype == np.float32
    assert dtype == np.dtype(dtype)
    assert gb.bool == np.bool_
    assert dtype != np.float64
    assert {"float32": 1}[dtype] == 1


@pytest.mark.parametrize(
    "function", [np.all, np.any, np.argmax, np.argmin, np.max, np.mean, np.min, np.std, np.sum]
)
def test_numpys_reductions_take_tensors(function):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert function(gb.asarray(array)) == function(array)
    assert function(gb.asarray(array), axis=1).tolist() == function(array, axis=1).tolist()


def test_an_array_is_updated_in_place_by_a_tensor():
    array = alias = np.ones(2, np.float32)
    array += gb.asarray([1.0, 2.0])
    array *= gb.asarray(2.0)
    assert array is alias
    assert alias.tolist() == [4, 6]


def test_numpy_cannot_write_to_a_tensor():
    x = gb.zeros(2)
    with pytest.raises(ValueError, match="read-only"):
        np.add(x, 1, out=x)
    with pytest.raises(TypeError, match="NotImplemented"):
        np.add.at(x, [0], 1)
    assert x.tolist() == [0, 0]


ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
LOGIC = ["and_", "or_", "xor", "lshift", "rshift", "lt", "le", "eq", "ne", "gt", "ge"]


@pytest.mark.parametrize("name", ARITHMETIC + LOGIC)
def test_a_sign_with_an_array_on_its_left_gives_a_tensor(name):
    sign, left, right = getattr(operator, name), np.array([6, 2, 1]), np.array([3, 2, 4])
    result = sign(left, gb.asarray(right))
    assert isinstance(result, gb.Tensor)
    assert result.tolist() == sign(left, right).tolist()


def test_numpys_scalar_on_the_left_is_weak():
    x = gb.asarray([0.1])
    assert (np.float64(2) * x).dtype == "float32"
    assert (np.float64(0.1) == x).tolist() == [True]


def test_a_single_value_rounds_and_formats_as_a_number():
    loss = gb.asarray(1.23456)
    assert (round(loss, 2), round(loss), f"{loss:.3f}") == (1.23, 1, "1.235")


@pytest.mark.parametrize("size", [10, 100_000])
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv"])
def test_a_compound_sign_writes_in_place_unless_the_memory_is_shared(name, size):
    sign, x = getattr(operator, name), gb.ones(size) * 3
    address = x.numpy().ctypes.data
    sign(x, 2)
    view = x.numpy()
    assert view.ctypes.data == address
    sign(x, 2)
    assert (view[-1], x[-1].item()) == (sign(3, 2), sign(sign(3, 2), 2))
