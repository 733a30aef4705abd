"""NumPy's functions on tensors, with NumPy's signatures and MXNet's float32 defaults."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet._checks import check_choice
from glueball.mxnet._lists import part_bounds
from glueball.mxnet.ndarray._indexing import as_positions

Function = Callable[..., Any]

_SAME_NAMES = """
    abs add bitwise_and bitwise_or bitwise_xor broadcast_arrays broadcast_to ceil copysign cos cosh
    count_nonzero divide equal exp expand_dims expm1 flip floor floor_divide greater greater_equal
    hypot isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp logical_and
    logical_not logical_or logical_xor matmul maximum meshgrid minimum moveaxis multiply negative
    nonzero not_equal positive reciprocal remainder roll searchsorted sign signbit sin sinh sqrt
    square squeeze stack subtract swapaxes take_along_axis tan tanh tensordot transpose tril triu
    trunc zeros_like ones_like empty_like full_like
"""
FUNCTIONS: dict[str, Function] = {name: getattr(gb, name) for name in _SAME_NAMES.split()} | {
    "absolute": gb.abs,
    "arccos": gb.acos,
    "arccosh": gb.acosh,
    "arcsin": gb.asin,
    "arcsinh": gb.asinh,
    "arctan": gb.atan,
    "arctan2": gb.atan2,
    "arctanh": gb.atanh,
    "bitwise_not": gb.bitwise_invert,
    "fabs": gb.abs,
    "fix": gb.trunc,
    "invert": gb.bitwise_invert,
    "mod": gb.remainder,
    "power": gb.pow,
    "rint": gb.round,
    "true_divide": gb.divide,
}
_tensor = gb.asarray


def _named(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def _cast(a: Any, dtype: Any) -> gb.Tensor:
    return _tensor(a) if dtype is None else _tensor(a).astype(np.dtype(dtype), copy=False)


def _float32_unless(dtype: Any) -> np.dtype[Any]:
    return np.dtype(np.float32 if dtype is None else dtype)


def _along(a: Any, axis: int | None) -> tuple[gb.Tensor, int]:
    return (_tensor(a).reshape(-1), 0) if axis is None else (_tensor(a), axis)


@_named("array")
def _array(object: Any, dtype: Any = None) -> gb.Tensor:
    if isinstance(object, gb.Tensor):
        return _cast(gb.detach(object), dtype)
    if dtype is None and not isinstance(object, np.ndarray):
        dtype = np.float32
    return _tensor(np.asarray(object, dtype))


@_named("arange")
def _arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> gb.Tensor:
    bounds = (each.item() if isinstance(each, gb.Tensor) else each for each in (start, stop, step))
    first, last, stride = bounds
    return gb.arange(first, last, 1 if stride is None else stride, _float32_unless(dtype))


@_named("linspace")
def _linspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, *, dtype: Any = None
) -> gb.Tensor:
    exact = gb.linspace(float(start), float(stop), num, dtype="float64", endpoint=endpoint)
    return exact.astype(_float32_unless(dtype))


@_named("eye")
def _eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None) -> gb.Tensor:
    return gb.eye(N, M, k=k, dtype=_float32_unless(dtype))


@_named("full")
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> gb.Tensor:
    if dtype is None and isinstance(fill_value, gb.Tensor | bool):
        return gb.broadcast_to(fill_value, shape)
    return gb.broadcast_to(_array(fill_value, _float32_unless(dtype)), shape)


def _reduction(reduce: Function) -> Function:
    def call(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
        a = _cast(a, dtype)
        result = reduce(a, axis, keepdims=bool(keepdims))
        # Sums of integers keep their dtype in MXNet.
        keeps = dtype is not None or (reduce in (gb.sum, gb.prod) and a.dtype != gb.bool)
        return result.astype(a.dtype, copy=False) if keeps else result

    return call


def _spread(reduce: Function) -> Function:
    def call(
        a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False
    ) -> Any:
        return reduce(_cast(a, dtype), axis, correction=ddof, keepdims=bool(keepdims))

    return call


@_named("cumsum")
def _cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> gb.Tensor:
    return gb.cumulative_sum(*_along(_cast(a, dtype), axis))


@_named("average")
def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return gb.mean(a, axis)
    a, weights = _tensor(a), _tensor(weights)
    if weights.shape != a.shape:
        if weights.ndim != 1 or not isinstance(axis, int):
            raise errors.ValueError(f"average: weights of {weights.shape} do not fit {a.shape}")
        a, axis = gb.moveaxis(a, axis, -1), -1
    return (a * weights).sum(axis) / weights.sum(axis)


@_named("dot")
def _dot(a: Any, b: Any) -> Any:
    a, b = _tensor(a), _tensor(b)
    if 0 in (a.ndim, b.ndim):
        return a * b
    return a @ b if b.ndim <= 2 else gb.tensordot(a, b, ([a.ndim - 1], [b.ndim - 2]))


@_named("inner")
def _inner(a: Any, b: Any) -> gb.Tensor:
    a, b = _tensor(a), _tensor(b)
    return a * b if 0 in (a.ndim, b.ndim) else gb.tensordot(a, b, ([a.ndim - 1], [b.ndim - 1]))


@_named("diagonal")
def _diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> gb.Tensor:
    return gb.diagonal(a, offset=offset, axis1=axis1, axis2=axis2)


@_named("diag")
def _diag(v: Any, k: int = 0) -> Any:
    v = _tensor(v)
    if v.ndim != 1:
        return _diagonal(v, k)
    columns = gb.pad(v, (max(k, 0), max(-k, 0)))
    return gb.where(gb.eye(columns.size, k=k, dtype="bool"), columns, gb.zeros((), v.dtype))


@_named("around", "round", "round_")
def _around(a: Any, decimals: int = 0) -> gb.Tensor:
    a = _tensor(a)
    if decimals == 0 or (decimals > 0 and gb.isdtype(a.dtype, "integral")):
        return gb.round(a)
    return (gb.round(a.astype("float64") * 10.0**decimals) / 10.0**decimals).astype(a.dtype)


@_named("where")
def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    truth = _tensor(condition).astype("bool", copy=False)
    return gb.nonzero(truth) if x is None and y is None else gb.where(truth, x, y)


@_named("nan_to_num")
def _nan_to_num(x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = _tensor(x)
    if not gb.isdtype(x.dtype, "real floating"):
        return x
    limit = gb.finfo(x.dtype).max
    x = gb.where(x == math.inf, limit if posinf is None else posinf, x)
    x = gb.where(x == -math.inf, -limit if neginf is None else neginf, x)
    return gb.where(gb.isnan(x), nan, x)


@_named("take")
def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> gb.Tensor:
    (a, axis), indices = _along(a, axis), as_positions(indices)
    check_choice("take", "mode", mode, "raise", "clip", "wrap")
    if mode != "raise":
        indices = indices.clip(0, a.shape[axis] - 1) if mode == "clip" else indices % a.shape[axis]
    return gb.take(a, indices, axis)


@_named("array_split")
def _array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    cuts = indices_or_sections
    if isinstance(cuts, int | np.integer):
        cuts = part_bounds(ary.shape[axis], int(cuts))[1:-1]
    return gb.split(ary, cuts, axis)


def _at_least(rank: int, a: Any) -> Any:
    a = _tensor(a)
    if a.ndim >= rank:
        return a
    return _at_least(2, a)[..., None] if rank == 3 else a.reshape(*[1] * (rank - a.ndim), *a.shape)


@_named("concatenate")
def _concatenate(seq: Sequence[Any], axis: int | None = 0) -> gb.Tensor:
    return gb.concat([_along(each, axis)[0] for each in seq], axis or 0)


@_named("hstack")
def _hstack(arrays: Sequence[Any]) -> gb.Tensor:
    parts = [_at_least(1, each) for each in arrays]
    return gb.concat(parts, min(parts[0].ndim - 1, 1))


@_named("unique")
def _unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    values, *others = gb.unique_all(_tensor(ar).reshape(-1))
    wanted = zip(others, (return_index, return_inverse, return_counts), strict=True)
    extras = [each for each, asked in wanted if asked]
    return (values, *extras) if extras else values


@_named("isclose")
def _isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> gb.Tensor:
    return _tensor(np.isclose(a, b, rtol, atol, equal_nan))


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """The norm of vectors, or the Frobenius, 1 or infinity norm of matrices."""
    x = _tensor(x)
    if ord is None or ord == "fro":
        return gb.sqrt(gb.square(x).sum(axis, keepdims=keepdims))
    axes = tuple(range(x.ndim)) if axis is None else (axis,) if isinstance(axis, int) else axis
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = abs(x).sum(axes[abs(ord) != 1], keepdims=True)
        return (gb.max if ord > 0 else gb.min)(sums, axes, keepdims=keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        raise errors.ValueError(f"linalg.norm: ord={ord!r} over {len(axes)} axes is not covered")
    if abs(ord) == math.inf:
        return (gb.max if ord > 0 else gb.min)(abs(x), axes, keepdims=keepdims)
    if ord == 0:
        return (x != 0).sum(axes, keepdims=keepdims).astype(x.dtype)
    total: gb.Tensor = (abs(x) ** ord).sum(axes, keepdims=keepdims) ** (1 / ord)
    return total


FUNCTIONS |= {name: _reduction(getattr(gb, name)) for name in ("sum", "prod", "mean")}
FUNCTIONS |= {name: getattr(gb, name) for name in ("max", "min", "all", "any", "argmax", "argmin")}
FUNCTIONS |= {f"atleast_{rank}d": functools.partial(_at_least, rank) for rank in (1, 2, 3)}
FUNCTIONS |= dict.fromkeys(("degrees", "rad2deg"), lambda x: _tensor(x) * (180 / math.pi))
FUNCTIONS |= dict.fromkeys(("radians", "deg2rad"), lambda x: _tensor(x) * (math.pi / 180))
FUNCTIONS |= {
    "zeros": lambda shape, dtype=None: gb.zeros(shape, _float32_unless(dtype)),
    "empty": lambda shape, dtype=None: gb.zeros(shape, _float32_unless(dtype)),
    "ones": lambda shape, dtype=None: gb.ones(shape, _float32_unless(dtype)),
    "identity": lambda n, dtype=None: _eye(n, dtype=dtype),
    "amax": gb.max,
    "amin": gb.min,
    "std": _spread(gb.std),
    "var": _spread(gb.var),
    "clip": lambda a, a_min=None, a_max=None: gb.clip(a, a_min, a_max),
    "diff": lambda a, n=1, axis=-1: gb.diff(a, n=n, axis=axis),
    "einsum": lambda equation, *operands, optimize=False: gb.einsum(equation, *operands),
    "outer": lambda a, b: _tensor(a).reshape(-1, 1) * _tensor(b).reshape(-1),
    "vdot": lambda a, b: _tensor(a).reshape(-1) @ _tensor(b).reshape(-1),
    "trace": lambda a, offset=0, axis1=0, axis2=1: _diagonal(a, offset, axis1, axis2).sum(-1),
    "copy": lambda a: _tensor(a).reshape(_tensor(a).shape),
    "reshape": lambda a, newshape: gb.reshape(a, newshape),
    "ravel": lambda x: gb.reshape(x, -1),
    "fliplr": lambda m: gb.flip(m, 1),
    "flipud": lambda m: gb.flip(m, 0),
    "tile": lambda A, reps: gb.tile(A, reps),
    "repeat": gb.repeat,
    "pad": gb.pad,
    "split": gb.split,
    "vsplit": lambda ary, indices_or_sections: gb.split(ary, indices_or_sections, 0),
    "hsplit": lambda ary, indices_or_sections: gb.split(
        ary, indices_or_sections, min(ary.ndim - 1, 1)
    ),
    "append": lambda arr, values, axis=None: _concatenate([arr, values], axis),
    "vstack": lambda arrays: gb.concat([_at_least(2, each) for each in arrays]),
    "dstack": lambda arrays: gb.concat([_at_least(3, each) for each in arrays], 2),
    "column_stack": lambda tup: gb.concat([_at_least(2, _tensor(a).T).T for a in tup], 1),
    "sort": lambda a, axis=-1, kind=None: gb.sort(*_along(a, axis)),
    "argsort": lambda a, axis=-1, kind=None: gb.argsort(*_along(a, axis)),
    "argwhere": lambda a: gb.stack(gb.nonzero(a), 1),
    "allclose": lambda *args, **kwargs: bool(_isclose(*args, **kwargs).all()),
    "array_equal": lambda a1, a2: np.array_equal(_tensor(a1), _tensor(a2)),
    "shape": lambda a: _tensor(a).shape,
    "ndim": lambda a: _tensor(a).ndim,
    "size": lambda a, axis=None: np.size(_tensor(a), axis),
}
