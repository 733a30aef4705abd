"""ResNet, after He and others (2015), and its second version, which activates first (2016)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.model_zoo.vision._parts import (
    Classifier,
    build,
    chain,
    look_up,
    norm_relu,
    stem,
)

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
    "resnet18_v1",
    "resnet18_v2",
    "resnet34_v1",
    "resnet34_v2",
    "resnet50_v1",
    "resnet50_v2",
    "resnet101_v1",
    "resnet101_v2",
    "resnet152_v1",
    "resnet152_v2",
]


def _conv(channels: int, size: int, stride: int = 1, in_channels: int = 0) -> nn.Conv2D:
    return nn.Conv2D(channels, size, stride, size // 2, use_bias=False, in_channels=in_channels)


class _Unit(nn.HybridBlock):
    """A residual unit, whose shortcut is a convolution if `downsample`."""

    downsample: nn.HybridBlock | None

    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._add_body(channels, stride, in_channels)
        self.downsample = (
            self._shortcut(_conv(channels, 1, stride, in_channels)) if downsample else None
        )

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        raise NotImplementedError

    def _shortcut(self, conv: nn.Conv2D) -> nn.HybridBlock:
        return conv


class _UnitV1(_Unit):
    body: nn.HybridSequential
    # The order of the sum decides that of the graph's arguments, which callers bind by position.
    _shortcut_first = False

    def _shortcut(self, conv: nn.Conv2D) -> nn.HybridBlock:
        return chain(conv, nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        y, shortcut = self.body(x), x if self.downsample is None else self.downsample(x)
        return F.Activation(shortcut + y if self._shortcut_first else y + shortcut, act_type="relu")


class BasicBlockV1(_UnitV1):
    """Two convolutions of 3 by 3, with a ReLU after the sum."""

    _shortcut_first = True

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        self.body = chain(_conv(channels, 3, stride, in_channels), *norm_relu())
        self.body.add(_conv(channels, 3, 1, channels), nn.BatchNorm())


class BottleneckV1(_UnitV1):
    """A convolution of 3 by 3 on a quarter of the channels, with a ReLU after the sum."""

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        # The norms make the biases of the two outer convolutions idle, but saved files have them.
        narrow = channels // 4
        self.body = chain(nn.Conv2D(narrow, 1, stride), *norm_relu())
        self.body.add(_conv(narrow, 3, 1, narrow), *norm_relu())
        self.body.add(nn.Conv2D(channels, 1), nn.BatchNorm())


class _UnitV2(_Unit):
    def _add_steps(self, *convolutions: nn.Conv2D) -> None:
        self._numbers = range(1, len(convolutions) + 1)
        for number, conv in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", conv)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for number in self._numbers:
            x = F.Activation(getattr(self, f"bn{number}")(x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{number}")(x)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """Two convolutions of 3 by 3, each after a norm and a ReLU."""

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        self._add_steps(_conv(channels, 3, stride, in_channels), _conv(channels, 3, 1, channels))


class BottleneckV2(_UnitV2):
    """A convolution of 3 by 3 on a quarter of the channels, with norms and ReLUs first."""

    def _add_body(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self._add_steps(_conv(narrow, 1), _conv(narrow, 3, stride, narrow), _conv(channels, 1))


class _ResNet(Classifier):
    """Stages of `layers[i]` units with `channels[i + 1]`. A `thumbnail` stem keeps the size."""

    def __init__(
        self,
        block: Callable[..., nn.HybridBlock],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        if len(channels) != len(layers) + 1:
            raise ValueError(f"ResNet: {len(layers)} stages need {len(layers) + 1} channel counts")
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*self._first_layers())
            self.features.add(*[_conv(channels[0], 3)] if thumbnail else stem(channels[0]))
            for number, depth in enumerate(layers, 1):
                inputs, width = channels[number - 1 : number + 1]
                stride = 1 if number == 1 else 2
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    for _ in range(depth):
                        stage.add(
                            block(width, stride, inputs != width, in_channels=inputs, prefix="")
                        )
                        inputs, stride = width, 1
                self.features.add(stage)
            self.features.add(*self._last_layers())
            self.output = nn.Dense(classes, in_units=channels[-1])

    def _first_layers(self) -> list[nn.HybridBlock]:
        return []

    def _last_layers(self) -> list[nn.HybridBlock]:
        return [nn.GlobalAvgPool2D()]


class ResNetV1(_ResNet):
    """A network of `BasicBlockV1` or `BottleneckV1`."""


class ResNetV2(_ResNet):
    """A network of `BasicBlockV2` or `BottleneckV2`, which normalizes its own input."""

    def _first_layers(self) -> list[nn.HybridBlock]:
        return [nn.BatchNorm(center=False, scale=False)]

    def _last_layers(self) -> list[nn.HybridBlock]:
        return [*norm_relu(), nn.GlobalAvgPool2D(), nn.Flatten()]


_VERSIONS = {1: (ResNetV1, BasicBlockV1, BottleneckV1), 2: (ResNetV2, BasicBlockV2, BottleneckV2)}
_DEPTHS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


def get_resnet(version: int, num_layers: int, *args: Any, **kwargs: Any) -> Classifier:
    """A ResNet of that depth, given `pretrained`, `ctx`, `root` and its class's keywords."""
    network, basic, bottleneck = look_up("ResNet version", _VERSIONS, version)
    layers = look_up("ResNet", _DEPTHS, num_layers)
    unit, width = (basic, 64) if num_layers < 50 else (bottleneck, 256)
    structure = (unit, layers, [64, width, 2 * width, 4 * width, 8 * width])
    net: Classifier = build(f"resnet{num_layers}_v{version}", network, structure, *args, **kwargs)
    return net


resnet18_v1, resnet34_v1, resnet50_v1, resnet101_v1, resnet152_v1 = (
    partial(get_resnet, 1, depth) for depth in _DEPTHS
)
resnet18_v2, resnet34_v2, resnet50_v2, resnet101_v2, resnet152_v2 = (
    partial(get_resnet, 2, depth) for depth in _DEPTHS
)
