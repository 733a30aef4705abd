"""What NumPy's functions do with tensors: they read them as arrays, and give NumPy's results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glueball._core import Tensor

# NumPy turns `array + tensor` into `np.add(array, tensor)`. Its result is to stay on the tape.
_ARITHMETIC: dict[np.ufunc, str] = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.true_divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
}
_COMPARISONS: dict[np.ufunc, str] = {
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}
_REFLECTED = _ARITHMETIC | _COMPARISONS

# These need no values, so they leave a deferred or a traced tensor unread.
_ABOUT_SHAPES = (np.shape, np.ndim, np.size)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.numpy()
    if type(value) in (list, tuple):
        return type(value)(map(_as_arrays, value))
    if type(value) is dict:
        return {key: _as_arrays(item) for key, item in value.items()}
    return value


def call_ufunc(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    """`Tensor.__array_ufunc__`. For `array += tensor`, NumPy passes the array as `out`."""
    left = inputs[0]
    is_sign = method == "__call__" and not kwargs and isinstance(left, np.ndarray | np.generic)
    if is_sign and ufunc in _REFLECTED:
        # To compare a scalar NumPy makes an array of it, which would not be weakly typed.
        if ufunc in _COMPARISONS and left.ndim == 0:
            left = left[()]
        return getattr(self, _REFLECTED[ufunc])(left)
    # `at` would write through the view, although that is read-only.
    if method == "at" and isinstance(left, Tensor):
        return NotImplemented
    return getattr(ufunc, method)(*_as_arrays(inputs), **_as_arrays(kwargs))


def call_function(
    self: Tensor,
    function: Callable[..., Any],
    types: object,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """`Tensor.__array_function__`."""
    if function not in _ABOUT_SHAPES:
        args, kwargs = _as_arrays(args), _as_arrays(kwargs)
    # Unlike the function itself, this does not come back here for a tensor that is left.
    return getattr(function, "_implementation", function)(*args, **kwargs)
