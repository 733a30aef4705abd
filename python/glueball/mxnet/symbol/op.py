"""The operators that `sym` has under their own names."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.symbol.symbol import invoke

globals().update(_operators.functions(invoke))

__getattr__ = _missing.missing("mx.sym.op")
