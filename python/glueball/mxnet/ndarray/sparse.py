"""Sparse storage, which is not covered. The classes are for `isinstance`, and have no instances."""

from typing import Any

from glueball.mxnet import _missing
from glueball.mxnet.ndarray.ndarray import NDArray


class BaseSparseNDArray(NDArray):
    """Raises when it is called."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise _missing.not_covered(f"mx.nd.sparse.{type(self).__name__}", "every array is dense")


class CSRNDArray(BaseSparseNDArray):
    """Raises when it is called."""


class RowSparseNDArray(BaseSparseNDArray):
    """Raises when it is called."""


__getattr__ = _missing.missing("mx.nd.sparse")
