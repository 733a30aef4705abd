"""The work that is timed, and its data."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Row:
    """A model and its input. With an optimizer, a call is one step of training."""

    key: str
    title: str
    # The first axis is the batch.
    shape: tuple[int, ...]
    # Of one sample's products and direct convolutions, and of their gradients in training.
    flops: float = 0
    # Our speed over the best peer's that we aim for.
    goal: float = 1
    # If it is set, the input is ids below it, and each id has a label.
    vocabulary: int = 0
    optimizer: str = ""
    # High enough for the first step to show in the loss, and low enough that thousands of steps on
    # one batch drive no gradient into the subnormal numbers.
    learning_rate: float = 0
    # The folder of an MXNet model.
    folder: Path | None = None

    def inputs(self) -> Array:
        generator = np.random.default_rng(0)
        if self.vocabulary:
            return generator.integers(self.vocabulary, size=self.shape)
        if self.folder:
            # Some of these models take ids as floats.
            return generator.random(self.shape, dtype=np.float32)
        return generator.standard_normal(self.shape, dtype=np.float32)

    def labels(self) -> Array:
        shape = self.shape if self.vocabulary else self.shape[:1]
        return np.random.default_rng(1).integers(self.vocabulary or 10, size=shape)


_IMAGE = (1, 3, 224, 224)

ROWS = [
    Row("resnet18", "ResNet-18", _IMAGE, 3.63e9, 1.25),
    Row("resnet50", "ResNet-50", _IMAGE, 8.18e9, 1.1),
    Row("mobilenet", "MobileNetV2", _IMAGE, 0.602e9, 1.1),
    Row("bert", "BERT-base", (1, 128), 22.35e9, 1.1, 30522),
    Row("tiny", "MLP 16-32-32-4", (1, 16), 3328, 1.5),
    Row("train-mlp", "train MLP", (64, 784), 1.007e6, 1.5, 0, "Adam", 1e-4),
    Row("train-lenet", "train LeNet", (64, 1, 28, 28), 13.18e6, 2, 0, "SGD", 0.01),
    Row("train-resnet", "train ResNet-18", (32, 3, 32, 32), 3.33e9, 1.5, 0, "SGD", 0.01),
    Row("train-gpt", "train GPT", (16, 64), 339.7e6, 2, 256, "AdamW", 1e-4),
    Row("train-lstm", "train LSTM", (32, 35), 234e6, 1.15, 256, "SGD", 1),
]

# The manifest does not record these inputs.
_MXNET_SHAPES = {"deepfm": "data=2,34"}


def mxnet_rows(folder: Path) -> list[Row]:
    """The models in `folder` that have weights and run whole, as its manifest.tsv lists them."""
    with (folder / "manifest.tsv").open(encoding="utf-8-sig") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    rows = []
    for entry in entries:
        kind, _, name = entry["folder"].partition("/")
        stated = re.match(r"data=([\d,]+)", _MXNET_SHAPES.get(name, entry["input"]))
        if kind == "complete" and entry["expected"].startswith("runs") and stated:
            shape = tuple(map(int, stated[1].split(",")))
            rows.append(Row(name, name, shape, folder=folder / entry["folder"]))
    return rows
