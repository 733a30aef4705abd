"""`mx.gluon`: models made of blocks, and what trains them."""

from glueball.mxnet import _missing
from glueball.mxnet.gluon import (
    block as block,
    contrib as contrib,
    data as data,
    loss as loss,
    model_zoo as model_zoo,
    nn as nn,
    parameter as parameter,
    rnn as rnn,
    trainer as trainer,
    utils as utils,
)
from glueball.mxnet.gluon.block import (
    Block as Block,
    HybridBlock as HybridBlock,
    SymbolBlock as SymbolBlock,
)
from glueball.mxnet.gluon.parameter import (
    Constant as Constant,
    DeferredInitializationError as DeferredInitializationError,
    Parameter as Parameter,
    ParameterDict as ParameterDict,
)
from glueball.mxnet.gluon.trainer import Trainer as Trainer

__getattr__ = _missing.missing("mx.gluon")
