"""From a call in Python to a row of the operator table. `nd` and `sym` share all of this."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import glueball as gb
from glueball import errors
from glueball._core.symbol._mxnet import Operator as Operator
from glueball.mxnet import _missing
from glueball.mxnet._signatures import SIGNATURES as SIGNATURES
from glueball.mxnet.util import is_np_shape

# The operators with these prefixes are in modules of their own, as in `nd.contrib.box_nms`.
_PREFIXES = ("_contrib_", "_linalg_", "_image_", "_random_")
_DTYPE_KEYS = ("dtype", "out_dtype")

Invoke = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]
"""Calls an operator by name, on arrays or on symbols."""


class Call(NamedTuple):
    """A call with its arguments sorted out."""

    operator: Operator
    inputs: list[Any]
    """One for each of `operator.inputs`, with None for those that were not given."""
    attributes: dict[str, str]


class _Bound(NamedTuple):
    operator: Operator
    inputs: list[str]


@functools.lru_cache(maxsize=4096)
def _bound(name: str, attributes: tuple[tuple[str, str], ...], count: int, numpy: bool) -> _Bound:
    operator = Operator(name, dict(attributes), count, numpy)
    if operator.unsupported:
        raise errors.ValueError(
            f"glueball.mxnet does not cover {', or '.join(operator.unsupported)}"
        )
    return _Bound(operator, operator.inputs)


def dtype_name(dtype: Any) -> str:
    """The name of a dtype in any spelling. Python's `float` is float64, as it is to NumPy."""
    if isinstance(dtype, gb.DType):
        return dtype.name
    return "bfloat16" if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name


def numpy_type(dtype: Any) -> Any:
    """NumPy's scalar type for a dtype in any spelling. It has none for `gb.bfloat16`."""
    name = dtype_name(dtype)
    return gb.bfloat16 if name == "bfloat16" else np.dtype(name).type


def attribute_text(value: Any) -> str:
    """`value` as MXNet's graphs spell it."""
    if isinstance(value, tuple | list | range | np.ndarray):
        items = ", ".join(map(attribute_text, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    return str(value)


def parse(name: str, args: Sequence[Any], kwargs: dict[str, Any], kind: type) -> Call:
    """Sorts the arguments of the operator `name`, whose inputs are instances of `kind`.

    The caller has taken `out`, `name` and `attr` from `kwargs`.
    """
    signature = SIGNATURES.get(name)
    if signature is None:
        raise _missing.not_covered(f"the operator '{name}'")
    count = 0
    for value in args:
        if not isinstance(value, kind) and (
            value is not None or (signature.inputs is not None and count >= len(signature.inputs))
        ):
            break
        count += 1
    inputs = list(args[:count])
    if count < len(args):
        kwargs = _with_positional(name, args, count, kwargs, kind)

    named, attributes = {}, {}
    for key, value in kwargs.items():
        if isinstance(value, kind):
            named[key] = value
        elif signature.inputs and key in signature.inputs:
            if value is not None:
                raise _not_an_input(name, f"'{key}'", value, kind)
        elif key in _DTYPE_KEYS:
            if value is not None:
                attributes[key] = dtype_name(value)
        elif key != "ctx":
            attributes[key] = attribute_text(value)

    if signature.is_variadic:
        inputs += named.values()
        named = {}
        attributes.setdefault("num_args", str(len(inputs)))
    known = count if signature.inputs is None and not signature.is_variadic and not named else -1
    operator, names = _bound(name, tuple(attributes.items()), known, is_np_shape())
    if named or len(inputs) != len(names):
        inputs = _aligned(name, inputs, named, names)
    return Call(operator, inputs, attributes)


def _not_an_input(name: str, which: str, value: Any, kind: type) -> errors.Error:
    return errors.TypeError(
        f"{name}: the input {which} must be of type {kind.__name__}, not {type(value).__name__}"
    )


def _with_positional(
    name: str, args: Sequence[Any], count: int, kwargs: dict[str, Any], kind: type
) -> dict[str, Any]:
    """`kwargs`, and the attributes that follow the first `count` of `args`."""
    signature = SIGNATURES[name]
    if signature.inputs is None or count < len(signature.inputs):
        raise _not_an_input(name, str(count), args[count], kind)
    if len(args) - count > len(signature.attributes):
        most = count + len(signature.attributes)
        raise errors.TypeError(f"{name}: takes at most {most} arguments, not {len(args)}")
    positional = dict(zip(signature.attributes, args[count:], strict=False))
    if twice := positional.keys() & kwargs.keys():
        raise errors.TypeError(f"{name}: got two values for '{min(twice)}'")
    return positional | kwargs


def _aligned(name: str, given: list[Any], named: dict[str, Any], names: list[str]) -> list[Any]:
    """The inputs in the order of `names`, which leaves out those that the attributes turn off."""
    stated = SIGNATURES[name].inputs or tuple(names)
    inputs: list[Any] = [None] * len(names)
    pairs = [(stated[i] if i < len(stated) else i, value) for i, value in enumerate(given)]
    for key, value in [*pairs, *named.items()]:
        if value is None:
            continue
        order: Sequence[str | int] = names if key in names else stated
        place = order.index(key) if key in order else key
        if not isinstance(place, int) or place >= len(names):
            raise errors.TypeError(
                f"{name}: with these attributes its inputs are {', '.join(names) or 'none'}, "
                f"and it has no input {key!r}"
            )
        if inputs[place] is not None:
            raise errors.TypeError(f"{name}: got two values for '{names[place]}'")
        inputs[place] = value
    return inputs


def functions(invoke: Invoke, prefix: str = "") -> dict[str, Callable[..., Any]]:
    """The functions of one module, each of which calls `invoke(operator, args, kwargs)`.

    `prefix` is "" for the main module, "_" for `_internal`, or one such as "_contrib_".
    """

    def define(operator: str, name: str) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            return invoke(operator, args, kwargs)

        signature = SIGNATURES[operator]
        parameters = ", ".join([*(signature.inputs or ["*inputs"]), *signature.attributes])
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"MXNet's operator `{operator}({parameters})`."
        return function

    if prefix in _PREFIXES:
        names = {name: name[len(prefix) :] for name in SIGNATURES if name.startswith(prefix)}
    else:
        names = {name: name for name in SIGNATURES if name.startswith("_") == (prefix == "_")}
    return {name: define(operator, name) for operator, name in names.items()}
