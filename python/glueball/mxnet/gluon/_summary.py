"""The table that `Block.summary` prints, in MXNet's layout."""

from __future__ import annotations

import contextlib
import math
from typing import TYPE_CHECKING, Any

from glueball.mxnet.gluon import _tracing

if TYPE_CHECKING:
    from glueball.mxnet.gluon.block import Block
    from glueball.mxnet.gluon.parameter import Parameter

_WIDTH = 80
_ROW = "{:>20}  {:>42} {:>15}"


def _shapes(values: Any) -> str:
    items = values if isinstance(values, (list, tuple)) else [values]
    shapes = _tracing.map_leaves(lambda leaf: getattr(leaf, "shape", leaf), items)
    return ", ".join(map(str, shapes))


def _count(parameters: Any) -> int:
    return sum(math.prod(parameter.shape) for parameter in parameters)


def table(model: Block, inputs: tuple[Any, ...]) -> str:
    """Calls `model`, and gives a row for each call of a block that is no sequence of others."""
    rows = [_ROW.format("Input", _shapes(inputs), 0)]
    used: list[Parameter] = []

    def add_row(block: Block, _: Any, output: Any) -> None:
        label = f"{type(block).__name__}-{len(rows)}"
        rows.append(_ROW.format(label, _shapes(output), _count(block.params.values())))
        used.extend(block.params.values())

    with contextlib.ExitStack() as hooks:
        for block in {block for _, block in model._walk() if block._summarized}:
            hooks.enter_context(block.register_forward_hook(add_row))
        model(*inputs)
    total, unique = _count(used), _count(set(used))
    trainable = _count(parameter for parameter in used if parameter.grad_req != "null")
    lines = [
        "-" * _WIDTH,
        _ROW.format("Layer (type)", "Output Shape", "Param #"),
        "=" * _WIDTH,
        *rows,
        "=" * _WIDTH,
        f"Total params: {total}",
        f"Trainable params: {trainable}",
        f"Non-trainable params: {total - trainable}",
        f"Shared params: {total - unique}",
        f"Unique params: {unique}",
        "-" * _WIDTH,
    ]
    return "\n".join(lines)
