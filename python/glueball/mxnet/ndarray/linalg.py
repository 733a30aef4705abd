"""Linear algebra."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.ndarray.ndarray import invoke

globals().update(_operators.functions(invoke, "_linalg_"))

__getattr__ = _missing.missing("mx.nd.linalg")
