"""`mx.gluon.nn`: the layers."""

from glueball.mxnet import _missing
from glueball.mxnet.gluon.block import (
    Block as Block,
    HybridBlock as HybridBlock,
    SymbolBlock as SymbolBlock,
)
from glueball.mxnet.gluon.nn.activations import *
from glueball.mxnet.gluon.nn.basic_layers import *
from glueball.mxnet.gluon.nn.containers import *
from glueball.mxnet.gluon.nn.conv_layers import *
from glueball.mxnet.gluon.nn.pooling_layers import *

__getattr__ = _missing.missing("mx.gluon.nn")
