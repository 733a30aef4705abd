"""The functions of `nd.random` and `sym.random`, over either's `invoke`."""

from collections.abc import Callable
from typing import Any

from glueball import errors
from glueball.mxnet import _operators
from glueball.mxnet._methods import Methods


class Samplers:
    """Draws whose parameters are numbers, or arrays with one distribution for each element."""

    def __init__(self, invoke: _operators.Invoke) -> None:
        self._invoke = invoke

    def functions(self) -> dict[str, Callable[..., Any]]:
        """All that the module has, by name."""
        own = ("uniform", "normal", "randn", "exponential", "randint", "multinomial", "shuffle")
        plain = _operators.functions(self._invoke, "_random_")
        return plain | {name: getattr(self, name) for name in own}

    def _draw(
        self, kind: str, parameters: tuple[Any, ...], options: dict[str, Any], **common: Any
    ) -> Any:
        if (out := common["out"]) is not None and not isinstance(parameters[0], Methods):
            common["shape"] = out.shape if common["shape"] is None else common["shape"]
            common["dtype"] = out.dtype if common["dtype"] is None else common["dtype"]
        options |= {key: value for key, value in common.items() if value is not None}
        arrays = [isinstance(parameter, Methods) for parameter in parameters]
        if any(arrays) != all(arrays):
            raise errors.TypeError(f"{kind}: the parameters must be all numbers or all arrays")
        if all(arrays):
            return self._invoke(f"_sample_{kind}", parameters, options)
        return self._invoke(f"_random_{kind}", parameters, {"shape": (1,)} | options)

    def uniform(
        self,
        low: Any = 0,
        high: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Floats spread evenly over `[low, high)`."""
        return self._draw(
            "uniform", (low, high), kwargs, shape=shape, dtype=dtype, ctx=ctx, out=out
        )

    def normal(
        self,
        loc: Any = 0,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Floats with the mean `loc` and the standard deviation `scale`."""
        return self._draw(
            "normal", (loc, scale), kwargs, shape=shape, dtype=dtype, ctx=ctx, out=out
        )

    def randn(self, *shape: int, **kwargs: Any) -> Any:
        """`normal`, with the sizes as arguments."""
        return self.normal(shape=shape or None, **kwargs)

    def exponential(
        self,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Exponentially distributed floats with the mean `scale`."""
        rate = (1.0 / scale,)
        return self._draw("exponential", rate, kwargs, shape=shape, dtype=dtype, ctx=ctx, out=out)

    def randint(
        self,
        low: int,
        high: int,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Integers spread evenly over `[low, high)`."""
        return self._draw(
            "randint", (low, high), kwargs, shape=shape, dtype=dtype, ctx=ctx, out=out
        )

    def multinomial(
        self,
        data: Any,
        shape: Any = None,
        get_prob: bool = False,
        out: Any = None,
        dtype: Any = "int32",
        **kwargs: Any,
    ) -> Any:
        """Positions along the last axis of `data`, which holds their probabilities."""
        kwargs["get_prob"] = get_prob
        return self._draw("multinomial", (data,), kwargs, shape=shape, dtype=dtype, out=out)

    def shuffle(self, data: Any, **kwargs: Any) -> Any:
        """The rows of `data` in a random order."""
        return self._invoke("_shuffle", (data,), kwargs)
