"""Small models of timm, torchvision and transformers, on weights that are seeded by their names.

`recorded/zoo.json` has each one's config.json, the shapes of its weights and its result. To write
it again, run `python -m pytorch.zoo` in tests/python, where those libraries are installed.
"""

import functools
import json
from pathlib import Path

import numpy as np

from pytorch.inputs import random_state

RECORDED = Path(__file__).parent / "recorded" / "zoo.json"
IMAGES = random_state("images").standard_normal((2, 3, 33, 36)).astype("float32")
IDS = np.array([[3, 1, 4, 1, 5], [9, 2, 6, 0, 0]])
MASK = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
TYPES = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 0, 0]])
NORM_PARTS = ["weight", "bias", "running_mean", "running_var"]

RESNET = {"depths": [2, 2, 2, 2], "embedding_size": 4, "num_labels": 3}
BERT = {
    "vocab_size": 11,
    "hidden_size": 8,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "intermediate_size": 12,
    "max_position_embeddings": 16,
    "num_labels": 3,
}
GPT2 = {"vocab_size": 11, "n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 16}
TRANSFORMERS = {
    "resnet_basic": (
        "ResNetForImageClassification",
        {**RESNET, "layer_type": "basic", "hidden_sizes": [4, 8, 16, 32]},
    ),
    "resnet_bottleneck": (
        "ResNetForImageClassification",
        {**RESNET, "hidden_sizes": [16, 32, 64, 128]},
    ),
    "bert": ("BertModel", BERT),
    "bert_masked": ("BertForMaskedLM", BERT),
    "bert_sequences": ("BertForSequenceClassification", BERT),
    "bert_tokens": ("BertForTokenClassification", {**BERT, "hidden_act": "gelu_new"}),
    "gpt2": ("GPT2LMHeadModel", GPT2),
    "gpt2_untied": ("GPT2LMHeadModel", {**GPT2, "tie_word_embeddings": False, "n_inner": 12}),
}
TIMM = {"resnet_timm": "resnet18", "mobilenet_timm": "mobilenetv2_035"}


def inputs_of(case):
    return {"bert": (IDS, MASK, TYPES), "gpt2": (IDS,)}.get(case.split("_")[0], (IMAGES,))


def _value(name, shape):
    random = random_state(name)
    if len(shape) > 1:
        return (random.uniform(-2, 2, shape) / np.prod(shape[1:]) ** 0.5).astype("float32")
    is_scale = name.endswith(("weight", "running_var"))
    return (random.uniform(-0.3, 0.3, shape) + is_scale).astype("float32")


def weights_of(shapes):
    """The weights of these shapes, among which a number stands for a BatchNorm of that size."""
    weights = {}
    for name, shape in shapes.items():
        if isinstance(shape, int):
            weights |= {f"{name}.{part}": _value(f"{name}.{part}", [shape]) for part in NORM_PARTS}
            weights[f"{name}.num_batches_tracked"] = np.array(0)
        else:
            weights[name] = _value(name, shape)
    return weights


@functools.cache
def read():
    return json.loads(RECORDED.read_text())


def _peers():
    import timm
    import torchvision
    import transformers

    for case, (name, settings) in TRANSFORMERS.items():
        kind = getattr(transformers, name)
        config = kind.config_class(**settings, architectures=[name])
        yield case, kind(config), json.loads(config.to_json_string())
    for case, name in TIMM.items():
        yield case, timm.create_model(name, num_classes=3), {"architecture": name, "num_classes": 3}
    yield "mobilenet", torchvision.models.mobilenet_v2(width_mult=0.35, num_classes=3), None


def _record(case, peer, config):
    import torch

    # Of tied parameters, this gives only the first name, as the peers' files do.
    shapes = {name: list(value.shape) for name, value in peer.named_parameters()}
    for name, layer in peer.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            del shapes[f"{name}.weight"], shapes[f"{name}.bias"]
            shapes[name] = layer.num_features
    weights = {name: torch.tensor(value) for name, value in weights_of(shapes).items()}
    peer.load_state_dict(weights, strict=False)
    inputs = [torch.tensor(x.astype("float64") if x is IMAGES else x) for x in inputs_of(case)]
    result = (peer.bert if case == "bert_masked" else peer).double().eval()(*inputs)
    arrays = [result] if torch.is_tensor(result) else list(filter(torch.is_tensor, result.values()))
    outputs = [array.detach().numpy().round(7).tolist() for array in arrays]
    return json.dumps({"config": config, "shapes": shapes, "outputs": outputs}, separators=",:")


if __name__ == "__main__":
    lines = [f'"{case}": {_record(case, peer, config)}' for case, peer, config in _peers()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
