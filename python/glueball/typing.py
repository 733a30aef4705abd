"""Names for what the functions accept, for use in annotations."""

import os
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import IO, Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glueball._core import FitState, Tensor
from glueball._core.metric import Metric
from glueball._dtype import DType

Array: TypeAlias = NDArray[Any]
"""A NumPy array."""

TensorLike: TypeAlias = Tensor | Array | np.generic | float | Sequence["TensorLike"]
"""A tensor, or what `asarray` makes one from."""

Tensors: TypeAlias = Tensor | Sequence[Tensor]
"""One tensor or several."""

Gradients: TypeAlias = TensorLike | Sequence[TensorLike | None] | None
"""A gradient for one head, or a list or a tuple with one for each."""

DTypeLike: TypeAlias = str | np.dtype[Any] | type[np.generic] | type[int] | type[float]
"""A dtype, its name, NumPy's dtype, or one of `bool`, `int` and `float`."""

Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""A shape or a list of axes. One integer stands for a list of one."""

Device: TypeAlias = Literal["cpu"]
"""Where a tensor lives."""

_IndexEntry: TypeAlias = SupportsIndex | slice | EllipsisType | TensorLike | None
Index: TypeAlias = _IndexEntry | tuple[_IndexEntry, ...]
"""What can stand between the brackets of a tensor."""

Initializer: TypeAlias = Callable[[tuple[int, ...], DType], TensorLike]
"""What makes a parameter's first value, of the shape and the dtype that it is given."""

LearningRate: TypeAlias = float | Callable[[int], float]
"""A rate, or a function that gives the rate of each step, counted from 0."""

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
"""A path, or a binary stream."""

CustomOperators: TypeAlias = Mapping[
    str, Callable[[list[Tensor], dict[str, str]], Tensor | Sequence[Tensor]]
]
"""What an imported graph's unknown operators compute from their inputs and attributes."""

DynamicAxes: TypeAlias = Mapping[str, Mapping[int, str]]
"""For each input of a trace, a name for each axis that may have any size."""

Renaming: TypeAlias = Callable[[str], str]
"""Gives, for a name in a file, the name in the model."""

Loss: TypeAlias = Callable[[Any, Any], TensorLike]
"""Gives one value for each sample, from a model's result and the label."""

Metrics: TypeAlias = (
    Sequence[Metric] | Mapping[str, Metric | Callable[[Tensor, Tensor], TensorLike]]
)
"""Metrics, or by name also functions of the labels and the predictions whose mean is taken."""

FitCallback: TypeAlias = Callable[[FitState], object]
"""What `fit` calls at the start, after a step or after an epoch."""

__all__ = [
    "Array",
    "CustomOperators",
    "DTypeLike",
    "Device",
    "DynamicAxes",
    "File",
    "FitCallback",
    "Gradients",
    "Index",
    "Initializer",
    "Ints",
    "LearningRate",
    "Loss",
    "Metrics",
    "Renaming",
    "TensorLike",
    "Tensors",
]


def __dir__() -> list[str]:
    return __all__
