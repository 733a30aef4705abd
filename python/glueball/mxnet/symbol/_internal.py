"""The operators whose names start with an underscore."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.symbol.symbol import invoke

globals().update(_operators.functions(invoke, "_"))

__getattr__ = _missing.missing("mx.sym._internal")
