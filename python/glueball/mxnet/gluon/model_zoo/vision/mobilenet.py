"""MobileNet, after Howard and others (2017), and its second version, after Sandler (2018)."""

from functools import partial
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.model_zoo.vision._parts import Classifier, build, chain

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet0_5",
    "mobilenet0_25",
    "mobilenet0_75",
    "mobilenet1_0",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_25",
    "mobilenet_v2_0_75",
    "mobilenet_v2_1_0",
]

_MULTIPLIERS = (1.0, 0.75, 0.5, 0.25)
# Each stage's channels, number of units, and first stride.
_STAGES_V1 = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_STAGES_V2 = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


def _units(stages: list[tuple[int, int, int]], multiplier: float) -> list[tuple[int, int, int]]:
    """Each unit's input channels, output channels and stride."""
    units, channels = [], int(32 * multiplier)
    for width, count, first_stride in stages:
        for stride in [first_stride] + [1] * (count - 1):
            units.append((channels, int(width * multiplier), stride))
            channels = int(width * multiplier)
    return units


def _conv_norm(
    channels: int, size: int = 1, stride: int = 1, groups: int = 1
) -> list[nn.HybridBlock]:
    conv = nn.Conv2D(channels, size, stride, size // 2, groups=groups, use_bias=False)
    return [conv, nn.BatchNorm()]


class RELU6(nn.HybridBlock):
    """Clips to the range from 0 to 6."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


class LinearBottleneck(nn.HybridBlock):
    """Widens by the factor `t`, filters each channel, and narrows with no activation."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = (in_channels, stride) == (channels, 1)
        wide = in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_conv_norm(wide), RELU6(), *_conv_norm(wide, 3, stride, wide), RELU6())
            self.out.add(*_conv_norm(channels))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """Thirteen separable convolutions, with `multiplier` times the usual channels."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*_conv_norm(int(32 * multiplier), 3, 2), nn.Activation("relu"))
            for inputs, outputs, stride in _units(_STAGES_V1, multiplier):
                self.features.add(*_conv_norm(inputs, 3, stride, inputs), nn.Activation("relu"))
                self.features.add(*_conv_norm(outputs), nn.Activation("relu"))
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """Seventeen linear bottlenecks, with `multiplier` times the usual channels."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            self.output = head = nn.HybridSequential(prefix="output_")
        with self.features.name_scope():
            self.features.add(*_conv_norm(int(32 * multiplier), 3, 2), RELU6())
            for index, (inputs, outputs, stride) in enumerate(_units(_STAGES_V2, multiplier)):
                self.features.add(LinearBottleneck(inputs, outputs, 6 if index else 1, stride))
            last = int(1280 * max(multiplier, 1))
            self.features.add(*_conv_norm(last), RELU6(), nn.GlobalAvgPool2D())
        with head.name_scope():
            head.add(nn.Conv2D(classes, 1, use_bias=False, prefix="pred_"), nn.Flatten())


def get_mobilenet(multiplier: float, *args: Any, **kwargs: Any) -> MobileNet:
    """A `MobileNet`, given `pretrained`, `ctx`, `root` and that class's keywords."""
    return build(f"mobilenet{float(multiplier)}", MobileNet, (multiplier,), *args, **kwargs)


def get_mobilenet_v2(multiplier: float, *args: Any, **kwargs: Any) -> MobileNetV2:
    """A `MobileNetV2`, given `pretrained`, `ctx`, `root` and that class's keywords."""
    return build(f"mobilenetv2_{float(multiplier)}", MobileNetV2, (multiplier,), *args, **kwargs)


mobilenet1_0, mobilenet0_75, mobilenet0_5, mobilenet0_25 = (
    partial(get_mobilenet, multiplier) for multiplier in _MULTIPLIERS
)
mobilenet_v2_1_0, mobilenet_v2_0_75, mobilenet_v2_0_5, mobilenet_v2_0_25 = (
    partial(get_mobilenet_v2, multiplier) for multiplier in _MULTIPLIERS
)
