"""Compares real ONNX files, and what both of PyTorch's exporters write, with ONNX Runtime."""

import logging
import subprocess
import tempfile
import warnings
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import torch
import torchvision
import transformers

import glueball as gb
from glueball import nn

TOLERANCE = 1e-4
EXAMPLE = Path(__file__).parents[2] / "build/dev/examples/fine_tune_onnx"
RANDOM = np.random.default_rng(0)
TINY = {"vocab_size": 50, "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 16}


def images(batch, size):
    return {"x": RANDOM.standard_normal((batch, 3, 4 * size, 4 * size), dtype="float32")}


def sequences(batch, steps):
    return {"x": RANDOM.standard_normal((batch, steps, 6), dtype="float32")}


def tokens(batch, steps):
    mask = np.ones((batch, steps), "int64")
    mask[0, -2:] = 0
    return {"input_ids": RANDOM.integers(0, 50, (batch, steps)), "attention_mask": mask}


def typed_tokens(batch, steps):
    return tokens(batch, steps) | {"token_type_ids": np.zeros((batch, steps), "int64")}


def compare(name, path, inputs_for, dynamic, functions=()):
    """Two sizes agree with ONNX Runtime, in one plan, and a trace at one size runs the other."""
    session = onnxruntime.InferenceSession(path)
    model = nn.SymbolBlock.imports(path)
    error, traced = 0, None
    for sizes in [(2, 8), (3, 11)]:
        inputs = inputs_for(*sizes)
        arguments = [gb.asarray(value) for value in inputs.values()]
        ours, (theirs,) = model(*arguments).numpy(), session.run(None, inputs)
        assert ours.shape == theirs.shape, name
        error = max(error, np.abs(ours - theirs).max() / np.abs(theirs).max())
        if traced is None:
            traced = gb.trace(model, *arguments, dynamic=dict.fromkeys(inputs, dynamic))
        assert np.array_equal(traced(*arguments).numpy(), ours), name
    print(f"{name:56} {error:.1e}", flush=True)
    assert error <= TOLERANCE, name
    model.hybridize()
    assert np.array_equal(model(*arguments).numpy(), ours), name
    assert "plan 2" not in model.explain(*arguments), name
    drawing = model.symbol.to_dot()
    assert all(function in drawing for function in functions), name


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(6, 8, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, x):
        return self.lstm(x)[0]


class Encoder(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def resnet():
    return torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4, num_classes=10)


def mobilenet():
    blocks = [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 1, 2]]
    return torchvision.models.MobileNetV2(10, 0.25, blocks)


def bert():
    config = transformers.BertConfig(intermediate_size=32, **TINY)
    return Encoder(transformers.BertModel(config, add_pooling_layer=False))


def gpt2():
    config = transformers.GPT2Config(use_cache=False, bos_token_id=0, eos_token_id=0, **TINY)
    return Encoder(transformers.GPT2LMHeadModel(config))


def export(module, path, inputs, dynamic, dynamo):
    arguments = tuple(torch.tensor(value) for value in inputs.values())
    if dynamo:
        options = {"dynamic_shapes": [dynamic] * len(inputs), "verbose": False}
    else:
        options = {"dynamic_axes": dict.fromkeys(inputs, dynamic), "opset_version": 14}
    torch.onnx.export(
        module.eval(), arguments, path, input_names=list(inputs), dynamo=dynamo, **options
    )


def main(folder):
    text, picture = {0: "batch", 1: "steps"}, {0: "batch", 2: "height", 3: "width"}
    fused = ["Attention", "Gelu", "LayerNormalization"]
    name = "Xenova/all-MiniLM-L6-v2"
    path = huggingface_hub.hf_hub_download(name, "onnx/model.onnx")
    compare(name, path, typed_tokens, text, fused)
    for dynamo in [False, True]:
        for make, inputs_for, dynamic, functions in [
            (bert, tokens, text, fused),
            (gpt2, tokens, text, fused),
            (resnet, images, picture, []),
            (mobilenet, images, picture, []),
            (Recurrent, sequences, text, []),
        ]:
            torch.manual_seed(0)
            name = f"{make.__name__}-{'dynamo' if dynamo else 'torchscript'}.onnx"
            export(make(), folder / name, inputs_for(2, 16), dynamic, dynamo)
            compare(name, folder / name, inputs_for, dynamic, functions)
    subprocess.run([EXAMPLE, folder / "resnet-dynamo.onnx"], check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
