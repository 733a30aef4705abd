"""MXNet's contributed operators, and its control flow, which on arrays is Python's own."""

from collections.abc import Callable
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing, _operators
from glueball.mxnet._lists import listed
from glueball.mxnet.ndarray.ndarray import NDArray, invoke

globals().update(_operators.functions(invoke, "_contrib_"))


def _mapped(function: Callable[..., Any], *trees: Any) -> Any:
    """`function` of the arrays at each place of nested lists that are alike."""
    if isinstance(trees[0], list | tuple):
        return [_mapped(function, *items) for items in zip(*trees, strict=True)]
    for leaf in trees:
        if not isinstance(leaf, NDArray):
            raise errors.TypeError(f"control flow takes NDArrays, not {type(leaf).__name__}")
    return function(*trees)


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "") -> Any:
    """Runs `body(row, states)` on each row of `data`. It returns the stacked outputs and states."""
    lengths: set[int] = set()
    _mapped(lambda array: lengths.add(len(array)), data)
    if len(lengths) != 1 or 0 in lengths:
        raise errors.ValueError(f"foreach: the data must have one length, not {sorted(lengths)}")
    states, outputs = init_states, []
    for step in range(lengths.pop()):
        output, states = body(_mapped(lambda array, i=step: array[i], data), states)
        outputs.append([] if output is None else output)
    return _mapped(lambda *steps: invoke("stack", steps, {}), *outputs), states


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: Any = None,
    name: str = "",
) -> Any:
    """Runs `func(*loop_vars)` while `cond(*loop_vars)` holds.

    It returns the stacked outputs, with zeros up to `max_iterations` rows, and the last variables.
    """
    if max_iterations is None:
        raise errors.ValueError("while_loop: max_iterations must be given")
    limit, outputs = int(max_iterations), list[Any]()

    while len(outputs) < limit and cond(*listed(loop_vars)):
        output, loop_vars = func(*listed(loop_vars))
        outputs.append([] if output is None else output)

    def padded(*steps: NDArray) -> Any:
        rest = [invoke("zeros_like", steps[:1], {})] * (limit - len(steps))
        return invoke("stack", [*steps, *rest], {})

    return _mapped(padded, *outputs) if outputs else [], _mapped(lambda x: x, loop_vars)


def cond(
    pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = ""
) -> Any:
    """The result of `then_func` if the one element of `pred` is true, or else of `else_func`."""
    return then_func() if pred else else_func()


def _test(native: Callable[[gb.Tensor], gb.Tensor]) -> Callable[[NDArray], Any]:
    return lambda data: data._like(native(data._tensor).astype(data._tensor.dtype))


isnan, isinf, isfinite = _test(gb.isnan), _test(gb.isinf), _test(gb.isfinite)

__getattr__ = _missing.missing("mx.nd.contrib")
