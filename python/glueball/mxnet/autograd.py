"""Recording, and gradients of `NDArray`s. The tape and the modes are those of `gb.autograd`."""

import copy
from collections.abc import Callable
from typing import Any

import glueball as gb
from glueball import errors
from glueball._core.autograd import apply_custom
from glueball._core.symbol._mxnet import set_modes
from glueball.autograd import (
    is_recording as is_recording,
    is_training as is_training,
    pause as pause,
    predict_mode as predict_mode,
    record as record,
    train_mode as train_mode,
)
from glueball.mxnet import _missing
from glueball.mxnet._lists import listed
from glueball.mxnet.ndarray.ndarray import NDArray, backward as backward, tensors_of


def set_recording(is_recording: bool) -> bool:
    """Turns this thread's recording on or off, and returns what it was."""
    previous = gb.autograd.is_recording()
    set_modes(bool(is_recording), is_training())
    return previous


def set_training(train_mode: bool) -> bool:
    """Turns this thread's training mode on or off, and returns what it was."""
    previous = is_training()
    set_modes(is_recording(), bool(train_mode))
    return previous


def mark_variables(variables: Any, gradients: Any, grad_reqs: Any = "write") -> None:
    """Makes `variables` such that `backward` leaves their gradients in the arrays `gradients`."""
    variables, gradients = listed(variables), listed(gradients)
    requests = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    if not len(variables) == len(gradients) == len(requests):
        raise errors.ValueError("mark_variables: each variable needs one gradient and one grad_req")
    for variable, gradient, request in zip(variables, gradients, requests, strict=True):
        variable._attach(request, gradient)


def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> Any:
    """The gradients of `heads` for `variables`, in a list. No array's `grad` changes."""
    with gb.autograd.train_mode() if train_mode else predict_mode():
        gradients = gb.autograd.grad(
            tensors_of("grad", heads),
            tensors_of("grad", variables),
            tensors_of("grad", head_grads),
            create_graph=create_graph,
            retain_graph=retain_graph,
        )
    return [x._like(found) for x, found in zip(listed(variables), gradients, strict=True)]


class Function:
    """An operation with a gradient of its own: derive from it, and define both methods.

    `backward` takes a gradient for each output of `forward`, and returns one for each input.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]
    saved_tensors: tuple[Any, ...] = ()

    def save_for_backward(self, *args: Any) -> None:
        """Keeps `args` for `backward`, which finds them in `saved_tensors`."""
        self.saved_tensors = args

    def __call__(self, *inputs: NDArray) -> Any:
        """Returns what `forward` does, on the tape."""
        name = type(self).__name__
        tensors = tensors_of(name, inputs)
        # The tape keeps a copy, so that a later call does not replace what this one saved.
        call = copy.copy(self)
        kind = inputs[0]._plain if inputs else NDArray
        returned = []

        def forward(_: list[gb.Tensor]) -> Any:
            returned.append(self.forward(*inputs))
            call.__dict__.update(self.__dict__)
            return tensors_of(name, returned[0])

        def gradient(_: Any, __: Any, gradients: list[gb.Tensor]) -> Any:
            return tensors_of(name, call.backward(*map(kind, gradients)))

        outputs = [kind(output) for output in apply_custom(name, tensors, forward, gradient)]
        return outputs[0] if isinstance(returned[0], NDArray) else tuple(outputs)


__getattr__ = _missing.missing("mx.autograd")
