"""The functions of `nd` that make arrays, or that MXNet wrote in Python."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._operators import dtype_name
from glueball.mxnet.context import Context
from glueball.mxnet.ndarray._sources import Host
from glueball.mxnet.ndarray.ndarray import NDArray, deliver, host_array, invoke, placed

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
    "to_dlpack_for_read",
    "waitall",
    "zeros",
]


class _Capsule:
    """A bare DLPack capsule, which MXNet passed around, as the protocol of today wants it."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # The CPU.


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
    return placed(NDArray(tensor), ctx)


def from_numpy(ndarray: Any, zero_copy: bool = True) -> NDArray:
    """An array of the same dtype. With `zero_copy` only writes to that can change the source."""
    result = array(ndarray, dtype=ndarray.dtype)
    if zero_copy:
        result._source = Host(result._tensor, ndarray.view())
        ndarray.flags.writeable = False
    return result


def from_dlpack(source: Any) -> NDArray:
    """A copy of an array that has `__dlpack__`, or of what a DLPack capsule holds."""
    return NDArray(gb.from_dlpack(source if hasattr(source, "__dlpack__") else _Capsule(source)))


def full(
    shape: Any,
    val: float,
    ctx: Context | None = None,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    """An array of `shape` in which each element is `val`."""
    tensor = gb.contiguous(gb.asarray(np.asarray(val), _name(dtype)).broadcast_to(shape))
    return placed(NDArray(tensor), ctx) if out is None else deliver("full", [tensor], out)


def _constant(who: str, value: int) -> Callable[..., NDArray]:
    def make(
        shape: Any,
        ctx: Context | None = None,
        dtype: Any = None,
        stype: str | None = None,
        *,
        out: NDArray | None = None,
        name: str | None = None,
        **notes: Any,
    ) -> NDArray:
        _missing.require_dense(who, stype)
        # A recurrent cell passes notes for graphs, such as `__layout__`, to arrays too.
        if unknown := [key for key in notes if not key.startswith("__")]:
            raise errors.TypeError(f"{who}: has no argument '{unknown[0]}'")
        return full(shape, value, ctx, dtype, out)

    make.__name__ = make.__qualname__ = who
    make.__doc__ = f"An array of {who}."
    return make


zeros = _constant("zeros", 0)
ones = _constant("ones", 1)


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


split_v2 = NDArray.split_v2
to_dlpack_for_read = NDArray.to_dlpack_for_read


def waitall() -> None:
    """Returns at once: a call has done its work when it returns."""
