"""MXNet takes one object or a list of them in many places."""

from typing import Any


def listed(value: Any) -> list[Any]:
    """The items of a list or a tuple, and anything else as the only item."""
    return list(value) if isinstance(value, list | tuple) else [value]
