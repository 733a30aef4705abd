"""The rows in JAX: one jitted function a call, with channels last and donated buffers."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jax import lax, numpy as jnp

from peers.jobs import Job
from peers.networks import NETWORKS
from peers.rows import Array, Row

jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

Weights = dict[str, Any]


class Layers:
    """`networks.Layers`, on weights that have the outputs last."""

    def __init__(self, weights: Weights, training: bool) -> None:
        self.weights = weights
        self.training = training
        self.statistics: Weights = {}

    def has(self, name: str) -> bool:
        return name in self.weights

    def weight(self, name: str) -> Any:
        return self.weights[name]

    def _biased(self, name: str, y: Any) -> Any:
        return y + self.weights[f"{name}.bias"] if self.has(f"{name}.bias") else y

    def dense(self, name: str, x: Any) -> Any:
        y = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"]
        return self._biased(name, y).reshape(*x.shape[:-1], -1)

    def conv(self, name: str, x: Any, stride: int = 1, padded: bool = True) -> Any:
        weight = self.weights[f"{name}.weight"]
        padding = weight.shape[0] // 2 if padded else 0
        y = lax.conv_general_dilated(
            x,
            weight,
            (stride, stride),
            [(padding, padding)] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=x.shape[3] // weight.shape[2],
        )
        return self._biased(name, y)

    def _normalized(self, name: str, x: Any, mean: Any, variance: Any) -> Any:
        scale = lax.rsqrt(variance) * self.weights[f"{name}.gamma"]
        return (x - mean) * scale + self.weights[f"{name}.beta"]

    def batch_norm(self, name: str, x: Any) -> Any:
        names = f"{name}.running_mean", f"{name}.running_var"
        mean, variance = (self.weights[key] for key in names)
        if self.training:
            mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
            for key, value in zip(names, (mean, variance), strict=True):
                self.statistics[key] = 0.9 * self.weights[key] + 0.1 * value
        return self._normalized(name, x, mean, variance + 1e-5)

    def layer_norm(self, name: str, x: Any, epsilon: float) -> Any:
        mean, variance = x.mean(-1, keepdims=True), x.var(-1, keepdims=True)
        return self._normalized(name, x, mean, variance + epsilon)

    def embedding(self, name: str, ids: Any) -> Any:
        return self.weights[f"{name}.weight"][ids]

    def _lstm_layer(self, name: str, x: Any) -> Any:
        h2h = self.weights[f"{name}.h2h_weight"]

        def step(state: Any, from_input: Any) -> Any:
            i, f, g, o = jnp.split(from_input + state[0] @ h2h, 4, axis=-1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        bias = self.weights[f"{name}.i2h_bias"] + self.weights[f"{name}.h2h_bias"]
        zeros = jnp.zeros((x.shape[1], h2h.shape[0]))
        return lax.scan(step, (zeros, zeros), x @ self.weights[f"{name}.i2h_weight"] + bias)[1]

    def lstm(self, name: str, x: Any, layers: int) -> Any:
        x = x.swapaxes(0, 1)
        for layer in range(layers):
            x = self._lstm_layer(f"{name}.l{layer}", x)
        return x.swapaxes(0, 1)

    def attention(self, query: Any, key: Any, value: Any, causal: bool) -> Any:
        return jax.nn.dot_product_attention(query, key, value, is_causal=causal)

    def relu(self, x: Any) -> Any:
        return jax.nn.relu(x)

    def relu6(self, x: Any) -> Any:
        return jax.nn.relu6(x)

    def gelu(self, x: Any, tanh: bool) -> Any:
        return jax.nn.gelu(x, approximate=tanh)

    def max_pool(self, x: Any, size: int, padding: int) -> Any:
        pads = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
        return lax.reduce_window(x, -np.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), pads)

    def mean_pool(self, x: Any) -> Any:
        return x.mean((1, 2))

    def flatten_image(self, x: Any) -> Any:
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)


def _outputs_last(name: str, weight: Array) -> Array:
    if weight.ndim == 4:
        return weight.transpose(2, 3, 1, 0)
    return weight.T if name.endswith("weight") and name != "tokens.weight" else weight


def _forward(job: Job, layers: Layers, x: Any) -> Any:
    return NETWORKS[job.row.key](layers, x.transpose(0, 2, 3, 1) if x.ndim == 4 else x)


def _updated(row: Row, weight: Any, gradient: Any, moments: Any, count: Any) -> Any:
    optimizer, rate = row.optimizer, row.learning_rate
    if optimizer == "SGD":
        return weight - rate * gradient, moments
    mean = 0.9 * moments[0] + 0.1 * gradient
    square = 0.999 * moments[1] + 0.001 * gradient**2
    change = mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-8)
    if optimizer == "AdamW":
        change += 0.01 * weight
    return weight - rate * change, (mean, square)


def _training(job: Job, weights: Weights, x: Any, labels: Any) -> Callable[[], Any]:
    def loss_of(trained: Weights, statistics: Weights, x: Any, labels: Any) -> Any:
        layers = Layers(trained | statistics, training=True)
        scores = jax.nn.log_softmax(_forward(job, layers, x))
        return -jnp.take_along_axis(scores, labels[..., None], -1).mean(), layers.statistics

    def update(state: Any, x: Any, labels: Any) -> Any:
        trained, statistics, moments, count = state
        differentiated = jax.value_and_grad(loss_of, has_aux=True)
        (loss, statistics), gradients = differentiated(trained, statistics, x, labels)
        for name, gradient in gradients.items():
            trained[name], moments[name] = _updated(
                job.row, trained[name], gradient, moments[name], count
            )
        return (trained, statistics, moments, count + 1), loss

    statistics = {name: weights.pop(name) for name in list(weights) if "running_" in name}
    moments = {
        name: () if job.row.optimizer == "SGD" else (jnp.zeros_like(weight), jnp.zeros_like(weight))
        for name, weight in weights.items()
    }
    state = weights, statistics, moments, jnp.float32(1)
    jitted = jax.jit(update, donate_argnums=0)

    def step() -> Any:
        nonlocal state
        state, loss = jitted(state, x, labels)
        return loss.block_until_ready()

    return step


def load(job: Job, x: Array, labels: Array | None = None) -> Callable[[], Any]:
    saved = safetensors.numpy.load_file(job.weights)
    weights = {name: jax.device_put(_outputs_last(name, saved.pop(name))) for name in list(saved)}
    if labels is not None:
        return _training(job, weights, jnp.asarray(x), jnp.asarray(labels))
    predict = jax.jit(lambda weights, x: _forward(job, Layers(weights, training=False), x))
    return lambda: np.asarray(predict(weights, x))
