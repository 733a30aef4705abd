"""What pages of the manual take for granted. Each function makes files, and may return names."""

import json
import shutil
import sys
import types
from pathlib import Path

import numpy as np
from PIL import Image

import glueball as gb
from glueball import models, nn
from mxnet_files import Graph, params


def datasets(monkeypatch):
    Path("photos/cat").mkdir(parents=True)
    Image.new("RGB", (30, 20)).save("photos/cat/1.jpg")


def parameters(monkeypatch):
    return {"trainer": gb.Trainer(nn.Dense(2, in_units=3).collect_params(), gb.optim.Adam())}


def pretrained(monkeypatch):
    """Tiny models in folders of their Hub names, and a Hub that gives those folders."""
    resnet = {"model_type": "resnet", "layer_type": "basic", "depths": [2] * 4, "embedding_size": 2}
    gpt2 = {"model_type": "gpt2", "n_embd": 4, "n_head": 1, "n_layer": 1}
    for name, config, model in [
        ("timm/resnet18.a1_in1k", resnet | {"num_labels": 3}, models.ResNet(classes=3, width=2)),
        ("distilbert/distilgpt2", gpt2, models.GPT2(units=4, heads=1, layers=1)),
    ]:
        Path(name).mkdir(parents=True)
        Path(name, "config.json").write_text(json.dumps(config))
        model.save_parameters(Path(name, "model.safetensors"))
    hub = types.SimpleNamespace(snapshot_download=lambda name, **options: name)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)


def mxnet(monkeypatch):
    """One tiny classifier under each name that the samples use."""
    graph = Graph().add("Pooling", "pool", "data", global_pool=True, kernel=(1, 1))
    graph.layer("FullyConnected", "fc1", "pool", num_hidden=2)
    graph.add("SoftmaxOutput", "softmax", "fc1", "softmax_label")
    weights = params(fc1_weight=[[1, 0, 0], [0, 1, 0]], fc1_bias=[0, 0])
    for name in ("resnet", "lenet", "net", "m"):
        Path(f"{name}-symbol.json").write_bytes(graph.json())
        Path(f"{name}-0000.params").write_bytes(weights)
    shutil.copy("m-symbol.json", "deploy.json")
    shutil.copy("m-0000.params", "iter_1000.params")
    return {"images": gb.ones((2, 3, 4, 4)), "labels": gb.arange(2)}


def command_line(monkeypatch):
    mxnet(monkeypatch)
    Image.new("RGB", (30, 20)).save("cat.jpg")
    Path("synset.txt").write_text("cat\ndog\n")
    np.save("x.npy", np.ones((1, 3, 4, 4), "float32"))
    nn.SymbolBlock.imports("net-symbol.json").export("net.glueball", np.load("x.npy"))


GIVEN = {
    "datasets": datasets,
    "models": pretrained,
    "mxnet": mxnet,
    "parameters": parameters,
}
