"""Gluon's convolution and padding layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.nn._windows import Sizes, checked_layout, per_axis
from glueball.mxnet.gluon.nn.activations import fused_activation

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "ReflectionPad2D",
]


class _Conv(HybridBlock):
    """A convolution over `_rank` axes. With `in_channels=0`, the first input gives that size."""

    _rank: ClassVar[int]
    _op_name = "Convolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        if groups < 1 or channels % groups or in_channels % groups:
            raise ValueError(
                f"{type(self).__name__}: groups={groups} must divide both channels={channels} and "
                f"in_channels={in_channels}"
            )
        super().__init__(**kwargs)
        self._channels, self._in_channels = channels, in_channels
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis(self, "kernel_size", kernel_size, self._rank),
            "stride": per_axis(self, "strides", strides, self._rank),
            "dilate": per_axis(self, "dilation", dilation, self._rank),
            "pad": per_axis(self, "padding", padding, self._rank),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": checked_layout(self, layout, self._rank),
        }

        def parameter(name: str, shape: tuple[int, ...], init: Any) -> Any:
            return self.params.get(name, shape=shape, init=init, allow_deferred_init=True)

        self.weight = parameter("weight", self._weight_shape(), weight_initializer)
        self.bias = parameter("bias", (channels,), bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = fused_activation(activation)

    def _weight_shape(self) -> tuple[int, ...]:
        whole, grouped = self._channels, self._in_channels
        if self._op_name == "Deconvolution":
            whole, grouped = grouped, whole
        shape = [whole, *self._kwargs["kernel"]]
        shape.insert(self._kwargs["layout"].index("C"), grouped // self._kwargs["num_group"])
        return tuple(shape)

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = getattr(F, self._op_name)(x, weight, bias, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        settings, shape = self._kwargs, self.weight.shape
        parts = [
            f"{shape[settings['layout'].index('C')] or None} -> {shape[0]}",
            f"kernel_size={settings['kernel']}",
            f"stride={settings['stride']}",
            any(settings["pad"]) and f"padding={settings['pad']}",
            max(settings["dilate"]) > 1 and f"dilation={settings['dilate']}",
            settings["num_group"] > 1 and f"groups={settings['num_group']}",
            self.bias is None and "bias=False",
            self.act,
        ]
        return f"{type(self).__name__}({', '.join(str(part) for part in parts if part)})"


class _ConvTranspose(_Conv):
    """A transposed convolution. The arguments after `output_padding` are those of `_Conv`."""

    _op_name = "Deconvolution"

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(channels, kernel_size, strides, padding, *args, **kwargs)
        self.outpad = per_axis(self, "output_padding", output_padding, self._rank)
        self._kwargs["adj"] = self.outpad


class Conv1D(_Conv):
    """A convolution of sequences."""

    _rank = 1


class Conv2D(_Conv):
    """A convolution of images."""

    _rank = 2


class Conv3D(_Conv):
    """A convolution of volumes."""

    _rank = 3


class Conv1DTranspose(_ConvTranspose):
    """A transposed convolution of sequences."""

    _rank = 1


class Conv2DTranspose(_ConvTranspose):
    """A transposed convolution of images."""

    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    """A transposed convolution of volumes."""

    _rank = 3


class ReflectionPad2D(HybridBlock):
    """Mirrors the borders of images: by one width, or by two for each of the four axes."""

    def __init__(self, padding: Sizes = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = padding if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        self._padding = per_axis(self, "padding", widths, 8)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
