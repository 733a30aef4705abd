"""Gluon's parameters: MXNet's names and rules around a `gb.Parameter`."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy

import glueball as gb
from glueball import errors
from glueball._core.symbol._mxnet import printable
from glueball.mxnet import _missing, autograd, initializer, ndarray, symbol
from glueball.mxnet._checks import MismatchError, check_choice
from glueball.mxnet._operators import dtype_name, numpy_type
from glueball.mxnet.context import Context, current_context
from glueball.mxnet.gluon import _loading, _tracing, _views
from glueball.mxnet.gluon.utils import shape_is_known
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.ndarray._sources import Gradient
from glueball.mxnet.util import is_np_array, is_np_shape

Contexts = Context | Sequence[Context] | None
Path = str | os.PathLike[str]

# Threads that race through a first call must all see the one value that was drawn.
_initializing = threading.RLock()


class DeferredInitializationError(errors.Error):
    """A parameter was read while its value still waits for its shape."""


def _as_contexts(ctx: Contexts) -> list[Context]:
    if ctx is None:
        return [current_context()]
    return [ctx] if isinstance(ctx, Context) else list(ctx)


def _as_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(int(size) for size in numpy.atleast_1d(shape))


class Parameter:
    """An array of a block, with its gradient. A size of 0 or -1 in `shape` is not known yet."""

    def __init__(
        self,
        name: str = "weight",
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = numpy.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        for argument, storage in {"stype": stype, "grad_stype": grad_stype}.items():
            check_choice(name, argument, storage, "default", "row_sparse", "csr")
            _missing.require_dense(name, storage)
        self.name = name
        self.init = init
        self._shape = None if shape is None else _as_shape(shape)
        self._allow_deferred_init = allow_deferred_init
        self._differentiable = differentiable
        self._stype = self._grad_stype = "default"
        self._contexts: list[Context] = []
        # The parameter's own initialiser and the model's, while they wait for the shape.
        self._deferred_init: tuple[Any, ...] = ()
        # One that no dictionary made is in 2.0's style, and is named by the first block to hold it.
        self._is_standalone, self._is_named = True, False
        self._numpy = is_np_array()
        self._variable: symbol.Symbol | None = None
        self._arrays: dict[Context | None, _views.Arrays] = {}
        self._grad_source: Gradient | None = None
        self._grad_req = "null"
        # Without a dtype it takes that of the first value that it is given.
        self._dtype_is_open = dtype is None
        self._native = self._new_native(dtype)
        self.grad_req, self.lr_mult, self.wd_mult = grad_req, lr_mult, wd_mult

    def _new_native(self, dtype: Any) -> gb.Parameter:
        kind = "weight" if self._differentiable else "state"
        name = dtype_name("float32" if dtype is None else dtype)
        return gb.Parameter._unshaped(self.name, None, name, kind, self._grad_req, False)

    def __repr__(self) -> str:
        name = printable(self.name)
        return f"{type(self).__name__} {name} (shape={self.shape}, dtype={self.dtype})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_variable": None, "_arrays": {}, "_grad_source": None}

    @property
    def grad_req(self) -> str:
        """What `backward` does with the gradient: "write", "add" or "null"."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: str) -> None:
        check_choice(self.name, "grad_req", request, "write", "add", "null")
        if self._differentiable and request != self._grad_req:
            self._grad_req = self._native.grad_req = request
            self._native.set_grad(None)
            self._arrays = {}

    @property
    def lr_mult(self) -> float:
        """What a `Trainer` multiplies the learning rate by."""
        return self._native.learning_rate_multiplier

    @lr_mult.setter
    def lr_mult(self, multiplier: float) -> None:
        self._native.learning_rate_multiplier = multiplier
        self._variable = None

    @property
    def wd_mult(self) -> float:
        """What a `Trainer` multiplies the weight decay by."""
        return self._native.weight_decay_multiplier

    @wd_mult.setter
    def wd_mult(self, multiplier: float) -> None:
        self._native.weight_decay_multiplier = multiplier
        self._variable = None

    @property
    def dtype(self) -> Any:
        """The NumPy type of the elements. Assigning one casts."""
        return numpy_type(self._native.dtype)

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """A tuple, or None if not even the rank is known. Assigning one fills unknown sizes."""
        if self._shape is not None and is_np_shape():
            return tuple(size or -1 for size in self._shape)
        return self._shape

    @shape.setter
    def shape(self, shape: int | Sequence[int]) -> None:
        merged = self._merged_shape(_as_shape(shape))
        if merged != self._shape:
            self._shape, self._variable = merged, None

    def _merged_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self._shape is None:
            return shape
        pairs = list(zip(self._shape, shape, strict=False))
        if len(shape) != len(self._shape) or any(a != b and min(a, b) > 0 for a, b in pairs):
            raise MismatchError(f"{self.name}: its shape is {self.shape}, so it cannot be {shape}")
        return tuple(own if own > 0 else given for own, given in pairs)

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
    ) -> None:
        """Fills it by `init`, `self.init` or `default_init`, now or once its shape is known."""
        if self._native.initialized and not force_reinit:
            warnings.warn(
                f"{self.name} is already initialized and stays as it is; pass force_reinit=True",
                stacklevel=2,
            )
            return
        known = shape_is_known(self._shape)
        if not known and not self._allow_deferred_init:
            raise errors.ValueError(
                f"{self.name}: its shape {self.shape} is incomplete; give every size, "
                "or pass allow_deferred_init=True"
            )
        default = initializer.Uniform() if default_init is None else default_init
        own = next(choice for choice in (init, self.init, default) if choice is not None)
        self._let_go()
        self._place(ctx)
        self._deferred_init = (own, default)
        if known:
            self._finish_deferred_init()

    def _let_go(self) -> None:
        """Leaves the arrays that it gave out with their values, as MXNet does when it makes new."""
        for arrays in self._arrays.values():
            for array in arrays:
                array._value, array._source = gb.detach(array._tensor), None
        self._arrays = {}

    def _place(self, ctx: Contexts) -> None:
        """Decides the contexts and the kind of its arrays."""
        self._contexts, self._arrays = _as_contexts(ctx), {}
        self._numpy = self._numpy or is_np_array()

    def _finish_deferred_init(self) -> None:
        with _initializing:
            if not self._deferred_init:
                return
            if not shape_is_known(self._shape):
                raise MismatchError(
                    f"{self.name}: its shape is still {self.shape} after the first input; give "
                    "in_units or in_channels, or define infer_shape in its block"
                )
            own, default = self._deferred_init
            value = _views.array_class(self._numpy)(gb.zeros(self.shape, dtype=self._native.dtype))
            with autograd.pause(), gb.hybrid.force_eager():
                description = initializer.InitDesc(self.name, {"__init__": own})
                initializer.create(default)(description, value)
            self._store(value._tensor)

    def _store(self, value: gb.Tensor) -> None:
        self._native.set_data(value)
        self._native.set_grad(None)
        self.shape = tuple(value.shape)
        self._dtype_is_open = False
        self._deferred_init = ()

    def _load_init(
        self,
        data: NDArray,
        ctx: Contexts = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        _loading.load({self.name: self}, {self.name: data}, ctx, cast_dtype, dtype_source)

    def _take(self, value: gb.Tensor, ctx: Contexts) -> None:
        """Takes a value that was checked, and its dtype."""
        self.cast(value.dtype)
        self._place(ctx or self._contexts or None)
        self._store(value)

    def set_data(self, data: Any) -> None:
        """Replaces the value, converted to the parameter's dtype."""
        if not self._deferred_init:
            self._require_value()
        if not isinstance(data, NDArray):
            data = ndarray.array(data, dtype=self.dtype)
        self._merged_shape(data.shape)
        if self._dtype_is_open:
            self.cast(data.dtype)
        with autograd.pause():
            self._native.set_data(data._tensor.astype(self._native.dtype))
        self.shape = data.shape
        self._deferred_init = ()

    def _require_value(self) -> None:
        if not self._native.initialized:
            if self._deferred_init:
                raise DeferredInitializationError(
                    f"{self.name} has no value yet, as its shape {self.shape} waits for the first "
                    "input; call the block once, or give in_units or in_channels"
                )
            raise errors.StateError(
                f"{self.name} has not been initialized; call initialize() or load_parameters() on "
                "a block that holds it (blocks in a plain list are not held)"
            )

    def _arrays_for(self, ctx: Context | None) -> _views.Arrays:
        if ctx not in self._arrays:
            self._require_value()
            self._arrays[ctx] = _views.arrays_of(
                self._gradient(), self._numpy, ctx or self._contexts[0]
            )
        return self._arrays[ctx]

    def data(self, ctx: Context | None = None) -> Any:
        """The value, as an array that follows the parameter and writes to it."""
        if _tracing.is_tracing():
            return self.var()
        if len(self._contexts) > 1 and self._grad_req != "null" and autograd.is_recording():
            # They share one gradient, which each context's `backward` would overwrite.
            raise _missing.not_covered(
                f"Training {self.name} on {self._contexts}",
                "one context already uses every core, so initialize it on mx.cpu()",
            )
        return self._arrays_for(ctx).data

    def grad(self, ctx: Context | None = None) -> NDArray:
        """The gradient, as an array that follows the parameter and writes to it."""
        arrays = self._arrays_for(ctx)
        if self._grad_req == "null":
            raise errors.StateError(f"{self.name} has no gradient, as its grad_req is 'null'")
        return arrays.grad

    def _gradient(self) -> Gradient:
        """One for all contexts, as it knows whether the gradient is stale."""
        if self._grad_source is None or self._grad_source.parameter is not self._native:
            self._grad_source = Gradient(self._native)
        return self._grad_source

    def list_data(self) -> list[NDArray]:
        """The value, once for each context."""
        return [self.data(ctx) for ctx in self.list_ctx()]

    def list_grad(self) -> list[NDArray]:
        """The gradient, once for each context."""
        return [self.grad(ctx) for ctx in self.list_ctx()]

    # Scripts read these three to learn whether there is a value or a gradient, and to save it.
    @property
    def _data(self) -> list[NDArray] | None:
        return self.list_data() if self._native.initialized else None

    @property
    def _grad(self) -> list[NDArray] | None:
        return self.list_grad() if self._native.initialized and self._grad_req != "null" else None

    def _reduce(self) -> NDArray:
        self._require_value()
        return _views.array_class(self._numpy)(self._native._stored())

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """Raises, as every parameter is dense."""
        raise errors.StateError(f"{self.name} is dense, not row_sparse; use data()")

    list_row_sparse_data = row_sparse_data

    def list_ctx(self) -> list[Context]:
        """The contexts that it was initialized on."""
        if not self._contexts:
            self._require_value()
        return list(self._contexts)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Changes what `list_ctx` says. Nothing moves, as all contexts are one memory."""
        self.list_ctx()
        self._place(ctx)

    def zero_grad(self) -> None:
        """Sets the gradient, if it has one, to zero."""
        if (gradient := self._native.grad) is not None:
            self._gradient().write(gb.zeros_like(gradient))

    def var(self) -> symbol.Symbol:
        """The variable that stands for it in a graph."""
        if self._variable is None:
            self._variable = symbol.var(
                self.name,
                shape=self.shape,
                dtype=None if self._dtype_is_open else self.dtype,
                lr_mult=self.lr_mult,
                wd_mult=self.wd_mult,
                init=self.init,
            )
        variable: symbol.Symbol = self._variable.as_np_ndarray() if self._numpy else self._variable
        return variable

    def cast(self, dtype: Any) -> None:
        """Converts the value to `dtype`, and zeroes the gradient."""
        old, new = self._native, self._new_native(dtype)
        self._dtype_is_open, self._variable = False, None
        if old.dtype == new.dtype:
            return
        self._let_go()
        if gb.isdtype(old.dtype, "real floating") and gb.isdtype(new.dtype, "real floating"):
            old.cast(new.dtype)
            return
        # A native parameter stays a float or an integer for life.
        if old.initialized:
            new.set_data(old._stored().astype(new.dtype))
        multipliers = self.lr_mult, self.wd_mult
        self._native = new
        self.lr_mult, self.wd_mult = multipliers

    def _agree(self, settings: Mapping[str, Any]) -> None:
        """Takes the settings that it lacks, and raises if one differs from its own."""
        for key, wanted in settings.items():
            own = getattr(self, key, None)
            if wanted is None:
                continue
            if key in ("stype", "grad_stype"):
                _missing.require_dense(self.name, wanted)
            elif key == "shape" or own is None:
                setattr(self, key, wanted)
            elif own != (numpy_type(wanted) if key == "dtype" else wanted):
                raise MismatchError(
                    f"{self.name} exists with {key}={own!r}, so it cannot be shared as {wanted!r}"
                )


class Constant(Parameter):
    """A parameter that is never trained: `Constant(name, value)`, or 2.0's `Constant(value)`."""

    def __init__(self, name: Any = "const", value: Any = None) -> None:
        if value is None:
            name, value = "const", name
        self.value = value if isinstance(value, NDArray) else _views.new_array(value)
        super().__init__(name, "null", self.value.shape, self.value.dtype, differentiable=False)

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
    ) -> None:
        """Gives it its value, whatever `default_init` is, or else fills it by `init`."""
        if init is not None:
            super().initialize(init, ctx, default_init, force_reinit)
        elif force_reinit or not self._native.initialized:
            self._take(self.value._tensor.astype(self._native.dtype), ctx)
