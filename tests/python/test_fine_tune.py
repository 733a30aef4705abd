import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

from command import PACKAGES
from glueball import nn, random
from pytorch import zoo

SCRIPT = Path(__file__).parents[2] / "examples/fine_tune.py"
PROGRAM = PACKAGES.parent / "examples/fine_tune"
COLOURS = {"blue": (20, 20, 200), "red": (200, 20, 20)}


def test_both_examples_learn_colours_and_export_the_same_model(tmp_path, monkeypatch, capsys):
    weights, images = tmp_path / "weights", tmp_path / "images"
    weights.mkdir()
    small = zoo.read()["resnet_basic"]
    (weights / "config.json").write_text(json.dumps(small["config"]))
    save_file(zoo.weights_of(small["shapes"]), weights / "model.safetensors")
    noise = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (images / name).mkdir(parents=True)
        for i in range(160):
            pixels = colour + noise.integers(0, 50, (20, 24, 3))
            Image.fromarray(pixels.astype("uint8")).save(images / name / f"{i}.png")

    random.seed(0)  # As a new process starts.
    output = tmp_path / "python"
    words = [images, output, "--weights", weights, "--epochs=8", "--size=16"]
    monkeypatch.setattr(sys, "argv", ["fine_tune.py", *map(str, words)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    assert "validation accuracy 1.0000" in capsys.readouterr().out
    assert (output / "classes.txt").read_text().split() == list(COLOURS)
    plain = (np.array(list(COLOURS.values())) / 255 - 0.35) / 0.225
    batch = np.broadcast_to(plain[:, :, None, None], (2, 3, 16, 16)).astype("float32")
    assert nn.SymbolBlock.imports(output / "model.glueball")(batch).argmax(1).tolist() == [0, 1]

    subprocess.run([PROGRAM, weights, images, tmp_path / "cpp", "8", "16"], check=True)
    for name in ("best.safetensors", "log.jsonl", "classes.txt"):
        assert (tmp_path / "cpp" / name).read_bytes() == (output / name).read_bytes()
