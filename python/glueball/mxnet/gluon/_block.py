"""`Block`, which holds parameters and other blocks under MXNet's names."""

from __future__ import annotations

import contextlib
import re
import threading
import warnings
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from glueball import errors
from glueball.mxnet import _missing, name as naming
from glueball.mxnet.gluon import _loading, _summary, _tracing
from glueball.mxnet.gluon._parameter import Contexts, Path
from glueball.mxnet.gluon.parameter import (
    Parameter,
    ParameterDict,
)
from glueball.mxnet.gluon.utils import HookHandle, _indent
from glueball.mxnet.ndarray import NDArray

_Block = TypeVar("_Block", bound="Block")


class _Scope(threading.local):
    block: Block | None = None


_scope = _Scope()


def _name_new_block(
    prefix: str | None, shared: ParameterDict | None, hint: str
) -> tuple[str, ParameterDict]:
    """The full prefix and the dictionary of a block that is made in the current scope."""
    parent = _scope.block
    if prefix is None and parent is None:
        prefix = naming.NameManager.current.get(None, hint) + "_"
    elif prefix is None:
        assert parent is not None
        prefix = f"{hint}{parent._name_counts[hint]}_"
        parent._name_counts[hint] += 1
    if shared is not None:
        params = ParameterDict(shared.prefix, shared)
    elif parent is not None:
        params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
    else:
        params = ParameterDict(prefix)
    return (prefix if parent is None else parent.prefix + prefix), params


