"""The rows' models for PyTorch and JAX, as functions of weights that have Glueball's names."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol


class Layers(Protocol):
    """A library's operators. `name` is the prefix of a layer's weights."""

    def has(self, name: str) -> bool: ...
    def weight(self, name: str) -> Any: ...
    def dense(self, name: str, x: Any) -> Any: ...
    def conv(self, name: str, x: Any, stride: int = 1, padded: bool = True) -> Any: ...
    def batch_norm(self, name: str, x: Any) -> Any: ...
    def layer_norm(self, name: str, x: Any, epsilon: float) -> Any: ...
    def embedding(self, name: str, ids: Any) -> Any: ...
    def lstm(self, name: str, x: Any, layers: int) -> Any: ...
    def attention(self, query: Any, key: Any, value: Any, causal: bool) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def relu6(self, x: Any) -> Any: ...
    def gelu(self, x: Any, tanh: bool) -> Any: ...
    def max_pool(self, x: Any, size: int, padding: int) -> Any: ...
    def mean_pool(self, x: Any) -> Any: ...
    def flatten_image(self, x: Any) -> Any: ...


def perceptron(f: Layers, x: Any) -> Any:
    return f.dense("4", f.relu(f.dense("2", f.relu(f.dense("0", x)))))


def lenet(f: Layers, x: Any) -> Any:
    for name in ("0", "3"):
        x = f.max_pool(f.relu(f.conv(name, x, padded=False)), 2, 0)
    return f.dense("9", f.relu(f.dense("7", f.flatten_image(x))))


def _conv_norm(f: Layers, name: str, x: Any, stride: int = 1) -> Any:
    return f.batch_norm(f"{name}.norm", f.conv(f"{name}.conv", x, stride))


def _residual(f: Layers, name: str, x: Any, stride: int) -> Any:
    if f.has(f"{name}.body.2.conv.weight"):
        y = f.relu(_conv_norm(f, f"{name}.body.0", x))
        y = f.relu(_conv_norm(f, f"{name}.body.1", y, stride))
        y = _conv_norm(f, f"{name}.body.2", y)
    else:
        y = f.relu(_conv_norm(f, f"{name}.body.0", x, stride))
        y = _conv_norm(f, f"{name}.body.1", y)
    projects = f.has(f"{name}.shortcut.conv.weight")
    y += _conv_norm(f, f"{name}.shortcut", x, stride) if projects else x
    return f.relu(y)


def resnet(f: Layers, x: Any, blocks: tuple[int, ...], small_stem: bool = False) -> Any:
    x = f.relu(_conv_norm(f, "stem", x, 1 if small_stem else 2))
    if not small_stem:
        x = f.max_pool(x, 3, 1)
    for stage, count in enumerate(blocks):
        for block in range(count):
            x = _residual(f, f"stages.{stage}.{block}", x, 2 if stage > 0 and block == 0 else 1)
    return f.dense("head", f.mean_pool(x))


def mobilenet(f: Layers, x: Any) -> Any:
    x = f.relu6(_conv_norm(f, "features.0", x, 2))
    for block in range(1, 18):
        name = f"features.{block}.body"
        depthwise = 0 if block == 1 else 1
        y = f.relu6(_conv_norm(f, f"{name}.0", x)) if depthwise else x
        y = f.relu6(_conv_norm(f, f"{name}.{depthwise}", y, 2 if block in (2, 4, 7, 14) else 1))
        y = _conv_norm(f, f"{name}.{depthwise + 1}", y)
        x = y + x if y.shape == x.shape else y
    return f.dense("head", f.mean_pool(f.relu6(_conv_norm(f, "features.18", x))))


def _self_attention(f: Layers, name: str, x: Any, heads: int, causal: bool) -> Any:
    by_head = (*x.shape[:2], heads, -1)
    query = f.dense(f"{name}.attention.query", x).reshape(by_head)
    key = f.dense(f"{name}.attention.key", x).reshape(by_head)
    value = f.dense(f"{name}.attention.value", x).reshape(by_head)
    mixed = f.attention(query, key, value, causal)
    return f.dense(f"{name}.attention.output", mixed.reshape(x.shape))


def _feed_forward(f: Layers, name: str, x: Any, tanh: bool) -> Any:
    return f.dense(f"{name}.output", f.gelu(f.dense(f"{name}.hidden", x), tanh))


def bert(f: Layers, ids: Any) -> Any:
    x = f.embedding("tokens", ids) + f.weight("type_table")[0]
    x = f.layer_norm("norm", x + f.weight("position_table")[: ids.shape[1]], 1e-12)
    for layer in range(12):
        name = f"body.{layer}"
        x = x + _self_attention(f, name, x, 12, causal=False)
        x = f.layer_norm(f"{name}.attention_norm", x, 1e-12)
        x = x + _feed_forward(f, name, x, tanh=False)
        x = f.layer_norm(f"{name}.feed_forward_norm", x, 1e-12)
    return x


def gpt(f: Layers, ids: Any) -> Any:
    x = f.embedding("tokens", ids) + f.weight("position_table")
    for layer in range(4):
        name = f"body.{layer}"
        y = f.layer_norm(f"{name}.attention_norm", x, 1e-5)
        x = x + _self_attention(f, name, y, 4, causal=True)
        y = f.layer_norm(f"{name}.feed_forward_norm", x, 1e-5)
        x = x + _feed_forward(f, name, y, tanh=True)
    return f.dense("head", f.layer_norm("body.norm", x, 1e-5))


def recurrent(f: Layers, ids: Any) -> Any:
    return f.dense("head", f.lstm("body", f.embedding("tokens", ids), 2))


NETWORKS: dict[str, Callable[[Layers, Any], Any]] = {
    "resnet18": partial(resnet, blocks=(2, 2, 2, 2)),
    "resnet50": partial(resnet, blocks=(3, 4, 6, 3)),
    "mobilenet": mobilenet,
    "bert": bert,
    "tiny": perceptron,
    "train-mlp": perceptron,
    "train-lenet": lenet,
    "train-resnet": partial(resnet, blocks=(2, 2, 2, 2), small_stem=True),
    "train-gpt": gpt,
    "train-lstm": recurrent,
}
