"""Operators on images."""

from glueball.mxnet import _missing, _operators
from glueball.mxnet.symbol.symbol import invoke

globals().update(_operators.functions(invoke, "_image_"))

__getattr__ = _missing.missing("mx.sym.image")
