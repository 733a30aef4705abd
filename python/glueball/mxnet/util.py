"""The switches between MXNet's classic conventions and NumPy's, which belong to a thread."""

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from glueball import errors
from glueball.mxnet._missing import missing

_Decorated = TypeVar("_Decorated", bound=Callable[..., Any])


class _Modes(threading.local):
    shape = False
    array = False


_modes = _Modes()


def is_np_shape() -> bool:
    """Whether a size of 0 means empty and `()` a scalar, rather than unknown."""
    return _modes.shape


def is_np_array() -> bool:
    """Whether parameters, layers and loaders give `mx.np` arrays."""
    return _modes.array


def set_np_shape(active: bool) -> bool:
    """Switches NumPy's shapes on or off, and returns the previous setting."""
    if _modes.array and not active:
        raise errors.ValueError("set_np_shape: NumPy's arrays need its shapes; call reset_np")
    previous, _modes.shape = _modes.shape, bool(active)
    return previous


def set_np(shape: bool = True, array: bool = True) -> None:
    """Sets both switches."""
    if array and not shape:
        raise errors.ValueError("set_np: array=True needs shape=True")
    _modes.shape, _modes.array = bool(shape), bool(array)


def reset_np() -> None:
    """Goes back to the classic conventions."""
    set_np(shape=False, array=False)


@contextlib.contextmanager
def _switched(name: str, active: bool) -> Iterator[None]:
    previous = getattr(_modes, name)
    setattr(_modes, name, bool(active))
    try:
        yield
    finally:
        setattr(_modes, name, previous)


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """Sets `is_np_shape` for a `with` block."""
    return _switched("shape", active)


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    """Sets `is_np_array` for a `with` block."""
    return _switched("array", active)


def _running_with(name: str, target: Any) -> Any:
    if not callable(target):
        raise errors.TypeError(f"use_np: expected a function or a class, not {target!r}")
    if inspect.isclass(target):
        for key, member in inspect.getmembers(target):
            if isinstance(inspect.getattr_static(target, key, None), staticmethod):
                setattr(target, key, staticmethod(_running_with(name, member)))
            elif inspect.isfunction(member):
                setattr(target, key, _running_with(name, member))
            elif isinstance(member, property) and member.fget:
                setattr(target, key, member.getter(_running_with(name, member.fget)))
        return target

    @functools.wraps(target)
    def switched(*args: Any, **kwargs: Any) -> Any:
        with _switched(name, True):
            return target(*args, **kwargs)

    return switched


def use_np_shape(func: _Decorated) -> _Decorated:
    """Makes a function, or every method of a class, run under `np_shape`."""
    decorated: _Decorated = _running_with("shape", func)
    return decorated


def use_np_array(func: _Decorated) -> _Decorated:
    """Makes a function, or every method of a class, run under `np_array`."""
    decorated: _Decorated = _running_with("array", func)
    return decorated


def use_np(func: _Decorated) -> _Decorated:
    """Makes a function, or every method of a class, run under both switches."""
    return use_np_shape(use_np_array(func))


def get_gpu_count() -> int:
    """Always 0."""
    return 0


def makedirs(d: str) -> None:
    """Makes a folder and its parents, if they do not exist."""
    os.makedirs(d, exist_ok=True)


__getattr__ = missing("mx.util")
