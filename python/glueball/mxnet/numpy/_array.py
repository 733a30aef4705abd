"""`mx.np.ndarray`, and the passage between such arrays and tensors."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import glueball as gb
from glueball import autograd, errors
from glueball.mxnet import util
from glueball.mxnet.ndarray import _indexing
from glueball.mxnet.ndarray.ndarray import NDArray, deliver, is_symbol, placed
from glueball.mxnet.numpy._functions import FUNCTIONS

# Each is the function of its name, with the array as the first argument.
METHODS = """
    all any argmax argmin argsort broadcast_to clip cumsum diag diagonal dot expand_dims flip max
    mean min nonzero pad prod repeat round split squeeze std sum swapaxes take tile trace var
"""
_SIGNS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def unwrap(value: Any) -> Any:
    """`value` with a tensor in place of each array, in lists and tuples too."""
    if isinstance(value, NDArray):
        return value._tensor
    return type(value)(map(unwrap, value)) if type(value) in (list, tuple) else value


def _wrap(value: Any, context: Any) -> Any:
    if isinstance(value, gb.Tensor):
        # A function may hand back its argument, which must not stay a variable.
        return placed(ndarray(value if autograd.is_recording() else gb.detach(value)), context)
    if isinstance(value, list | tuple):
        arrays = [_wrap(item, context) for item in value]
        return arrays if isinstance(value, list) else tuple(arrays)
    return value


def in_mode(tensor: gb.Tensor) -> NDArray:
    """An array of the kind that `npx.set_np` has chosen."""
    return ndarray(tensor) if util.is_np_array() else NDArray(tensor)


def on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of tensors as one of arrays, which also takes `out` and `ctx`."""

    @functools.wraps(function)
    def call(*args: Any, out: Any = None, ctx: Any = None, **kwargs: Any) -> Any:
        if not args and "a" in kwargs:  # NumPy's name for what the core calls `x`.
            args = (kwargs.pop("a"),)
        result = function(*unwrap(args), **{key: unwrap(each) for key, each in kwargs.items()})
        if out is not None:
            return deliver("out", [result], out)
        if ctx is None and args and isinstance(args[0], NDArray):
            ctx = args[0].context
        return _wrap(result, ctx)

    return call


def _refuse_recording(who: str) -> None:
    if autograd.is_recording():
        raise errors.StateError(f"{who} has no gradient; call it under autograd.pause()")


def _host(value: Any) -> Any:
    if isinstance(value, NDArray):
        return value._tensor.numpy()
    return type(value)(map(_host, value)) if type(value) in (list, tuple) else value


def _tensors(value: Any, keeps_doubles: bool) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_tensors(item, keeps_doubles) for item in value)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    narrows = value.dtype == np.float64 and not keeps_doubles
    return gb.asarray(np.asarray(value, np.float32 if narrows else None))


def through_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of NumPy's own functions on arrays. It has no gradient, so it raises while recording."""

    def call(*args: Any, **kwargs: Any) -> Any:
        _refuse_recording(f"mx.np's {function.__name__}")
        doubles = any(
            getattr(each, "dtype", None) == "float64" for each in (*args, *kwargs.values())
        )
        return _tensors(function(*args, **kwargs), doubles)

    call.__name__ = call.__qualname__ = function.__name__
    return on_arrays(call)


def public(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """`on_arrays(function)`, which hands symbols to the function `name` of `mx.sym.np`."""
    for_arrays = on_arrays(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if any(is_symbol(x[0] if type(x) in (list, tuple) and x else x) for x in args):
            from glueball.mxnet.symbol import numpy  # That module is built on this one.

            return getattr(numpy, name)(*args, **kwargs)
        return for_arrays(*args, **kwargs)

    return call


def sizes(arguments: tuple[Any, ...]) -> Any:
    """A shape or axes, given as one argument or as several."""
    return arguments[0] if len(arguments) == 1 else arguments


class ndarray(NDArray):
    """An array with NumPy's conventions: results of rank 0, bools, and promoted dtypes."""

    def _apply(self, operator: str, /, *args: Any, **kwargs: Any) -> Any:
        with util.np_shape():
            return super()._apply(operator, *args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        key, whole = _indexing.native_key(key), self._tensor
        part = whole[key]
        shares = _indexing.shares_memory(key, whole.shape)
        return self._view(part, key) if shares else self._like(part)

    @property
    def dtype(self) -> Any:
        """NumPy's dtype. NumPy has none for `gb.bfloat16`."""
        dtype = self._tensor.dtype
        return dtype if dtype == gb.bfloat16 else np.dtype(dtype.name)

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return self.transpose()

    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes in this order, or reversed."""
        return self._like(gb.transpose(self._tensor, sizes(axes) if axes else None))

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """A view in another shape, in which one size may be -1."""
        if kwargs not in ({}, {"order": "C"}):
            raise errors.TypeError(f'reshape: its only keyword is order="C", not {kwargs}')
        return self._view(gb.reshape(self._tensor, unwrap(sizes(shape))))

    def flatten(self, order: str = "C") -> Any:  # type: ignore[override]
        """The elements as a vector, which is a view as in MXNet."""
        return self.reshape(-1, order=order)

    ravel = flatten

    def sort(self, axis: int = -1) -> None:
        """Sorts in place."""
        self._assign(gb.sort(self._tensor, axis))

    def item(self, *index: Any) -> Any:
        """One element as a Python number."""
        return self._tensor.numpy().item(*index)

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._tensor.tolist()

    def as_in_ctx(self, ctx: Any) -> Any:
        """This array if it has that context, and otherwise a copy that has."""
        return self.as_in_context(ctx)

    def __index__(self) -> int:
        return operator.index(self._tensor)

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __neg__(self) -> Any:
        return self._like(-self._tensor)

    def __invert__(self) -> Any:
        return self._like(~self._tensor)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __str__(self) -> str:
        return str(self._tensor.numpy())

    def __repr__(self) -> str:
        values = self._tensor.numpy()
        notes = "" if values.size or values.ndim == 1 else f", shape={values.shape}"
        notes += "" if values.dtype in (np.float32, np.bool_) else f", dtype={values.dtype}"
        return f"array({np.array2string(values, separator=', ', prefix='array(')}{notes})"

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # Libraries that call NumPy, as Matplotlib does, expect its own results.
        if function not in (np.shape, np.ndim, np.size):
            _refuse_recording(f"numpy.{function.__name__}")
        values = {key: _host(each) for key, each in kwargs.items()}
        return getattr(function, "_implementation", function)(*_host(args), **values)


ndarray._plain = ndarray


def _sign(name: str) -> Callable[[ndarray, Any], Any]:
    method = getattr(gb.Tensor, name)

    def sign(self: ndarray, other: Any) -> Any:
        result = method(self._tensor, unwrap(other))
        return result if result is NotImplemented else self._like(result)

    return sign


def _in_place(name: str) -> Callable[[ndarray, Any], ndarray]:
    def update(self: ndarray, other: Any) -> ndarray:
        self._assign(getattr(operator, name)(self._tensor, unwrap(other)))
        return self

    return update


for _name in METHODS.split():
    setattr(ndarray, _name, on_arrays(FUNCTIONS[_name]))
for _name in (*_SIGNS, *(f"r{name}" for name in _SIGNS), *_COMPARISONS):
    setattr(ndarray, f"__{_name}__", _sign(f"__{_name}__"))
for _name in _SIGNS:
    setattr(ndarray, f"__i{_name}__", _in_place(f"__{_name}__"))
