"""Running a block on symbols, to infer its shapes or to export it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from glueball.mxnet import symbol
from glueball.mxnet.gluon import _views
from glueball.mxnet.ndarray import NDArray


class _State(threading.local):
    tracing = False


_state = _State()


def is_tracing() -> bool:
    """Whether this thread builds a graph, so that parameters read as variables and no hook runs."""
    return _state.tracing


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    """Makes `is_tracing` true for a `with` block."""
    previous, _state.tracing = _state.tracing, True
    try:
        yield
    finally:
        _state.tracing = previous


class Input(NamedTuple):
    """What is remembered of an array that a block was called with."""

    shape: tuple[int, ...]
    dtype: Any
    numpy: bool


def leaves(nest: Any) -> list[Any]:
    """The items of nested lists, tuples and dicts, in order."""
    if isinstance(nest, dict):
        nest = list(nest.values())
    if isinstance(nest, (list, tuple)) and not isinstance(nest, Input):
        return [leaf for item in nest for leaf in leaves(item)]
    return [nest]


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """`nest` with `function` applied to each of its leaves."""
    if isinstance(nest, dict):
        return {key: map_leaves(function, item) for key, item in nest.items()}
    if isinstance(nest, (list, tuple)) and not isinstance(nest, Input):
        items = [map_leaves(function, item) for item in nest]
        return getattr(nest, "_make", type(nest))(items)
    return function(nest)


def _describe(leaf: Any) -> Any:
    if isinstance(leaf, NDArray):
        return Input(leaf.shape, leaf.dtype, _views.is_numpy(leaf))
    return leaf


Call = tuple[tuple[Any, ...], dict[str, Any]]


def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    """The arguments with an `Input` in the place of each array, so that none is kept alive."""
    return map_leaves(_describe, args), map_leaves(_describe, kwargs)


class Trace(NamedTuple):
    """A graph, and its inputs by name."""

    output: symbol.Symbol
    inputs: dict[str, Input]


def trace(function: Callable[..., Any], call: Call) -> Trace:
    """Calls `function(args, kwargs)` with a variable for each `Input`: "data", or "data0"...."""
    several = sum(isinstance(leaf, Input) for leaf in leaves(call)) > 1
    inputs: dict[str, Input] = {}

    def variable(leaf: Any) -> Any:
        if not isinstance(leaf, Input):
            return leaf
        name = f"data{len(inputs)}" if several else "data"
        inputs[name] = leaf
        return symbol.var(name).as_np_ndarray() if leaf.numpy else symbol.var(name)

    args, kwargs = map_leaves(variable, call)
    with tracing():
        outputs = [leaf for leaf in leaves(function(args, kwargs)) if leaf is not None]
    return Trace(symbol.Group(outputs), inputs)
