"""The arguments that convolution and pooling layers share."""

from collections.abc import Iterable, Sequence
from numbers import Integral

#: One size for all spatial axes, or one for each.
Sizes = int | Sequence[int]


def per_axis(layer: object, argument: str, sizes: Sizes, rank: int) -> tuple[int, ...]:
    """`sizes` with one entry for each of `rank` axes."""
    given = tuple(sizes) if isinstance(sizes, Iterable) else (sizes,) * rank
    if len(given) != rank or not all(isinstance(size, Integral) for size in given):
        raise ValueError(
            f"{type(layer).__name__}: {argument} is {sizes}, but must be one integer or {rank}"
        )
    return tuple(map(int, given))


def checked_layout(layer: object, layout: str | None, rank: int) -> str:
    """`layout`, which has its channels first or last. The default has them first."""
    axes = "DHW"[-rank:]
    first, last = f"NC{axes}", f"N{axes}C"
    if layout not in (None, first, last):
        raise ValueError(f"{type(layer).__name__}: layout is {layout!r}, not {first} or {last}")
    return layout or first
