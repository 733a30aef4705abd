"""Blocks made of other blocks, or of a function."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from glueball import errors
from glueball.mxnet import ndarray
from glueball.mxnet.gluon.block import Block, HybridBlock

__all__ = ["HybridLambda", "HybridSequential", "Lambda", "Sequential"]


class _Sequence(Block):
    _summarized = False

    def add(self, *blocks: Block) -> None:
        """Appends `blocks`."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part

    def _chain(self, x: Any, *args: Any) -> Any:
        for block in self._children.values():
            x, args = block(x, *args), ()
        return x


class Sequential(_Sequence):
    """Blocks that run one after the other. Further arguments go to the first."""

    def forward(self, x: Any, *args: Any) -> Any:
        """Passes each block's output to the next."""
        return self._chain(x, *args)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridizes each child by itself."""
        if active and len(self) and all(isinstance(child, HybridBlock) for child in self):
            warnings.warn(
                f"{self.name} holds only HybridBlocks, which a HybridSequential would fuse",
                stacklevel=2,
            )
        super().hybridize(active, **kwargs)


class HybridSequential(_Sequence, HybridBlock):
    """A `Sequential` that hybridizes as a whole, and exports."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        """Passes each block's output to the next."""
        return self._chain(x, *args)


class _Function(Block):
    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        if not callable(getattr(ndarray, function) if isinstance(function, str) else function):
            raise errors.ValueError(
                f"{type(self).__name__}: {function!r} is no function, nor the name of an operator"
            )
        self._function = function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self._function, '__name__', self._function)})"


class Lambda(_Function):
    """A block of `function(*inputs)`, or of the operator of that name."""

    def forward(self, *args: Any) -> Any:
        """Calls the function."""
        if isinstance(self._function, str):
            return getattr(ndarray, self._function)(*args)
        return self._function(*args)


class HybridLambda(_Function, HybridBlock):
    """A block of `function(F, *inputs)`, or of the operator of that name."""

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        """Calls the function."""
        if isinstance(self._function, str):
            return getattr(F, self._function)(*args)
        return self._function(F, *args)
