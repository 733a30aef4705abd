"""The real models that manifest.tsv lists in the folder GLUEBALL_MXNET_MODELS."""

import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = os.environ.get("GLUEBALL_MXNET_MODELS")

# For the models whose input the manifest does not record. They are small, to be quick.
SHAPES = {
    "age-gender": (1, 3, 112, 112),
    "alexnet": (1, 3, 99, 99),
    "deepfm": (2, 34),
    "head-pnet": (1, 3, 12, 12),
    "inception-bn": (1, 3, 224, 224),
    "inception-v3": (1, 3, 299, 299),
    "lstm-ptb": (2, 10),
    "mobileface-detector": (1, 64, 64, 3),
    "mxnet-0.8-test": (2, 10),
    "resnet-152": (1, 3, 224, 224),
    "unet": (1, 1, 40, 40),
    "vgg16": (1, 3, 224, 224),
    "wide-resnet": (1, 3, 32, 32),
}
USUAL_SHAPE = (1, 3, 64, 64)
# The values before the operator that keeps a model from running whole.
CUTS = {"head-pnet": ["cls_prob_output", "bbox_pred_output"]}
# Those whose shapes fit only if pooling rounds up.
LEGACY_POOLING = {"unet"}


@dataclass
class Model:
    """A row of the manifest."""

    folder: Path
    recorded_input: str
    expected: str

    @property
    def name(self):
        return self.folder.name

    @property
    def graph(self):
        return next(self.folder.glob("*.json"), None)

    @property
    def weights(self):
        return next((path for path in self.folder.iterdir() if path.suffix != ".json"), None)

    @property
    def runs(self):
        return "runs" in self.expected

    @property
    def shape(self):
        stated = re.match(r"data=([\d,]+)", self.recorded_input)
        return (
            tuple(map(int, stated[1].split(","))) if stated else SHAPES.get(self.name, USUAL_SHAPE)
        )


def listed():
    if not FOLDER:
        return []
    with (Path(FOLDER) / "manifest.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    return [Model(Path(FOLDER) / row["folder"], row["input"], row["expected"]) for row in rows]
