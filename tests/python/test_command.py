import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import glueball as gb
from command import PACKAGES, PROGRAM, call, described, refuse, succeed
from glueball import nn

X = np.arange(8, dtype=np.float32).reshape(2, 4) / 4
PIXELS = np.random.default_rng(0).integers(0, 256, (12, 18, 3), np.uint8)


class Double(nn.Block):
    def forward(self, x):
        return x + x


class Pair(nn.Block):
    def forward(self, ids, state):
        return {"sum": state[0] + state[1], "next": ids + 1}


@pytest.fixture(autouse=True)
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = nn.Sequential(nn.Dense(5), nn.ReLU(), nn.Dense(3))
    net(X)
    net.export("net.glueball", X)
    np.save("x.npy", X)
    return net


@pytest.fixture
def pair():
    Pair().export("pair.glueball", np.zeros(2, np.int32), [X, X])


def test_inspect_describes_a_model():
    found = described("net.glueball")
    assert found["format"] == "glueball"
    assert found["inputs"] == [
        {
            "name": "x",
            "dtype": "float32",
            "dtype_assumed": False,
            "shape": [2, 4],
            "example": [2, 4],
        }
    ]
    assert found["outputs"] == [{"name": "output", "dtype": "float32", "shape": [2, 3]}]
    assert {p["name"]: p["shape"] for p in found["parameters"]} == {
        "0.weight": [5, 4],
        "0.bias": [5],
        "2.weight": [3, 5],
        "2.bias": [3],
    }
    assert found["totals"] == {"values": 43, "bytes": 172, "unknown": 0, "unsaved": 0}
    assert found["operators"]["relu"] == 1
    text = succeed("inspect", "net.glueball").stdout
    assert "inputs:\n  x  float32  (2, 4)\n" in text
    assert "parameters: 4, with 43 values in 172 bytes\n" in text
    assert described("net.glueball", "--dtype", "float64")["totals"]["bytes"] == 344
    assert succeed("inspect", "--dot", "net.glueball").stdout.startswith("digraph")


def test_each_internal_is_a_place_to_cut():
    internals = described("net.glueball", "--internals")["internals"]
    assert [2, 5] in [value["shape"] for value in internals]
    for value in internals:
        succeed("run", "--outputs", value["name"], "net.glueball", "x.npy", "-o", "y.npz")
        assert list(np.load("y.npz")[value["name"]].shape) == value["shape"]


def test_names_stay_text():
    name = 'a\x1b[2J\n\x7f\x9b\u202e"\\é'
    safetensors.numpy.save_file({name: X}, "w.safetensors")
    found = described("w.safetensors")
    assert not found["has_graph"]
    assert found["parameters"][0]["name"] == name
    for result in [
        succeed("inspect", "w.safetensors"),
        succeed("inspect", "--json", "w.safetensors"),
        call("inspect", name.encode() + b"\xff"),
    ]:
        text = result.stdout + result.stderr
        assert "é" in text
        assert "[2J\n" not in text
        assert text.replace("\n", "").isprintable()


def test_run_gives_the_bits_of_the_model(net):
    expected = net(X).numpy()
    np.savez("one.npz", X)
    np.savez("many.npz", other=X + 1, x=X)
    np.save("lr=1.npy", X)
    for given in [["x.npy"], ["--input", "x=x.npy"], ["one.npz"], ["many.npz"], ["lr=1.npy"]]:
        result = succeed("run", "net.glueball", *given, "--output", "y.npz")
        assert (result.stdout, result.stderr) == ("", "")
        np.testing.assert_array_equal(np.load("y.npz")["output"], expected, strict=True)
    succeed("run", "-i", "x.npy", "net.glueball", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), expected)
    succeed("run", "net.glueball", "x.npy", "-o", "y.safetensors")
    np.testing.assert_array_equal(safetensors.numpy.load_file("y.safetensors")["output"], expected)


def test_run_prints_a_summary():
    Double().export("double.glueball", X)
    assert succeed("run", "double.glueball", "x.npy").stdout == (
        f"output: float32 (2, 4), min 0, mean 1.75, max 3.5\n{2 * X}\n"
    )


