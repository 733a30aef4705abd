"""Paths and encodings as people have them, and names that could steer a terminal."""

import json
import os

import pytest

import glueball as gb
import glueball.mxnet as mx
from command import described, succeed
from glueball import data, nn
from mxnet_files import Graph, params

NAME = 'é"\\\x1b[2J\r\x9b\u202e'


@pytest.mark.parametrize("stem", ["mes données 模型 {0} %s", os.fsdecode(b"caf\xe9")])
def test_a_path_may_hold_any_characters(stem, tmp_path):
    folder = tmp_path / stem
    folder.mkdir()
    net, x = nn.Dense(2), gb.ones((1, 3))
    expected = net(x).tolist()
    for suffix in (".glueball", ".onnx"):
        net.export(folder / (stem + suffix), x)
        assert nn.SymbolBlock.imports(folder / (stem + suffix))(x).tolist() == expected
        assert described(folder / (stem + suffix))["format"] == suffix[1:]
    for suffix in (".safetensors", ".npz"):
        net.save_parameters(folder / (stem + suffix))
        other = nn.Dense(2)
        other.load_parameters(folder / (stem + suffix))
        assert other(x).tolist() == expected
    mx.nd.save(folder / f"{stem}-0001.params", {"arg:w": mx.nd.array([[1, 2, 3]])})
    (mx.sym.var("data") + mx.sym.var("w")).save(folder / f"{stem}-symbol.json")
    assert nn.SymbolBlock.imports(folder / f"{stem}-symbol.json")(x).tolist() == [[2, 3, 4]]
    with data.RecordWriter(folder / f"{stem}.rec") as writer:
        writer.write(b"record", key=5)
    assert data.RecordFile(folder / f"{stem}.rec").read(5) == b"record"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.idx", lambda path: data.RecordFile(path.with_suffix(".rec"))),
        ("a.idx", lambda path: mx.recordio.MXIndexedRecordIO(path, path.with_suffix(".rec"), "r")),
        ("a.lst", lambda path: mx.image.ImageIter(1, (3, 2, 2), path_imglist=path)),
        ("config.json", lambda path: gb.models.load_pretrained(path.parent)),
        ("a.json", gb.symbol.load),
    ],
)
def test_utf_16_is_refused_with_the_cure(name, read, tmp_path):
    (tmp_path / "a.rec").touch()
    (tmp_path / name).write_text("0\t0\n", encoding="utf-16")
    with pytest.raises(gb.errors.FormatError, match=f"{name}: .*save it as UTF-8"):
        read(tmp_path / name)


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "m-symbol.json"
    path.write_bytes(Graph().layer("FullyConnected", NAME, f"{NAME}_x", num_hidden=1).json())
    weights = params(**{f"{NAME}_weight": [[1, 2]], f"{NAME}_bias": [0]})
    (tmp_path / "m-0000.params").write_bytes(weights)
    return path


def error_of(model):
    with pytest.raises(gb.errors.ValueError) as caught:
        model(gb.ones((1, 3)))
    return caught.value


def profile_of(model):
    with gb.Profiler() as profiler:
        model(gb.ones((1, 2)))
    return profiler


SHOWN = {
    "block": lambda model, path: model,
    "store": lambda model, path: model.collect_params(),
    "parameter": lambda model, path: model.collect_params()[f"{NAME}_bias"],
    "inputs": lambda model, path: model.inputs,
    "drawing": lambda model, path: model.symbol.to_dot(),
    "error": lambda model, path: error_of(model),
    "command": lambda model, path: succeed("inspect", path).stdout,
    "mxnet's symbol": lambda model, path: mx.sym.load(path),
    "mxnet's summary": lambda model, path: mx.viz.print_summary(mx.sym.load(path)),
    "gluon's parameter": lambda model, path: mx.gluon.Parameter(NAME),
}


@pytest.mark.parametrize("what", SHOWN)
def test_a_name_is_printed_as_text(what, graph, capsys):
    print(SHOWN[what](nn.SymbolBlock.imports(graph), graph))
    text = capsys.readouterr().out
    assert "[2J" in text
    assert text.replace("\n", "").isprintable()


def test_a_name_comes_back_from_json(graph, tmp_path):
    model = nn.SymbolBlock.imports(graph)
    model.export(tmp_path / "m.glueball", gb.ones((1, 2)))
    assert described(tmp_path / "m.glueball")["inputs"][0]["name"] == f"{NAME}_x"
    profile_of(model).save_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert any(NAME in event["args"]["block"] for event in events)
