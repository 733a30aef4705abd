"""The seed, and the functions of `nd.random`."""

import operator
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._samplers import Samplers
from glueball.mxnet.ndarray.ndarray import invoke


def seed(seed_state: int, ctx: Any = "all") -> None:
    """Restarts the draws of operators and initialisers. All contexts share one generator."""
    try:
        gb.random.seed(operator.index(seed_state) % 2**64)
    except TypeError:
        raise errors.ValueError(f"seed: takes an integer, not {seed_state!r}") from None


globals().update(Samplers(invoke).functions())

__getattr__ = _missing.missing("mx.random")
