"""`Symbol`, and the call of an operator on symbols."""

from __future__ import annotations

import json
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

import glueball as gb
from glueball import errors
from glueball._core.symbol._mxnet import printable, write_file
from glueball.mxnet import _missing, executor
from glueball.mxnet._methods import Methods
from glueball.mxnet._operators import numpy_type, parse
from glueball.mxnet._scope import Current
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.ndarray.ndarray import invoke as invoke_on_arrays
from glueball.mxnet.symbol import _calls, _graph, _json
from glueball.mxnet.symbol._graph import Entry, Node
from glueball.mxnet.util import is_np_shape

Shape = tuple[int, ...]
# For the arguments, the outputs and the auxiliary states.
Inferred = tuple[Any, Any, Any]

# Whether a hybridized block is running. MXNet gives that symbols, so its code may say `mx.sym`
# where it means `F`.
means_arrays = Current(bool)

# While a block is traced, the values that `+=` and the like replace, each with the serial of the
# node that replaces it. On arrays the same code would have changed them for every later reader.
overwritten: Current[dict[Entry, int] | None] = Current(lambda: None)


def invoke(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Symbol:
    """The operator `name` on symbols. An input that is not given becomes a new variable."""
    if means_arrays.value and not any(isinstance(x, Symbol) for x in (*args, *kwargs.values())):
        return cast(Symbol, invoke_on_arrays(name, args, kwargs))
    own_name, attr = kwargs.pop("name", None), kwargs.pop("attr", None)
    kwargs.pop("out", None)
    notes = {key: str(kwargs.pop(key)) for key in list(kwargs) if _graph.is_annotation(key)}
    call = parse(name, args, kwargs, Symbol)
    inputs = [None if given is None else given._only(name) for given in call.inputs]
    node = _calls.node_of(name, call, inputs, own_name, {**(attr or {}), **notes})
    # As for arrays, the first input decides between the classic conventions and NumPy's.
    kind: type[Symbol] = next((type(given) for given in call.inputs if given is not None), Symbol)
    return kind(node.entries())


def _in_place(sign: Callable[[Any, Any], Any]) -> Callable[[Symbol, Any], Any]:
    def update(self: Symbol, other: Any) -> Any:
        result = sign(self, other)
        if overwritten.value is not None:
            overwritten.value.setdefault(_graph.viewed(self._heads[0]), result._node().serial)
        return result

    return update


class Symbol(Methods):
    """Some outputs of a graph. Indexing and iterating choose among them."""

    _broadcasts = False

    def __init__(self, heads: Sequence[Entry]) -> None:
        self._heads = list(heads)
        self._cached_native: gb.symbol.Symbol | None = None

    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __imod__, __ipow__ = _in_place(operator.mod), _in_place(operator.pow)

    def _apply(self, operator: str, /, *args: Any, **kwargs: Any) -> Any:
        return invoke(operator, (self, *args), kwargs)

    def _only(self, who: str) -> Entry:
        if len(self._heads) != 1:
            raise errors.ValueError(f"{who}: takes one output, but {self} has {len(self)}")
        return self._heads[0]

    def _node(self) -> Node | None:
        """The node that all of the outputs come from, if there is one."""
        nodes = {head.node for head in self._heads}
        return nodes.pop() if len(nodes) == 1 else None

    def _native(self, dtypes: Mapping[str, Any] | None = None) -> gb.symbol.Symbol:
        """The core's graph, in which the variables state `dtypes`."""
        if not dtypes and self._cached_native is not None:
            return self._cached_native
        native = gb.symbol.load(json.dumps(_json.write(self._heads, dtypes=dtypes)).encode())
        if not dtypes:
            self._cached_native = native
        return native

    def reshape(self, *args: Any, **kwargs: Any) -> Any:
        """The operator `reshape`. As for an NDArray, the sizes may be the arguments."""
        if args and not isinstance(args[0], tuple | list):
            args = (args,)
        return self._apply("reshape", *args, **kwargs)

    def astype(self, dtype: Any, **kwargs: Any) -> Any:
        """The operator `cast`."""
        return self._apply("cast", dtype=dtype, **kwargs)

    def split_v2(self, *args: Any, **kwargs: Any) -> Symbol:
        """`sym.split_v2` of this."""
        return split_v2(self, *args, **kwargs)

    def as_np_ndarray(self) -> Any:
        """This symbol with NumPy's conventions."""
        from glueball.mxnet.symbol.numpy import _Symbol  # That module is built on this one.

        return _Symbol(self._heads)

    def as_nd_ndarray(self) -> Symbol:
        """This symbol."""
        return self

    @property
    def name(self) -> Any:
        """The name of its node, or None for a group of several."""
        node = self._node()
        return node and node.name

    def __repr__(self) -> str:
        if self._node() is not None:
            return printable(f"<Symbol {self.name}>")
        return printable(f"<Symbol group [{', '.join(head.node.name for head in self._heads)}]>")

    def __bool__(self) -> bool:
        raise errors.TypeError("a Symbol has no truth value; compare it with None by `is`")

    def __len__(self) -> int:
        return len(self._heads)

    def __iter__(self) -> Iterator[Symbol]:
        return (Symbol([head]) for head in self._heads)

    def __getitem__(self, index: int | str | slice) -> Symbol:
        if isinstance(index, slice):
            return Symbol(self._heads[index])
        if isinstance(index, str):
            found = [head for head in self._heads if head.name == index]
            if len(found) != 1:
                names = self.list_outputs()
                near = [name for name in names if index in name] or names
                raise errors.ValueError(
                    f"the symbol has {len(found)} outputs called '{index}'; it has {near[-6:]}"
                )
            return Symbol(found)
        if not isinstance(index, int | np.integer):
            raise errors.TypeError(
                f"a Symbol's index chooses among its outputs, which {index!r} cannot; "
                "use slice or slice_axis for elements"
            )
        if not -len(self) <= index < len(self):
            raise errors.IndexError(f"{self} has {len(self)} outputs, and so no output {index}")
        return Symbol([self._heads[index]])

    def __copy__(self) -> Symbol:
        return Symbol(_graph.copied(self._heads))

    def __deepcopy__(self, memo: Any) -> Symbol:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_json, (self.tojson(remove_amp_cast=False),)

    def __call__(self, /, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Symbol:
        """A copy with these symbols in the place of its variables, by position or by name."""
        given = self._by_name("compose", args, kwargs)
        if strays := [key for key, value in given.items() if not isinstance(value, Symbol)]:
            raise errors.TypeError(f"compose: the value for '{strays[0]}' is no Symbol")
        entries = {key: value._only("compose") for key, value in given.items()}

        def substitute(entry: Entry) -> Entry | None:
            return entries.get(entry.node.name) if entry.node.is_variable else None

        composed = Symbol(_graph.copied(self._heads, substitute))
        if name and (node := composed._node()) and not self._heads[0].node.is_variable:
            node.name = name
        return composed

    def _by_name(self, who: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Values for variables, which came in the order of `list_arguments` or by name."""
        if args and kwargs:
            raise errors.ValueError(f"{who}: takes values by position or by name, but not both")
        names = self.list_arguments() if args else self.list_inputs()
        if len(args) > len(names):
            raise errors.ValueError(f"{who}: got {len(args)} values for the arguments {names}")
        if unknown := kwargs.keys() - set(names):
            raise errors.ValueError(
                f"{who}: the symbol has no variable '{min(unknown)}'; its first are {names[:5]}"
            )
        given = kwargs or dict(zip(names, args, strict=False))
        return {name: value for name, value in given.items() if value is not None}

    def attr(self, key: str) -> str | None:
        """An attribute of its node, or None."""
        return self.list_attr().get(key)

    def list_attr(self) -> dict[str, str]:
        """The attributes of its node."""
        node = self._node()
        return {} if node is None else node.listed_attributes()

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node that has any, by its name."""
        found: dict[str, dict[str, str]] = {}
        for node in _graph.walk(self._heads):
            if node.attributes:
                found.setdefault(node.name, {}).update(node.listed_attributes())
        return found

    def _set_attr(self, **attributes: str) -> None:
        if (node := self._node()) is None:
            raise errors.ValueError("a group of symbols has no attributes")
        node.attributes |= _graph.stored(attributes)
        self._cached_native = None

    def get_internals(self) -> Symbol:
        """A group of all the graph's variables and values."""
        return Symbol([entry for node in _graph.walk(self._heads) for entry in node.entries()])

    def get_children(self) -> Symbol | None:
        """A group of the inputs of its nodes, or None if they have none."""
        nodes = dict.fromkeys(head.node for head in self._heads)
        inputs = [entry for node in nodes for entry in node.inputs]
        return Symbol(inputs) if inputs else None

    def list_outputs(self) -> list[str]:
        """The names of its outputs."""
        return [head.name for head in self._heads]

    def list_inputs(self) -> list[str]:
        """The names of all its variables. Those of one name are one variable."""
        return list(dict.fromkeys(node.name for node in _graph.variables(self._heads)))

    def list_arguments(self) -> list[str]:
        """The variables that are no auxiliary states."""
        return self._native().list_arguments()

    def list_auxiliary_states(self) -> list[str]:
        """The variables that operators update, such as moving statistics."""
        return self._native().list_auxiliary_states()

    def _shapes(self, given: Mapping[str, Iterable[int]]) -> gb.symbol.Inferred:
        unknown = -1 if is_np_shape() else 0
        shapes = {
            name: tuple(-1 if size == unknown else operator.index(size) for size in shape)
            for name, shape in given.items()
        }
        stated = {name: shape for name, shape in shapes.items() if shape or is_np_shape()}
        return self._native().infer_shape(**stated)

    def _by_variable(self, inferred: gb.symbol.Inferred) -> dict[str, Any]:
        names = self.list_arguments() + self.list_auxiliary_states()
        return dict(zip(names, inferred.arguments + inferred.auxiliary_states, strict=True))

    def _variable_shapes(self, given: Mapping[str, Iterable[int]]) -> dict[str, Shape | None]:
        """The shape of each variable, with the core's marks for what is unknown."""
        return self._by_variable(self._shapes(given))

    def _variable_dtypes(self, given: Mapping[str, Any]) -> dict[str, gb.DType]:
        """The dtype of each variable. The first that nothing decides is float32, and so on."""
        graph = self._native(given)
        assumed: dict[str, gb.DType] = {}
        while True:
            dtypes = self._by_variable(graph.infer_type(**assumed))
            undecided = [name for name, dtype in dtypes.items() if dtype is None]
            if not undecided:
                return dtypes
            assumed[undecided[0]] = gb.float32

    def infer_shape_partial(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """As `infer_shape`, with () for an unknown shape and 0 for an unknown size."""
        inferred = self._shapes(self._by_name("infer_shape", args, kwargs))
        if is_np_shape():
            return inferred.arguments, inferred.outputs, inferred.auxiliary_states
        arguments, outputs, states = (
            [tuple(max(size, 0) for size in shape or ()) for shape in shapes] for shapes in inferred
        )
        return arguments, outputs, states

    def infer_shape(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of the arguments, the outputs and the auxiliary states, or three Nones."""
        inferred = self._shapes(self._by_name("infer_shape", args, kwargs))
        return self._complete("shapes", inferred, lambda shape: shape is None or -1 in shape)

    def _dtypes(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> gb.symbol.Inferred:
        inferred = self._native(self._by_name("infer_type", args, kwargs)).infer_type()
        return gb.symbol.Inferred(
            *([None if x is None else numpy_type(x) for x in dtypes] for dtypes in inferred)
        )

    def infer_type_partial(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """As `infer_type`, with None for each unknown dtype."""
        arguments, outputs, states = self._dtypes(args, kwargs)
        return arguments, outputs, states

    def infer_type(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """The dtypes of the arguments, the outputs and the auxiliary states, or three Nones."""
        return self._complete("dtypes", self._dtypes(args, kwargs), lambda dtype: dtype is None)

    def _complete(self, what: str, inferred: gb.symbol.Inferred, is_unknown: Any) -> Inferred:
        outputs = zip(self.list_outputs(), inferred.outputs, strict=True)
        named = [*self._by_variable(inferred).items(), *outputs]
        if unknown := [name for name, value in named if is_unknown(value)]:
            warnings.warn(f"nothing decides the {what} of {unknown[:10]}", stacklevel=3)
            return None, None, None
        return inferred.arguments, inferred.outputs, inferred.auxiliary_states

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph in MXNet's JSON."""
        return json.dumps(_json.write(self._heads, remove_amp_cast), indent=2, ensure_ascii=False)

    def save(self, fname: str | os.PathLike[str], remove_amp_cast: bool = True) -> None:
        """Writes `tojson` to a file."""
        write_file(fname, self.tojson(remove_amp_cast).encode())

    def debug_str(self) -> str:
        """One line for each node, with its inputs."""
        return "".join(
            f"{node.name} = {node.op}({', '.join(entry.name for entry in node.inputs)})\n"
            for node in _graph.walk(self._heads)
        )

    def bind(
        self,
        ctx: Any,
        args: executor.Arrays,
        args_grad: executor.Arrays | None = None,
        grad_req: executor.Requests = "write",
        aux_states: executor.Arrays | None = None,
        group2ctx: Any = None,
        shared_exec: Any = None,
    ) -> executor.Executor:
        """An executor that reads and writes these arrays. Each group is a list or a dict."""
        return executor.Executor(self, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        ctx: Any,
        grad_req: executor.Requests = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Any = None,
        shared_arg_names: Iterable[str] | None = None,
        shared_exec: executor.Executor | None = None,
        shared_buffer: Any = None,
        **kwargs: Sequence[int],
    ) -> executor.Executor:
        """An executor over new zeros, whose shapes follow from those in `kwargs`."""
        for stype in (stype_dict or {}).values():
            _missing.require_dense("simple_bind", stype)
        if shared_buffer is not None:
            raise _missing.not_covered("simple_bind's shared_buffer")
        shared = {}
        if shared_exec is not None:
            shared = {name: shared_exec.arg_dict[name] for name in shared_arg_names or ()}
            shared |= shared_exec.aux_dict
        arrays = executor.allocate(self, kwargs, type_dict or {}, shared)
        return executor.Executor._over(self, arrays, grad_req)

    def eval(self, ctx: Any = None, **kwargs: Any) -> list[Any]:
        """The outputs for these values of the variables."""
        return executor.Executor(self, kwargs, aux_states=kwargs).forward()

    def __getattr__(self, name: str) -> Any:
        is_of_arrays = hasattr(NDArray, name)
        advice = "a symbol has no values, shape or dtype" if is_of_arrays else ""
        raise _missing.not_covered(f"Symbol.{name}", advice)


def split_v2(ary: Symbol, indices_or_sections: Any, axis: int = 0, **kwargs: Any) -> Symbol:
    """Equal parts if the second argument is a number, and else the parts between its indices."""
    if isinstance(indices_or_sections, int):
        kwargs |= {"indices": (), "sections": indices_or_sections}
    else:
        kwargs["indices"] = (0, *indices_or_sections)
    return invoke("_split_v2", (ary,), {"axis": axis, **kwargs})


def load_json(json_str: str) -> Symbol:
    """The symbol in MXNet's JSON, of any generation."""
    text = json_str.encode()
    return _loaded(text, gb.symbol.load(text))


def load(fname: str | os.PathLike[str]) -> Symbol:
    """The symbol in a file of MXNet's JSON."""
    native = gb.symbol.load(fname)
    with open(fname, "rb") as file:
        return _loaded(file.read(), native)


def _loaded(text: bytes, native: gb.symbol.Symbol) -> Symbol:
    """The core has read `text` as `native`, and so has raised on whatever is malformed."""
    if not text.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        raise errors.FormatError("this model is not in MXNet's JSON; open it with gb.symbol.load")
    symbol = Symbol(_json.read(text))
    symbol._cached_native = native
    return symbol
