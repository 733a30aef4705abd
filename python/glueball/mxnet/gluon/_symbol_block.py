"""`SymbolBlock`: a graph as a block, which the native `nn.SymbolBlock` runs."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet import symbol
from glueball.mxnet._checks import MismatchError
from glueball.mxnet._operators import dtype_name
from glueball.mxnet.gluon import _loading, _tracing
from glueball.mxnet.gluon._hybrid_block import HybridBlock
from glueball.mxnet.gluon._parameter import Contexts, Path
from glueball.mxnet.gluon.parameter import Parameter, ParameterDict
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.symbol import Symbol


def _listed(symbols: Any) -> list[Symbol]:
    found = _tracing.leaves(symbols)
    if not found or not all(isinstance(each, Symbol) for each in found):
        raise errors.TypeError(f"SymbolBlock: takes a Symbol or a list of them, not {symbols!r}")
    return found


def _stated_dtypes(variables: Sequence[Symbol]) -> dict[str, Any]:
    stated = [variable for variable in variables if variable.attr("__dtype__") is not None]
    return {variable.name: variable.infer_type()[0][0] for variable in stated}


class SymbolBlock(HybridBlock):
    """Computes `outputs` from the variables `inputs`.

    The other variables are its parameters: those in `params`, and else new ones. Their dtypes
    follow from the graph's and the inputs', or failing that from a load or the first call.
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix = ""
        self._params = ParameterDict("", params)
        variables = [variable for each in _listed(inputs) for variable in each]
        if computed := [each.name for each in variables if each.get_children() is not None]:
            raise MismatchError(f"SymbolBlock: the inputs {computed} are not variables")
        parts = _listed(outputs)
        self._symbol = parts[0] if len(parts) == 1 else symbol.Group(parts)
        self._result = self._places_of(outputs)
        self._input_names = [variable.name for variable in variables]
        self._native: tuple[list[gb.Parameter], gb.nn.SymbolBlock] | None = None
        self._add_parameters(_stated_dtypes(variables))
        # MXNet's `save_parameters` drops the letters that all the names start with.
        shared_start = os.path.commonprefix(list(self._params))  # noqa: RUF071
        self._reg_params = {name[len(shared_start) :]: each for name, each in self._params.items()}

    @staticmethod
    def _places_of(outputs: Any) -> Any:
        """`outputs` with the position of each result in the place of its symbol."""
        places = iter(range(sum(len(part) for part in _listed(outputs))))

        def numbered(part: Symbol) -> Any:
            return next(places) if len(part) == 1 else [next(places) for _ in part]

        alone = isinstance(outputs, (list, tuple)) and len(outputs) == 1
        return _tracing.map_leaves(numbered, outputs[0] if alone else outputs)

    def _add_parameters(self, input_dtypes: dict[str, Any]) -> None:
        graph, states = self._symbol, self._symbol.list_auxiliary_states()
        names = graph.list_arguments() + states
        shared = {name: found for name in names if (found := self._params._find(name))}
        given = {name: each.dtype for name, each in shared.items()} | input_dtypes
        arguments, _, rest = graph.infer_type_partial(
            **{name: dtype for name, dtype in given.items() if name in names}
        )
        attributes = graph.attr_dict()
        # A head, such as SoftmaxOutput, predicts without its label.
        labels = self._later_operands("Output")
        for name, dtype in zip(names, arguments + rest, strict=True):
            if name in self._input_names or name in labels:
                continue
            stated = attributes.get(name, {})
            self._params._add(
                shared.get(name)
                or Parameter(
                    name,
                    dtype=dtype,
                    lr_mult=float(stated.get("__lr_mult__", 1)),
                    wd_mult=float(stated.get("__wd_mult__", 1)),
                    init=stated.get("__init__"),
                    allow_deferred_init=True,
                    differentiable=name not in states,
                )
            )

    def _later_operands(self, family: str) -> set[str]:
        """The variables that operators with `family` in their names take after their data."""
        nodes = json.loads(self._symbol.tojson())["nodes"]
        users = (node for node in nodes if family in node["op"])
        operands = (nodes[entry[0]] for node in users for entry in node["inputs"][1:])
        return {operand["name"] for operand in operands if operand["op"] == "null"}

    @staticmethod
    def imports(
        symbol_file: Path,
        input_names: str | Sequence[str],
        param_file: Path | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """The model in the files of `export` or of a checkpoint, with its saved dtypes."""
        names = [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(symbol.load(os.fspath(symbol_file)), [symbol.var(x) for x in names])
        if param_file is not None:
            block.params.load(
                param_file, ctx, allow_missing, ignore_extra, cast_dtype=True, dtype_source="saved"
            )
        return block

    def __repr__(self) -> str:
        counts = f"{len(self._input_names)} -> {len(self._symbol)}"
        return f"{type(self).__name__}(\n{self._symbol} : {counts}\n)"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": None}

    def cast(self, dtype: Any) -> None:
        """Converts the float parameters. Those of BatchNorm are never narrower than float32."""
        narrow = dtype_name(dtype) in ("float16", "bfloat16")
        statistics = self._later_operands("BatchNorm") if narrow else set()
        for name, parameter in self._params.items():
            if gb.isdtype(parameter._native.dtype, "real floating"):
                parameter.cast("float32" if name in statistics else dtype)

    def _composed(self, inputs: Sequence[Symbol]) -> Symbol:
        """The graph over `inputs`, and over variables that state the parameters as they are now."""
        given: dict[str, Any] = {name: each.var() for name, each in self._params.items()}
        given.update(zip(self._input_names, inputs, strict=True))
        return self._symbol(**{x: given[x] for x in self._symbol.list_inputs() if x in given})

    def _graph(self) -> tuple[Symbol, list[str]]:
        return self._composed([symbol.var(name) for name in self._input_names]), self._input_names

    def _runner(self) -> gb.nn.SymbolBlock:
        natives = [parameter._native for parameter in self._params.values()]
        if self._native is None or self._native[0] != natives:
            store = gb.ParameterStore()
            for name, native in zip(self._params, natives, strict=True):
                store.root().share(name, native)
            graph = gb.symbol.load(self._graph()[0].tojson().encode())
            self._native = natives, gb.nn.SymbolBlock(graph, self._used_inputs(), store)
        return self._native[1]

    def _used_inputs(self) -> list[str]:
        used = self._symbol.list_inputs()
        return [name for name in self._input_names if name in used]

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Fills in the sizes, and the dtypes that nothing has decided, for these inputs."""
        if any(parameter._dtype_is_open for parameter in self._params.values()):
            self.infer_type(*args, **kwargs)
        super().infer_shape(*args, **kwargs)

    def hybrid_forward(self, F: Any, /, *args: Any, **parameters: Any) -> Any:
        """Runs the graph on arrays, or puts it after symbols."""
        if strays := parameters.keys() - self._reg_params.keys():
            raise errors.TypeError(f"SymbolBlock: it has no argument {_loading.brief(strays)}")
        inputs = _tracing.leaves(args)
        if len(inputs) != len(self._input_names):
            raise errors.TypeError(
                f"SymbolBlock: it takes the inputs {self._input_names}, but got {len(inputs)}"
            )
        if F is symbol:
            results = list(self._composed(inputs))
        else:
            results = self._on_arrays(dict(zip(self._input_names, inputs, strict=True)))
        return _tracing.map_leaves(results.__getitem__, self._result)

    def _on_arrays(self, inputs: dict[str, Any]) -> list[Any]:
        if strays := [name for name, each in inputs.items() if not isinstance(each, NDArray)]:
            raise errors.TypeError(f"SymbolBlock: {_loading.brief(strays)} must be an NDArray")
        runner, first = self._runner(), next(iter(inputs.values()))
        results = runner(*(inputs[name]._tensor for name in runner.input_names))
        return [first._like(tensor) for tensor in _tracing.leaves(results)]
