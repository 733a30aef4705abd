"""`gluon.block`: the three kinds of block."""

from glueball.mxnet import _missing
from glueball.mxnet.gluon._block import Block as Block
from glueball.mxnet.gluon._hybrid_block import HybridBlock as HybridBlock
from glueball.mxnet.gluon._symbol_block import SymbolBlock as SymbolBlock
from glueball.mxnet.gluon.parameter import (
    DeferredInitializationError as DeferredInitializationError,
    Parameter as Parameter,
    ParameterDict as ParameterDict,
)

__getattr__ = _missing.missing("mx.gluon.block")
