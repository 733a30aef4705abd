"""SqueezeNet, after Iandola and others (2016)."""

from functools import partial
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.model_zoo.vision._parts import Classifier, branches, build, chain, look_up

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and size, and the squeezed channels of each stage's modules.
_VERSIONS = {
    "1.0": (96, 7, [(16, 16, 32), (32, 48, 48, 64), (64,)]),
    "1.1": (64, 3, [(16, 16), (32, 32), (48, 48, 64, 64)]),
}


def _conv_relu(channels: int, size: int, stride: int = 1, padding: int = 0) -> list[nn.HybridBlock]:
    return [nn.Conv2D(channels, size, stride, padding), nn.Activation("relu")]


def _fire(squeezed: int) -> nn.HybridBlock:
    squeeze = chain(*_conv_relu(squeezed, 1))
    expansions = (chain(*_conv_relu(4 * squeezed, size, padding=size // 2)) for size in (1, 3))
    return chain(squeeze, branches(*expansions))


class SqueezeNet(Classifier):
    """Eight fire modules, arranged as in `version` "1.0" or "1.1"."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        channels, size, stages = look_up("SqueezeNet", _VERSIONS, version)
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*_conv_relu(channels, size, stride=2))
            for stage in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(*_conv_relu(classes, 1), nn.AvgPool2D(13), nn.Flatten())


def get_squeezenet(version: str, *args: Any, **kwargs: Any) -> SqueezeNet:
    """A `SqueezeNet`, given `pretrained`, `ctx`, `root` and that class's keywords."""
    return build(f"squeezenet{version}", SqueezeNet, (version,), *args, **kwargs)


squeezenet1_0, squeezenet1_1 = (partial(get_squeezenet, version) for version in _VERSIONS)