class Block:
    """A layer or a model. Blocks and parameters that are assigned to it become its parts.

    `prefix` starts the names of its parameters, and `params` are those of a block to share with.
    """

    # Whether it gets a row in `summary`.
    _summarized = True

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._prefix, self._params = _name_new_block(prefix, params, self._alias())
        self._name = self._prefix.removesuffix("_")
        self._name_counts: Counter[str] = Counter()
        self._children: OrderedDict[str, Any] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[object, Callable[..., Any]] = {}
        self._forward_pre_hooks: dict[object, Callable[..., Any]] = {}

    def _alias(self) -> str:
        return type(self).__name__.lower()

    def __repr__(self) -> str:
        lines = (f"  ({key}): {_indent(repr(child), 2)}" for key, child in self._children.items())
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    def __setattr__(self, name: str, value: Any) -> None:
        for kind in (Block, Parameter):
            if isinstance(vars(self).get(name), kind) and not isinstance(value, kind):
                raise errors.TypeError(
                    f"{type(self).__name__}.{name} is a {kind.__name__} and cannot become a "
                    f"{type(value).__name__}; del it first"
                )
            if isinstance(value, kind) and "_children" not in vars(self):
                raise errors.AttributeError(
                    f"{type(self).__name__}: call super().__init__() before assigning {name}"
                )
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._register_parameter(name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._children.pop(name, None)
        self._release(self._reg_params.pop(name, None))

    def _register_parameter(self, name: str, parameter: Parameter) -> None:
        replaced = self._reg_params.get(name)
        self._reg_params[name] = parameter
        self._release(replaced)
        if parameter in self._params.values():
            return
        if not parameter._is_named:
            # In 2.0 every instance calls its own "weight", and a graph needs them apart.
            parameter.name, parameter._variable = self._params.prefix + name, None
        if parameter._is_standalone or replaced is not None:
            self._params._add(parameter)

    def _release(self, parameter: Parameter | None) -> None:
        if parameter is not None and parameter not in self._reg_params.values():
            self._params._params.pop(parameter.name, None)

    @property
    def prefix(self) -> str:
        """What the names of its parameters and children start with."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its last underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without those of its children."""
        return self._params

    @contextlib.contextmanager
    def name_scope(self) -> Iterator[None]:
        """Blocks and symbols that are made inside get this block's prefix."""
        if self._empty_prefix:
            yield
            return
        outer, _scope.block = _scope.block, self
        try:
            with naming.Prefix(self._prefix):
                yield
        finally:
            _scope.block = outer

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Makes `block` a part, under `name` or else its position."""
        if not isinstance(block, Block):
            raise errors.TypeError(f"{self.name}: a child must be a Block, not {block!r}")
        self._children[str(len(self._children)) if name is None else name] = block

    def _walk(self, path: str = "") -> Iterator[tuple[str, Block]]:
        """This block and all below it, parents first, with paths like "body.0."."""
        yield path, self
        for key, child in self._children.items():
            yield from child._walk(f"{path}{key}.")

    def _warn_of_loose_blocks(self) -> None:
        for key, value in vars(self).items():
            if key != "_children" and isinstance(value, (list, tuple, dict)):
                blocks = [leaf for leaf in _tracing.leaves(value) if isinstance(leaf, Block)]
                if blocks and not set(blocks) <= {block for _, block in self._walk()}:
                    warnings.warn(
                        f"{type(self).__name__}.{key} holds blocks that are not registered, so "
                        "they are not trained or saved; use nn.Sequential or register_child",
                        stacklevel=3,
                    )

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Its parameters and its children's, or those whose names match the pattern `select`."""
        self._warn_of_loose_blocks()
        found = ParameterDict(self._params.prefix)
        found.update({key: own for key, own in self.params.items() if re.match(select or "", key)})
        for child in self._children.values():
            found.update(child.collect_params(select))
        chosen = set(found.values())
        paths = self._collect_params_with_prefix()
        found._by_path = {path: each for path, each in paths.items() if each in chosen}
        return found

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        start = f"{prefix}." if prefix else ""
        found = {start + key: parameter for key, parameter in self._reg_params.items()}
        for key, child in self._children.items():
            found.update(child._collect_params_with_prefix(start + key))
        return found

    def share_parameters(
        self: _Block, shared: ParameterDict | Mapping[str, Parameter] | None
    ) -> _Block:
        """Uses the parameters of `shared`, by paths like "body.0.weight", in place of its own."""
        if isinstance(shared, ParameterDict):
            shared = shared._by_path or shared._without_prefix(shared.prefix)
        places = {
            path + key: (block, key) for path, block in self._walk() for key in block._reg_params
        }
        if unknown := [path for path in shared or {} if path not in places]:
            raise errors.ValueError(
                f"share_parameters: {self.name} has no {_loading.brief(unknown)}, "
                f"only {_loading.brief(places)}"
            )
        changes = [(*places[path], parameter) for path, parameter in (shared or {}).items()]
        for block, key, parameter in changes:
            parameter._agree({"shape": block._reg_params[key].shape})
        for block, key, parameter in changes:
            setattr(block, key, parameter)
        return self

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initializes every parameter, with `init` (or `Uniform`) unless it has its own."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def zero_grad(self) -> None:
        """Sets every gradient to zero."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Calls `reset_ctx` of every parameter."""
        self.collect_params().reset_ctx(ctx)

    def setattr(self, name: str, value: Any) -> None:
        """Sets an attribute, such as `grad_req`, of every parameter."""
        self.collect_params().setattr(name, value)

    def cast(self, dtype: Any) -> None:
        """Converts every parameter to `dtype`."""
        for part in (*self._children.values(), *self.params.values()):
            part.cast(dtype)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridizes the `HybridBlock`s among its parts."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def apply(self: _Block, fn: Callable[[Any], object]) -> _Block:
        """Calls `fn` on every block, children first."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def save_parameters(self, filename: Path, deduplicate: bool = False) -> None:
        """Writes a .params file by paths. With `deduplicate`, what is shared has one entry."""
        parameters = self._collect_params_with_prefix()
        saved = set(parameters.values())
        if lost := [name for name, each in self.collect_params().items() if each not in saved]:
            warnings.warn(
                f"save_parameters leaves out {_loading.brief(lost)}, which no block has as an "
                "attribute; assign them to one, or use save_params",
                stacklevel=2,
            )
        if deduplicate:
            last_paths = {parameter: path for path, parameter in parameters.items()}
            parameters = {path: parameter for parameter, path in last_paths.items()}
        _loading.write(filename, parameters)

    def load_parameters(
        self,
        filename: Path,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Loads a file of `save_parameters`, `save_params` or `export`: all of it or nothing."""
        options = (ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self.load_dict(_loading.read(filename), *options, filename=filename)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
        *,
        filename: Path | None = None,
    ) -> None:
        """As `load_parameters`, from arrays by name."""
        arrays = _loading.untagged(param_dict)
        by_name = self.collect_params()._params
        namings = (
            self._collect_params_with_prefix(),
            {name.removeprefix(self.prefix): each for name, each in by_name.items()},
            by_name,
        )
        parameters = max(namings, key=lambda names: len(names.keys() & arrays.keys()))
        _loading.check_names(parameters, arrays, filename, allow_missing, ignore_extra)
        _loading.load(parameters, arrays, ctx, cast_dtype, dtype_source)

    def save_params(self, filename: Path) -> None:
        """Writes a .params file by the parameters' names, without this block's prefix."""
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: Path,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The old name of `load_parameters`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: str) -> None:
        """Raises, as there are no cached graphs to save."""
        raise _missing.not_covered("Block.save", "use save_parameters or export")

    def load(self, prefix: str) -> None:
        """Raises, as there are no cached graphs to load."""
        raise _missing.not_covered("Block.load", f"use load_parameters('{prefix}-model.params')")

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Has `hook(block, args)` run before each call, hybridized or not."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Has `hook(block, args, output)` run after each call, hybridized or not."""
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Raises, as fused operators have no outputs of their own."""
        raise _missing.not_covered(
            "register_op_hook", "use register_forward_hook, which also runs when hybridized"
        )

    def summary(self, *inputs: Any) -> None:
        """Calls the block, and prints each layer's output shape and number of parameters."""
        print(_summary.table(self, inputs))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward` between the hooks."""
        if not (self._forward_pre_hooks or self._forward_hooks) or _tracing.is_tracing():
            return self._run(args, kwargs)
        for hook in list(self._forward_pre_hooks.values()):
            hook(self, args)
        output = self._run(args, kwargs)
        for hook in list(self._forward_hooks.values()):
            hook(self, args, output)
        return output

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """What the block computes. A subclass defines it."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward")
