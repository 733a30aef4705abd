"""`F.np` on symbols: the part of `mx.np` that MXNet's graphs have operators for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from glueball import errors
from glueball.mxnet import _missing, util
from glueball.mxnet._operators import SIGNATURES
from glueball.mxnet.numpy._array import sizes
from glueball.mxnet.symbol.symbol import Symbol, invoke

_CONSTANTS = ("float16", "float32", "float64", "inf", "int32", "int64", "newaxis", "pi")
# Functions, and the attributes that follow their symbols, in order.
_ATTRIBUTES = {
    "absolute arccos arccosh arcsin arcsinh arctan arctanh ceil copy cos cosh degrees dot exp "
    "expm1 floor isfinite isinf isnan log log10 log1p log2 logical_not matmul negative ones_like "
    "radians reciprocal sign sin sinh sqrt square tan tanh trunc zeros_like": "",
    "cumsum mean prod std sum var": "axis dtype",
    "all any argmax argmin expand_dims max min squeeze": "axis",
    "broadcast_to": "shape",
    "clip": "a_min a_max",
    "repeat": "repeats axis",
    "reshape": "newshape",
    "tile": "reps",
    "transpose": "axes",
    "tril triu": "k",
    "zeros ones": "shape dtype",
}
# Functions of two symbols or numbers: the sign's name, and the function with its sides swapped.
_BINARY = {
    "add": ("add", "add"),
    "subtract": ("sub", "rsubtract"),
    "multiply": ("mul", "multiply"),
    "true_divide": ("truediv", "rtrue_divide"),
    "mod": ("mod", "rmod"),
    "power": ("pow", "rpower"),
    "equal": ("eq", "equal"),
    "not_equal": ("ne", "not_equal"),
    "less": ("lt", "greater"),
    "less_equal": ("le", "greater_equal"),
    "greater": ("gt", "less"),
    "greater_equal": ("ge", "less_equal"),
    "maximum": (None, "maximum"),
    "minimum": (None, "minimum"),
}
_PREFIXES = {"broadcast_to": "_npi_", "ones_like": "", "zeros_like": ""}
_METHODS = """
    all any argmax argmin broadcast_to clip copy cumsum dot expand_dims flip max mean min prod
    repeat split squeeze std sum swapaxes tile var
"""


def _call(name: str, *inputs: Any, **attributes: Any) -> Any:
    # MXNet 1.9 knows most operators that have both prefixes only by the older one.
    prefix = _PREFIXES.get(name, "_np_" if f"_np_{name}" in SIGNATURES else "_npi_")
    given = {key: value for key, value in attributes.items() if value is not None}
    with util.np_shape():
        return invoke(prefix + name, inputs, given).as_np_ndarray()


class _Symbol(Symbol):
    """A symbol with NumPy's conventions. An index chooses elements, or among several outputs."""

    def as_nd_ndarray(self) -> Symbol:
        return Symbol(self._heads)

    def __iter__(self) -> Iterator[Symbol]:
        return (_Symbol([head]) for head in self._heads)

    def __getitem__(self, key: Any) -> Any:
        if len(self) > 1 or isinstance(key, str):
            return super().__getitem__(key).as_np_ndarray()
        entries = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(entry, int | slice) for entry in entries):
            raise _missing.not_covered(f"the index {key!r} of a symbol", "use integers and slices")
        cuts = [i if isinstance(i, slice) else slice(i, i + 1 or None) for i in entries]
        begin, end, step = zip(*((cut.start, cut.stop, cut.step) for cut in cuts), strict=True)
        part = _call("slice", self, begin=begin, end=end, step=step)
        dropped = [axis for axis, entry in enumerate(entries) if isinstance(entry, int)]
        return _call("squeeze", part, axis=dropped) if dropped else part

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        return _call("reshape", self, newshape=np.ravel(sizes(shape)).tolist(), **kwargs)

    def transpose(self, *axes: Any) -> Any:
        return _call("transpose", self, axes=sizes(axes) if axes else None)

    T = property(transpose)

    def flatten(self) -> Any:
        return self.reshape(-1)

    def __neg__(self) -> Any:
        return _call("negative", self)

    def __matmul__(self, other: Any) -> Any:
        return _call("matmul", self, other)


def concatenate(seq: Sequence[Symbol], axis: int = 0) -> Any:
    """Joins along an axis."""
    return _call("concatenate", *seq, axis=str(axis))


def stack(arrays: Sequence[Symbol], axis: int = 0) -> Any:
    """Joins along a new axis."""
    return _call("stack", *arrays, axis=axis)


def split(ary: Symbol, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """That many equal parts, or the parts between those indices."""
    if isinstance(indices_or_sections, int):
        return list(_call("split", ary, indices=(), sections=indices_or_sections, axis=axis))
    return list(_call("split", ary, indices=(0, *indices_or_sections), axis=axis))


def flip(m: Symbol, axis: Any = None) -> Any:
    """Reverses some axes, or all."""
    return _call("flip", m, axis=str(axis))


def swapaxes(a: Symbol, axis1: int, axis2: int) -> Any:
    """Exchanges two axes."""
    return _call("swapaxes", a, dim1=axis1, dim2=axis2)


def einsum(subscripts: str, *operands: Symbol) -> Any:
    """Einstein's summation."""
    return _call("einsum", *operands, subscripts=subscripts)


def where(condition: Symbol, x: Any, y: Any) -> Any:
    """`x` where `condition` holds, and `y` elsewhere."""
    if isinstance(x, Symbol):
        if isinstance(y, Symbol):
            return _call("where", condition, x, y)
        return _call("where_rscalar", condition, x, scalar=y)
    if isinstance(y, Symbol):
        return _call("where_lscalar", condition, y, scalar=x)
    return _call("where_scalar2", condition, x=x, y=y)


def _function(name: str, attributes: list[str]) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        count = sum(isinstance(each, Symbol) for each in args)
        if len(args) > count + len(attributes):
            raise errors.TypeError(f"{name}: give the arguments after {attributes} by name")
        positional = dict(zip(attributes, args[count:], strict=False))
        return _call(name, *args[:count], **positional, **kwargs)

    return function


def _binary(name: str, swapped: str) -> Callable[[Any, Any], Any]:
    def function(x1: Any, x2: Any) -> Any:
        if isinstance(x1, Symbol) and isinstance(x2, Symbol):
            return _call(name, x1, x2)
        stem, symbol, number = (name, x1, x2) if isinstance(x1, Symbol) else (swapped, x2, x1)
        is_int = isinstance(number, int | np.integer)
        return _call(f"{stem}_scalar", symbol, scalar=float(number), is_int=is_int)

    return function


def _define() -> dict[str, Any]:
    found: dict[str, Any] = {"flip": flip, "split": split, "swapaxes": swapaxes}
    for names, attributes in _ATTRIBUTES.items():
        found |= {name: _function(name, attributes.split()) for name in names.split()}
    for name, (sign, swapped) in _BINARY.items():
        function = found[name] = _binary(name, swapped)
        if sign is not None:
            setattr(_Symbol, f"__{sign}__", function)
            setattr(_Symbol, f"__r{sign}__", lambda a, b, function=function: function(b, a))
    for name in _METHODS.split():
        setattr(_Symbol, name, found[name])
    found |= {name: getattr(np, name) for name in _CONSTANTS}
    return found | {"abs": found["absolute"], "divide": found["true_divide"]}


# Not among the globals, where they would hide `sum` and `all` from this module.
_MEMBERS = _define()


def __getattr__(name: str) -> Any:
    return _MEMBERS[name] if name in _MEMBERS else _missing.missing("mx.sym.np")(name)
