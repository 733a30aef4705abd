"""Operations with a gradient of the user's own."""

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from glueball import errors
from glueball._core import Tensor, asarray
from glueball._core.autograd import apply_custom, same_value

if TYPE_CHECKING:
    from glueball.typing import TensorLike


class Function:
    """An operation with a gradient of its own. Derive from it, and call an instance.

        class Sigmoid(autograd.Function):
            def forward(self, x):
                y = 1 / (1 + gb.exp(-x))
                self.save_for_backward(y)
                return y

            def backward(self, dy):
                (y,) = self.saved_tensors
                return dy * y * (1 - y)

    `forward` takes tensors and returns one or a tuple; it is not recorded. `backward` takes a
    gradient for each output and returns one for each input, or `None` for zero. It can be
    differentiated in turn through the saved tensors that are inputs or outputs of `forward`;
    anything else that was saved is a constant.

    Each call works on a shallow copy of the instance, so one serves many calls and threads.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]
    saved_tensors: tuple[Tensor, ...] = ()

    def save_for_backward(self, *tensors: Tensor) -> None:
        """Keeps `tensors` for `backward`, which finds them in `saved_tensors`."""
        self.saved_tensors = tensors

    def __call__(self, *inputs: "TensorLike") -> Any:
        """Returns what `forward` does, on the tape."""
        call = _Call(copy.copy(self))
        outputs = apply_custom(call.name, [asarray(x) for x in inputs], call.forward, call.backward)
        return tuple(outputs) if call.returned_several else outputs[0]


class _Call:
    """One call of a `Function`, from its `forward` to its `backward`."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.name = type(function).__name__
        self.returned_several = False
        # Where each saved tensor is among the inputs and the outputs, if it is one of them.
        self.places: list[int | None] = []

    def forward(self, inputs: list[Tensor]) -> Sequence[Any]:
        result = self.function.forward(*map(copy.copy, inputs))
        self.returned_several = isinstance(result, tuple | list)
        outputs = result if self.returned_several else [result]
        if any(output is None for output in outputs):
            raise errors.TypeError(f"{self.name}: forward returned None, not a tensor")
        self.places = [_find(x, [*inputs, *outputs]) for x in self.function.saved_tensors]
        return outputs

    def backward(self, inputs: list[Tensor], outputs: list[Tensor], grads: list[Tensor]) -> Any:
        if not hasattr(self.function, "backward"):
            raise errors.StateError(f"{self.name}: this function has no gradient; define backward")
        on_tape = inputs + outputs
        # These lead back to this call by way of the tape, where the collector cannot follow.
        function = copy.copy(self.function)
        function.saved_tensors = tuple(
            x if place is None else on_tape[place]
            for x, place in zip(function.saved_tensors, self.places, strict=True)
        )
        return function.backward(*grads)


def _find(tensor: Tensor, among: list[Any]) -> int | None:
    return next((i for i, other in enumerate(among) if same_value(tensor, other)), None)
