"""`HybridBlock`: a block that runs on arrays, fused or not, and on symbols."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import glueball as gb
from glueball import errors
from glueball.mxnet import _checkpoints, _missing, ndarray, symbol
from glueball.mxnet.gluon import _loading, _tracing
from glueball.mxnet.gluon._block import Block
from glueball.mxnet.gluon._parameter import Path
from glueball.mxnet.gluon.parameter import (
    Parameter,
    ParameterDict,
)
from glueball.mxnet.gluon.utils import shape_is_known
from glueball.mxnet.ndarray import NDArray
from glueball.mxnet.symbol.symbol import means_arrays

# These tune how MXNet schedules a graph, and change no result.
_SCHEDULING_FLAGS = {
    "clear",
    "static_alloc",
    "static_shape",
    "inline_limit",
    "forward_bulk_size",
    "backward_bulk_size",
}


def _could_be(inferred: tuple[int, ...] | None, shape: tuple[int, ...]) -> bool:
    """Whether they agree, as far as `inferred` is known. A scalar may have the shape (1,)."""
    return not shape_is_known(inferred) or (inferred or (1,)) == (shape or (1,))


class HybridBlock(Block):
    """A block that also runs on symbols, and so exports.

    A subclass defines `hybrid_forward(self, F, x, ...)`, which gets its parameters as keywords,
    or 2.0's `forward`. Either runs on every call, hybridized or not.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        # Its arguments, and the shapes of its results.
        self._last_call: tuple[_tracing.Call, list[tuple[int, ...]]] | None = None

    def hybridize(self, active: bool = True, backend: str | None = None, **kwargs: Any) -> None:
        """Defers and fuses the arithmetic of its calls. The results keep their bits."""
        if backend is not None:
            raise _missing.not_covered(f"hybridize(backend={backend!r})", "leave the backend out")
        if unknown := kwargs.keys() - _SCHEDULING_FLAGS:
            raise errors.TypeError(f"hybridize: there is no option {_loading.brief(unknown)}")
        self._active = active
        super().hybridize(active, **kwargs)

    def optimize_for(self, *args: Any, **kwargs: Any) -> None:
        """Raises, as there are no backends."""
        raise _missing.not_covered("optimize_for", "use hybridize()")

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if type(self).forward is HybridBlock.forward:
            return self.forward(*args, **kwargs)
        if self._takes_symbols(args, kwargs):
            with self.name_scope(), _tracing.tracing():
                return self.forward(*args, **kwargs)
        if not self._has_hybrid_forward():
            self._complete_parameters(args, kwargs)
        return self._computed(self.forward, args, kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Calls `hybrid_forward`, with `F` as `mx.nd` for arrays and as `mx.sym` for symbols."""
        if self._takes_symbols(args, kwargs):
            variables = {key: parameter.var() for key, parameter in self._reg_params.items()}
            with self.name_scope():
                return self.hybrid_forward(symbol, *args, **kwargs, **variables)
        self._complete_parameters(args, kwargs)
        arrays = {key: parameter.data() for key, parameter in self._reg_params.items()}
        return self._computed(partial(self.hybrid_forward, ndarray, **arrays), args, kwargs)

    # Any signature overrides this one.
    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        """What the block computes, given `F`, the inputs and the parameters."""
        raise NotImplementedError(f"{type(self).__name__} defines no hybrid_forward or forward")

    def _has_hybrid_forward(self) -> bool:
        return type(self).hybrid_forward is not HybridBlock.hybrid_forward

    def _takes_symbols(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        inputs = _tracing.leaves((*args, *kwargs.values()))
        symbols = [leaf for leaf in inputs if isinstance(leaf, symbol.Symbol)]
        if symbols and any(isinstance(leaf, NDArray) for leaf in inputs):
            raise errors.ValueError(f"{self.name}: its inputs mix arrays and symbols")
        return bool(symbols) or _tracing.is_tracing()

    def _complete_parameters(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        own = (*self._params.values(), *self._reg_params.values())
        if waiting := [parameter for parameter in own if parameter._deferred_init]:
            if any(each._dtype_is_open or not shape_is_known(each.shape) for each in waiting):
                self.infer_shape(*args, **kwargs)
            for parameter in waiting:
                parameter._finish_deferred_init()

    def _computed(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        call = _tracing.describe(args, kwargs)
        means_arrays.enter(self._active or means_arrays.value)
        try:
            with gb.hybrid.region() if self._active else contextlib.nullcontext():
                output = function(*args, **kwargs)
        finally:
            means_arrays.leave()
        # Set last, as a subclass's `forward` may call this class's with other arguments.
        vars(self)["_last_call"] = call, _tracing.shapes(output)
        return output

    def _trace(
        self, function: Callable[..., Any], call: _tracing.Call, purpose: str, advice: str
    ) -> _tracing.Trace:
        try:
            return _tracing.trace(function, call)
        except Exception as error:
            raise errors.ValueError(
                f"{self.name}: {purpose} runs the block on symbols, which failed with "
                f"{type(error).__name__}: {error}; {advice}"
            ) from error

    def _outline(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _tracing.Trace:
        forward = partial(HybridBlock.forward, self) if self._has_hybrid_forward() else self.forward
        advice = "give its parameters' shapes, or set them in infer_shape(self, *inputs)"
        return self._trace(forward, _tracing.describe(args, kwargs), "inference", advice)

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Fills in the parameters' unknown sizes for these inputs. A subclass may do it itself."""
        graph, inputs, _ = self._outline(args, kwargs)
        shapes = graph.infer_shape_partial(**{name: each.shape for name, each in inputs.items()})
        for parameter, shape in self._inferred(graph, shapes):
            if shape:
                parameter.shape = shape

    def infer_type(self, *args: Any, **kwargs: Any) -> None:
        """Casts the parameters to the dtypes that these inputs call for."""
        graph, inputs, _ = self._outline(args, kwargs)
        dtypes = graph.infer_type_partial(**{name: each.dtype for name, each in inputs.items()})
        for parameter, dtype in self._inferred(graph, dtypes):
            if dtype is not None:
                parameter.cast(dtype)

    def _inferred(self, graph: symbol.Symbol, result: Any) -> list[tuple[Parameter, Any]]:
        arguments, _, states = result
        names = graph.list_arguments() + graph.list_auxiliary_states()
        found = dict(zip(names, (arguments or []) + (states or []), strict=False))
        return [(each, found[each.name]) for each in self._all_parameters() if each.name in found]

    def _all_parameters(self) -> list[Parameter]:
        return [*self.collect_params().values(), *self._collect_params_with_prefix().values()]

    def _graph(self) -> tuple[symbol.Symbol, list[str]]:
        """The graph to export, and the names of its inputs."""
        if self._last_call is None:
            raise errors.StateError(f"{self.name}: call the block once before export")
        advice = "compute with F or with methods of the inputs, and read no shapes or values"
        call, shapes = self._last_call
        forward = partial(HybridBlock.__call__, self)
        graph, inputs, stale = self._trace(forward, call, "export", advice)
        # Some code means another thing on symbols, and the file would then be another model.
        if stale:
            raise errors.ValueError(
                f"{self.name}: it reads {stale[0]} after changing it, or a view of it, in place, "
                "which a graph cannot do; write y = y + z for y += z"
            )
        _, found, _ = graph.infer_shape_partial(**{name: x.shape for name, x in inputs.items()})
        if len(found) != len(shapes) or not all(map(_could_be, found, shapes)):
            raise errors.ValueError(
                f"{self.name}: its results had the shapes {shapes}, but on symbols have {found}; "
                "x[0] picks a symbol's first output, so use F.slice_axis for elements"
            )
        return graph, list(inputs)

    def export(self, path: Path, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Writes `path-symbol.json` and `path-0000.params` for the last call, and names them."""
        graph, inputs = self._graph()
        parameters = {parameter.name: parameter for parameter in self._all_parameters()}
        tags = dict.fromkeys(graph.list_arguments(), "arg:")
        tags.update(dict.fromkeys(graph.list_auxiliary_states(), "aux:"))
        if unknown := [name for name in tags if name not in parameters and name not in inputs]:
            raise errors.ValueError(
                f"{self.name}: the graph uses {_loading.brief(unknown)}, which is no input and no "
                "parameter of this block; nothing was exported"
            )
        files = f"{os.fspath(path)}-symbol.json", _checkpoints.path_of(os.fspath(path), epoch)
        saved = {tag + name: parameters[name] for name, tag in tags.items() if name not in inputs}
        _loading.write(files[1], saved)
        graph.save(files[0], remove_amp_cast=remove_amp_cast)
        return files
