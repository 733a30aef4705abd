"""Arrays in MXNet's `.params` files."""

from collections.abc import Mapping
from typing import Any

import glueball as gb
from glueball import errors
from glueball._core.symbol._mxnet import save_arrays
from glueball.mxnet._lists import listed
from glueball.mxnet.ndarray.ndarray import NDArray
from glueball.mxnet.util import is_np_shape

__all__ = ["load", "load_frombuffer", "save"]


def save(fname: Any, data: Any) -> None:
    """Writes an array, a list of them or a dict of them by name. An older file stays on failure."""
    if isinstance(data, Mapping):
        named = list(data.items())
    else:
        named = [("", array) for array in listed(data)]
    for name, array in named:
        if not isinstance(name, str) or not isinstance(array, NDArray):
            raise errors.TypeError(
                "save: takes an NDArray, a list of them, or a dict of them by string, but found "
                f"{type(array).__name__} under {name!r}"
            )
    save_arrays(fname, [(name, array._tensor) for name, array in named], is_np_shape())


def load(fname: Any) -> Any:
    """The list or the dict of arrays in a file of any MXNet."""
    loaded = gb.symbol.load_arrays(fname)
    if isinstance(loaded, dict):
        return {name: _wrapped(tensor) for name, tensor in loaded.items()}
    return [_wrapped(tensor) for tensor in loaded]


def load_frombuffer(buf: bytes) -> Any:
    """What `load` gives for a file with these contents."""
    return load(bytes(memoryview(buf)))


def _wrapped(tensor: gb.Tensor | None) -> NDArray | None:
    return None if tensor is None else NDArray(tensor)
