"""Lists: as MXNet takes them in the place of one object, and as it divides them."""

from typing import Any


def listed(value: Any) -> list[Any]:
    """The items of a list or a tuple, and anything else as the only item."""
    return list(value) if isinstance(value, list | tuple) else [value]


def part_bounds(length: int, parts: int) -> list[int]:
    """Where each of `parts` runs starts, and the last ends. The first runs are the longer ones."""
    size, longer = divmod(length, parts)
    return [part * size + min(part, longer) for part in range(parts + 1)]
