"""`NDArray`, and the call of an operator on such arrays."""

import copy
import os
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray as HostArray

import glueball as gb
from glueball import autograd, errors
from glueball.mxnet import _missing, _operators
from glueball.mxnet._lists import listed
from glueball.mxnet._methods import Methods, binary
from glueball.mxnet.base import numeric_types
from glueball.mxnet.context import Context, cpu, current_context
from glueball.mxnet.ndarray import _indexing
from glueball.mxnet.ndarray._sources import Gradient, Source, Step, Variable, View
from glueball.mxnet.util import is_np_shape

_Array = TypeVar("_Array", bound="NDArray")
_CPU = cpu()
_SCALAR_TYPES = {dtype: _operators.numpy_type(dtype) for dtype in gb.DType}

# A partial write reads the handle and then replaces it, so two at once could lose one.
_writing = threading.RLock()
os.register_at_fork(
    before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_writing.release
)


def _in_place(name: str) -> Callable[[_Array, Any], _Array]:
    def update(self: _Array, other: Any) -> _Array:
        self._assign(binary(name, self, other)._tensor)
        return self

    return update


class NDArray(Methods):
    """MXNet's mutable array, as a handle on a `glueball.Tensor`.

    All reads and writes go through `_tensor`: to a value of its own, or else to a `Source`.
    """

    _plain: ClassVar[type["NDArray"]]
    """The class of what is computed from an instance."""

    _value: gb.Tensor
    _source: Source | None = None
    _grad: "NDArray | None" = None
    _context = _CPU

    def __init__(self, tensor: gb.Tensor) -> None:
        self._value = tensor

    @property
    def _tensor(self) -> gb.Tensor:
        return self._value if self._source is None else self._source.read()

    @_tensor.setter
    def _tensor(self, value: gb.Tensor) -> None:
        if self._source is None:
            self._value = value
        else:
            self._source.write(value)

    def _apply(self, operator: str, /, *args: Any, **kwargs: Any) -> Any:
        return invoke(operator, (self, *args), kwargs)

    def _like(self, tensor: gb.Tensor) -> Any:
        """A new array of this one's kind and context."""
        result = self._plain(tensor)
        if self._context is not _CPU:
            result._context = self._context
        return result

    def _view(self, value: gb.Tensor, key: Any = ..., detached: bool = False) -> Any:
        """An array that shares this one's writes. `value` is `tensor[key]`, in any shape."""
        is_whole = key is ... and value.shape == self.shape
        steps: tuple[Step, ...] = () if is_whole else (Step(key, value.shape),)
        root = self
        if isinstance(outer := self._source, View):
            # Views hang from the root, so that a long run of them is no deep recursion.
            root, steps, detached = outer.root, outer.steps + steps, detached or outer.detached
        result = self._like(value)
        result._source = View(root, steps, value, detached)
        del result._value
        return result

    def _assign(self, value: gb.Tensor) -> None:
        """Writes `value`, broadcast and cast, over all of the elements."""
        old = self._tensor
        if not autograd.is_recording():
            value = gb.detach(value)
        elif isinstance(self._source, Variable) and self._source.parameter.grad_req != "null":
            raise errors.StateError(
                "an array that has a gradient cannot be changed in place while recording; "
                "write y = x + 1, or change it under autograd.pause()"
            )
        if value.dtype is not old.dtype:
            value = value.astype(old.dtype)
        if value.shape != old.shape:
            whole = copy.copy(old)
            whole[...] = value
            value = whole
        del old
        self._tensor = value

    def _put(self, key: Any, value: gb.Tensor) -> None:
        """Writes `value` at the native index `key`."""
        with _writing:
            if key is ...:
                self._assign(value)
            elif self._source is None:
                # The old handle goes first, so that a small write to a large array is in place.
                self._value = copy.copy(self._value)
                self._value[key] = value
            else:
                whole = copy.copy(self._tensor)
                whole[key] = value
                self._assign(whole)

    def _attach(self, grad_req: str, gradient: "NDArray") -> None:
        """Makes this a variable whose gradient `gradient` shows from now on."""
        if isinstance(gradient._source, View):
            raise errors.ValueError("a gradient cannot go to a view of an array; pass its copy()")
        if not isinstance(self._source, Variable):
            self._source = Variable(gb.detach(self._tensor), self._source)
            vars(self).pop("_value", None)
        parameter = self._source.parameter
        parameter.grad_req = grad_req
        self._grad = None if grad_req == "null" else gradient
        if parameter.grad_req != "null":
            parameter.set_grad(gradient._tensor)
            gradient._source = Gradient(parameter)

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return self._tensor.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._tensor.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._tensor.size

    @property
    def dtype(self) -> Any:
        """NumPy's scalar type, such as `np.float32`. NumPy has none for `gb.bfloat16`."""
        return _SCALAR_TYPES[self._tensor.dtype]

    @property
    def context(self) -> Context:
        """The name of the CPU that it was made for."""
        return self._context

    ctx = context

    @property
    def stype(self) -> str:
        """Always "default", which is dense."""
        return "default"

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return self if self.ndim < 2 else self._apply("transpose")

    @property
    def grad(self) -> "NDArray | None":
        """The array in which each `backward` leaves the gradient, after `attach_grad`."""
        return self._grad

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Makes this a variable with a gradient of zero, and forgets how it was computed."""
        _missing.require_dense("attach_grad", stype)
        self._attach(grad_req, self._like(gb.zeros_like(self._tensor)))

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Leaves the gradient of the sum of the elements with each variable and parameter."""
        backward([self], [out_grad], retain_graph, train_mode)

    def detach(self) -> Any:
        """The same elements, off the tape."""
        return self._view(gb.detach(self._tensor), detached=True)

    def asnumpy(self) -> HostArray[Any]:
        """A copy as a NumPy array."""
        return np.array(self._tensor, order="C")

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise errors.ValueError(f"asscalar: an array of shape {self.shape} is not a scalar")
        return self.asnumpy().reshape(())[()]

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        """The elements in `dtype`. Without `copy` it is this array, if that has it already."""
        name = _operators.dtype_name(dtype)
        if not copy and self._tensor.dtype == name:
            return self
        return self._like(_fresh(self._tensor.astype(name)))

    def copy(self) -> Any:
        """An array with the same elements that shares no writes."""
        return self._like(_fresh(self._tensor))

    def copyto(self, other: "NDArray | Context") -> Any:
        """Writes the elements to an array of the same shape, or to a new one in a context."""
        if isinstance(other, Context):
            return placed(self.copy(), other)
        if not isinstance(other, NDArray):
            raise errors.TypeError(f"copyto: takes an NDArray or a Context, not {type(other)}")
        _write_out("copyto", other, self._tensor)
        return other

    def as_in_context(self, context: Context) -> Any:
        """This array if it has that context, and otherwise a copy that has."""
        return self if context == self._context else self.copyto(context)

    def tostype(self, stype: str) -> Any:
        """A copy. Only dense storage is covered."""
        _missing.require_dense("tostype", stype)
        return self.copy()

    def as_nd_ndarray(self) -> "NDArray":
        """This array with MXNet's classic conventions."""
        return self if self._plain is NDArray else self._as(NDArray)

    def as_np_ndarray(self) -> Any:
        """This array with NumPy's conventions."""
        from glueball.mxnet.numpy import ndarray  # That module is built on this one.

        return self if isinstance(self, ndarray) else self._as(ndarray)

    def _as(self, kind: type["NDArray"]) -> Any:
        result = self._view(self._tensor)
        result.__class__, result._grad = kind, self.grad
        return result

    def wait_to_read(self) -> None:
        """Runs whatever arithmetic is still deferred."""
        self._tensor[(slice(1),) * self.ndim].tolist()

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        """A view in another shape, which may have MXNet's codes 0, -1, -2, -3 and -4."""
        if shape:
            is_whole = len(shape) == 1 and isinstance(shape[0], tuple | list)
            kwargs["shape"] = shape[0] if is_whole else shape
        if unknown := kwargs.keys() - {"shape", "reverse"}:
            raise errors.TypeError(f"reshape: has no argument '{min(unknown)}'")
        return self._view(self._apply("Reshape", **kwargs)._tensor)

    def _reshaped(self, operator: str, inplace: bool, **attributes: Any) -> Any:
        result = self._apply(operator, **attributes)
        return self._view(result._tensor) if inplace else result

    def flatten(self, inplace: bool = False) -> Any:
        """The array with all axes but the first made one. With `inplace` it is a view."""
        return self._reshaped("Flatten", inplace)

    def expand_dims(self, axis: int, inplace: bool = False) -> Any:
        """The array with a new axis of size 1. With `inplace` it is a view."""
        return self._reshaped("expand_dims", inplace, axis=axis)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> Any:
        """The array without those axes of size 1, or without all. With `inplace` it is a view."""
        return self._reshaped("squeeze", inplace, axis=axis)

    def broadcast_to(self, shape: Sequence[int]) -> Any:
        """The array repeated to `shape`, in which 0 keeps a size. It may gain leading axes."""
        padded = self._tensor.reshape((1,) * (len(shape) - self.ndim) + self.shape)
        return self._like(padded)._apply("broadcast_to", shape=shape)

    def broadcast_like(self, other: "NDArray") -> Any:
        """The array repeated to the shape of `other`."""
        return self.broadcast_to(other.shape)

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
        """The array cut into that many equal parts, or at those positions."""
        cuts: tuple[int, ...] = ()
        sections = indices_or_sections
        if isinstance(indices_or_sections, tuple | list):
            cuts, sections = (0, *indices_or_sections), 0
        elif sections < 1 or self.shape[axis] % sections:
            raise errors.ValueError(
                f"split_v2: cannot cut {self.shape[axis]} into {sections} parts"
            )
        return self._apply("_split_v2", cuts, axis, squeeze_axis, sections)

    def slice_assign(self, rhs: "NDArray", begin: Any, end: Any, step: Any) -> Any:
        """Writes `rhs` to the part that the operator `slice` would select."""
        return self._apply("_slice_assign", rhs, begin, end, step, out=self)

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> Any:
        """Fills the part that the operator `slice` would select."""
        return self._apply("_slice_assign_scalar", value, begin, end, step, out=self)

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule with a copy of the elements."""
        return self._tensor.__dlpack__()

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._tensor.__dlpack_device__()

    def __getitem__(self, key: Any) -> Any:
        key = _indexing.native_key(key)
        whole = self._tensor
        part = whole[key]
        if part.ndim == 0 and not is_np_shape():
            part = part.reshape((1,))
        if _indexing.shares_memory(key, whole.shape):
            return self._view(part, key)
        return self._like(part)

    def __setitem__(self, key: Any, value: Any) -> None:
        key = _indexing.native_key(key)
        if isinstance(value, NDArray):
            if value._is_part(self, key):
                return  # The second half of `x[i] += v`.
            value = value._tensor
        elif isinstance(value, numeric_types):
            value = gb.asarray(np.asarray(value))
        else:
            value = gb.asarray(host_array(value))
        value = value.astype(self._tensor.dtype)
        is_all = _indexing.is_basic(key) and key in ((slice(None),), (...,))
        self._put(... if is_all else key, value)

    def _is_part(self, root: "NDArray", key: tuple[Any, ...]) -> bool:
        view = self._source
        if not isinstance(view, View) or view.root is not root or view.detached:
            return False
        return _indexing.is_basic(key) and [step.key for step in view.steps] == [key]

    __iadd__ = _in_place("add")
    __isub__ = _in_place("subtract")
    __imul__ = _in_place("multiply")
    __itruediv__ = _in_place("divide")
    __imod__ = _in_place("modulo")

    def __len__(self) -> int:
        return len(self._tensor)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        if self.size > 1:
            raise errors.ValueError(f"the truth of an NDArray of shape {self.shape} is ambiguous")
        return self.size == 1 and bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray[Any]:
        if copy is False:
            raise errors.ValueError("an NDArray cannot become a NumPy array without a copy")
        return np.asarray(self.asnumpy(), dtype)

    def __repr__(self) -> str:
        tensor = self._tensor
        shown = tensor.astype(gb.float32) if tensor.dtype == gb.bfloat16 else tensor
        return f"\n{shown.numpy()}\n<NDArray {'x'.join(map(str, self.shape))} @{self.context}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._plain, (gb.detach(self._tensor),)

    def __setstate__(self, state: dict[str, bytes]) -> None:
        # MXNet's own pickles hold one record of a .params file, which lacks only the frame.
        contents = struct.pack("<3Q", 0x112, 0, 1) + state["handle"] + struct.pack("<Q", 0)
        loaded: Any = gb.symbol.load_arrays(contents)
        self._value = loaded[0]


NDArray._plain = NDArray


def _fresh(tensor: gb.Tensor) -> gb.Tensor:
    """`tensor` as the result of an operator, which is on the tape only while recording."""
    return tensor if autograd.is_recording() else gb.detach(tensor)


def placed(array: _Array, context: Context | None) -> _Array:
    """The new `array`, labelled with `context` or else with the current one."""
    context = current_context() if context is None else context
    if not isinstance(context, Context):
        raise errors.TypeError(f"ctx: takes a Context such as mx.cpu(), not {context!r}")
    array._context = _CPU if context == _CPU else context
    return array


def host_array(source: Any) -> HostArray[Any]:
    """Numbers, in nested sequences or any array, as a NumPy array."""
    try:
        array = np.asarray(source)
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise errors.TypeError(f"cannot make an array of this {type(source)}: {error}") from None


def _write_out(who: str, out: NDArray, value: gb.Tensor) -> None:
    if not isinstance(out, NDArray):
        raise errors.TypeError(f"{who}: out must be an NDArray, not {type(out).__name__}")
    if out.shape != value.shape:
        raise errors.ValueError(f"{who}: cannot write shape {value.shape} to shape {out.shape}")
    out._assign(value)


def deliver(who: str, results: list[gb.Tensor], out: Any) -> Any:
    """Writes `results` to `out`, which is an array or a list of them, and returns that."""
    targets = listed(out)
    if len(targets) != len(results):
        raise errors.ValueError(f"{who}: has {len(results)} outputs, but out has {len(targets)}")
    for target, result in zip(targets, results, strict=True):
        _write_out(who, target, result)
    return out


def is_symbol(value: Any) -> bool:
    """Whether it is a Symbol. A `forward` in 2.0's style has no `F`, and exports through these."""
    return isinstance(value, Methods) and not isinstance(value, NDArray)


