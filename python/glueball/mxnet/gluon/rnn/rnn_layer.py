"""Recurrent layers, each of which is one call of the fused operator `RNN`."""

import functools
from collections.abc import Callable
from typing import Any

from glueball import errors
from glueball.mxnet import ndarray
from glueball.mxnet._checks import check_choice
from glueball.mxnet._missing import missing, not_covered
from glueball.mxnet.gluon._classic import classic
from glueball.mxnet.gluon.block import HybridBlock
from glueball.mxnet.gluon.parameter import Parameter, tensor_types
from glueball.mxnet.gluon.rnn import rnn_cell

__getattr__ = missing("mx.gluon.rnn.rnn_layer")

# For each mode of the operator, how many gates it has and what makes its cell.
_MODES: dict[str, tuple[int, Callable[..., rnn_cell.RecurrentCell]]] = {
    "rnn_relu": (1, functools.partial(rnn_cell.RNNCell, activation="relu")),
    "rnn_tanh": (1, rnn_cell.RNNCell),
    "lstm": (4, rnn_cell.LSTMCell),
    "gru": (3, rnn_cell.GRUCell),
}


class _RNNLayer(HybridBlock):
    """Called with `inputs` it gives the outputs, and with `(inputs, states)` the last state too."""

    _mode: str
    _projection_size: int | None = None
    _h2r_weight_initializer: Any = None

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice(self.name, "layout", layout, "TNC", "NTC")
        self._hidden_size, self._num_layers, self._input_size = hidden_size, num_layers, input_size
        self._layout, self._dropout, self._dtype = layout, dropout, dtype
        self._sides = "lr" if bidirectional else "l"
        self._use_sequence_length = use_sequence_length
        rows, width = _MODES[self._mode][0] * hidden_size, self._projection_size or hidden_size
        for layer in range(num_layers):
            features = width * len(self._sides) if layer else input_size
            parts = {
                "i2h_weight": ((rows, features), i2h_weight_initializer),
                "h2h_weight": ((rows, width), h2h_weight_initializer),
                "i2h_bias": ((rows,), i2h_bias_initializer),
                "h2h_bias": ((rows,), h2h_bias_initializer),
            }
            if self._projection_size:
                parts["h2r_weight"] = ((width, hidden_size), self._h2r_weight_initializer)
            for side in self._sides:
                for part, (shape, init) in parts.items():
                    self._add_parameter(f"{side}{layer}_{part}", shape, init)

    def _add_parameter(self, name: str, shape: tuple[int, ...], init: Any) -> None:
        settings = {"shape": shape, "init": init, "dtype": self._dtype, "allow_deferred_init": True}
        setattr(self, name, self.params.get(name, **settings))

    def __repr__(self) -> str:
        features = self._reg_params["l0_i2h_weight"].shape[1]
        words = [f"{features if features > 0 else None} -> {self._hidden_size}", self._layout]
        words += [f"num_layers={self._num_layers}"] * (self._num_layers != 1)
        words += [f"dropout={self._dropout}"] * (self._dropout != 0)
        words += ["bidirectional"] * (self._sides == "lr")
        return f"{type(self).__name__}({', '.join(words)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """MXNet's files have the paths that these would have in a stack of cells."""
        found = {}
        for name, parameter in self._reg_params.items():
            cell, part = name.split("_", 1)
            side = f"{cell[0]}_cell" if self._sides == "lr" else ""
            found[".".join(filter(None, (prefix, "_unfused", cell[1:], side, part)))] = parameter
        return found

    def _unfuse(self) -> rnn_cell.HybridSequentialRNNCell:
        """That stack of cells, which shares the parameters."""
        if self._projection_size:
            raise not_covered("_unfuse with a projection_size", "there is no such cell")
        stack = rnn_cell.HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        make = _MODES[self._mode][1]
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(rnn_cell.DropoutCell(self._dropout))
                # The parameters have their initialisers already.
                unset = {"i2h_bias_initializer": None, "h2h_bias_initializer": None}
                cells = [
                    make(self._hidden_size, prefix=f"{s}{layer}_", **unset) for s in self._sides
                ]
                stack.add(rnn_cell.BidirectionalCell(cells[0], cells[1]) if cells[1:] else cells[0])
        return stack

    def cast(self, dtype: Any) -> None:
        """Converts the parameters, and the states that `begin_state` makes."""
        super().cast(dtype)
        self._dtype = dtype

    def infer_shape(self, *args: Any, **kwargs: Any) -> None:
        """Takes the first layer's width from the inputs."""
        inputs = args[0] if args else kwargs["inputs"]
        self._check_rank(inputs)
        for side in self._sides:
            self._reg_params[f"{side}0_i2h_weight"].shape = (0, inputs.shape[2])

    def state_info(self, batch_size: int = 0) -> rnn_cell.StateInfo:
        """The "shape", "__layout__" and "dtype" of each tensor of the state."""
        widths = [self._projection_size or self._hidden_size]
        widths += [self._hidden_size] * (self._mode == "lstm")
        cells = self._num_layers * len(self._sides)
        return [
            {"shape": (cells, batch_size, width), "__layout__": "LNC", "dtype": self._dtype}
            for width in widths
        ]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """A first state: zeros, or what `func(shape=..., **kwargs)` gives."""
        return [
            rnn_cell.new_state(func, f"{self.prefix}h0_{index}", info | kwargs)
            for index, info in enumerate(self.state_info(batch_size))
        ]

    def _check_rank(self, inputs: Any) -> None:
        if inputs.ndim != 3:
            raise errors.ValueError(
                f"{self.name}: its inputs are {self._layout}, but these have shape {inputs.shape}"
            )

    def _first_state(self, F: Any, inputs: Any, states: Any) -> list[Any]:
        states = [states] if isinstance(states, tensor_types) else states
        if F is not ndarray:
            return self.begin_state(0, F.zeros) if states is None else list(states)
        self._check_rank(inputs)
        batch_size = inputs.shape[self._layout.index("N")]
        if states is None:
            return self.begin_state(batch_size, dtype=inputs.dtype)
        wanted = [info["shape"] for info in self.state_info(batch_size)]
        if (given := [state.shape for state in states]) != wanted:
            raise errors.ValueError(f"{self.name}: the states must be {wanted}, but are {given}")
        return list(states)

    @classic
    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any = None, sequence_length: Any = None, **params: Any
    ) -> Any:
        """Runs the whole sequence."""
        if (sequence_length is not None) != self._use_sequence_length:
            raise errors.ValueError(
                f"{self.name}: sequence_length and use_sequence_length=True go together"
            )

        def swapped(x: Any) -> Any:
            return x if self._layout == "TNC" else F.swapaxes(x, dim1=0, dim2=1)

        # The operator takes all weights in their order of creation, and then all biases.
        names = sorted(self._reg_params, key=lambda name: name.endswith("bias"))
        flat = F._internal._rnn_param_concat(*(params[n].reshape((-1,)) for n in names), dim=0)
        outputs, *last = F.RNN(
            swapped(inputs),
            flat,
            *self._first_state(F, inputs, states),
            *[sequence_length] * self._use_sequence_length,
            mode=self._mode,
            state_size=self._hidden_size,
            projection_size=self._projection_size,
            num_layers=self._num_layers,
            bidirectional=self._sides == "lr",
            p=self._dropout,
            use_sequence_length=self._use_sequence_length,
            state_outputs=True,
        )
        return swapped(outputs) if states is None else (swapped(outputs), last)


class RNN(_RNNLayer):
    """Layers of Elman's cell, whose `activation` is "relu" or "tanh"."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        **kwargs: Any,
    ) -> None:
        check_choice("RNN", "activation", activation, "relu", "tanh")
        self._mode = f"rnn_{activation}"
        super().__init__(hidden_size, num_layers, layout, dropout, bidirectional, **kwargs)


class LSTM(_RNNLayer):
    """Layers of `LSTMCell`. With a `projection_size`, each output is mapped to that size."""

    _mode = "lstm"

    def __init__(
        self,
        *args: Any,
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        **kwargs: Any,
    ) -> None:
        if state_clip_min is not None or state_clip_max is not None:
            raise not_covered("LSTM's state_clip_min or state_clip_max", "only cuDNN had them")
        self._projection_size = projection_size or None
        self._h2r_weight_initializer = h2r_weight_initializer
        super().__init__(*args, **kwargs)


class GRU(_RNNLayer):
    """Layers of `GRUCell`."""

    _mode = "gru"
