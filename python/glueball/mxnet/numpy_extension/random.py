"""`mx.npx.random`."""

from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet._missing import missing
from glueball.mxnet.numpy._array import on_arrays
from glueball.mxnet.random import seed as seed


@on_arrays
def bernoulli(
    prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None
) -> gb.Tensor:
    """Ones with the probability `prob`, or `sigmoid(logit)`, and zeros otherwise."""
    if (prob is None) == (logit is None):
        raise errors.ValueError("bernoulli: give either prob or logit")
    chance = gb.sigmoid(logit) if prob is None else gb.asarray(prob)
    draws = gb.random.uniform(chance.shape if size is None else size)
    return gb.less(draws, chance).astype(np.dtype(dtype or np.float32))


__getattr__ = missing("mx.npx.random")
