"""The arrays through which a parameter is read and written."""

from __future__ import annotations

from typing import Any, NamedTuple

import glueball as gb
from glueball.mxnet import ndarray, numpy as mxnp
from glueball.mxnet.context import Context
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.ndarray._sources import Gradient, Source, Variable
from glueball.mxnet.ndarray.ndarray import placed
from glueball.mxnet.util import is_np_array


def array_class(numpy_style: bool) -> type[NDArray]:
    """`mx.np.ndarray`, or the classic array."""
    return mxnp.ndarray if numpy_style else NDArray


def new_array(source: Any) -> NDArray:
    """Numbers as the kind of array that this thread uses."""
    array: NDArray = mxnp.array(source) if is_np_array() else ndarray.array(source)
    return array


class _Value(Variable):
    """The value of a parameter that exists already."""

    def __init__(self, parameter: gb.Parameter) -> None:
        self.parameter, self.inner, self.seen = parameter, None, None


class Arrays(NamedTuple):
    """What `data()` and `grad()` return."""

    data: NDArray
    grad: NDArray


def arrays_of(gradient: Gradient, numpy_style: bool, context: Context) -> Arrays:
    """Arrays that follow the parameter of `gradient`, which has a value, and write to it."""
    parameter = gradient.parameter

    def over(source: Source) -> NDArray:
        array = array_class(numpy_style)(parameter._stored())
        array._source = source
        del array._value
        return placed(array, context)

    data, grad = over(_Value(parameter)), over(gradient)
    data._grad = None if parameter.grad_req == "null" else grad
    return Arrays(data, grad)
