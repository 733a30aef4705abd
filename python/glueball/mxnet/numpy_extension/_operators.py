"""The operators of `npx`, for arrays and for symbols."""

from collections.abc import Callable
from typing import Any

from glueball.mxnet import _operators, util


def functions(invoke: _operators.Invoke, prefix: str = "_npx_") -> dict[str, Callable[..., Any]]:
    """The operators whose names start with `prefix`, called with NumPy's shapes."""

    def call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with util.np_shape():
            result = invoke(name, args, kwargs)
        if isinstance(result, list):
            return [each.as_np_ndarray() for each in result]
        return result.as_np_ndarray()

    found = {
        name.removeprefix(prefix): function
        for name, function in _operators.functions(call, "_").items()
        if name.startswith(prefix)
    }

    def reshape(a: Any, newshape: Any, reverse: bool = False) -> Any:
        """Reshapes, with the codes -1 to -6."""
        return call("_npx_reshape", (a,), {"newshape": newshape, "reverse": reverse})

    return found | ({"reshape": reshape} if "reshape" in found else {})
