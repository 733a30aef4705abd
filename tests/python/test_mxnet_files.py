"""MXNet's two kinds of file: every version, where they are found, and what can be wrong."""

import io
import json
import re
import struct
import zipfile

import numpy as np
import pytest

import glueball as gb
from glueball import nn
from mxnet_files import (
    DTYPE_CODES,
    MAGIC,
    Graph,
    container,
    params,
    record,
    shape_field,
    sparse_record,
)

imports = nn.SymbolBlock.imports
load_arrays = gb.symbol.load_arrays
SPARSE = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3]], "float32")
CSR = (np.array([1, 2, 3], "float32"), np.array([0, 1, 1, 3]), np.array([1, 0, 2]))
WEIGHTS = params(fc_weight=[[1, 2]], fc_bias=[3])
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def dense():
    return Graph().layer("FullyConnected", "fc", "data", num_hidden=1)


def edited(change):
    graph = json.loads(dense().add("relu", "out", "fc").json())
    change(graph)
    return json.dumps(graph).encode()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, contents in members.items():
            archive.writestr(f"{name}.npy", contents)
    return stream.getvalue()


@pytest.mark.parametrize("version", [0, 1, 2, 3])
def test_each_version_of_a_record_loads_in_each_dtype(version):
    arrays = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPE_CODES}
    loaded = load_arrays(container([record(a, version) for a in arrays.values()], list(arrays)))
    assert list(loaded) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name].numpy(), array, strict=True)


def test_a_list_may_hold_scalars_empty_arrays_and_no_array():
    nothing = [struct.pack("<I", 0), struct.pack("<Iii", MAGIC[2], 0, 0)]
    nothing.append(struct.pack("<Iii", MAGIC[3], -1, -1))
    records = [record(np.array(2.5), 3), *nothing, record(np.zeros((0, 2)), 3)]
    scalar, *missing, empty = load_arrays(container(records))
    assert (scalar.shape, scalar.item(), missing, empty.shape) == ((), 2.5, [None] * 3, (0, 2))


def test_sparse_records_are_made_dense():
    rows = sparse_record((3, 3), SPARSE[[0, 2]], np.array([0, 2], "int32"))
    no_rows = sparse_record((3, 3), SPARSE[:0], np.zeros(0, "int64"))
    loaded = load_arrays(container([rows, sparse_record((3, 3), *CSR), no_rows]))
    np.testing.assert_array_equal([x.numpy() for x in loaded], [SPARSE, SPARSE, 0 * SPARSE])


def test_a_stale_shape_of_sparse_values_does_no_harm():
    whole = sparse_record((3, 3), SPARSE[[0, 2]], np.array([0, 2]))
    stale = whole.replace(shape_field((2, 3)), shape_field((0, 3)), 1)
    np.testing.assert_array_equal(load_arrays(container([stale]))[0].numpy(), SPARSE)


def test_the_numpy_forms_of_version_2_load():
    odd_header = b"\x93NUMPY\x01\x00\x04\x00{'d\n"
    parts = dict(zip(("m/data", "m/indptr", "m/indices"), CSR, strict=True))
    parts |= {"r/data": SPARSE[[0, 2]], "r/indices": np.array([0, 2]), "a/b": SPARSE.T}
    members = {name: npy(array) for name, array in parts.items()}
    members |= {"m/shape": npy(np.array([3, 3])), "m/format": odd_header + b"csr"}
    members |= {"r/shape": npy(np.array([3, 3])), "r/format": odd_header + b"row_sparse"}
    members["half"] = npy(np.array([0x3FC0], "<u2")).replace(b"<u2", b"<b2")
    loaded = load_arrays(zipped(members))
    half = loaded.pop("half")
    assert (str(half.dtype), half.item()) == ("bfloat16", 1.5)
    expected = {"m": SPARSE.tolist(), "r": SPARSE.tolist(), "a/b": SPARSE.T.tolist()}
    assert {name: x.numpy().tolist() for name, x in loaded.items()} == expected
    np.testing.assert_array_equal(load_arrays(npy(SPARSE))[0].numpy(), SPARSE)
    model = imports(
        dense().json(), None, zipped({"fc_weight": npy(SPARSE[2:]), "fc_bias": npy(CSR[0][:1])})
    )
    assert model(gb.ones((1, 3))).item() == 6


def test_a_file_that_stops_anywhere_is_called_truncated():
    weights = container([record(SPARSE), sparse_record((3, 3), *CSR)], ["a", "b"])
    for whole, read in ((weights, load_arrays), (dense().json(), gb.symbol.load)):
        for length in range(1, len(whole)):
            with pytest.raises(ValueError, match="truncated"):
                read(whole[:length])


