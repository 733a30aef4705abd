"""The command on models that state no shapes or dtypes, and keep their weights apart."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import glueball as gb
from command import described, refuse, succeed
from glueball import autograd, nn
from mxnet_files import Graph, params

WEIGHT = np.array([2, -3], np.float32).reshape(2, 1, 1, 1)
PIXELS = np.arange(24, dtype=np.uint8).reshape(4, 6)


def write_graph(path, last="relu"):
    convolution = {"kernel": "(1, 1)", "num_filter": "2", "no_bias": "True"}
    nodes = [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "null", "name": "conv_weight", "inputs": []},
        {"op": "Convolution", "name": "conv", "attrs": convolution, "inputs": [[0, 0], [1, 0]]},
        {"op": last, "name": "last", "inputs": [[2, 0]]},
    ]
    Path(path).write_text(json.dumps({"nodes": nodes, "arg_nodes": [0, 1], "heads": [[3, 0]]}))


def write_params(path, weight):
    """MXNet's first format: a list's mark, one float32 array on the CPU, and its name."""
    name = b"arg:conv_weight"
    array = struct.pack("<I4I3i", 4, *weight.shape, 1, 0, 0) + weight.tobytes()
    names = struct.pack("<2Q", 1, len(name)) + name
    Path(path).write_bytes(struct.pack("<3Q", 0x112, 0, 1) + array + names)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_graph("m-symbol.json")
    write_params("m-0002.params", -WEIGHT)
    write_params("m-0010.params", WEIGHT)
    Image.fromarray(PIXELS).convert("RGB").save("photo.png")


def expected(x, weight=WEIGHT):
    return np.maximum(x * weight.reshape(1, 2, 1, 1), 0)


def test_run_takes_the_last_epoch_and_the_channels_that_fit_it():
    result = succeed("run", "m-symbol.json", "photo.png", "-o", "y.npz")
    assert result.stderr == "glueball: note: took the weights of epoch 10 from m-0010.params\n"
    np.testing.assert_array_equal(np.load("y.npz")["last_output"], expected(PIXELS))
    succeed("run", "m-symbol.json", "photo.png", "-oy.npy", "--params=m-0002.params", "--size=4")
    np.testing.assert_array_equal(np.load("y.npy"), expected(PIXELS[:, 1:5], -WEIGHT))


def test_inspect_needs_neither_weights_nor_support():
    write_graph("odd.json", last="Quux")
    found = described("odd.json", "--shape", "data=1,3,8,8", "--internals")
    assert found["inputs"][0]["dtype_assumed"]
    assert found["operators"] == {"Convolution": 1, "Quux": 1}
    assert ["Quux" in reason for reason in found["unsupported"]] == [True]
    assert found["totals"] == {"values": 6, "bytes": 24, "unknown": 0, "unsaved": 1}
    assert {"name": "conv_output", "dtype": "float32", "shape": [1, 2, 8, 8]} in found["internals"]
    assert "float32 is assumed" in succeed("inspect", "odd.json").stdout
    assert "assumed" not in succeed("inspect", "m-symbol.json").stdout
    assert "Quux" in refuse("run", "odd.json", "photo.png")
    succeed("run", "odd.json", "photo.png", "--outputs", "conv_output", "--fresh_weights")


def test_inspect_lists_a_file_of_weights():
    assert described("m-0010.params")["parameters"] == [
        {"name": "arg:conv_weight", "dtype": "float32", "shape": [2, 1, 1, 1], "saved": True}
    ]
    Path("cut.params").write_bytes(Path("m-0010.params").read_bytes()[:-5])
    assert "truncated" in refuse("inspect", "cut.params")


@pytest.mark.parametrize(
    ("flags", "stated", "other"),
    [
        ([], ["batch", 1, 4, 6], (3, 1, 4, 6)),
        (["--dynamic", "data=2:height,3"], ["batch", 1, "height", "data_3"], (3, 1, 2, 5)),
        (["--fixed"], [1, 1, 4, 6], (1, 1, 4, 6)),
    ],
)
def test_convert_makes_axes_dynamic(flags, stated, other):
    assert "--shape data=" in refuse("convert", "m-symbol.json", "m.glueball", *flags)
    succeed("convert", "m-symbol.json", "m.glueball", "--shape", "data=1,1,4,6", *flags)
    assert described("m.glueball")["inputs"][0]["shape"] == stated
    x = np.random.default_rng(0).standard_normal(other, np.float32)
    np.testing.assert_array_equal(nn.SymbolBlock.imports("m.glueball")(x).numpy(), expected(x))


@pytest.mark.parametrize("name", ["m-0010.params", "m-symbol.json", "m.npz", "m.npy"])
def test_convert_does_not_write_under_the_name_of_another_format(name):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = refuse("convert", "m-symbol.json", name, "--shape", "1,1,4,6")
    assert f"{name}: an export cannot be a {Path(name).suffix} file" in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def write_model(graph, **weights):
    Path("n-symbol.json").write_bytes(graph.json())
    Path("n-0000.params").write_bytes(params(**weights))


def result_of(*words):
    succeed("run", "n-symbol.json", *words, "-o", "y.npy")
    return np.load("y.npy")


def test_legacy_pooling_rounds_up():
    graph = Graph(version=None).add("Pooling", "pool", "data", kernel=2, stride=2)
    graph.layer("FullyConnected", "fc", "pool", num_hidden=1)
    write_model(graph, fc_weight=[[1, 10, 100]], fc_bias=[0])
    np.save("x.npy", np.float32([[[1, 2, 3, 4, 5]]]))
    assert "legacy_pooling" in refuse("run", "n-symbol.json", "x.npy")
    assert result_of("x.npy", "--legacy-pooling").tolist() == [[542]]


def test_allow_missing_initialises_only_what_the_file_lacks():
    write_model(Graph().layer("FullyConnected", "fc", "data", num_hidden=1), fc_weight=[[2, 3]])
    np.save("x.npy", np.float32([[1, 10]]))
    assert "lacks 'fc_bias'" in refuse("run", "n-symbol.json", "x.npy")
    assert result_of("x.npy", "--allow-missing").tolist() == [[32]]


def test_inputs_may_name_a_saved_variable_and_set_the_order():
    write_model(Graph().add("elemwise_sub", "y", "data", "shift"), shift=[1, 1])
    np.savez("x.npz", data=np.float32([5, 7]), shift=np.float32([2, 3]))
    np.save("x.npy", np.float32([5, 7]))
    assert result_of("x.npy").tolist() == [4, 6]
    assert result_of("x.npz", "--inputs", "shift,data").tolist() == [3, 4]
    inputs = described("n-symbol.json", "--inputs", "shift,data")["inputs"]
    assert [found["name"] for found in inputs] == ["shift", "data"]
    assert "no variable called 'image'" in refuse("inspect", "n-symbol.json", "--inputs", "image")


def test_input_dtypes_sets_each_inputs_own():
    graph = Graph().add("Embedding", "rows", "ids", "rows_weight", input_dim=2, output_dim=1)
    write_model(graph.add("elemwise_add", "y", "rows", "more"), rows_weight=[[1], [2]])
    np.savez("x.npz", ids=np.int32([1]), more=np.float64([[2**-40]]))
    flag = "--input-dtypes=ids=int32,more=float64"
    inputs = described("n-symbol.json", flag)["inputs"]
    assert [found["dtype"] for found in inputs] == ["int32", "float64"]
    assert result_of("x.npz", flag).tolist() == [[2 + 2**-40]]
    assert "NAME=DTYPE" in refuse("inspect", "n-symbol.json", "--input-dtypes", "int32")


def test_predict_only_leaves_out_train_mode():
    write_model(Graph().add("Dropout", "y", "data", p=0.5))
    succeed("convert", "n-symbol.json", "both.glueball", "--shape=1,64")
    succeed("convert", "n-symbol.json", "predict.glueball", "--shape=1,64", "--predict-only")
    both, predict = map(nn.SymbolBlock.imports, ["both.glueball", "predict.glueball"])
    x = gb.ones((1, 64))
    assert predict(x).tolist() == x.tolist()
    with autograd.record():
        assert set(both(x)[0].tolist()) == {0, 2}
        with pytest.raises(gb.Error, match="no train mode"):
            predict(x)


def test_an_image_can_be_grey_or_have_its_channels_last():
    write_model(Graph().add("identity", "y", "data"))
    colours = np.stack([PIXELS, PIXELS + 50, PIXELS + 100], axis=-1)
    Image.fromarray(colours).save("colours.png")
    np.testing.assert_array_equal(result_of("colours.png", "--channels-last"), colours[None])
    assert result_of("photo.png").shape == (1, 3, 4, 6)
    assert result_of("photo.png", "--grey").tolist() == PIXELS[None, None].tolist()
    both = result_of("photo.png", "--grey", "--channels-last")
    assert both.tolist() == PIXELS[None, ..., None].tolist()


def test_a_half_model_does_not_round_ids_that_are_floats():
    graph = Graph().add("Embedding", "rows", "ids", "rows_weight", input_dim=2050, output_dim=1)
    graph.add("elemwise_add", "y", "rows", "more")
    write_model(graph, rows_weight=[[0]] * 2049 + [[7]])
    np.savez("x.npz", ids=np.float32([2049]), more=np.float32([[1]]))
    inputs = described("n-symbol.json", "--dtype=float16")["inputs"]
    assert [found["dtype"] for found in inputs] == ["float32", "float16"]
    result = result_of("x.npz", "--dtype=float16")
    assert (result.dtype, result.tolist()) == (np.float16, [[8]])
