"""How an ONNX file stores a model, and what is refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import glueball as gb
from command import succeed
from glueball import nn
from onnx_graphs import RANDOM, check, floats, load, parse

X, W = floats(2, 3), floats(3, 4)
DENSE = "g (float[batch, 3] x) => (float[batch, 4] y) { h = MatMul(x, w)  y = Relu(h) }"


def holding(tensor):
    model = parse("g () => (y) { y = Identity(w) }")
    is_sparse = isinstance(tensor, onnx.SparseTensorProto)
    (model.graph.sparse_initializer if is_sparse else model.graph.initializer).append(tensor)
    return model


def external(folder, location, **entries):
    model = parse(DENSE, w=W)
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("code", list("?BHILbhilefd"))
def test_each_dtype_is_read_raw_and_typed(code, raw):
    value = np.array([[-3, 0, 100]]).astype(code)
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = helper.make_tensor("w", kind, value.shape, value.tobytes() if raw else value, raw)
    np.testing.assert_array_equal(load(holding(tensor))().numpy(), value, strict=True)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_becomes_dense(indices):
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    tensor = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    assert load(holding(tensor))().tolist() == [[0, 7, 0], [0, 0, 8]]
    tensor.dims[:] = [1, 3]
    with pytest.raises(ValueError, match="outside its shape"):
        load(holding(tensor))
    tensor.dims[:] = [2**20, 2**20]
    with pytest.raises(ValueError, match="over 2 GiB"):
        load(holding(tensor))


def test_external_data_is_read_from_its_offset(tmp_path):
    (tmp_path / "data").write_bytes(b"abc" + W.tobytes())
    path = external(tmp_path, "data", offset=3, length=W.nbytes)
    check(nn.SymbolBlock.imports(path), parse(DENSE, w=W), X)
    with pytest.raises(ValueError, match="a stream cannot"):
        nn.SymbolBlock.imports(path.read_bytes())
    for entries, cause in [
        ({"offset": 4}, "truncated"),
        ({"offset": -1}, "no number of bytes"),
        ({"length": 8}, "has 8 bytes"),
    ]:
        with pytest.raises(ValueError, match=cause):
            nn.SymbolBlock.imports(external(tmp_path, "data", **entries))
    with pytest.raises(FileNotFoundError, match="beside the model"):
        nn.SymbolBlock.imports(external(tmp_path, "absent"))


def test_external_data_must_stay_in_the_folder(tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model-other"
    folder.mkdir()
    outside.write_bytes(W.tobytes())
    (folder / "link").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    for location, cause in [
        (outside, "is absolute"),
        ("../model-other", r"through '\.\.'"),
        ("a/../../model-other", r"through '\.\.'"),
        ("link", "symbolic link"),
        ("up/model-other", "symbolic link"),
    ]:
        with pytest.raises(ValueError, match=f"outside the model's folder.*{cause}"):
            nn.SymbolBlock.imports(external(folder, location))


def test_the_links_of_a_hugging_face_cache_are_followed(tmp_path):
    blob = external(tmp_path / "blobs", "m.data")
    (tmp_path / "blobs/0123").write_bytes(W.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to(blob)
    (tmp_path / "snapshot/m.data").symlink_to("../blobs/0123")
    check(nn.SymbolBlock.imports(tmp_path / "snapshot/m.onnx"), parse(DENSE, w=W), X)


def test_every_truncation_is_refused():
    model = parse(DENSE, w=W)
    del model.opset_import[1]
    whole = model.SerializeToString()
    for size in range(1, len(whole)):
        with pytest.raises(ValueError, match="truncated"):
            nn.SymbolBlock.imports(whole[:size])


def test_damage_raises_or_gives_a_model():
    whole = parse(DENSE, w=W).SerializeToString()
    refused = 0
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[RANDOM.integers(len(whole))] = RANDOM.integers(256)
        try:
            nn.SymbolBlock.imports(bytes(damaged))(X)
        except gb.Error:
            refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Relu(z)", "gives the value 'z'"),
        ("y = Relu(z)  z = Relu(y)", "cycle"),
        ("y = Relu(x)  y = Neg(x)", "two values are called 'y'"),
        ("y = Relu(x, x)", r"y \(Relu\): it has 2 inputs"),
        ("y = Softmax<axis = 1.5>(x)", "'axis' is 1.5, but must be an integer"),
        ('y = local.F(x) } <domain: "local"> F (a) => (b) { b = local.F(a)', "recursive"),
    ],
)
def test_a_malformed_graph_is_refused_with_the_cause(body, cause):
    with pytest.raises(ValueError, match=cause):
        load(parse("g (float[2] x) => (float[2] y) {" + body + "}"))


def test_a_tensor_must_have_the_elements_of_its_shape():
    tensor = numpy_helper.from_array(W, "w")
    tensor.dims[0] = 2**40
    with pytest.raises(ValueError, match="the tensor 'w': it has 48 bytes"):
        load(holding(tensor))


def test_nesting_is_limited():
    text = "y = Identity(c)"
    for _ in range(17):
        text = f"y = If(c) <then_branch = g () => (y) {{ {text} }}>"
    with pytest.raises(ValueError, match="nested more than 16"):
        load(parse(f"g (bool c) => (y) {{ {text} }}"))


def test_one_error_lists_all_that_is_unsupported_and_a_cut_avoids_it():
    model = parse("""g (float[2] x, string[1] s, seq(float[2]) q) => (y, t) {
        h = Neg(x)  i = local.Mystery(h, q)  y = Relu<speed = 2>(i)  t = Identity(s) }""")
    causes = "attribute 'speed' of .*'Relu'.*dtype string.*'local.Mystery'.*sequence type of 'q'"
    with pytest.raises(ValueError, match=causes):
        load(model)
    assert load(model, outputs=["h"])(np.float32([1, 2])).tolist() == [-1, -2]
    with pytest.raises(ValueError, match="opset 99 is not supported"):
        load(parse(DENSE, opset=99, w=W))


def test_unsorted_nodes_and_initializers_among_the_inputs():
    model = parse("g (float[2, 3] x, float[3, 4] w) => (y) { y = Relu(h)  h = MatMul(x, w) }", w=W)
    assert load(model).input_names == ["x"]
    check(load(model), parse(DENSE, w=W), X)


def test_names_that_a_store_cannot_hold_are_changed():
    names = [".a", "_a", "b..c", "d", "d.e"]
    model = parse("g () => (y) { y = Sum(x) }")
    model.graph.node[0].input[:] = names
    model.graph.initializer.extend(numpy_helper.from_array(W, name) for name in names)
    block = load(model)
    assert sorted(block.collect_params().names()) == ["_a", "_a_1", "b._c", "d", "d.e"]
    np.testing.assert_allclose(block().numpy(), 5 * W, rtol=1e-6)


def test_the_command_takes_onnx(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(DENSE, w=W), "m.onnx")
    np.save("x.npy", X)
    assert "(batch, 3)" in succeed("inspect", "m.onnx").stdout
    succeed("bench", "m.onnx")
    succeed("convert", "m.onnx", "m.glueball")
    for name in ["m.onnx", "m.glueball"]:
        succeed("run", name, "--input", "x=x.npy", "--output", "y.npy")
        np.testing.assert_allclose(np.load("y.npy"), np.maximum(X @ W, 0), atol=1e-6)
