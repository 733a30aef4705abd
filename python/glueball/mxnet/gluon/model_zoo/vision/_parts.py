"""What the zoo's networks share.

Saved files name a parameter by its place among the containers, or by the order in which the layers
of its scope were made. So both of those are MXNet's in every network.
"""

import os
from typing import Any, TypeVar

from glueball.mxnet.gluon import nn
from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.contrib.nn import HybridConcurrent
from glueball.mxnet.gluon.model_zoo.model_store import get_model_file


class Classifier(HybridBlock):
    """A network of two parts, so that fine-tuning can keep `features` and replace `output`."""

    features: nn.HybridSequential
    output: HybridBlock

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def chain(*blocks: HybridBlock) -> nn.HybridSequential:
    """`blocks` one after another, in a container that adds nothing to their prefixes."""
    container = nn.HybridSequential(prefix="")
    container.add(*blocks)
    return container


def branches(*blocks: HybridBlock) -> HybridConcurrent:
    """`blocks` side by side, joined along the channels."""
    container = HybridConcurrent(axis=1, prefix="")
    container.add(*blocks)
    return container


def norm_relu(epsilon: float = 1e-5) -> list[HybridBlock]:
    """A `BatchNorm` and a ReLU."""
    return [nn.BatchNorm(epsilon=epsilon), nn.Activation("relu")]


def stem(channels: int) -> list[HybridBlock]:
    """The first layers of a ResNet or a DenseNet, which shrink each side to a quarter."""
    return [nn.Conv2D(channels, 7, 2, 3, use_bias=False), *norm_relu(), nn.MaxPool2D(3, 2, 1)]


_Network = TypeVar("_Network", bound=Classifier)


def build(
    name: str,
    network: type[_Network],
    structure: tuple[Any, ...],
    pretrained: bool = False,
    ctx: Any = None,
    root: str | os.PathLike[str] | None = None,
    **kwargs: Any,
) -> _Network:
    """`network(*structure, **kwargs)`, with the weights of `name` under `root` if `pretrained`."""
    net = network(*structure, **kwargs)
    if pretrained:
        net.load_parameters(get_model_file(name, root), ctx=ctx)
    return net


def look_up(family: str, table: dict[Any, Any], key: Any) -> Any:
    """The row of `table` for the variant `key`."""
    if key not in table:
        raise ValueError(f"there is no {family} {key!r}; choose from {', '.join(map(repr, table))}")
    return table[key]
