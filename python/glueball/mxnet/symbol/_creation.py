"""Symbols that are made of no other, and groups."""

from collections.abc import Iterable, Mapping
from typing import Any

from glueball import errors
from glueball.mxnet import _missing
from glueball.mxnet._operators import attribute_text
from glueball.mxnet.symbol import _calls, _graph, _json
from glueball.mxnet.symbol.symbol import Symbol, invoke

__all__ = ["Group", "Variable", "arange", "eye", "full", "linspace", "ones", "var", "zeros"]


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """An input or a weight. Further keywords are attributes, with names like `__this__`."""
    if not isinstance(name, str):
        raise errors.TypeError(f"var: the name must be a string, not {name!r}")
    if strays := [key for key in kwargs if not (key.startswith("__") and key.endswith("__"))]:
        raise errors.ValueError(f"var: write an attribute of your own as '__{strays[0]}__'")
    _missing.require_dense("var", stype)
    stated = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else _json.dtype_code(dtype),
        "__init__": init if isinstance(init, str | None) else init.dumps(),
        "__storage_type__": stype and 0,
        **kwargs,
    }
    attributes = _calls.scoped_attributes("var", attr)
    attributes |= {key: attribute_text(value) for key, value in stated.items() if value is not None}
    return Symbol(_graph.Node("null", name, attributes).entries())


Variable = var


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of all of `symbols`."""
    parts = list(symbols)
    if not parts or not all(isinstance(part, Symbol) for part in parts):
        raise errors.TypeError(f"Group: takes a list of one or more symbols, not {parts!r}")
    return Symbol([head for part in parts for head in part._heads])


def _made(operator: str, dtype: Any, **attributes: Any) -> Symbol:
    return invoke(operator, (), attributes | {"dtype": "float32" if dtype is None else dtype})


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros."""
    return _made("_zeros", dtype, shape=shape, **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones."""
    return _made("_ones", dtype, shape=shape, **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """`val` in each element."""
    return _made("_full", dtype, shape=shape, value=float(val), **kwargs)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones on the diagonal `k` of `N` rows and `M` columns, which by default are as many."""
    return _made("_eye", dtype, N=N, M=M, k=k, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """Evenly spaced numbers in `[start, stop)`, each `repeat` times."""
    span = {"start": start, "stop": stop, "step": step}
    return _made("_arange", dtype, repeat=repeat, infer_range=infer_range, name=name, **span)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """`num` evenly spaced numbers from `start` to `stop`."""
    return _made("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, name=name)
