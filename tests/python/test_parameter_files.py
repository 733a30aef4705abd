import io
import re

import numpy as np
import pytest
import safetensors.numpy

import glueball as gb
from glueball import nn

DTYPES = ["bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))]
DTYPES += ["float16", "float32", "float64"]
ARRAYS = {f"a.{dtype}": (np.arange(24).reshape(2, 3, 4) * 4.3).astype(dtype) for dtype in DTYPES}
ARRAYS |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "float32")}


def store_like(arrays, fill=lambda array: array):
    store = gb.ParameterStore()
    for name, array in arrays.items():
        store.root().share(name, gb.Parameter.holding(fill(array)))
    return store


def assert_equal(arrays, expected):
    assert sorted(arrays) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True, err_msg=name)


def loaded(source, like=ARRAYS, **options):
    store = store_like(like, np.zeros_like)
    store.load(source, **options)
    return {name: parameter.data.numpy() for name, parameter in store.items()}


def test_files_pass_to_and_from_the_safetensors_package(tmp_path):
    safetensors.numpy.save_file(ARRAYS, tmp_path / "theirs", metadata={"format": "np"})
    assert_equal(loaded(tmp_path / "theirs"), ARRAYS)
    store = store_like(ARRAYS)
    store.root().share("alias", store["scalar"])
    store.save(tmp_path / "ours")
    assert_equal(safetensors.numpy.load_file(tmp_path / "ours"), ARRAYS)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("memory_order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_an_archive_of_numpys_loads_in_any_order(tmp_path, save, memory_order, byte_order):
    arrays = {
        name: array.astype(array.dtype.newbyteorder(byte_order), order=memory_order)
        for name, array in ARRAYS.items()
    }
    save(tmp_path / "a.npz", **arrays)
    assert_equal(loaded(tmp_path / "a.npz"), ARRAYS)


def test_numpy_loads_our_archive_with_an_array_for_each_name(tmp_path):
    store = store_like(ARRAYS)
    store.root().share("alias", store["scalar"])
    store.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as archive:
        assert_equal(archive, ARRAYS | {"alias": ARRAYS["scalar"]})
    assert store.load(tmp_path / "a.npz").loaded == store.names()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}]), "Python objects"),
        (np.array([1j]), "complex"),
        (np.array(["text"]), "strings"),
        (np.zeros(1, "i4,f4"), "structured"),
    ],
)
def test_an_array_that_is_no_tensor_is_refused_by_name(tmp_path, array, cause):
    np.savez(tmp_path / "a.npz", fine=np.ones(1), odd=array)
    with pytest.raises(gb.errors.FormatError, match=f"a.npz: odd: .*{cause}"):
        loaded(tmp_path / "a.npz")


def test_a_binary_stream_serves_as_a_file(tmp_path):
    stream = io.BytesIO()
    store_like(ARRAYS).save(stream)
    assert_equal(safetensors.numpy.load(stream.getvalue()), ARRAYS)
    with pytest.raises(gb.errors.FormatError, match=r"seek\(0\)"):
        loaded(stream)
    stream.seek(0)
    assert_equal(loaded(stream), ARRAYS)


@pytest.mark.parametrize("use", [loaded, store_like(ARRAYS).save])
def test_a_stream_of_text_is_refused(use):
    with pytest.raises(TypeError, match="binary mode"):
        use(io.TextIOWrapper(io.BytesIO(b"\x88"), "utf-8"))


@pytest.mark.parametrize(("save", "kind"), [(np.savez, "a zip archive"), (np.save, "one array")])
def test_a_file_of_another_kind_is_called_what_it_is(tmp_path, save, kind):
    with open(tmp_path / "model.pt", "wb") as file:
        save(file, np.ones(3))
    with pytest.raises(gb.errors.FormatError, match=f"model.pt: this is {kind}"):
        loaded(tmp_path / "model.pt")


def test_the_renaming_that_an_error_suggests_loads_the_file(tmp_path):
    store_like({f"model.{name}": array for name, array in ARRAYS.items()}).save(tmp_path / "a")
    with pytest.raises(KeyError, match=re.escape('replace_prefix("model", "")')):
        loaded(tmp_path / "a", allow_missing=True, ignore_extra=True)
    assert_equal(loaded(tmp_path / "a", rename=gb.replace_prefix("model", "")), ARRAYS)
    with pytest.raises(TypeError, match="rename"):
        loaded(tmp_path / "a", rename=len)


@pytest.mark.parametrize(("winner", "dtype"), [("model", "float32"), ("file", "float64")])
def test_a_block_loads_with_a_renaming_and_either_dtype(tmp_path, winner, dtype):
    np.savez(tmp_path / "a.npz", WEIGHT=np.array([[2.0, 3.0]]), BIAS=np.ones(1))
    dense = nn.Dense(1)
    dense.load_parameters(tmp_path / "a.npz", rename=str.lower, dtype_from=winner)
    np.testing.assert_array_equal(dense(np.ones(2, dtype)), np.array([6], dtype), strict=True)


def test_a_subtree_accumulates_gradients_and_its_namesake_does_not():
    store = store_like({"layer1.w": np.ones(1), "layer10.w": np.ones(1)})
    (store / "layer1").set_grad_req("add")
    for _ in range(2):
        with gb.autograd.record():
            total = store["layer1.w"].data + store["layer10.w"].data
        total.backward()
    assert [parameter.grad.item() for parameter in store.values()] == [2, 1]


def test_stores_are_cloned_merged_and_copied():
    store = gb.ParameterStore()
    (store / "online").constant("w", [1.0])
    (store / "target").store().merge((store / "online").store().clone())
    store["online.w"].set_data([2.0])
    assert store["target.w"].data.item() == 1
    store.select("target").copy_from(
        store.select("online"), rename=gb.replace_prefix("online", "target")
    )
    assert store["target.w"].data.item() == 2
