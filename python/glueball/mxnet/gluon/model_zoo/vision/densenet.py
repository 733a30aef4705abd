"""DenseNet, after Huang and others (2017)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.contrib.nn import Identity
from glueball.mxnet.gluon.model_zoo.vision._parts import (
    Classifier,
    branches,
    build,
    chain,
    look_up,
    norm_relu,
    stem,
)

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]

# The first three arguments of `DenseNet`.
densenet_spec = {
    121: (64, 32, (6, 12, 24, 16)),
    161: (96, 48, (6, 12, 36, 24)),
    169: (64, 32, (6, 12, 32, 32)),
    201: (64, 32, (6, 12, 48, 32)),
}


def _norm_relu_conv(channels: int, size: int) -> list[nn.HybridBlock]:
    return [*norm_relu(), nn.Conv2D(channels, size, padding=size // 2, use_bias=False)]


def _growing_layer(growth: int, bottleneck: int, dropout: float) -> nn.HybridBlock:
    fresh = chain(*_norm_relu_conv(bottleneck, 1), *_norm_relu_conv(growth, 3))
    if dropout:
        fresh.add(nn.Dropout(dropout))
    return branches(Identity(), fresh)


class DenseNet(Classifier):
    """Stages of `block_config[i]` layers, each of which appends `growth_rate` channels."""

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        channels = num_init_features
        with self.name_scope():
            self.features = chain(*stem(channels))
            for number, depth in enumerate(block_config, 1):
                if number > 1:
                    channels //= 2
                    self.features.add(chain(*_norm_relu_conv(channels, 1), nn.AvgPool2D()))
                stage = nn.HybridSequential(prefix=f"stage{number}_")
                with stage.name_scope():
                    for _ in range(depth):
                        stage.add(_growing_layer(growth_rate, bn_size * growth_rate, dropout))
                self.features.add(stage)
                channels += depth * growth_rate
            self.features.add(*norm_relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def get_densenet(num_layers: int, *args: Any, **kwargs: Any) -> DenseNet:
    """A `DenseNet` of that depth, given `pretrained`, `ctx`, `root` and that class's keywords."""
    structure = look_up("DenseNet", densenet_spec, num_layers)
    return build(f"densenet{num_layers}", DenseNet, structure, *args, **kwargs)


densenet121, densenet161, densenet169, densenet201 = (
    partial(get_densenet, depth) for depth in densenet_spec
)
