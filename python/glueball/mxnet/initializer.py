"""`mx.init`: MXNet's initialisers, which fill an array in place, over those of `gb.init`."""

from __future__ import annotations

import json
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy

import glueball as gb
from glueball.mxnet import ndarray
from glueball.mxnet._checks import check_choice
from glueball.mxnet._missing import missing
from glueball.mxnet.ndarray import NDArray

__getattr__ = missing("mx.init")

# The method that fills a parameter whose name ends so, unless it has an initialiser of its own.
_METHOD_BY_SUFFIX = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "moving_mean": "_init_zero",
    "moving_var": "_init_one",
    "moving_inv_var": "_init_zero",
    "moving_avg": "_init_zero",
    "min": "_init_zero",
    "max": "_init_one",
}


class InitDesc(str):
    """A parameter's name, with its attributes and the initialiser of the whole model."""

    attrs: Mapping[str, Any]
    global_init: Initializer | None

    def __new__(
        cls,
        name: str,
        attrs: Mapping[str, Any] | None = None,
        global_init: Initializer | None = None,
    ) -> InitDesc:
        """An `__init__` among `attrs` outranks the initialiser that is called."""
        desc = super().__new__(cls, name)
        desc.attrs = attrs or {}
        desc.global_init = global_init
        return desc


def _fill(arr: NDArray, native: Callable[..., gb.Tensor]) -> None:
    arr._tensor = native(arr.shape, arr._tensor.dtype)


def _root_mean_square(arr: NDArray) -> str:
    return str(numpy.sqrt(numpy.square(arr.asnumpy()).mean()))


class Initializer:
    """Fills arrays according to their names. A subclass defines `_init_weight(name, arr)`."""

    _describe: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Initializer:
        """Logs `print_func(arr)`, by default the root mean square, of each array that is filled."""
        self._describe = (print_func or _root_mean_square) if verbose else None
        return self

    def dumps(self) -> str:
        """The JSON that `create` reads, and that a graph holds as a variable's `__init__`."""
        return json.dumps(
            [type(self).__name__.lower(), self._kwargs],
            default=lambda value: (
                value.asnumpy() if isinstance(value, NDArray) else value
            ).tolist(),
        )

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fills `arr` with the `__init__` of `desc`, or else as the end of that name calls for."""
        own = None
        if isinstance(desc, InitDesc):
            desc.global_init = desc.global_init or self
            own = desc.attrs.get("__init__")
        if own:
            create(own)._init_weight(desc, arr)
        else:
            getattr(self, _method_for(desc))(desc, arr)
        if self._describe:
            logging.info("Initialized %s: %s", desc, self._describe(arr))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Initializer) and (
            self is other or (type(self) is type(other) and self.dumps() == other.dumps())
        )

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{name}: {type(self).__name__} does not define _init_weight")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        _fill(arr, gb.init.Constant(0))

    def _init_one(self, name: str, arr: NDArray) -> None:
        _fill(arr, gb.init.Constant(1))

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        # Ours leaves the filters between different channels at zero; MXNet's fills them all.
        taps = gb.init.Bilinear()((1, 1, *arr.shape[2:]), arr._tensor.dtype)
        arr._tensor = gb.broadcast_to(taps, arr.shape)

    def _init_loc_bias(self, name: str, arr: NDArray) -> None:
        arr[:] = numpy.eye(2, 3).ravel()

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ValueError(
            f"{name}: the name does not end in weight, bias, gamma or beta, so it does not say "
            "how to initialize it; give it an init= of its own"
        )

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one


def _method_for(name: str) -> str:
    # Scripts from before InitDesc pass plain strings, and count on two prefixes as well.
    if not isinstance(name, InitDesc):
        if name.startswith("upsampling"):
            return "_init_bilinear"
        if name.startswith("stn_loc") and name.endswith(("weight", "bias")):
            return "_init_zero" if name.endswith("weight") else "_init_loc_bias"
    methods = (method for suffix, method in _METHOD_BY_SUFFIX.items() if name.endswith(suffix))
    return next(methods, "_init_default")


_Class = TypeVar("_Class", bound=type[Initializer])
_registry: dict[str, type[Initializer]] = {}


def alias(*names: str) -> Callable[[_Class], _Class]:
    """A class decorator that lets `create` find an initialiser under each of `names`."""

    def add(klass: _Class) -> _Class:
        if not issubclass(klass, Initializer):
            raise TypeError(f"{klass.__name__} does not derive from mx.init.Initializer")
        _registry.update((name.lower(), klass) for name in names)
        return klass

    return add


def register(klass: _Class) -> _Class:
    """A class decorator that lets `create` find an initialiser by its name, in any case."""
    return alias(klass.__name__)(klass)


def create(initializer: Any, *args: Any, **kwargs: Any) -> Initializer:
    """The initialiser that a registered name or the JSON of `dumps` stands for, or itself."""
    if isinstance(initializer, Initializer):
        if args or kwargs:
            raise TypeError(f"this {type(initializer).__name__} is built, and takes no arguments")
        return initializer
    if not isinstance(initializer, str):
        raise TypeError(f"expected an initialiser such as mx.init.Xavier(), not {initializer!r}")
    if initializer.startswith("["):
        name, settings = json.loads(initializer)
        return create(name, *args, **settings, **kwargs)
    if initializer.startswith("{"):
        return create(**json.loads(initializer), **kwargs)
    if initializer.lower() not in _registry:
        known = ", ".join(_registry)
        raise ValueError(f"no initialiser is named {initializer!r}; there are {known}")
    return _registry[initializer.lower()](*args, **kwargs)


@alias("zero", "zeros")
class Zero(Initializer):
    """Weights of 0."""

    _init_weight = Initializer._init_zero

    def __init__(self) -> None:
        super().__init__()


@alias("one", "ones")
class One(Initializer):
    """Weights of 1."""

    _init_weight = Initializer._init_one

    def __init__(self) -> None:
        super().__init__()


@register
class Constant(Initializer):
    """Weights of `value`, which is a number or an array that broadcasts to their shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


