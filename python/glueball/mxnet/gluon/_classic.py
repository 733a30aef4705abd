"""Lets a block that is written in `mx.nd`'s operators serve `mx.np` arrays too."""

import functools
from collections.abc import Callable
from typing import Any

from glueball.mxnet import numpy, util
from glueball.mxnet.gluon.parameter import tensor_types


def _converted(value: Any, method: str) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_converted(item, method) for item in value)
    return getattr(value, method)() if isinstance(value, tensor_types) else value


def classic(method: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a method classic arrays for NumPy's, and turns its results back."""

    @functools.wraps(method)
    def converting(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not (util.is_np_array() or any(isinstance(x, numpy.ndarray) for x in args)):
            return method(self, *args, **kwargs)
        kwargs = {key: _converted(value, "as_nd_ndarray") for key, value in kwargs.items()}
        with util.np_array(False):
            result = method(self, *_converted(args, "as_nd_ndarray"), **kwargs)
        return _converted(result, "as_np_ndarray")

    return converting
