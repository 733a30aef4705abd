"""Cells, which are called with `(inputs, states)` and give `(output, states)` for one step."""

from collections.abc import Callable, Sequence
from typing import Any

from glueball import errors
from glueball.mxnet import ndarray, symbol, util
from glueball.mxnet._missing import missing
from glueball.mxnet.gluon._classic import classic
from glueball.mxnet.gluon.block import Block, HybridBlock
from glueball.mxnet.gluon.parameter import ParameterDict, tensor_types
from glueball.mxnet.gluon.rnn._steps import Steps

__getattr__ = missing("mx.gluon.rnn.rnn_cell")

StateInfo = list[dict[str, Any]]
Result = tuple[Any, list[Any]]


def new_state(func: Callable[..., Any] | None, name: str, keywords: dict[str, Any]) -> Any:
    """One tensor of a first state, from `func` or else of zeros."""
    keywords = {key: value for key, value in keywords.items() if key != "__layout__"}
    state = (func or ndarray.zeros)(name=name, **keywords)
    return state.as_np_ndarray() if util.is_np_array() else state


class RecurrentCell(Block):
    """The base of cells. A subclass defines `state_info` and its step."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Starts a new sequence, whose symbols are numbered from 0."""
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The "shape" and "__layout__" of each tensor of the state."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_info")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """A first state: zeros, or what `func(shape=..., **kwargs)` gives."""
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self.prefix}begin_state_{self._init_counter}"
            states.append(new_state(func, name, {**(info or {}), **kwargs}))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Any] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Any:
        """Runs `length` steps, and gives the outputs and the last state.

        `inputs` and the outputs are a tensor in `layout` or a list of steps; `merge_outputs` says
        which. Beyond a sample's `valid_length`, its outputs are zero and its state stays.
        """
        self.reset()
        return self._unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)

    @classic
    def _unroll(
        self, length: int, inputs: Any, states: Any, layout: str, merge: bool | None, valid: Any
    ) -> Result:
        steps = Steps(length, inputs, layout, valid)
        if states is None:
            dtype = {} if steps.dtype is None else {"dtype": steps.dtype}
            states = self.begin_state(batch_size=steps.batch_size, func=steps.F.zeros, **dtype)
        outputs, states = self._over(steps, inputs, list(states), layout, merge)
        return steps.formed(outputs, merge), states

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        outputs, history = [], []
        for step in steps.listed(inputs):
            output, states = self(step, states)
            outputs.append(output)
            history.append(states)
        return steps.masked(outputs), steps.last(history)

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, str):
            return F.Activation(inputs, act_type=activation, **kwargs)
        return activation(inputs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Takes one step."""
        self._counter += 1
        return super().__call__(*args, **kwargs)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell whose step is a `hybrid_forward`."""


class _Gated(HybridRecurrentCell):
    """A cell that adds a product of its input to one of its state, for each gate."""

    _kind, _gates, _state_count = "rnn", 1, 1
    _projection_size: int | None = None

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        self._hidden_size, self._input_size = hidden_size, input_size
        rows = self._gates * hidden_size
        for name, shape, init in (
            ("i2h_weight", (rows, input_size), i2h_weight_initializer),
            ("h2h_weight", (rows, self._projection_size or hidden_size), h2h_weight_initializer),
            ("i2h_bias", (rows,), i2h_bias_initializer),
            ("h2h_bias", (rows,), h2h_bias_initializer),
        ):
            parameter = self.params.get(name, shape=shape, init=init, allow_deferred_init=True)
            setattr(self, name, parameter)

    def _alias(self) -> str:
        return self._kind

    def __repr__(self) -> str:
        rows, features = self._reg_params["i2h_weight"].shape
        activation = f", {vars(self)['_activation']}" if self._kind == "rnn" else ""
        return f"{type(self).__name__}({features if features > 0 else None} -> {rows}{activation})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The output, and for an LSTM also its memory."""
        widths = [self._projection_size or self._hidden_size, self._hidden_size][
            : self._state_count
        ]
        return [{"shape": (batch_size, width), "__layout__": "NC"} for width in widths]

    @classic
    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Sequence[Any],
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Result:
        """One step."""
        at, rows = f"t{self._counter}_", self._gates * self._hidden_size
        i2h = F.FullyConnected(inputs, i2h_weight, i2h_bias, num_hidden=rows, name=at + "i2h")
        h2h = F.FullyConnected(states[0], h2h_weight, h2h_bias, num_hidden=rows, name=at + "h2h")
        states = self._next_state(F, i2h, h2h, states, at + "out")
        return states[0], states

    def _next_state(self, F: Any, i2h: Any, h2h: Any, old: Sequence[Any], name: str) -> list[Any]:
        raise NotImplementedError


class RNNCell(_Gated):
    """Elman's cell: `activation(i2h(x) + h2h(h))`."""

    def __init__(self, hidden_size: int, activation: Any = "tanh", *args: Any, **kw: Any) -> None:
        super().__init__(hidden_size, *args, **kw)
        self._activation = activation

    def _next_state(self, F: Any, i2h: Any, h2h: Any, old: Sequence[Any], name: str) -> list[Any]:
        return [self._get_activation(F, i2h + h2h, self._activation, name=name)]


class LSTMCell(_Gated):
    """An LSTM's cell. Its gates are input, forget, cell and output, and its state is `[h, c]`."""

    _kind, _gates, _state_count = "lstm", 4, 2

    def __init__(
        self, *args: Any, activation: Any = "tanh", recurrent_activation: Any = "sigmoid", **kw: Any
    ) -> None:
        super().__init__(*args, **kw)
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def _next_state(self, F: Any, i2h: Any, h2h: Any, old: Sequence[Any], name: str) -> list[Any]:
        gate, squash = self._recurrent_activation, self._activation
        parts = zip(F.split(i2h + h2h, num_outputs=4), (gate, gate, squash, gate), strict=True)
        admit, keep, news, show = (self._get_activation(F, *part) for part in parts)
        memory = keep * old[1] + admit * news
        return [F.elemwise_mul(show, self._get_activation(F, memory, squash), name=name), memory]


class GRUCell(_Gated):
    """A gated recurrent unit, whose reset gate scales `h2h(h)`, bias included."""

    _kind, _gates = "gru", 3

    def _next_state(self, F: Any, i2h: Any, h2h: Any, old: Sequence[Any], name: str) -> list[Any]:
        x, h = F.split(i2h, num_outputs=3), F.split(h2h, num_outputs=3)
        reset, keep = F.sigmoid(x[0] + h[0]), F.sigmoid(x[1] + h[1])
        return [F.elemwise_add((1 - keep) * F.tanh(x[2] + reset * h[2]), keep * old[0], name=name)]


class _Joined(RecurrentCell):
    """A cell whose state is those of its children, end to end."""

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """That of each child."""
        return [info for cell in self._children.values() for info in cell.state_info(batch_size)]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """The first state of each child."""
        kwargs |= {"batch_size": batch_size, "func": func or ndarray.zeros}
        return [state for cell in self._children.values() for state in cell.begin_state(**kwargs)]

    def _shares(self, states: Sequence[Any]) -> list[tuple[Any, list[Any]]]:
        if len(states) != len(self.state_info()):
            raise errors.ValueError(
                f"{self.name}: its state is {len(self.state_info())} tensors, not {len(states)}"
            )
        rest = iter(states)
        return [(cell, [next(rest) for _ in cell.state_info()]) for cell in self._children.values()]


class _Stacked(_Joined):
    def add(self, cell: RecurrentCell) -> None:
        """Puts a cell on top."""
        self.register_child(cell)

    def __getitem__(self, index: int) -> Any:
        return list(self._children.values())[index]

    def __len__(self) -> int:
        return len(self._children)

    def forward(self, inputs: Any, states: Sequence[Any]) -> Result:
        """One step of each cell."""
        after = []
        for cell, share in self._shares(states):
            inputs, share = cell(inputs, share)
            after += share
        return inputs, after

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        after = []
        for cell, share in self._shares(states):
            inputs, share = cell.unroll(
                steps.length, inputs, share, layout, None, steps.valid_length
            )
            after += share
        return inputs, after


class SequentialRNNCell(_Stacked):
    """Cells of which each feeds the next."""


class HybridSequentialRNNCell(_Stacked, HybridRecurrentCell):
    """A `SequentialRNNCell` that is a `HybridBlock`."""


class BidirectionalCell(_Joined, HybridRecurrentCell):
    """Unrolls one cell forwards and another backwards, and joins their outputs."""

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_"
    ) -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._children.values())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Raises, as one direction needs the whole sequence."""
        raise NotImplementedError("BidirectionalCell takes no single step; call unroll")

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        (left, left_state), (right, right_state) = self._shares(states)
        inputs, valid = steps.listed(inputs), steps.valid_length
        ahead, left_state = left.unroll(steps.length, inputs, left_state, layout, False, valid)
        behind, right_state = right.unroll(
            steps.length, steps.reversed(inputs), right_state, layout, False, valid
        )
        outputs = [
            steps.F.concat(*pair, dim=1, name=f"{self._output_prefix}t{index}")
            for index, pair in enumerate(zip(ahead, steps.reversed(behind), strict=True))
        ]
        return steps.masked(outputs), [*left_state, *right_state]


class DropoutCell(HybridRecurrentCell):
    """Dropout, as a cell with no state. One mask is shared along `axes`."""

    def __init__(
        self,
        rate: float,
        axes: Sequence[int] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """Nothing."""
        return []

    @classic
    def hybrid_forward(self, F: Any, inputs: Any, states: list[Any]) -> Result:
        """One step."""
        if self._rate == 0:
            return inputs, states
        return F.Dropout(
            inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd"
        ), states

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        inputs = steps.formed(inputs, merge)
        if isinstance(inputs, tensor_types):
            return self(inputs, states)[0], states
        return [self(step, states)[0] for step in inputs], states


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap another, and have its parameters and its state."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    @property
    def params(self) -> ParameterDict:
        """Those of the wrapped cell."""
        return self.base_cell.params

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """That of the wrapped cell."""
        return self.base_cell.state_info(batch_size)

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """That of the wrapped cell. With no batch size it is symbols, as in MXNet."""
        func = func or (ndarray.zeros if batch_size else symbol.zeros)
        return self.base_cell.begin_state(batch_size=batch_size, func=func, **kwargs)


class ZoneoutCell(ModifierCell):
    """In training, keeps each element of the last output and state with these probabilities."""

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise errors.ValueError(
                "ZoneoutCell: wrap the two cells of a BidirectionalCell instead"
            )
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        """Also forgets the last output."""
        super().reset()
        self._prev_output: Any = None

    @classic
    def hybrid_forward(self, F: Any, inputs: Any, states: list[Any]) -> Result:
        """One step."""

        def mixed(new: Any, old: Any, rate: float) -> Any:
            return F.where(F.Dropout(F.ones_like(new), p=rate), new, old) if rate else new

        output, after = self.base_cell(inputs, states)
        last = self._prev_output
        # An export runs this on symbols, between calls on arrays.
        if last is None or isinstance(last, symbol.Symbol) != (F is symbol):
            last = F.zeros_like(output)
        self._prev_output = mixed(output, last, self.zoneout_outputs)
        pairs = zip(after, states, strict=True)
        return self._prev_output, [mixed(*pair, self.zoneout_states) for pair in pairs]


class ResidualCell(ModifierCell):
    """Adds its input to the wrapped cell's output."""

    @classic
    def hybrid_forward(self, F: Any, inputs: Any, states: list[Any]) -> Result:
        """One step."""
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def _over(
        self, steps: Steps, inputs: Any, states: list[Any], layout: str, merge: bool | None
    ) -> Result:
        # The wrapped cell unrolls itself, as it may be bidirectional.
        outputs, states = self.base_cell.unroll(
            steps.length, inputs, states, layout, merge, steps.valid_length
        )
        inputs = steps.masked(inputs)
        if isinstance(outputs, tensor_types):
            return outputs + steps.merged(inputs), states
        return [a + b for a, b in zip(outputs, steps.listed(inputs), strict=True)], states
