"""The rows in PyTorch, eager and compiled, with channels last and fused optimizers."""

import importlib
import logging
import warnings
from collections.abc import Callable
from typing import Any

import safetensors.numpy
import torch
from torch.nn import functional

from peers.jobs import Job
from peers.networks import NETWORKS
from peers.rows import Array

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


def _tensor(array: Array, channels_last: bool = True) -> Any:
    tensor = torch.from_numpy(array)
    is_image = channels_last and array.ndim == 4
    return tensor.to(memory_format=torch.channels_last) if is_image else tensor


class Network(torch.nn.Module):  # type: ignore[misc]
    """`networks.Layers`, and a row's model over them."""

    def __init__(self, job: Job, channels_last: bool = True) -> None:
        super().__init__()
        self.function = NETWORKS[job.row.key]
        weights = safetensors.numpy.load_file(job.weights)
        self.attributes = {name: "w_" + name.replace(".", "_") for name in weights}
        for name, attribute in self.attributes.items():
            value = _tensor(weights.pop(name), channels_last)
            if "running_" in name:
                self.register_buffer(attribute, value)
            else:
                self.register_parameter(attribute, torch.nn.Parameter(value))
        self.train(bool(job.row.optimizer))

    def forward(self, x: Any, labels: Any = None) -> Any:
        y = self.function(self, x)
        return y if labels is None else functional.cross_entropy(y.flatten(0, -2), labels.flatten())

    def has(self, name: str) -> bool:
        return name in self.attributes

    def weight(self, name: str) -> Any:
        return getattr(self, self.attributes[name]) if name in self.attributes else None

    def dense(self, name: str, x: Any) -> Any:
        return functional.linear(x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def conv(self, name: str, x: Any, stride: int = 1, padded: bool = True) -> Any:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        padding = weight.shape[2] // 2 if padded else 0
        return functional.conv2d(x, weight, bias, stride, padding, 1, x.shape[1] // weight.shape[1])

    def batch_norm(self, name: str, x: Any) -> Any:
        parts = ("running_mean", "running_var", "gamma", "beta")
        return functional.batch_norm(x, *[self.weight(f"{name}.{p}") for p in parts], self.training)

    def layer_norm(self, name: str, x: Any, epsilon: float) -> Any:
        gamma, beta = self.weight(f"{name}.gamma"), self.weight(f"{name}.beta")
        return functional.layer_norm(x, gamma.shape, gamma, beta, epsilon)

    def embedding(self, name: str, ids: Any) -> Any:
        return functional.embedding(ids, self.weight(f"{name}.weight"))

    def lstm(self, name: str, x: Any, layers: int) -> Any:
        parts = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias")
        weights = [self.weight(f"{name}.l{i}.{part}") for i in range(layers) for part in parts]
        state = [torch.zeros(layers, x.shape[0], weights[1].shape[1])] * 2
        # The compiler leaves nn.LSTM to oneDNN too.
        lstm = torch.compiler.disable(torch.lstm) if torch.compiler.is_compiling() else torch.lstm
        return lstm(x, state, weights, True, layers, 0.0, self.training, False, True)[0]

    def attention(self, query: Any, key: Any, value: Any, causal: bool) -> Any:
        by_head = [part.transpose(1, 2) for part in (query, key, value)]
        return functional.scaled_dot_product_attention(*by_head, is_causal=causal).transpose(1, 2)

    def relu(self, x: Any) -> Any:
        return x.relu_()

    def relu6(self, x: Any) -> Any:
        return functional.relu6(x, inplace=True)

    def gelu(self, x: Any, tanh: bool) -> Any:
        return functional.gelu(x, approximate="tanh" if tanh else "none")

    def max_pool(self, x: Any, size: int, padding: int) -> Any:
        return functional.max_pool2d(x, size, 2, padding)

    def mean_pool(self, x: Any) -> Any:
        return functional.adaptive_avg_pool2d(x, 1).flatten(1)

    def flatten_image(self, x: Any) -> Any:
        return x.flatten(1)


def export(job: Job) -> None:
    example = (torch.from_numpy(job.row.inputs()),)
    unfinished = job.file.with_suffix(".part")
    network = Network(job, channels_last=False)
    torch.onnx.export(network, example, unfinished, external_data=False, verbose=False)
    unfinished.rename(job.file)


def _call(job: Job, network: Any, x: Array, labels: Array | None) -> Callable[[], Any]:
    torch.set_num_threads(job.threads)
    if labels is None:
        torch.set_grad_enabled(False)
        return lambda: network(_tensor(x)).numpy()
    data = _tensor(x), _tensor(labels)
    kind = getattr(torch.optim, job.row.optimizer)
    optimizer = kind(network.parameters(), job.row.learning_rate, fused=True)

    def step() -> Any:
        optimizer.zero_grad()
        loss = network(*data)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def eager(job: Job, x: Array, labels: Array | None = None) -> Callable[[], Any]:
    return _call(job, Network(job), x, labels)


def compiled(job: Job, x: Array, labels: Array | None = None) -> Callable[[], Any]:
    config: Any = importlib.import_module("torch._inductor.config")
    # Freezing folds the norms and packs the weights, and the wrapper takes Python out of a call.
    config.freezing = labels is None
    config.cpp_wrapper = True
    config.compile_threads = 1
    return _call(job, torch.compile(Network(job), dynamic=False), x, labels)
