"""Tracing and export, with the arguments named as `forward` names them."""

import inspect
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from glueball import _blocks, errors
from glueball._core.nn import Block, Sequential, SymbolBlock, _Tracing

if TYPE_CHECKING:  # It imports NumPy.
    from glueball.typing import DynamicAxes


def _argument_names(block: Block, count: int) -> list[str]:
    """The names of the first `count` arguments, or none if the block does not state them."""
    if isinstance(block, SymbolBlock):
        return block.argument_names[:count]
    if getattr(block.forward, "__func__", None) is Block.forward:
        stated = getattr(type(block), "__arguments__", ())
        if len(stated) >= count:
            return list(stated[:count])
        leads = isinstance(block, Sequential) and len(block) > 0
        return _argument_names(next(iter(Block.children(block).values())), count) if leads else []
    names = []
    for name, parameter in inspect.signature(block.forward).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            names += [f"{name}{i}" for i in range(count)]
        elif parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            names.append(name)
    return names[:count] if len(names) >= count else []


def _dynamic_axes(dynamic: object) -> dict[str, dict[int, str]]:
    def is_axis(axis: object, name: object) -> bool:
        return isinstance(axis, int) and abs(axis) < 2**31 and isinstance(name, str)

    if dynamic is None:
        return {}
    if not isinstance(dynamic, Mapping) or not all(
        isinstance(key, str)
        and isinstance(axes, Mapping)
        and all(map(is_axis, axes, axes.values()))
        for key, axes in dynamic.items()
    ):
        raise errors.TypeError(
            f"dynamic: it names axes of inputs, as {{'x': {{0: 'batch'}}}} does, but is {dynamic!r}"
        )
    return {key: dict(axes) for key, axes in dynamic.items()}


def _tracing(
    block: Block, args: tuple[Any, ...], kwargs: dict[str, Any], dynamic: object, predict_only: bool
) -> _Tracing:
    if not isinstance(block, Block):
        raise errors.TypeError(f"trace: it takes a block, not {type(block).__name__}")
    axes = _dynamic_axes(dynamic)
    _blocks.collect_params(block)
    return _Tracing(block, args, kwargs, _argument_names(block, len(args)), axes, predict_only)


def trace(
    block: Block,
    /,
    *args: Any,
    dynamic: "DynamicAxes | None" = None,
    predict_only: bool = False,
    **kwargs: Any,
) -> SymbolBlock:
    """Runs `block` on an example, and returns what it computed as a block with the same parameters.

    No state or generator moves. Whatever Python decided is frozen, so reading a value that could
    differ in another call raises.

    Args:
        block: It runs in predict mode and in train mode, in each with and without recording.
        *args: The example. The graph's inputs take their names from the signature of `forward`.
        dynamic: The axes that may have any size, as in `{"x": {0: "batch"}}`. Axes of one name must
            have one size. Without any, a `SymbolBlock` keeps those that it has.
        predict_only: Leaves out train mode, for a block or an example that cannot run in it.
        **kwargs: The example's keyword arguments.
    """
    return _tracing(block, args, kwargs, dynamic, predict_only).trace()


def export(
    self: Block,
    path: str | os.PathLike[str],
    /,
    *args: Any,
    dynamic: "DynamicAxes | None" = None,
    predict_only: bool = False,
    **kwargs: Any,
) -> None:
    """`Block.export`."""
    _tracing(self, args, kwargs, dynamic, predict_only).export(path)
