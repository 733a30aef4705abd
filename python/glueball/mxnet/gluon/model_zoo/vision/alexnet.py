"""AlexNet, after Krizhevsky (2014)."""

from typing import Any

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.model_zoo.vision._parts import Classifier, build, chain

__all__ = ["AlexNet", "alexnet"]


class AlexNet(Classifier):
    """Five convolutions and three dense layers."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                nn.Conv2D(64, 11, 4, 2, activation="relu"),
                nn.MaxPool2D(3, 2),
                nn.Conv2D(192, 5, 1, 2, activation="relu"),
                nn.MaxPool2D(3, 2),
                *(nn.Conv2D(width, 3, 1, 1, activation="relu") for width in (384, 256, 256)),
                nn.MaxPool2D(3, 2),
                nn.Flatten(),
            )
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def alexnet(*args: Any, **kwargs: Any) -> AlexNet:
    """An `AlexNet`, given `pretrained`, `ctx`, `root` and that class's keywords."""
    return build("alexnet", AlexNet, (), *args, **kwargs)
