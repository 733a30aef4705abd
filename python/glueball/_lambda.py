"""A layer around a Python function, which the collector and pickle see as an attribute."""

from collections.abc import Callable
from typing import Any

from glueball import errors
from glueball._core.nn import Block


class Lambda(Block):
    """A function with no parameters as a layer: `Lambda(lambda x: 2 * x)`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise errors.TypeError(f"Lambda: it takes a function, not {function!r}")
        super().__init__()
        self.function = function

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Calls the function."""
        return self.function(x, *args, **kwargs)