def invoke(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Runs the operator `name` on arrays, and returns one array or a list of several."""
    if args and is_symbol(args[0]):
        return args[0]._apply(name, *args[1:], **kwargs)
    out = None
    if kwargs:
        out = kwargs.pop("out", None)
        kwargs.pop("name", None)
    operator, inputs, _ = _operators.parse(name, args, kwargs, NDArray)
    given = [None if array is None else array._tensor for array in inputs]
    operands = given.copy()
    results = operator.run(operands)
    if autograd.is_training():
        for array, old, new in zip(inputs, given, operands, strict=True):
            if new is not old:
                array._tensor = new
    if out is not None:
        return deliver(name, results, out)
    if inputs and inputs[0] is not None:
        arrays = [inputs[0]._like(_fresh(result)) for result in results]
    else:
        arrays = [placed(NDArray(result), kwargs.get("ctx")) for result in results]
    return arrays[0] if len(arrays) == 1 else arrays


def backward(
    heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Leaves the gradient of the sum of `heads` with each variable and parameter."""
    tensors, gradients = tensors_of("backward", heads), tensors_of("backward", head_grads)
    with autograd.pause(train_mode):
        autograd.backward(tensors, gradients, retain_graph=retain_graph)


def tensors_of(who: str, arrays: Any) -> Any:
    """The tensors of one array or of several, as a list. None stays None, in it or for it."""
    if arrays is None:
        return None
    for array in listed(arrays):
        if array is not None and not isinstance(array, NDArray):
            raise errors.TypeError(f"{who}: takes NDArrays, not {type(array).__name__}")
    return [None if array is None else array._tensor for array in listed(arrays)]
