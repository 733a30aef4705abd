"""Compares the models, on real weights, with the libraries that those were published for."""

import tempfile
from pathlib import Path

import numpy as np
import safetensors.torch
import timm
import torch
import torchvision
import transformers

from glueball import models

TOLERANCE = 1e-4
IMAGES = np.random.default_rng(0).standard_normal((2, 3, 224, 224), dtype="float32")
TEXTS = ["The first rule of numerical software is", "Once upon a time"]


def compare(name, ours, theirs):
    """The largest difference, relative to the largest element, must be within the tolerance."""
    expected = theirs.numpy()
    assert ours.shape == expected.shape, name
    error = np.abs(ours.numpy() - expected).max() / np.abs(expected).max()
    print(f"{name:56} {error:.1e}", flush=True)
    assert error <= TOLERANCE, name


def load(name):
    model = models.load_pretrained(models.download(name))
    model.hybridize()
    return model


def check_timm_resnet(name="timm/resnet18.a1_in1k"):
    peer = timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
    compare(name, load(name)(IMAGES), peer(torch.tensor(IMAGES)))


def check_transformers_resnet(name="microsoft/resnet-50"):
    peer = transformers.AutoModelForImageClassification.from_pretrained(name)
    compare(name, load(name)(IMAGES), peer(torch.tensor(IMAGES)).logits)


def check_mobilenet():
    torch.manual_seed(0)
    peer = torchvision.models.mobilenet_v2()
    # With the first running statistics, the signal dies out before the head.
    for layer in peer.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    peer(torch.randn(4, 3, 224, 224))
    model = models.MobileNetV2()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "weights.safetensors"
        safetensors.torch.save_file(peer.state_dict(), path)
        models.load_weights(model, path)
    compare("torchvision's MobileNetV2, random", model(IMAGES), peer.eval()(torch.tensor(IMAGES)))


def check_bert(name="sentence-transformers/all-MiniLM-L6-v2"):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(TEXTS, ["to check", "it"], padding=True, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(name)(**batch)
    keys = ["input_ids", "attention_mask", "token_type_ids"]
    states, pooled = load(name)(*(batch[key].numpy() for key in keys))
    compare(f"{name}, states", states, expected.last_hidden_state)
    compare(f"{name}, pooled", pooled, expected.pooler_output)


def check_gpt2(name="distilbert/distilgpt2", count=20):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    end = tokenizer.eos_token_id
    peer, model = transformers.AutoModelForCausalLM.from_pretrained(name), load(name)
    ids = tokenizer(TEXTS[0], return_tensors="pt").input_ids
    compare(name, model(ids.numpy()), peer(ids).logits)
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    expected = peer.generate(**batch, max_new_tokens=count, do_sample=False, pad_token_id=end)
    prompt, mask = batch.input_ids.numpy(), batch.attention_mask.numpy()
    for use_cache in (True, False):
        text = model.generate(prompt, count, mask=mask, end_token=end, use_cache=use_cache)
        assert text.tolist() == expected.tolist(), f"other text with use_cache={use_cache}"
    print("The same text, with and without the cache:", repr(tokenizer.decode(expected[0])))


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    with torch.no_grad():
        check_timm_resnet()
        check_transformers_resnet()
        check_mobilenet()
        check_bert()
        check_gpt2()
