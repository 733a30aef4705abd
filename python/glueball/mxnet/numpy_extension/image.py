"""`mx.npx.image`: the operators on images, and the functions of `mx.image`."""

from glueball.mxnet._missing import missing
from glueball.mxnet.image.image import *  # noqa: F403
from glueball.mxnet.ndarray.ndarray import invoke
from glueball.mxnet.numpy_extension._operators import functions

globals().update(functions(invoke, "_npx__image_"))

__getattr__ = missing("mx.npx.image")
