"""The command on models that state no shapes or dtypes, and keep their weights apart."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command import described, refuse, succeed
from glueball import nn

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
