"""The methods and the arithmetic that `NDArray` and `Symbol` have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from glueball import errors
from glueball.mxnet.base import numeric_types

# Each is the operator of its name, with the object as the first input.
_FLUENT = """
abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space diag exp
expand_dims expm1 fix flatten flip floor log log10 log1p log2 log_softmax max mean min nanprod
nansum norm one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat reshape_like rint
round rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis slice_like softmax softmin
sort space_to_depth split sqrt square squeeze sum swapaxes take tan tanh tile topk transpose trunc
zeros_like
"""


class Binary(NamedTuple):
    """The operators behind a function of two arrays or numbers."""

    broadcasting: str
    elementwise: str
    number_right: str
    number_left: str
    numbers: Callable[[Any, Any], Any]


def _binary(stem: str, left: str, numbers: Callable[[Any, Any], Any], other: str = "") -> Binary:
    return Binary(
        f"broadcast_{other or stem}", f"_{stem}", f"_{stem}_scalar", f"_{left}_scalar", numbers
    )


BINARY = {
    "add": _binary("plus", "plus", lambda a, b: a + b, "add"),
    "subtract": _binary("minus", "rminus", lambda a, b: a - b, "sub"),
    "multiply": _binary("mul", "mul", lambda a, b: a * b),
    "divide": _binary("div", "rdiv", lambda a, b: a / b),
    "modulo": _binary("mod", "rmod", lambda a, b: a % b),
    "power": _binary("power", "rpower", pow),
    "maximum": _binary("maximum", "maximum", max),
    "minimum": _binary("minimum", "minimum", min),
    "hypot": _binary("hypot", "hypot", lambda a, b: (a * a + b * b) ** 0.5),
    "equal": _binary("equal", "equal", lambda a, b: int(a == b)),
    "not_equal": _binary("not_equal", "not_equal", lambda a, b: int(a != b)),
    "greater": _binary("greater", "lesser", lambda a, b: int(a > b)),
    "greater_equal": _binary("greater_equal", "lesser_equal", lambda a, b: int(a >= b)),
    "lesser": _binary("lesser", "greater", lambda a, b: int(a < b)),
    "lesser_equal": _binary("lesser_equal", "greater_equal", lambda a, b: int(a <= b)),
    "logical_and": _binary("logical_and", "logical_and", lambda a, b: int(bool(a and b))),
    "logical_or": _binary("logical_or", "logical_or", lambda a, b: int(bool(a or b))),
    "logical_xor": _binary("logical_xor", "logical_xor", lambda a, b: int(bool(a) != bool(b))),
}


def binary(name: str, lhs: Any, rhs: Any) -> Any:
    """The function `name` of `BINARY`. Either side may be a number."""
    row = BINARY[name]
    if isinstance(lhs, Methods):
        if isinstance(rhs, Methods):
            return lhs._apply(row.broadcasting if lhs._broadcasts else row.elementwise, rhs)
        if isinstance(rhs, numeric_types):
            return lhs._apply(row.number_right, scalar=float(rhs))
    elif isinstance(lhs, numeric_types):
        if isinstance(rhs, Methods):
            return rhs._apply(row.number_left, scalar=float(lhs))
        if isinstance(rhs, numeric_types):
            return row.numbers(lhs, rhs)
    raise errors.TypeError(
        f"{name}: takes arrays or symbols, and numbers, not {type(lhs).__name__} and "
        f"{type(rhs).__name__}"
    )


def binary_functions() -> dict[str, Callable[[Any, Any], Any]]:
    """`add`, `maximum` and the rest, for a module's namespace."""

    def define(name: str) -> Callable[[Any, Any], Any]:
        def function(lhs: Any, rhs: Any) -> Any:
            return binary(name, lhs, rhs)

        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"The element-wise `{name}`. Either side may be a number."
        return function

    defined = {name: define(name) for name in BINARY}
    return defined | {"true_divide": defined["divide"]}


def _sign(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary(name, self, other)


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary(name, other, self)


class Methods:
    """Operators as methods and signs. A subclass defines `_apply`."""

    __slots__ = ()
    # NumPy's scalars and arrays then leave `number * x` to the reflected methods.
    __array_priority__ = 1000.0
    _broadcasts = True
    """Whether a sign between two objects is `broadcast_add` and so on, or else `_plus`."""

    def _apply(self, operator: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls `operator` with this object as its first argument."""
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    __add__, __radd__ = _sign("add"), _reflected("add")
    __sub__, __rsub__ = _sign("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _sign("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _sign("divide"), _reflected("divide")
    __mod__, __rmod__ = _sign("modulo"), _reflected("modulo")
    __pow__, __rpow__ = _sign("power"), _reflected("power")
    __gt__, __ge__ = _sign("greater"), _sign("greater_equal")
    __lt__, __le__ = _sign("lesser"), _sign("lesser_equal")

    def __eq__(self, other: object) -> Any:
        return binary("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return binary("not_equal", self, other)

    def __hash__(self) -> int:
        return object.__hash__(self)

    def __neg__(self) -> Any:
        return self._apply("_mul_scalar", scalar=-1.0)

    def __abs__(self) -> Any:
        return self._apply("abs")


def _fluent(name: str) -> Callable[..., Any]:
    def method(self: Methods, *args: Any, **kwargs: Any) -> Any:
        return self._apply(name, *args, **kwargs)

    method.__name__ = name
    method.__doc__ = f"The operator `{name}`, with this as its first input."
    return method


for _name in _FLUENT.split():
    setattr(Methods, _name, _fluent(_name))
