"""`mx.np.random`, drawn from Glueball's default generator."""

import math
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet._missing import missing
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy._array import on_arrays


def _shape(size: Any, *parameters: Any) -> tuple[int, ...]:
    if size is None:
        return np.broadcast_shapes(*map(np.shape, parameters))
    return np.broadcast_shapes(size)


def _scaled(draw: Any, offset: Any, scale: Any, size: Any, dtype: Any) -> gb.Tensor:
    draws = draw(_shape(size, offset, scale), dtype=np.dtype(dtype or np.float32))
    scaled: gb.Tensor = (draws * scale + offset).astype(draws.dtype, copy=False)
    return scaled


def seed(seed: int) -> None:
    """Seeds the generator, as `mx.random.seed` does."""
    gb.random.seed(seed)


@on_arrays
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = None) -> gb.Tensor:
    """Draws from `low` up to `high`, which may be arrays."""
    return _scaled(gb.random.uniform, low, high - low, size, dtype)


@on_arrays
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None) -> gb.Tensor:
    """Normal draws, whose mean and deviation may be arrays."""
    return _scaled(gb.random.normal, loc, scale, size, dtype)


def rand(*size: int, **kwargs: Any) -> Any:
    """Draws from 0 up to 1."""
    return uniform(size=size, **kwargs)


def randn(*size: int, **kwargs: Any) -> Any:
    """Standard normal draws."""
    return normal(size=size, **kwargs)


@on_arrays
def lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = None) -> gb.Tensor:
    """Draws whose logarithm is normal."""
    return gb.exp(_scaled(gb.random.normal, mean, sigma, size, dtype))


@on_arrays
def exponential(scale: Any = 1.0, size: Any = None) -> gb.Tensor:
    """Exponential draws with the mean `scale`."""
    draws: gb.Tensor = -gb.log1p(-gb.random.uniform(_shape(size, scale))) * scale
    return draws


@on_arrays
def randint(low: int, high: int | None = None, size: Any = None, dtype: Any = None) -> gb.Tensor:
    """Integers from `low` up to `high`, or from 0 up to `low`."""
    low, high = (0, low) if high is None else (low, high)
    return gb.random.integers(_shape(size), int(low), int(high), dtype=np.dtype(dtype or np.int64))


def _categories(probabilities: Any, shape: tuple[int, ...]) -> gb.Tensor:
    bounds = gb.cumulative_sum(gb.asarray(probabilities).astype("float64"))
    draws = gb.random.uniform(shape, dtype="float64")
    # The last category takes whatever the others leave.
    return gb.searchsorted(bounds[:-1], draws, side="right")


@on_arrays
def multinomial(n: int, pvals: Any, size: Any = None) -> gb.Tensor:
    """How often each category comes up in `n` draws."""
    shape = _shape(size)
    counts, draws = gb.zeros((*shape, len(pvals)), "int64"), _categories(pvals, (*shape, n))
    return gb.scatter_add(counts, draws, gb.ones_like(draws))


@on_arrays
def choice(a: Any, size: Any = None, replace: bool = True, p: Any = None) -> gb.Tensor:
    """Elements of a vector, or of `range(a)`, with the probabilities `p`."""
    pool = gb.asarray(a) if np.ndim(a) else gb.arange(int(a))
    weights = gb.ones(len(pool), "float64") if p is None else gb.asarray(p).astype("float64")
    if weights.shape != (len(pool),):
        raise errors.ValueError(f"choice: p has the shape {weights.shape}, for {len(pool)} items")
    shape = _shape(size)
    if replace:
        return gb.take(pool, _categories(weights / weights.sum(), shape), 0)
    if math.prod(shape) > gb.count_nonzero(weights):
        raise errors.ValueError(f"choice: too few items to draw {shape} without replacement")
    # The first to arrive in a race of exponential times are a weighted sample.
    times = -gb.log1p(-gb.random.uniform(len(pool), dtype="float64")) / weights
    return gb.take(pool, gb.argsort(times)[: math.prod(shape)].reshape(shape), 0)


@on_arrays
def permutation(x: Any) -> gb.Tensor:
    """The rows of `x`, or `range(x)`, in a random order."""
    return gb.random.permutation(x)


def shuffle(x: NDArray) -> None:
    """Reorders the rows of `x` in place."""
    x[:] = permutation(x)


__getattr__ = missing("mx.np.random")
