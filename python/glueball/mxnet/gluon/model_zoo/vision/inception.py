"""Inception v3, after Szegedy and others (2016), for images of 299 by 299."""

from collections.abc import Iterator
from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.contrib.nn import HybridConcurrent
from glueball.mxnet.gluon.model_zoo.vision._parts import (
    Classifier,
    branches,
    build,
    chain,
    norm_relu,
)

__all__ = ["Inception3", "inception_v3"]

# Each module is a generator of its branches, so that they are made inside its name scope.
_Branches = Iterator[nn.HybridBlock]
_ROW, _COLUMN = (1, 7), (7, 1)


def _unpadded(channels: int, stride: int = 1) -> nn.HybridBlock:
    return chain(nn.Conv2D(channels, 3, stride, use_bias=False), *norm_relu(1e-3))


def _conv(channels: int, size: int | tuple[int, int] = 1) -> nn.HybridBlock:
    padding = size // 2 if isinstance(size, int) else (size[0] // 2, size[1] // 2)
    return chain(nn.Conv2D(channels, size, 1, padding, use_bias=False), *norm_relu(1e-3))


def _pooled(channels: int) -> nn.HybridBlock:
    return chain(nn.AvgPool2D(3, 1, 1), _conv(channels))


def _square(pooled_channels: int) -> _Branches:
    yield chain(_conv(64))
    yield chain(_conv(48), _conv(64, 5))
    yield chain(_conv(64), _conv(96, 3), _conv(96, 3))
    yield _pooled(pooled_channels)


def _first_reduction() -> _Branches:
    yield chain(_unpadded(384, 2))
    yield chain(_conv(64), _conv(96, 3), _unpadded(96, 2))
    yield chain(nn.MaxPool2D(3, 2))


def _factorized(width: int) -> _Branches:
    yield chain(_conv(192))
    yield chain(_conv(width), _conv(width, _ROW), _conv(192, _COLUMN))
    yield chain(*(_conv(width, size) for size in (1, _COLUMN, _ROW, _COLUMN)), _conv(192, _ROW))
    yield _pooled(192)


def _second_reduction() -> _Branches:
    yield chain(_conv(192), _unpadded(320, 2))
    yield chain(_conv(192), _conv(192, _ROW), _conv(192, _COLUMN), _unpadded(192, 2))
    yield chain(nn.MaxPool2D(3, 2))


def _forked() -> _Branches:
    def fork() -> nn.HybridBlock:
        return branches(chain(_conv(384, (1, 3))), chain(_conv(384, (3, 1))))

    yield chain(_conv(320))
    yield chain(chain(_conv(384)), fork())
    yield chain(chain(_conv(448), _conv(384, 3)), fork())
    yield _pooled(192)


class Inception3(Classifier):
    """Eleven inception modules, without the auxiliary classifier."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        modules = {
            **{f"A{i}_": _square(width) for i, width in enumerate((32, 64, 64), 1)},
            "B_": _first_reduction(),
            **{f"C{i}_": _factorized(width) for i, width in enumerate((128, 160, 160, 192), 1)},
            "D_": _second_reduction(),
            "E1_": _forked(),
            "E2_": _forked(),
        }
        with self.name_scope():
            self.features = chain(_unpadded(32, 2), _unpadded(32), _conv(64, 3), nn.MaxPool2D(3, 2))
            self.features.add(_conv(80), _unpadded(192), nn.MaxPool2D(3, 2))
            for prefix, paths in modules.items():
                module = HybridConcurrent(axis=1, prefix=prefix)
                with module.name_scope():
                    module.add(*paths)
                self.features.add(module)
            self.features.add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def inception_v3(*args: Any, **kwargs: Any) -> Inception3:
    """An `Inception3`, given `pretrained`, `ctx`, `root` and that class's keywords."""
    return build("inceptionv3", Inception3, (), *args, **kwargs)
