"""Runs a symbol on NDArrays, through the core's hybridized `SymbolBlock`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import glueball as gb
from glueball._core.autograd import same_value
from glueball._core.symbol._mxnet import is_on_tape
from glueball.mxnet.ndarray import NDArray

if TYPE_CHECKING:
    from glueball.mxnet.symbol import Symbol


class _Block:
    """A native block that takes `inputs` at each call, and keeps the other arrays as parameters."""

    def __init__(
        self,
        graph: gb.symbol.Symbol,
        arrays: Mapping[str, NDArray],
        inputs: Sequence[str],
    ) -> None:
        self._arrays = arrays
        self._inputs = inputs
        states = set(graph.list_auxiliary_states())
        store = gb.ParameterStore()
        for name in arrays.keys() - set(inputs):
            kind = "state" if name in states else "weight"
            parameter = gb.Parameter.holding(arrays[name]._tensor, kind=kind, grad_req="null")
            store.root().share(name, parameter)
        self.native = gb.nn.SymbolBlock(graph, inputs, store)
        self.native.hybridize()
        # These lack the labels that the block leaves out, whose shapes may change.
        self._parameters = dict(self.native.collect_params().items())
        self._states = [name for name in self._parameters if name in states]
        # The value that each parameter last took from its array.
        self._taken = {name: arrays[name]._tensor for name in self._parameters}

    def __call__(self, replaced: Mapping[str, gb.Tensor], keep_states: bool) -> list[gb.Tensor]:
        arrays = self._arrays
        for name, taken in self._taken.items():
            # Storing a weight again would drop the layout that the kernels have packed it in.
            tensor = arrays[name]._tensor
            if tensor is not taken and not same_value(tensor, taken):
                self._parameters[name].set_data(tensor)
                self._taken[name] = tensor
        result = self.native(
            *[replaced[name] if name in replaced else arrays[name]._tensor for name in self._inputs]
        )
        for name in self._states if gb.autograd.is_training() else ():
            self._taken[name] = self._parameters[name].data
            if keep_states:
                arrays[name]._tensor = self._taken[name]
        return [result] if isinstance(result, gb.Tensor) else list(result)


class Program:
    """A symbol and the arrays of its variables, whose values it reads at each run.

    Those in `data_names` may change their shapes between runs.
    """

    def __init__(
        self, symbol: Symbol, arrays: Mapping[str, NDArray], data_names: Collection[str] = ()
    ) -> None:
        self._arrays = arrays
        self._graph = symbol._native({name: array._tensor.dtype for name, array in arrays.items()})
        # A block leaves out the labels that are not among its inputs.
        self._predictor = _Block(self._graph, arrays, [])
        needed = set(self._predictor.native.symbol.list_arguments())
        # The arguments that only the gradients of loss heads depend on.
        self.labels = set(self._graph.list_arguments()) - needed
        if inputs := [name for name in data_names if name in needed]:
            self._predictor = _Block(self._graph, arrays, inputs)
        self.is_training = False
        self._heads: list[gb.Tensor] | None = None
        self._leaves: dict[str, gb.Tensor] = {}
        self.has_run = False

    @cached_property
    def _trainer(self) -> _Block:
        return _Block(self._graph, self._arrays, self._graph.list_arguments())

    def forward(self, is_training: bool, gradient_names: Collection[str] = ()) -> list[gb.Tensor]:
        """The outputs. It keeps a tape for the gradients of `gradient_names`, if there are any."""
        self.is_training, self._heads, self._leaves = is_training, None, {}
        if gradient_names:
            outputs = [head.detach() for head in self._record(gradient_names, keep_states=True)]
        else:
            with gb.autograd.pause(is_training):
                outputs = self._predictor({}, keep_states=True)
        self.has_run = True
        return outputs

    def gradients(
        self, names: Collection[str], head_gradients: Sequence[gb.Tensor] | None
    ) -> dict[str, gb.Tensor]:
        """The gradients of the last `forward`, which runs again if it kept no tape."""
        heads = self._heads or self._record(names, keep_states=False)
        if head_gradients is not None and len(head_gradients) != len(heads):
            raise gb.errors.ValueError(
                f"backward: got {len(head_gradients)} gradients for {len(heads)} outputs"
            )
        places = [place for place, head in enumerate(heads) if is_on_tape(head)]
        if places:
            gb.autograd.backward(
                [heads[place] for place in places],
                head_gradients and [head_gradients[place] for place in places],
                retain_graph=True,
            )
        return {
            name: gb.zeros_like(leaf) if leaf.grad is None else leaf.grad
            for name, leaf in self._leaves.items()
        }

    def _record(self, names: Collection[str], keep_states: bool) -> list[gb.Tensor]:
        self._leaves = {name: self._arrays[name]._tensor.detach() for name in names}
        for leaf in self._leaves.values():
            if gb.isdtype(leaf.dtype, "real floating"):
                leaf.attach_grad()
        with gb.autograd.record(self.is_training):
            self._heads = self._trainer(self._leaves, keep_states)
        return self._heads
