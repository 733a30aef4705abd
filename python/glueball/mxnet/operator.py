"""Operators that are written in Python, for `nd.Custom`. Graphs cannot hold them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from glueball import errors
from glueball.mxnet import _missing, autograd, ndarray
from glueball.mxnet._operators import attribute_text
from glueball.mxnet.ndarray import NDArray

_Class = TypeVar("_Class", bound="type[CustomOpProp]")
_registered: dict[str, "type[CustomOpProp]"] = {}


class CustomOp:
    """The arithmetic. `forward` and `backward` put their results in place with `assign`."""

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        """Fills `out_data`."""

    def backward(
        self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any
    ) -> None:
        """Fills `in_grad`, which starts as zeros."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Writes `src` to `dst` or adds it, unless `req` is "null"."""
        if req != "null":
            dst[:] = dst + src if req == "add" else src


class CustomOpProp:
    """Describes an operator and makes it. A subclass gets the call's attributes as strings."""

    create_operator: Callable[..., CustomOp]

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the arrays that follow the inputs, and get no gradient."""
        return []

    def infer_shape(self, in_shape: Any) -> Any:
        """The shapes of the inputs, outputs and states. By default all outputs have the first."""
        return in_shape, in_shape[:1] * len(self.list_outputs()), []

    def infer_type(self, in_type: Any) -> Any:
        """As `infer_shape`, for dtypes."""
        return in_type, in_type[:1] * len(self.list_outputs()), []


def register(reg_name: str) -> Callable[[_Class], _Class]:
    """A decorator that makes a `CustomOpProp` the operator of `op_type=reg_name`."""

    def enter(description: _Class) -> _Class:
        _registered[reg_name] = description
        return description

    return enter


class _Call(autograd.Function):
    """One use of a custom operator, on the tape."""

    def __init__(self, description: CustomOpProp, states: list[NDArray]) -> None:
        self.description, self.states = description, states
        self.is_train = autograd.is_training()

    def forward(self, *inputs: NDArray) -> Any:
        shapes, dtypes = [list(x.shape) for x in inputs], [x.dtype for x in inputs]
        results = self.description.infer_shape(shapes)[1], self.description.infer_type(dtypes)[1]
        self.operator = self.description.create_operator(inputs[0].context, shapes, dtypes)
        outputs = [ndarray.zeros(shape, dtype=dtype) for shape, dtype in zip(*results, strict=True)]
        self.arrays = {"in_data": list(inputs), "out_data": outputs, "aux": self.states}
        self.operator.forward(is_train=self.is_train, req=["write"] * len(outputs), **self.arrays)
        return outputs[0] if len(outputs) == 1 else outputs

    def backward(self, *heads: NDArray) -> Any:
        found = [ndarray.zeros(x.shape, dtype=x.dtype) for x in self.arrays["in_data"]]
        requests = ["write"] * len(found)
        self.operator.backward(req=requests, out_grad=list(heads), in_grad=found, **self.arrays)
        return found


def custom(*args: NDArray, op_type: str, name: str | None = None, **kwargs: Any) -> Any:
    """`nd.Custom`: runs the operator that was registered as `op_type`."""
    if op_type not in _registered:
        raise errors.ValueError(f"Custom: no operator is registered as {op_type!r}")
    named = {key: kwargs.pop(key) for key in list(kwargs) if isinstance(kwargs[key], NDArray)}
    attributes: dict[str, Any] = {key: attribute_text(value) for key, value in kwargs.items()}
    description = _registered[op_type](**attributes)
    inputs: Sequence[str] = description.list_arguments()
    names = [*inputs, *description.list_auxiliary_states()]
    if len(args) > len(names) or named.keys() != set(names[len(args) :]):
        raise errors.TypeError(f"Custom: the inputs of {op_type!r} are {', '.join(names)}")
    arrays = [*args, *(named[key] for key in names[len(args) :])]
    result = _Call(description, arrays[len(inputs) :])(*arrays[: len(inputs)])
    return list(result) if isinstance(result, tuple) else result


__getattr__ = _missing.missing("mx.operator")
