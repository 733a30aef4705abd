"""`mx.nd`: arrays, and each of MXNet's operators as a function of them."""

from glueball.mxnet import _methods, _missing, _operators
from glueball.mxnet.ndarray import (
    _internal as _internal,
    contrib as contrib,
    image as image,
    linalg as linalg,
    op as op,
    random as random,
    sparse as sparse,
)
from glueball.mxnet.ndarray._creation import *
from glueball.mxnet.ndarray.ndarray import NDArray as NDArray, invoke as _invoke
from glueball.mxnet.ndarray.utils import *

globals().update(_operators.functions(_invoke), **_methods.binary_functions())

__getattr__ = _missing.missing("mx.nd")
