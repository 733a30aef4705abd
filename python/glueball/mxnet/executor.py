"""A symbol that is bound to arrays, as `Symbol.bind` and `simple_bind` return it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import glueball as gb
from glueball import errors
from glueball.mxnet import _missing, ndarray
from glueball.mxnet._checks import check_choice
from glueball.mxnet._program import Program
from glueball.mxnet.ndarray import NDArray

if TYPE_CHECKING:
    from glueball.mxnet.symbol import Symbol

Arrays = Mapping[str, NDArray] | Sequence[NDArray]
Requests = str | Mapping[str, str] | Sequence[str]
Shapes = Mapping[str, Sequence[int]]


def _by_name(what: str, given: Any, names: Sequence[str], is_complete: bool) -> dict[str, Any]:
    """`given`, which is a dict or is in the order of `names`, without what is None."""
    if not isinstance(given, Mapping):
        if len(given) != len(names):
            raise errors.ValueError(f"bind: {what} has {len(given)} items, for the names {names}")
        given = dict(zip(names, given, strict=True))
    found = {name: given[name] for name in names if given.get(name) is not None}
    if is_complete and (lacking := [name for name in names if name not in found]):
        raise errors.ValueError(f"bind: {what} lacks {lacking}")
    return found


def _arrays(what: str, given: Arrays, names: Sequence[str], is_complete: bool) -> dict[str, Any]:
    found = _by_name(what, given, names, is_complete)
    for name, array in found.items():
        if not isinstance(array, NDArray):
            raise errors.TypeError(
                f"bind: '{name}' in {what} must be an NDArray, not {type(array).__name__}"
            )
    return found


def _requests(given: Requests, names: Sequence[str]) -> dict[str, str]:
    """The request of each argument that is to have a gradient."""
    given = dict.fromkeys(names, given) if isinstance(given, str) else given
    requests = _by_name("grad_req", given, names, is_complete=False)
    for name, request in requests.items():
        check_choice(name, "grad_req", request, "write", "add", "null")
    return {name: request for name, request in requests.items() if request != "null"}


def converted(value: Any, like: NDArray) -> gb.Tensor:
    """The elements of an NDArray or of a NumPy array, in the dtype of `like`."""
    dtype = like._tensor.dtype
    if not isinstance(value, NDArray):
        value = ndarray.array(value, dtype=like.dtype)
    tensor: gb.Tensor = value._tensor.detach()
    return tensor if tensor.dtype == dtype else tensor.astype(dtype)


def assign(who: str, targets: Mapping[str, NDArray], values: Mapping[str, Any]) -> None:
    """Copies each of `values` to the target of its name, or none of them if a shape differs."""
    tensors = {name: converted(value, targets[name]) for name, value in values.items()}
    for name, tensor in tensors.items():
        if tensor.shape != targets[name].shape:
            raise errors.ValueError(
                f"{who}: '{name}' is bound with the shape {targets[name].shape}, "
                f"but was given {tensor.shape}; nothing was copied"
            )
    for name, tensor in tensors.items():
        targets[name]._tensor = tensor


def _zeros_like(array: NDArray) -> NDArray:
    return NDArray(gb.zeros_like(array._tensor))


def _resized(old: gb.Tensor, shape: tuple[int, ...]) -> NDArray:
    """The first elements of `old`, or zeros if it has too few."""
    count = math.prod(shape)
    fits = count <= math.prod(old.shape)
    return NDArray(
        old.reshape(-1)[:count].reshape(shape) if fits else gb.zeros(shape, dtype=old.dtype)
    )


def _variable_shapes(who: str, symbol: Symbol, given: Shapes) -> dict[str, tuple[int, ...]]:
    shapes = symbol._variable_shapes(given)
    if lacking := [name for name, shape in shapes.items() if shape is None or -1 in shape]:
        raise errors.ValueError(
            f"{who}: the shapes of {list(given)} do not decide those of {lacking[:10]}"
        )
    return {name: shape for name, shape in shapes.items() if shape is not None}


def allocate(
    symbol: Symbol, shapes: Shapes, dtypes: Mapping[str, Any], shared: Mapping[str, NDArray]
) -> dict[str, NDArray]:
    """Zeros for each variable, or its array in `shared`. Names that `symbol` lacks are ignored."""
    names = set(symbol.list_inputs())
    shapes = _variable_shapes("bind", symbol, {k: v for k, v in shapes.items() if k in names})
    dtypes = symbol._variable_dtypes({k: v for k, v in dtypes.items() if k in names})
    for name, array in shared.items():
        if name in names and array.shape != shapes[name]:
            raise errors.ValueError(
                f"bind: the shared '{name}' has the shape {array.shape}, not {shapes[name]}"
            )
    return {
        name: shared[name] if name in shared else NDArray(gb.zeros(shape, dtype=dtypes[name]))
        for name, shape in shapes.items()
    }


class Executor:
    """Computes a symbol's outputs and gradients from the arrays that it is bound to."""

    def __init__(
        self,
        symbol: Symbol,
        args: Arrays,
        args_grad: Arrays | None = None,
        grad_req: Requests = "write",
        aux_states: Arrays | None = None,
        data_names: Collection[str] = (),
    ) -> None:
        names = symbol.list_arguments()
        self._symbol = symbol
        self.arg_dict: dict[str, NDArray] = _arrays("args", args, names, is_complete=True)
        self.aux_dict: dict[str, NDArray] = _arrays(
            "aux_states", aux_states or {}, symbol.list_auxiliary_states(), is_complete=True
        )
        gradients = _arrays("args_grad", args_grad or {}, names, is_complete=False)
        self._requests = {k: v for k, v in _requests(grad_req, names).items() if k in gradients}
        self.grad_dict: dict[str, Any] = {name: gradients.get(name) for name in names}
        self._arrays = self.arg_dict | self.aux_dict
        self._program = Program(symbol, self._arrays, data_names)
        self._outputs: list[NDArray] = []

    @classmethod
    def _over(
        cls,
        symbol: Symbol,
        arrays: Mapping[str, NDArray],
        grad_req: Requests,
        data_names: Collection[str] = (),
    ) -> Executor:
        """An executor with new arrays for the gradients."""
        names = _requests(grad_req, symbol.list_arguments())
        gradients = {name: _zeros_like(arrays[name]) for name in names}
        return cls(symbol, arrays, gradients, grad_req, arrays, data_names)

    @property
    def arg_arrays(self) -> list[NDArray]:
        """The arguments, in the order of `list_arguments`."""
        return list(self.arg_dict.values())

    @property
    def grad_arrays(self) -> list[NDArray | None]:
        """Their gradients, with None where there is none."""
        return list(self.grad_dict.values())

    @property
    def aux_arrays(self) -> list[NDArray]:
        """The auxiliary states, in the order of `list_auxiliary_states`."""
        return list(self.aux_dict.values())

    @property
    def outputs(self) -> list[NDArray]:
        """The arrays that each `forward` overwrites. Before the first they hold zeros."""
        if not self._outputs:
            graph = self._symbol._native({k: v._tensor.dtype for k, v in self._arrays.items()})
            shapes = graph.infer_shape(**{k: v.shape for k, v in self._arrays.items()}).outputs
            self._outputs = [
                NDArray(gb.zeros(shape or (0,), dtype=dtype))
                for shape, dtype in zip(shapes, graph.infer_type().outputs, strict=True)
            ]
        return self._outputs

    @property
    def output_dict(self) -> dict[str, NDArray]:
        """The outputs by name."""
        return dict(zip(self._symbol.list_outputs(), self.outputs, strict=True))

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copies `kwargs` to the arguments of those names, and computes the `outputs`."""
        if unknown := kwargs.keys() - self.arg_dict.keys():
            raise errors.TypeError(f"forward: the symbol has no argument '{unknown.pop()}'")
        # A script may have put other arrays into the dicts.
        self._arrays.update(self.arg_dict, **self.aux_dict)
        assign("forward", self.arg_dict, kwargs)
        tensors = self._program.forward(bool(is_train), self._requests if is_train else ())
        if not self._outputs:
            self._outputs = [NDArray(tensor) for tensor in tensors]
        for output, tensor in zip(self._outputs, tensors, strict=True):
            output._tensor = tensor
        return self._outputs

    def backward(self, out_grads: NDArray | Arrays | None = None, is_train: bool = True) -> None:
        """Stores the gradients of the last `forward`, in its mode. `out_grads` default to ones."""
        if not self._program.has_run:
            raise errors.StateError("backward: call forward first")
        if self._program.is_training and not is_train and self.aux_dict:
            # MXNet would differentiate BatchNorm as if it had used its moving statistics.
            raise _missing.not_covered(
                "backward(is_train=False) after forward(is_train=True)", "give both the same mode"
            )
        if isinstance(out_grads, NDArray):
            out_grads = [out_grads]
        elif isinstance(out_grads, Mapping):
            out_grads = [out_grads[name] for name in self._symbol.list_outputs()]
        heads = [gradient._tensor for gradient in out_grads] if out_grads else None
        for name, gradient in self._program.gradients(self._requests, heads).items():
            target = self.grad_dict[name]
            with gb.autograd.pause():
                adds = self._requests[name] == "add"
                target._tensor = target._tensor + gradient if adds else gradient

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copies values by name, converting their dtypes. If it raises, nothing has changed."""
        values: dict[str, NDArray] = {}
        for given, own in ((arg_params, self.arg_dict), (aux_params or {}, self.aux_dict)):
            if not allow_extra_params and (extra := [name for name in given if name not in own]):
                kind = "arguments" if own is self.arg_dict else "auxiliary states"
                raise errors.ValueError(
                    f"{extra[:10]} are not among the symbol's {kind}; allow extra parameters to "
                    "ignore them"
                )
            values |= {name: value for name, value in given.items() if name in own}
        assign("copy_params_from", self.arg_dict | self.aux_dict, values)

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Sequence[int]
    ) -> Executor:
        """An executor for other input shapes, which shares each array that keeps its shape.

        The others are new, so they may always grow. Without `partial_shaping`, only labels and
        the arrays that are named may change.
        """
        arrays, gradients = self.arg_dict | self.aux_dict, dict(self.grad_dict)
        for name, shape in _variable_shapes("reshape", self._symbol, kwargs).items():
            if shape == arrays[name].shape:
                continue
            if not (partial_shaping or name in kwargs or name in self._program.labels):
                raise errors.ValueError(
                    f"reshape: '{name}' would change from {arrays[name].shape} to {shape} and "
                    "lose its values; partial_shaping=True allows that"
                )
            arrays[name] = _resized(arrays[name]._tensor, shape)
            if gradients.get(name) is not None:
                gradients[name] = _zeros_like(arrays[name])
        return Executor(self._symbol, arrays, gradients, self._requests, arrays)

    def __getattr__(self, name: str) -> Any:
        raise _missing.not_covered(f"Executor.{name}")


__getattr__ = _missing.missing("mx.executor")
