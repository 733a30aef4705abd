"""The operators that `nd` has under their own names."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.ndarray.ndarray import invoke

globals().update(_operators.functions(invoke))

__getattr__ = _missing.missing("mx.nd.op")
