"""Where an `NDArray` that is more than a value reads and writes.

Tensors never share writes, so MXNet's shared memory is kept by passing each write on.
"""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import glueball as gb
from glueball import autograd
from glueball._core.autograd import same_value

if TYPE_CHECKING:
    from glueball.mxnet.ndarray.ndarray import NDArray


class Source(Protocol):
    """A place that holds a tensor."""

    def read(self) -> gb.Tensor:
        """The present value."""

    def write(self, value: gb.Tensor) -> None:
        """Replaces it with one of the same shape and dtype."""


class Step(NamedTuple):
    """A selection by the basic index `key`, which may be `...`, and then a reshape."""

    key: Any
    shape: tuple[int, ...]


class View:
    """A part of `root`, as MXNet's slices, reshapes and `detach` are."""

    def __init__(
        self, root: "NDArray", steps: tuple[Step, ...], value: gb.Tensor, detached: bool
    ) -> None:
        self.root = root
        self.steps = steps
        self.detached = detached
        # One that was taken outside `record` passes no gradient, even after the root has changed.
        self.on_tape = not detached and (autograd.is_recording() or not steps)
        # The value is kept while the root stays the same, and with it its place on the tape.
        self.kept: tuple[gb.Tensor, gb.Tensor] | None = (root._tensor, value)

    def read(self) -> gb.Tensor:
        """The part of the root's present value."""
        whole = self.root._tensor
        if self.kept is None or not same_value(whole, self.kept[0]):
            value = self._along(whole, self.steps)[-1]
            self.kept = (whole, value if self.on_tape else gb.detach(value))
        return self.kept[1]

    def write(self, value: gb.Tensor) -> None:
        """Puts `value` into the root."""
        if self.detached and autograd.is_recording():
            with autograd.pause():
                self.write(gb.detach(value))
            self.kept = (self.root._tensor, value)
            return
        self.kept = None  # With no other handle on its memory, the root is written in place.
        if not self.steps:
            self.root._assign(value)
            return
        self.root._put(self.steps[0].key, self._outermost_part(value))
        if autograd.is_recording():
            self.on_tape = True
            self.kept = (self.root._tensor, value)

    def _outermost_part(self, value: gb.Tensor) -> gb.Tensor:
        """What the first step selects, once the last one's result is `value`."""
        wholes = self._along(self.root._tensor, self.steps[:-1])
        for whole, step in zip(wholes[:0:-1], self.steps[:0:-1], strict=True):
            changed = whole.__copy__()
            changed[step.key] = value.reshape(whole[step.key].shape)
            value = changed
        return value.reshape(wholes[0][self.steps[0].key].shape)

    @staticmethod
    def _along(whole: gb.Tensor, steps: tuple[Step, ...]) -> list[gb.Tensor]:
        values = [whole]
        for step in steps:
            values.append(values[-1][step.key].reshape(step.shape))
        return values


class Host:
    """The tensor of `from_numpy`, whose writes go on to the NumPy array."""

    def __init__(self, value: gb.Tensor, array: Any) -> None:
        self.value = value
        self.array = array

    def read(self) -> gb.Tensor:
        """The value. The NumPy array is read-only to others, so it cannot be newer."""
        return self.value

    def write(self, value: gb.Tensor) -> None:
        """Replaces both."""
        self.array[...] = value.numpy()
        self.value = value


class Variable:
    """An array that `backward` finds a gradient for. It stays one through writes."""

    def __init__(self, value: gb.Tensor, inner: Source | None) -> None:
        self.parameter = gb.Parameter.holding(value)
        # A view that becomes a variable is still a view.
        self.inner: Source | None = inner
        self.seen = value if self.inner else None

    def read(self) -> gb.Tensor:
        """The value, on the tape."""
        if self.inner is not None and not same_value(value := self.inner.read(), self.seen):
            self.parameter.set_data(value)
            self.seen = value
        return self.parameter.data

    def write(self, value: gb.Tensor) -> None:
        """Replaces the value."""
        if self.inner is None:
            self.parameter.set_data(value)
        else:
            self.inner.write(value)


class Gradient:
    """The gradient of a parameter, which is zero before the first `backward`."""

    def __init__(self, parameter: gb.Parameter) -> None:
        self.parameter = parameter
        self.spent: gb.Tensor | None = None

    @property
    def fresh(self) -> bool:
        """Whether `backward` has run since `spend`. Other writes do not count."""
        gradient = self.parameter.grad
        return gradient is not None and (self.spent is None or not same_value(gradient, self.spent))

    def spend(self) -> None:
        """Notes that a step has used it."""
        # A view of its own, since `backward` may leave the very same tensor again.
        self.parameter.set_grad(self.read()[None][0])
        self.spent = self.parameter.grad

    def read(self) -> gb.Tensor:
        """What `backward` or a write left."""
        gradient = self.parameter.grad
        return gb.zeros_like(self.parameter.data) if gradient is None else gradient

    def write(self, value: gb.Tensor) -> None:
        """Replaces it, as clipping and zeroing do."""
        was_fresh = self.fresh
        self.parameter.set_grad(value)
        if not was_fresh:
            self.spend()
