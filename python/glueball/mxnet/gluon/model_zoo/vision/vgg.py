"""VGG, after Simonyan and Zisserman (2015)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.model_zoo.vision._parts import (
    Classifier,
    build,
    chain,
    look_up,
    norm_relu,
)
from glueball.mxnet.initializer import Xavier

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]

_DEPTHS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
_WIDTHS = (64, 128, 256, 512, 512)


class VGG(Classifier):
    """Stages of `layers[i]` convolutions with `filters[i]` channels, and three dense layers."""

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        init = Xavier("gaussian", "out", 2)
        with self.name_scope():
            self.features = chain()
            for depth, width in zip(layers, filters, strict=True):
                for _ in range(depth):
                    self.features.add(nn.Conv2D(width, 3, padding=1, weight_initializer=init))
                    self.features.add(*norm_relu() if batch_norm else [nn.Activation("relu")])
                self.features.add(nn.MaxPool2D())
            dense = partial(nn.Dense, weight_initializer="normal")
            for _ in range(2):
                self.features.add(dense(4096, "relu"), nn.Dropout(0.5))
            self.output = dense(classes)


def get_vgg(num_layers: int, *args: Any, **kwargs: Any) -> VGG:
    """A `VGG` of that depth, given `pretrained`, `ctx`, `root` and that class's keywords."""
    name = f"vgg{num_layers}_bn" if kwargs.get("batch_norm") else f"vgg{num_layers}"
    return build(name, VGG, (look_up("VGG", _DEPTHS, num_layers), _WIDTHS), *args, **kwargs)


vgg11, vgg13, vgg16, vgg19 = (partial(get_vgg, depth) for depth in _DEPTHS)
vgg11_bn, vgg13_bn, vgg16_bn, vgg19_bn = (
    partial(get_vgg, depth, batch_norm=True) for depth in _DEPTHS
)
