"""Random symbols. They have MXNet's distributions, but not its numbers."""

from glueball.mxnet import _missing
from glueball.mxnet._samplers import Samplers
from glueball.mxnet.symbol.symbol import invoke

globals().update(Samplers(invoke).functions())

__getattr__ = _missing.missing("mx.sym.random")
