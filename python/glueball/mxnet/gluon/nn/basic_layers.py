"""Gluon's dense, embedding, dropout and flattening layers."""

from collections.abc import Sequence
from typing import Any

import numpy

from glueball.mxnet._missing import require_dense
from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.nn.activations import fused_activation

# Old code imports the norms from this module.
from glueball.mxnet.gluon.nn.norm_layers import (
    BatchNorm,
    BatchNormReLU,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
)

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "InstanceNorm",
    "LayerNorm",
]


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`, over all axes but the first, or else over the last."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        shared = {"dtype": dtype, "allow_deferred_init": True}
        get = self.params.get
        self.weight = get("weight", shape=(units, in_units), init=weight_initializer, **shared)
        self.bias = (
            get("bias", shape=(units,), init=bias_initializer, **shared) if use_bias else None
        )
        with self.name_scope():
            self.act = fused_activation(activation)

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        settings = {"num_hidden": self._units, "flatten": self._flatten, "no_bias": bias is None}
        y = F.FullyConnected(x, weight, bias, name="fwd", **settings)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        outputs, inputs = self.weight.shape
        return f"{type(self).__name__}({inputs or None} -> {outputs}, {self.act or 'linear'})"


class Dropout(HybridBlock):
    """In training, zeroes a share `rate` of the elements, with one draw along each of `axes`."""

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._rate == 0:
            return F.identity(x)
        return F.Dropout(x, p=self._rate, axes=self._axes, name="fwd")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Embedding(HybridBlock):
    """Looks up a learned row of `output_dim` for each index below `input_dim`."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        require_dense("Embedding with sparse_grad=True", "row_sparse" if sparse_grad else None)
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim}
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            allow_deferred_init=True,
        )

    @property
    def _dtype(self) -> str:
        # Read from the weight, so that the graph of a layer that was cast says so.
        return str(numpy.dtype(self.weight.dtype))

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, dtype=self._dtype, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        rows, columns = self._kwargs.values()
        return f"{type(self).__name__}({rows} -> {columns}, {self._dtype})"


class Flatten(HybridBlock):
    """Joins all axes but the first."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.flatten(x)

    def __repr__(self) -> str:
        return type(self).__name__
