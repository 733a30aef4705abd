"""`mx.sym`: graphs, and each of MXNet's operators as a function that extends one."""

from glueball.mxnet import _methods, _missing, _operators
from glueball.mxnet.symbol import (
    _internal as _internal,
    contrib as contrib,
    image as image,
    linalg as linalg,
    numpy as numpy,
    numpy_extension as numpy_extension,
    op as op,
    random as random,
)
from glueball.mxnet.symbol._creation import *
from glueball.mxnet.symbol.symbol import (
    Symbol as Symbol,
    invoke as _invoke,
    load as load,
    load_json as load_json,
    split_v2 as split_v2,
)

globals().update(_operators.functions(_invoke), **_methods.binary_functions())
globals().update(pow=globals()["power"])

np = numpy
npx = numpy_extension

__getattr__ = _missing.missing("mx.sym")
