"""The functions of `nd` that make arrays, or that MXNet wrote in Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._operators import dtype_name
from glueball.mxnet.context import Context
from glueball.mxnet.ndarray.ndarray import NDArray, deliver, host_array, invoke, placed
from glueball.mxnet.util import is_np_shape

__all__ = [
    "arange",
    "array",
    "concatenate",
    "empty",
    "eye",
    "from_dlpack",
    "from_numpy",
    "full",
    "linspace",
    "moveaxis",
    "onehot_encode",
    "ones",
    "split_v2",
    "waitall",
    "zeros",
]


def _name(dtype: Any) -> str:
    return "float32" if dtype is None else dtype_name(dtype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of an array or of nested lists: float32 by default, unless it is of an NDArray."""
    if isinstance(source_array, NDArray | gb.Tensor):
        tensor = source_array._tensor if isinstance(source_array, NDArray) else source_array
        tensor = gb.detach(tensor if dtype is None else tensor.astype(dtype_name(dtype)))
    elif hasattr(source_array, "tocsr"):
        raise _missing.not_covered("an array from a sparse matrix", "call its toarray() first")
    else:
        tensor = gb.asarray(host_array(source_array), _name(dtype))
    if tensor.ndim == 0 and not is_np_shape():
        tensor = tensor.reshape((1,))
    return placed(NDArray(tensor), ctx)


def from_numpy(ndarray: Any, zero_copy: bool = True) -> NDArray:
    """A copy in the same dtype. With `zero_copy` the source becomes read-only, as in MXNet."""
    result = array(ndarray, dtype=ndarray.dtype)
    if zero_copy:
        ndarray.flags.writeable = False
    return result


def from_dlpack(source: Any) -> NDArray:
    """A copy of any array that has `__dlpack__`."""
    return NDArray(gb.from_dlpack(source))


def full(
    shape: Any,
    val: float,
    ctx: Context | None = None,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    """An array of `shape` in which each element is `val`."""
    tensor = gb.asarray(np.asarray(val)).astype(_name(dtype)).broadcast_to(shape)
    tensor = gb.contiguous(tensor)
    return placed(NDArray(tensor), ctx) if out is None else deliver("full", [tensor], out)


def zeros(
    shape: Any,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
    **hints: Any,
) -> NDArray:
    """An array of zeros. `hints` are a graph's notes, such as `__layout__`."""
    _missing.require_dense("zeros", stype)
    if unknown := [key for key in hints if not key.startswith("__")]:
        raise errors.TypeError(f"zeros: has no argument '{unknown[0]}'")
    return full(shape, 0, ctx, dtype, out)


def ones(shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> NDArray:
    """An array of ones. It takes the arguments of `zeros`."""
    result = zeros(shape, ctx, dtype, **kwargs)
    result._assign(gb.ones_like(result._tensor))
    return result


def empty(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None
) -> NDArray:
    """An array to be filled. It starts as zeros."""
    return zeros(shape, ctx, dtype, stype)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = None,
) -> Any:
    """The numbers from `start` up to `stop`, each `repeat` times."""
    attributes = {"start": start, "stop": stop, "step": step, "repeat": repeat}
    return invoke("_arange", (), attributes | {"ctx": ctx, "dtype": dtype})


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = None,
) -> Any:
    """`num` evenly spaced numbers."""
    attributes = {"start": start, "stop": stop, "num": num, "endpoint": endpoint}
    return invoke("_linspace", (), attributes | {"ctx": ctx, "dtype": dtype})


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> Any:
    """A matrix with ones on diagonal `k`. An `M` of 0 makes it square."""
    return invoke("_eye", (N, M, k), kwargs | {"ctx": ctx, "dtype": dtype})


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> Any:
    """The arrays joined along `axis`."""
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return invoke("Concat", arrays, {"dim": axis})


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> Any:
    """A copy with the axes `source` at the places `destination`."""
    return tensor._like(gb.moveaxis(tensor._tensor, source, destination))


def onehot_encode(indices: NDArray, out: NDArray) -> Any:
    """Writes a row with a single one to `out` for each of `indices`."""
    return invoke("one_hot", (indices, out.shape[1]), {"out": out})


def split_v2(
    ary: NDArray, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """The array cut into that many equal parts, or at those positions."""
    attributes: dict[str, Any] = {"axis": axis, "squeeze_axis": squeeze_axis}
    if isinstance(indices_or_sections, tuple | list):
        attributes["indices"] = (0, *indices_or_sections)
    elif indices_or_sections < 1 or ary.shape[axis] % indices_or_sections:
        raise errors.ValueError(
            f"split_v2: cannot cut {ary.shape[axis]} into {indices_or_sections} equal parts"
        )
    else:
        attributes |= {"indices": (), "sections": indices_or_sections}
    return invoke("_split_v2", (ary,), attributes)


def waitall() -> None:
    """Returns at once: a call has done its work when it returns."""