@pytest.mark.usefixtures("pair")
def test_several_nested_inputs_and_outputs():
    np.savez("in.npz", **{"ids": np.array([3, 4]), "state.0": X.astype(np.float64)})
    result = succeed("run", "pair.glueball", "in.npz", "state.1=x.npy", "-o", "y.npz")
    assert "converted 'ids' from int64 to int32" in result.stderr
    assert {name: array.tolist() for name, array in np.load("y.npz").items()} == {
        "output.sum": (2 * X).tolist(),
        "output.next": [4, 5],
    }
    assert "--input state.1=FILE" in refuse("run", "pair.glueball", "in.npz")
    assert "write NAME=x.npy" in refuse("run", "pair.glueball", "x.npy")
    assert "holds one array" in refuse("run", "pair.glueball", "in.npz", "-o", "y.npy")
    for ids in [[0.5, 1], [2**40, 1], np.array([2**32 - 1, 1], np.uint32)]:
        np.save("ids.npy", ids)
        assert "cannot hold" in refuse("run", "pair.glueball", "ids=ids.npy")


def seen_by_model(shape, *flags):
    Image.fromarray(PIXELS).save("photo.png")
    Double().export("double.glueball", np.zeros(shape, np.float32))
    succeed("run", "double.glueball", "photo.png", "-o", "y.npy", *flags)
    return np.load("y.npy")[0] / 2


def test_an_image_is_normalised_in_the_order_of_the_model():
    seen = seen_by_model((1, 3, 12, 18), "--bgr", "--mean=1,2,-3", "--scale=1/255", "--std=2,4,8")
    expected = (PIXELS[..., ::-1] - [1, 2, -3]) / 255 / [2, 4, 8]
    np.testing.assert_allclose(seen, expected.transpose(2, 0, 1), rtol=1e-7)
    np.testing.assert_array_equal(seen_by_model((1, 12, 18, 3)), PIXELS)


@pytest.mark.parametrize(
    ("flags", "scaled", "box"),
    [
        ([], (9, 6), (1, 0, 7, 6)),
        (["--resize", "8"], (12, 8), (3, 1, 9, 7)),
        (["--stretch"], (6, 6), (0, 0, 6, 6)),
    ],
)
def test_an_image_takes_the_size_and_channels_of_the_model(flags, scaled, box):
    grey = Image.fromarray(PIXELS).convert("L").convert("F")
    expected = grey.resize(scaled, Image.Resampling.BILINEAR).crop(box)
    np.testing.assert_allclose(seen_by_model((1, 1, 6, 6), *flags)[0], expected, rtol=0, atol=0.501)


@pytest.mark.parametrize(
    "text",
    [
        "cat\nsea lion, seal\ncafé",
        "\ufeffcat\r\nsea lion, seal\r\ncafé\r\n\r\n",
        "n01440764 cat\nn01443537\tsea lion, seal \nn01484850\xa0café\n",
    ],
)
def test_the_best_classes_have_their_labels(text):
    scores = np.array([[0.25, 0, 0.125], [0, 4, 5]], np.float32).reshape(2, 3, 1, 1)
    np.save("scores.npy", scores)
    Double().export("double.glueball", scores)
    Path("labels.txt").write_bytes(text.encode())
    result = succeed("run", "double.glueball", "scores.npy", "--labels=labels.txt", "--top=2")
    assert result.stdout.splitlines() == [
        "output[0]:",
        "  0  0.5   cat",
        "  2  0.25  café",
        "output[1]:",
        "  2  10  café",
        "  1  8   sea lion, seal",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("inspect absent.glueball", "absent.glueball: cannot read"),
        ("inspect net.glueball --shape 2,x", "--shape: '' is not a whole number"),
        ("inspect net.glueball --shape y=2,4", "no input 'y'; the model takes 'x'"),
        ("inspect net.glueball --shape 2,5", "(2, 5)"),
        ("run net.glueball y=x.npy", "no input 'y'; the model takes 'x'"),
        ("run net.glueball x.npy x.npy", "given twice"),
        ("run net.glueball two.txt", "two.txt: an input must be"),
        ("run net.glueball x.npy --mean 3", "are for images"),
        ("run net.glueball photo.png", "no batch of images"),
        ("run net.glueball x.npy --output fc1", "--outputs that cuts"),
        ("run net.glueball x.npy -o y.npz --labels two.txt", "two.txt has 2 labels"),
        ("run net.glueball x.npy --labels wide.txt", "wide.txt: the labels are not UTF-8"),
        ("run net.glueball x.npy -o absent/y.npz", "absent/y.npz: cannot write"),
        ("convert net.glueball out.glueball --dynamic 0", "fixes axis 0 of 'x' at 2"),
        ("bench net.glueball --shape 2,4 --input x.npy", "give one"),
    ],
)
def test_a_mistake_is_named(words, message):
    Path("two.txt").write_text("a\nb\n")
    Path("wide.txt").write_text("a\nb\nc\n", "utf-16")
    Image.fromarray(PIXELS).save("photo.png")
    assert message in refuse(*words.split())


