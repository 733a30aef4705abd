"""A symbol as a table or as a drawing."""

import importlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from glueball import errors
from glueball._core.symbol._mxnet import printable
from glueball.mxnet import _missing
from glueball.mxnet.symbol import Symbol, _graph

Shapes = Mapping[str, Sequence[int]]


def print_summary(
    symbol: Symbol,
    shape: Shapes | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Prints each operator with the shape of one sample's output and the size of its weights.

    Both need `shape`, the shapes of the inputs. A shared weight counts once.
    """
    internals = symbol.get_internals()
    shapes = dict(zip(internals._heads, internals._shapes(shape or {}).outputs, strict=True))
    if shape and None in (shapes[head] for head in symbol._heads):
        raise errors.ValueError(f"print_summary: the shapes of {list(shape)} are not enough")
    ends = [int(end * line_length if positions[-1] <= 1 else end) for end in positions]

    def print_row(*fields: Any) -> None:
        line = ""
        for field, end in zip(fields, ends, strict=True):
            line = (line + printable(str(field)))[: end - 1].ljust(end)
        print(line.rstrip())

    print_row("Layer (type)", "Output Shape", "Param #", "Previous Layer")
    print("=" * line_length)
    counted, total = set(shape or ()), 0
    for node in _graph.walk(symbol._heads):
        if node.is_variable and node.name not in (shape or ()):
            continue
        weights = {x.name: shapes[x] for x in node.inputs if x.node.is_variable and shape}
        names = [name for name in weights.keys() - counted if not name.endswith("label")]
        count = sum(math.prod(weights[name] or (0,)) for name in names)
        counted, total = counted | set(names), total + count
        before = [x.node.name for x in node.inputs if x.name in (shape or ()) or x.node.inputs]
        sample = "x".join(map(str, (shapes[_graph.Entry(node)] or ())[1:]))
        print_row(f"{node.name}({node.op})", sample, count if shape else "", ", ".join(before))
    print("=" * line_length)
    if shape:
        print(f"Total params: {total}")


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Shapes | None = None,
    dtype: Any = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """The core's drawing as a `graphviz.Source`. The edges show what follows from `shape`."""
    if dtype is not None or not hide_weights:
        raise _missing.not_covered("a drawing of dtypes or of weights")
    opening, defaults, rest = symbol._native().to_dot(**(shape or {})).split("\n", 2)
    style = ", ".join(f"{key}={json.dumps(value)}" for key, value in (node_attrs or {}).items())
    text = "\n".join([opening, defaults, f"  node [{style}];", rest])
    graphviz = importlib.import_module("graphviz")
    return graphviz.Source(text, filename=f"{title}.gv", format=save_format)


__getattr__ = _missing.missing("mx.viz")
