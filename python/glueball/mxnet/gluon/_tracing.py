"""Running a block on symbols, to infer its shapes or to export it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import glueball as gb
from glueball.mxnet import symbol
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.numpy import ndarray
from glueball.mxnet.symbol import _graph
from glueball.mxnet.symbol.symbol import means_arrays, overwritten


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
    means_arrays.enter(False)
    try:
        yield
    finally:
        means_arrays.leave()
        _state.tracing = previous


@dataclass(slots=True)
class Input:
    """What is remembered of an array that a block was called with."""

    shape: tuple[int, ...]
    dtype: gb.DType
    numpy_style: bool


def leaves(nest: Any) -> list[Any]:
    """The items of nested lists, tuples and dicts, in order."""
    if not isinstance(nest, (list, tuple, dict)):
        return [nest]
    items = nest.values() if isinstance(nest, dict) else nest
    return [leaf for item in items for leaf in leaves(item)]


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """`nest` with `function` applied to each of its leaves."""
    if isinstance(nest, dict):
        return {key: map_leaves(function, item) for key, item in nest.items()}
    if isinstance(nest, (list, tuple)):
        items = [map_leaves(function, item) for item in nest]
        return getattr(nest, "_make", type(nest))(items)
    return function(nest)


def _describe(leaf: Any) -> Any:
    if isinstance(leaf, NDArray):
        tensor = leaf._tensor
        return Input(tensor.shape, tensor.dtype, isinstance(leaf, ndarray))
    return leaf


Call = tuple[tuple[Any, ...], dict[str, Any]]


def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    """The arguments with an `Input` in the place of each array, so that none is kept alive."""
    return map_leaves(_describe, args), kwargs and map_leaves(_describe, kwargs)


def shapes(output: Any) -> list[tuple[int, ...]]:
    """The shapes of the arrays in a block's result."""
    return [leaf.shape for leaf in leaves(output) if isinstance(leaf, NDArray)]


class Trace(NamedTuple):
    """A graph, the inputs that it uses by name, and what it reads after `+=` and the like."""

    output: symbol.Symbol
    inputs: dict[str, Input]
    stale: list[str]


def trace(function: Callable[..., Any], call: Call) -> Trace:
    """Calls `function` with a variable for each `Input`: "data", or "data0"...."""
    several = sum(isinstance(leaf, Input) for leaf in leaves(call)) > 1
    inputs: dict[str, Input] = {}

    def variable(leaf: Any) -> Any:
        if not isinstance(leaf, Input):
            return leaf
        name = f"data{len(inputs)}" if several else "data"
        inputs[name] = leaf
        return symbol.var(name).as_np_ndarray() if leaf.numpy_style else symbol.var(name)

    args, kwargs = map_leaves(variable, call)
    writes: dict[_graph.Entry, int] = {}
    overwritten.enter(writes)
    try:
        with tracing():
            outputs = [leaf for leaf in leaves(function(*args, **kwargs)) if leaf is not None]
    finally:
        overwritten.leave()
    graph = symbol.Group(outputs)
    used = graph.list_inputs()
    stale = [entry.name for entry in _graph.stale_reads(graph._heads, writes)]
    return Trace(graph, {name: each for name, each in inputs.items() if name in used}, stale)
