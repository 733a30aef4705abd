"""Glueball: deep learning in which `hybridize()` changes no bit of any result."""

import copyreg as _copyreg
import math as _math

from glueball import (
    _core,
    autograd as autograd,
    data as data,
    distributed as distributed,
    errors as errors,
    hybrid as hybrid,
    init as init,
    loss as loss,
    metric as metric,
    models as models,
    nn as nn,
    optim as optim,
    random as random,
    symbol as symbol,
)
from glueball._array_api import NamespaceInfo as _NamespaceInfo
from glueball._control_flow import cond as cond, scan as scan, while_loop as while_loop
from glueball._core import *
from glueball._dtype import DType as DType
from glueball._export import trace as trace
from glueball.errors import Error as Error
from glueball.hybrid import explain as explain, force_eager as force_eager, hybridize as hybridize

bool = DType.bool
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64

e = _math.e
pi = _math.pi
inf = _math.inf
nan = _math.nan
newaxis = None

__version__ = _core._version()
__array_api_version__ = "2024.12"
__array_namespace_info__ = _NamespaceInfo

# Compiled functions pickle and copy by name, as Python's do, so that a block may hold one.
_copyreg.pickle(type(_core.asarray), lambda function: function.__qualname__)
