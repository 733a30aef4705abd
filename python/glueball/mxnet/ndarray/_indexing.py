"""MXNet's indices as those of a tensor, and which of them share memory."""

from typing import Any

import numpy as np

import glueball as gb
from glueball.mxnet._methods import Methods


def native_key(key: Any) -> tuple[Any, ...]:
    """`key` as a tuple in which arrays are tensors. Those of floats hold positions too."""
    return tuple(map(_entry, key)) if isinstance(key, tuple) else (_entry(key),)


def _entry(entry: Any) -> Any:
    if type(entry) is int or entry is None or entry is Ellipsis:
        return entry
    if isinstance(entry, slice):
        bounds = (entry.start, entry.stop, entry.step)
        return slice(*(int(x.asscalar()) if isinstance(x, Methods) else x for x in bounds))
    if isinstance(entry, np.integer):
        return int(entry)
    if isinstance(entry, Methods):
        return as_positions(entry._tensor)
    if isinstance(entry, list | tuple | range | np.ndarray):
        return as_positions(np.asarray(entry))
    return entry


def as_positions(indices: Any) -> gb.Tensor:
    """Indices as integers: MXNet's arrays are float32 by default, even those that index."""
    tensor = gb.asarray(indices)
    return tensor.astype(gb.int64) if gb.isdtype(tensor.dtype, "real floating") else tensor


def is_basic(key: tuple[Any, ...]) -> bool:
    """Whether `key` has no arrays."""
    return not any(isinstance(entry, gb.Tensor | bool) for entry in key)


def shares_memory(key: tuple[Any, ...], shape: tuple[int, ...]) -> bool:
    """Whether the valid `key` selects one run of elements, for which MXNet makes no copy."""
    if not is_basic(key):
        return False
    entries = [entry for entry in key if entry is not None]
    if Ellipsis in entries:
        place = entries.index(Ellipsis)
        entries[place : place + 1] = [slice(None)] * (len(shape) - len(entries) + 1)
    spread = False  # Whether an earlier axis has several positions, so this one must be whole.
    for entry, size in zip(entries, shape, strict=False):
        chosen = range(size)[entry] if isinstance(entry, slice) else range(1)
        if (len(chosen) > 1 and chosen.step != 1) or (spread and len(chosen) != size):
            return False
        spread = spread or len(chosen) > 1
    return True
