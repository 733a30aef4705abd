"""The operators whose names start with an underscore."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.ndarray.ndarray import invoke

globals().update(_operators.functions(invoke, "_"))

__getattr__ = _missing.missing("mx.nd._internal")