@pytest.mark.parametrize("words", ["", "walk", "run", "run net.glueball --top 0", "inspect a b"])
def test_wrong_words_point_to_the_help(words):
    assert "--help" in refuse(*words.split(), status=2)


def test_results_that_cannot_be_written_are_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [PROGRAM, "inspect", "net.glueball"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert result.returncode == 1
    assert b"cannot write the results" in result.stderr


@pytest.mark.usefixtures("pair")
def test_convert_casts_and_keeps_names_and_nesting(net):
    succeed("convert", "net.glueball", "wide.glueball", "--dtype", "float64")
    net.cast("float64")
    x = X.astype(np.float64)
    assert nn.SymbolBlock.imports("wide.glueball")(x).tolist() == net(x).tolist()
    succeed("convert", "pair.glueball", "again.glueball")
    assert described("again.glueball") == described("pair.glueball")


def test_convert_keeps_dynamic_axes_unless_they_are_fixed(net):
    net.export("open.glueball", X, dynamic={"x": {0: "rows"}})
    succeed("convert", "open.glueball", "kept.glueball")
    assert described("kept.glueball")["inputs"][0]["shape"] == ["rows", 4]
    assert described("kept.glueball")["outputs"][0]["shape"] == [2, 3]
    assert described("kept.glueball", "--shape", "x=7,4")["outputs"][0]["shape"] == [7, 3]
    x = gb.random.normal((7, 4))
    assert nn.SymbolBlock.imports("kept.glueball")(x).tolist() == net(x).tolist()
    succeed("convert", "open.glueball", "fixed.glueball", "--fixed", "--shape", "7,4")
    assert described("fixed.glueball")["inputs"][0]["shape"] == [7, 4]


def test_bench_has_a_row_for_each_mode_and_thread_count():
    lines = succeed("bench", "--threads", "1,2", "net.glueball", "--runs", "3").stdout.splitlines()
    assert lines[0] == "x: float32 (2, 4)"
    assert [line.split()[:2] for line in lines[3:]] == [
        [mode, threads] for threads in "12" for mode in ["eager", "hybridized"]
    ]


def test_the_command_and_the_package_state_the_version_of_the_project():
    project = (Path(__file__).parents[2] / "CMakeLists.txt").read_text()
    assert f"project(glueball VERSION {gb.__version__} " in project
    assert succeed("--version").stdout == f"glueball {gb.__version__}\n"


def test_the_package_has_the_command_and_ctrl_c_ends_it():
    command = [sys.executable, "-m", "glueball"]
    environment = {**os.environ, "PYTHONPATH": str(PACKAGES)}
    version = subprocess.check_output([*command, "--version"], env=environment, text=True)
    assert version == succeed("--version").stdout
    os.mkfifo("labels")
    with subprocess.Popen(
        [*command, "run", "net.glueball", "--labels", "labels"],
        env=environment,
        # A background job would inherit an order to ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # This returns once the compiled code has opened the other end.
        writer = os.open("labels", os.O_WRONLY)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == -signal.SIGINT
        finally:
            os.close(writer)
