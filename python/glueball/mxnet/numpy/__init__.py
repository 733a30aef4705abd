"""`mx.np`: NumPy's interface, with gradients and float32 defaults."""

import numpy as _numpy
from numpy import (
    bool_ as bool_,
    dtype as dtype,
    e as e,
    finfo as finfo,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    iinfo as iinfo,
    inf as inf,
    int8 as int8,
    int32 as int32,
    int64 as int64,
    nan as nan,
    newaxis as newaxis,
    pi as pi,
    set_printoptions as set_printoptions,
    uint8 as uint8,
)

from glueball.mxnet._missing import missing
from glueball.mxnet.numpy import _array, _functions, linalg as linalg, random as random
from glueball.mxnet.numpy._array import ndarray as ndarray

# The core has none of these, and MXNet too left most of them to NumPy.
_NUMPYS = """
    argpartition bincount blackman cbrt corrcoef correlate cov delete diagflat digitize flatnonzero
    hamming hanning histogram indices insert interp intersect1d isin isneginf isposinf lcm logspace
    median nanargmax nanargmin nanmax nanmedian nanmin partition percentile polyfit polyval ptp
    quantile resize rot90 setdiff1d union1d unravel_index
"""

bool = bool_
globals().update({name: _array.public(name, each) for name, each in _functions.FUNCTIONS.items()})
globals().update({name: _array.through_numpy(getattr(_numpy, name)) for name in _NUMPYS.split()})

__getattr__ = missing("mx.np")
