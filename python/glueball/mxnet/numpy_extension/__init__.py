"""`mx.npx`: what deep learning needs beyond `mx.np`."""

from typing import Any

from glueball.mxnet import ndarray as _nd, util as _util
from glueball.mxnet._missing import missing
from glueball.mxnet.context import (
    Context as Context,
    cpu as cpu,
    cpu_pinned as cpu_pinned,
    current_context as current_context,
    gpu as gpu,
    num_gpus as num_gpus,
)
from glueball.mxnet.ndarray import waitall as waitall
from glueball.mxnet.ndarray.ndarray import invoke as _invoke
from glueball.mxnet.numpy import ndarray as _ndarray
from glueball.mxnet.numpy_extension import _operators, image as image, random as random
from glueball.mxnet.numpy_extension.random import seed as seed
from glueball.mxnet.util import (
    is_np_array as is_np_array,
    is_np_shape as is_np_shape,
    reset_np as reset_np,
    set_np as set_np,
    use_np as use_np,
)

globals().update(_operators.functions(_invoke))


def save(file: Any, arr: Any) -> None:
    """Writes an array, a list of them or a dict of them by name, in the .params format."""
    with _util.np_shape():
        _nd.save(file, arr)


def load(file: Any) -> Any:
    """The list or the dict of arrays in a file."""
    loaded = _nd.load(file)
    if isinstance(loaded, dict):
        return {name: _ndarray(array._tensor) for name, array in loaded.items()}
    return [_ndarray(array._tensor) for array in loaded]


__getattr__ = missing("mx.npx")
