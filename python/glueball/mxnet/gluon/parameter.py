"""`gluon.parameter`: parameters, and the dictionaries that name and share them."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy

from glueball import errors
from glueball.mxnet import _missing, initializer, symbol
from glueball.mxnet._checks import MismatchError
from glueball.mxnet.context import Context
from glueball.mxnet.gluon import _loading
from glueball.mxnet.gluon._parameter import (
    Constant,
    Contexts,
    DeferredInitializationError,
    Parameter,
    Path,
)
from glueball.mxnet.ndarray import NDArray

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
__getattr__ = _missing.missing("mx.gluon.parameter")

tensor_types = (symbol.Symbol, NDArray)


def _listed(parameter: Parameter) -> Parameter:
    parameter._is_standalone = False
    return parameter


class ParameterDict:
    """Parameters by name. `get` puts `prefix` before a name, and looks in `shared` first."""

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._prefix = prefix
        self._shared = shared
        self._params: dict[str, Parameter] = {}
        # From `collect_params`: the same parameters under 2.0's names, such as "body.0.weight".
        self._by_path: dict[str, Parameter] = {}

    def __repr__(self) -> str:
        lines = "\n".join(f"  {parameter}" for parameter in self.values())
        return f"{self._prefix}{' ' if self._prefix else ''}(\n{lines}\n)"

    def __getitem__(self, key: str) -> Parameter:
        found = self._params.get(key) or self._by_path.get(key)
        if found is None:
            raise errors.KeyError(f"no parameter is named {key!r}, only {_loading.brief(self)}")
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        # Blocks test `if params:` to learn whether they were given a dictionary at all.
        return True

    @property
    def prefix(self) -> str:
        """What the names of new parameters start with."""
        return self._prefix

    def items(self) -> ItemsView[str, Parameter]:
        """The names with their parameters, in the order of creation."""
        return self._params.items()

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        """The parameters."""
        return self._params.values()

    def _find(self, name: str) -> Parameter | None:
        return self._params.get(name) or (self._shared._params.get(name) if self._shared else None)

    def _add(self, parameter: Parameter) -> Parameter:
        parameter._is_named = True
        self._params[parameter.name] = parameter
        return parameter

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter `prefix + name`, which is made from `kwargs` or must agree with them."""
        name = self._prefix + name
        if found := self._find(name):
            found._agree(kwargs)
        return self._add(found or _listed(Parameter(name, **kwargs)))

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """The constant `prefix + name`, which is made from `value` or must equal it."""
        name = self._prefix + name
        found = self._find(name)
        if value is None:
            if found is None:
                raise errors.KeyError(f"no constant is named {name!r}; give a value to make one")
            return self._add(found)
        wanted = Constant(name, value)
        if found and not (
            isinstance(found, Constant)
            and numpy.array_equal(found.value.asnumpy(), wanted.value.asnumpy())
        ):
            raise MismatchError(f"{name} exists, and is not a constant of this value")
        return self._add(found or _listed(wanted))

    def update(self, other: ParameterDict | Mapping[str, Parameter]) -> None:
        """Adds the parameters of `other`. One name cannot stand for two."""
        for name, parameter in other.items():
            if self._params.get(name, parameter) is not parameter:
                raise MismatchError(
                    f"two different parameters are named {name}; give their blocks different "
                    "prefixes, or make them inside name_scope()"
                )
        self._params.update(other.items())

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initializes each parameter, with `init` (or `Uniform`) unless it has its own."""
        init = initializer.create("uniform" if init is None else init)
        if verbose:
            init.set_verbosity(True)
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Sets every gradient to zero."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Calls `reset_ctx` of each parameter."""
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The contexts of all the parameters."""
        return list(dict.fromkeys(ctx for each in self.values() for ctx in each.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Sets an attribute, such as `grad_req` or `lr_mult`, of each parameter."""
        for parameter in self.values():
            setattr(parameter, name, value)

    def _without_prefix(self, prefix: str) -> dict[str, Parameter]:
        if strays := [name for name in self if not name.startswith(prefix)]:
            raise MismatchError(
                f"the prefix {prefix!r} is not at the start of {_loading.brief(strays)}; "
                "save_parameters and load_parameters need no prefix"
            )
        return {name.removeprefix(prefix): parameter for name, parameter in self.items()}

    def save(self, filename: Path, strip_prefix: str = "") -> None:
        """Writes a .params file, under the names without `strip_prefix`."""
        _loading.write(filename, self._without_prefix(strip_prefix))

    def load(
        self,
        filename: Path,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Loads a file of `save` or `export`: all of it or, after an error, nothing."""
        arrays = _loading.read(filename)
        options = (restore_prefix, filename, cast_dtype, dtype_source)
        self.load_dict(arrays, ctx, allow_missing, ignore_extra, *options)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: Path | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `load`, from arrays by name."""
        parameters, arrays = self._without_prefix(restore_prefix), _loading.untagged(param_dict)
        _loading.check_names(parameters, arrays, filename, allow_missing, ignore_extra)
        _loading.load(parameters, arrays, ctx, cast_dtype, dtype_source)
