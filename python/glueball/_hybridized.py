"""The wrapper that runs a function in a hybrid region."""

import functools
import sys
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from glueball import errors
from glueball._core.hybrid import call_in_region, explain_call

_P = ParamSpec("_P")
_Rest = ParamSpec("_Rest")
_R = TypeVar("_R")


class Hybridized(Generic[_P, _R]):
    """A function that runs in a hybrid region on every call. `hybridize` makes one."""

    __wrapped__: Callable[_P, _R]

    def __init__(self, function: Callable[_P, _R]) -> None:
        if not callable(function):
            raise errors.TypeError(f"hybridize: a {type(function).__name__} cannot be called")
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        """Passes the arguments on as they are."""
        result: _R = call_in_region(self.__wrapped__, args, kwargs)
        return result

    def explain(self, /, *args: _P.args, **kwargs: _P.kwargs) -> str:
        """Calls the function once, and describes its plans, as `explain` does."""
        return explain(self.__wrapped__, *args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> "Hybridized[_P, _R]": ...

    @overload
    def __get__(
        self: "Hybridized[Concatenate[Any, _Rest], _R]", instance: object, owner: type | None = None
    ) -> "Hybridized[_Rest, _R]": ...

    def __get__(self, instance: object, owner: type | None = None) -> "Hybridized[..., _R]":
        bind = getattr(type(self.__wrapped__), "__get__", None)
        if instance is None or bind is None:
            return self
        return Hybridized(bind(self.__wrapped__, instance, owner))

    def __reduce__(self) -> str | tuple[Any, ...]:
        # Used as a decorator, this has taken the name under which pickle looks for the function.
        name = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Hybridized, (self.__wrapped__,))

    def __repr__(self) -> str:
        return f"hybridize({self.__wrapped__!r})"


def hybridize(function: Callable[_P, _R]) -> Hybridized[_P, _R]:
    """`function`, with its arithmetic deferred, fused and planned. Its results keep their bits.

    The function runs on every call, so branches, loops, prints and changed globals just work. It
    may be a method, or a whole training step. `hybridize` also serves as a decorator.
    """
    return Hybridized(function)


def explain(function: Callable[_P, object], /, *args: _P.args, **kwargs: _P.kwargs) -> str:
    """Calls `function` once, hybridized, and describes each plan that ran.

    The text gives the fused groups, the memory, and what cut the graph, with its file and line.
    """
    return explain_call(function, args, kwargs)
