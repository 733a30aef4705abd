"""`gluon.utils`: splitting batches, clipping gradients and fetching files."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import math
import os
import shutil
import ssl
import urllib.request
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import glueball as gb
from glueball import errors
from glueball._files import replacing
from glueball.mxnet import _missing
from glueball.mxnet._lists import part_bounds
from glueball.mxnet.context import Context
from glueball.mxnet.gluon import _views
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.util import is_np_shape

__all__ = ["check_sha1", "clip_global_norm", "download", "split_and_load", "split_data"]
__getattr__ = _missing.missing("mx.gluon.utils")

replace_file = os.replace


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`data` in `num_slice` parts along `batch_axis`. Uneven parts have the longer ones first."""
    size = data.shape[batch_axis]
    if num_slice < 1 or size < num_slice or (even_split and size % num_slice):
        raise errors.ValueError(
            f"split_data: axis {batch_axis} of {data.shape} does not split into {num_slice} "
            + ("equal parts; pass even_split=False for unequal ones" if even_split else "parts")
        )
    bounds = part_bounds(size, num_slice)
    before = (slice(None),) * (batch_axis % data.ndim)
    return [data[(*before, slice(start, stop))] for start, stop in itertools.pairwise(bounds)]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """A part of `data` for each context."""
    array = data if isinstance(data, NDArray) else _views.new_array(data)
    if len(ctx_list) == 1:
        return [array.as_in_context(ctx_list[0])]
    parts = split_data(array, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scales `arrays` in place to an L2 norm of at most `max_norm`, and returns their old norm.

    That is a number, or with `check_isfinite=False` an array.
    """
    if not arrays:
        raise errors.ValueError("clip_global_norm: there are no arrays")
    tensors = [array._tensor for array in arrays]
    # The squares of 16-bit gradients would overflow their own type.
    wide = (tensor.astype(gb.result_type(tensor.dtype, gb.float32)) for tensor in tensors)
    norm = gb.sqrt(gb.sum(gb.stack([gb.sum(gb.square(tensor)) for tensor in wide])))
    scale = gb.minimum(max_norm / (norm + 1e-8), 1.0)
    for array, tensor in zip(arrays, tensors, strict=True):
        array._tensor = (tensor * scale).astype(tensor.dtype)
    result = NDArray(gb.reshape(norm, (1,)))
    if not check_isfinite:
        return result
    if not math.isfinite(number := result.asscalar()):
        warnings.warn(f"clip_global_norm: the norm is {number}, so nothing is usable", stacklevel=2)
    return number


def check_sha1(filename: str, sha1_hash: str) -> bool:
    """Whether the file has this SHA-1 digest."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash


def _fetch(url: str, path: str, sha1_hash: str | None, verify_ssl: bool) -> None:
    context = None if verify_ssl else ssl._create_unverified_context()
    with replacing(path) as partial:
        with urllib.request.urlopen(url, context=context) as source, open(partial, "wb") as file:
            shutil.copyfileobj(source, file)
            if source.headers.get("Content-Length", str(file.tell())) != str(file.tell()):
                raise OSError(f"download: {url} broke off after {file.tell()} bytes")
        if sha1_hash and not check_sha1(str(partial), sha1_hash):
            raise OSError(f"download: {url} does not have the SHA-1 digest {sha1_hash}")


def download(
    url: str,
    path: str | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetches `url` to the file or folder `path`, unless it is there, and names the file."""
    path = os.path.expanduser(path or "")
    if not path or os.path.isdir(path):
        if url.endswith("/"):
            raise errors.ValueError(f"download: {url} ends in no file name, so path must give one")
        path = os.path.join(path, url.rsplit("/", 1)[-1])
    if os.path.exists(path) and not overwrite and (not sha1_hash or check_sha1(path, sha1_hash)):
        return path
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    for _ in range(retries):
        with contextlib.suppress(OSError):
            _fetch(url, path, sha1_hash, verify_ssl)
            return path
    _fetch(url, path, sha1_hash, verify_ssl)
    return path


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether a parameter's `shape` has its rank and all its sizes."""
    if shape is None:
        return False
    return all(size > 0 for size in shape) if shape else is_np_shape()


class HookHandle:
    """Takes a hook off its block, by `detach` or at the end of a `with` statement."""

    def __init__(self) -> None:
        self._hooks: dict[object, Callable[..., Any]] = {}
        self._key = object()

    def attach(
        self, hooks: dict[object, Callable[..., Any]], hook: Callable[..., Any]
    ) -> HookHandle:
        """Adds `hook` to `hooks`."""
        self._hooks = hooks
        hooks[self._key] = hook
        return self

    def detach(self) -> None:
        """Removes the hook."""
        self._hooks.pop(self._key, None)

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.detach()


def _indent(text: str, spaces: int) -> str:
    return text.replace("\n", "\n" + " " * spaces)
