"""`gluon.model_zoo.vision`: image classifiers that load the files which MXNet's saved."""

from collections.abc import Callable
from functools import partial
from typing import Any

from glueball.mxnet._missing import missing
from glueball.mxnet.gluon.model_zoo.vision._parts import Classifier, look_up
from glueball.mxnet.gluon.model_zoo.vision.alexnet import *
from glueball.mxnet.gluon.model_zoo.vision.densenet import *
from glueball.mxnet.gluon.model_zoo.vision.inception import *
from glueball.mxnet.gluon.model_zoo.vision.mobilenet import *
from glueball.mxnet.gluon.model_zoo.vision.resnet import *
from glueball.mxnet.gluon.model_zoo.vision.squeezenet import *
from glueball.mxnet.gluon.model_zoo.vision.vgg import *

__getattr__ = missing("mx.gluon.model_zoo.vision")

_MODELS: dict[str, Callable[..., Classifier]] = {
    "alexnet": alexnet,
    "densenet121": densenet121,
    "densenet161": densenet161,
    "densenet169": densenet169,
    "densenet201": densenet201,
    "inceptionv3": inception_v3,
    **{f"mobilenet{m}": partial(get_mobilenet, m) for m in (0.25, 0.5, 0.75, 1.0)},
    **{f"mobilenetv2_{m}": partial(get_mobilenet_v2, m) for m in (0.25, 0.5, 0.75, 1.0)},
    **{
        f"resnet{n}_v{v}": partial(get_resnet, v, n) for v in (1, 2) for n in (18, 34, 50, 101, 152)
    },
    "squeezenet1.0": squeezenet1_0,
    "squeezenet1.1": squeezenet1_1,
    **{f"vgg{n}": partial(get_vgg, n) for n in (11, 13, 16, 19)},
    **{f"vgg{n}_bn": partial(get_vgg, n, batch_norm=True) for n in (11, 13, 16, 19)},
}


def get_model(name: str, **kwargs: Any) -> Classifier:
    """The network called `name`, given `pretrained`, `ctx`, `root` and its class's keywords."""
    net: Classifier = look_up("model", _MODELS, name.lower())(**kwargs)
    return net