@register
class Uniform(Initializer):
    """Weights spread evenly between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill(arr, gb.init.Uniform(self.scale))


@register
class Normal(Initializer):
    """Normally distributed weights, with a mean of 0 and a deviation of `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill(arr, gb.init.Normal(self.sigma))


@register
class Orthogonal(Initializer):
    """Random orthogonal rows of the length `scale`. Both `rand_type`s draw as `gb.init` does."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        check_choice("Orthogonal", "rand_type", rand_type, "uniform", "normal")
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = rand_type

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _fill(arr, gb.init.Orthogonal(self.scale))


@register
class Xavier(Initializer):
    """Weights whose bound, or deviation if "gaussian", is `sqrt(magnitude / fan)`."""

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        check_choice(type(self).__name__, "rnd_type", rnd_type, "uniform", "gaussian")
        check_choice(type(self).__name__, "factor_type", factor_type, "avg", "in", "out")
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = rnd_type
        self.factor_type = factor_type
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(f"{name}: Xavier needs two axes or more, but the shape is {arr.shape}")
        outputs, inputs, *taps = arr.shape
        channels = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}[self.factor_type]
        spread = math.sqrt(self.magnitude / (channels * math.prod(taps)))
        _fill(arr, (gb.init.Uniform if self.rnd_type == "uniform" else gb.init.Normal)(spread))


@register
class MSRAPrelu(Xavier):
    """Gaussian weights that keep the variance through a leaky ReLU of that `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope * slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """Weights whose every filter upsamples by linear interpolation."""

    _init_weight = Initializer._init_bilinear

    def __init__(self) -> None:
        super().__init__()


@register
class LSTMBias(Initializer):
    """A bias of `forget_bias` for the second of an LSTM's four gates, and of 0 for the others."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = numpy.repeat([0, self.forget_bias, 0, 0], arr.shape[0] // 4)


class _Chooser(Initializer):
    """Picks each parameter's source by its whole name, whatever that ends in."""

    def _init_weight(self, name: str, arr: NDArray) -> None:
        # This is the parameter's own `__init__`, which must not be consulted a second time.
        self(InitDesc(name), arr)


class Load(_Chooser):
    """Takes each parameter from a file or a dict of arrays, and the rest from `default_init`."""

    def __init__(
        self,
        param: str | os.PathLike[str] | Mapping[str, NDArray],
        default_init: Initializer | None = None,
        verbose: bool = False,
    ) -> None:
        arrays = param if isinstance(param, Mapping) else ndarray.load(param)
        if not isinstance(arrays, Mapping):
            raise ValueError(f"{param}: the arrays in this file have no names")
        self.param = {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}
        self.default_init = default_init
        self.verbose = verbose

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fills `arr` with the array named `desc`, which must have its shape."""
        saved = self.param.get(desc)
        if saved is None:
            if self.default_init is None:
                raise ValueError(f"{desc}: no array has this name, and there is no default_init")
            self.default_init(desc, arr)
        elif saved.shape != arr.shape:
            raise ValueError(f"{desc}: the array has shape {saved.shape}, not {arr.shape}")
        else:
            arr[:] = saved
        if self.verbose:
            logging.info("Initialized %s by %s", desc, "default" if saved is None else "loading")


class Mixed(_Chooser):
    """Uses the initialiser of the first pattern that matches the start of a parameter's name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Initializer]) -> None:
        if len(patterns) != len(initializers):
            raise ValueError(
                f"Mixed: {len(patterns)} patterns for {len(initializers)} initialisers"
            )
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fills `arr` with the initialiser for the name `desc`."""
        chosen = next((init for pattern, init in self.map if pattern.match(desc)), None)
        if chosen is None:
            raise ValueError(f"{desc}: no pattern matches this name; end the patterns with '.*'")
        chosen(desc, arr)
