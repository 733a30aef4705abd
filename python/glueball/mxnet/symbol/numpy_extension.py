"""`F.npx` on symbols."""

from glueball.mxnet._missing import missing
from glueball.mxnet.numpy_extension._operators import functions
from glueball.mxnet.symbol import image as image
from glueball.mxnet.symbol.symbol import invoke

globals().update(functions(invoke))

__getattr__ = missing("mx.sym.npx")