@pytest.mark.parametrize(
    ("graph", "weights", "cause"),
    [
        (LFS_POINTER, WEIGHTS, "m.json: this is a Git LFS pointer"),
        (None, LFS_POINTER, "m.params: this is a Git LFS pointer"),
        (None, b"", "m.params: the file is empty"),
        (None, b"\0\5\x16\7\0\2\0\0Mac OS X", "m.params: this is a macOS sidecar"),
        (b"\n<!DOCTYPE html>", WEIGHTS, "m.json: this is a web page"),
        (WEIGHTS, dense().json(), "m.json: this holds MXNet weights but no graph"),
        (None, dense().json(), "m.params: this is JSON, and not an MXNet parameter file"),
        (None, b"some other text", "m.params: this is not an MXNet parameter file"),
        (b'{"layers": []}', WEIGHTS, "m.json: this JSON is no MXNet graph"),
        (None, container([record(SPARSE)]), "m.params: its arrays have no names"),
        (None, container([], ["a"]), "m.params: it has 1 names for 0 arrays"),
        (None, struct.pack("<QQQ", 0x112, 0, 1000), "m.params: array 1 of 1000.*truncated"),
        (None, container([struct.pack("<3I3i", 2, 2**20, 2**20, 1, 0, 0)]), "m.params.*truncated"),
        (None, container([struct.pack("<2I3i", 1, 1, 1, 0, 99)]), "m.params.*the code 99"),
        (None, container([sparse_record((3, 2), *CSR)]), "m.params.*the index 2 is outside"),
        (None, container([sparse_record((4, 3), *CSR)]), "m.params.*row pointers do not fit"),
        (None, container([sparse_record((3, 2**40), *CSR)]), "m.params.*when dense"),
        (
            edited(lambda g: g["nodes"][3]["inputs"][0].__setitem__(0, 4)),
            WEIGHTS,
            r"m.json: the graph has a cycle: node 4, out \(relu\)",
        ),
        (
            edited(lambda g: g["nodes"][4].update(inputs=[[9, 0]])),
            WEIGHTS,
            r"m.json: node 4: out \(relu\): the node id 9 is out of range",
        ),
        (edited(lambda g: g.update(heads=[[-1, 0]])), WEIGHTS, "m.json: heads: the node id -1"),
        (edited(lambda g: g.update(heads=[[3, 1]])), WEIGHTS, "m.json: heads: .*output 1 of fc"),
        (
            edited(lambda g: g["nodes"][3]["attrs"].update(num_hidden="one")),
            WEIGHTS,
            r"m.json: fc \(FullyConnected\): the attribute 'num_hidden' is 'one'",
        ),
        (edited(lambda g: g["nodes"][3]["inputs"].pop()), WEIGHTS, "m.json: fc .*has 2 inputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_message_with_its_name_and_the_cause(tmp_path, graph, weights, cause):
    (tmp_path / "m.json").write_bytes(graph or dense().json())
    (tmp_path / "m.params").write_bytes(weights)
    with pytest.raises(ValueError, match=cause):
        imports(tmp_path / "m.json", None, tmp_path / "m.params")


def test_the_last_epoch_beside_the_graph_is_taken(tmp_path):
    graph = tmp_path / "my-net-symbol.json"
    graph.write_bytes(b"\xef\xbb\xbf" + dense().json().replace(b"\n", b"\r\n"))
    with pytest.raises(ValueError, match="found no file of weights"):
        imports(graph)
    biases = {"my-net-9999": 1, "my-net-10000": 2, "my-net": 3, "my-net-b-20000": 4, "my-30000": 5}
    for name, bias in biases.items():
        (tmp_path / f"{name}.params").write_bytes(params(fc_weight=[[1, 2]], fc_bias=[bias]))
    assert imports(graph)(gb.zeros((1, 2))).item() == 2


def test_an_export_takes_no_other_weights(tmp_path):
    nn.ReLU().export(tmp_path / "m.glueball", gb.ones(1))
    with pytest.raises(ValueError, match="holds its own weights"):
        imports(tmp_path / "m.glueball", None, WEIGHTS)


def test_the_oldest_graphs_are_upgraded():
    graph = Graph(version=None).layer("FullyConnected", "fc", "data", num_hidden=2)
    graph.nodes[-1]["attr"] = {"weight_lr_mult": "0.5", "ctx_group": "stage1"}
    graph.nodes[2]["attr"] = {"wd_mult": "0"}
    graph.add("BatchNorm", "bn", "fc", "bn_gamma", "bn_beta").add("argmax", "best", "bn", axis=-1)
    symbol = gb.symbol.load(graph.json())
    assert symbol.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert symbol.infer_shape(data=(4, 3)).outputs == [(1,)]
    weights = imports(graph.json(), fresh_weights=True).collect_params()
    assert weights["fc_weight"].learning_rate_multiplier == 0.5
    assert weights["fc_bias"].weight_decay_multiplier == 0


def test_nodes_are_listed_depth_first_and_one_name_is_one_variable():
    graph = Graph().add("null", "b").add("null", "unused").add("null", "a").add("null", "again")
    graph.add("elemwise_sub", "gap", "a", "b").add("elemwise_mul", "out", "gap", "again")
    symbol = gb.symbol.load(graph.json().replace(b"again", b"b"))
    assert symbol.get_internals().list_outputs() == ["a", "b", "gap_output", "out_output"]


def test_a_variable_states_its_shape_dtype_and_initialiser():
    init = '["constant", {"value": 1.5}]'
    graph = Graph().add("null", "shift", __shape__="(1L, 2L)", __dtype__=1, __init__=init)
    model = imports(graph.add("broadcast_add", "out", "data", "shift").json(), fresh_weights=True)
    np.testing.assert_array_equal(model(np.ones((1, 1))).numpy(), [[2.5, 2.5]], strict=True)


def test_one_error_lists_all_that_is_unsupported():
    graph = Graph().add("_contrib_quantize_v2", "a", "data").add("QActivation", "b", "a")
    graph.add("Activation", "c", "b", act_type="swish").add("Dropout", "d", "c", ratio=1)
    with pytest.raises(ValueError, match="does not support") as raised:
        imports(graph.add("Custom", "e", "d", op_type="mine").json())
    parts = ["int8 operator '_contrib_quantize_v2'", "'QActivation'", "act_type=swish", "'ratio'"]
    assert [p for p in [*parts, "'mine'"] if not re.search(p, str(raised.value))] == []
